"""A report as one file of HTML that opens offline."""

import re
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Any

import polars as pl
from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup
from pydantic_core import to_json

from bets.data.export import guarded
from bets.records import Result
from bets.report.charts import charts_of
from bets.report.page import Block, Figures, Page, Sliding
from bets.report.runs import Run
from bets.report.table import Table
from bets.report.terms import new_terms, one_line, terms_in

MOST_ROWS = 100_000
"""A longer table would make the file too large to send, so the page links to its CSV."""
FIRST_ROWS = 1_000
"""What the page keeps of such a table."""
ROWS_AT_A_TIME = 100
FEWEST_AT_A_TIME = 20
# The most that a column may take, in ems, so that the eye need not cross gaps in a narrow table.
_WIDTHS = {"n": 9, "short": 10, "text": 22, "long-text": 44}
_HERE = Path(__file__).parent
_CODE = re.compile(r"(`[^`]+`|(?<!\S)--[a-z][a-z-]*)")


def render(run: Run, result: Result, page: Page) -> Iterator[bytes]:
    """Yield the file in pieces: the answer, what to act on, charts, the rest, then the scripts."""
    charts = charts_of(result)
    stores: list[dict[str, Any]] = []
    blocks = _laid_out(page.blocks, set(), stores)
    split = len(blocks) if page.before_charts is None else page.before_charts
    # A study's first note says whose data it is, or that it is made up: that belongs at the top.
    source = 0 if run.path_options else 1
    html = _template().render(
        run=run,
        style=Markup((_HERE / "page.css").read_text(encoding="utf-8")),
        lead=page.unsaid(result.notes[:source]),
        stops=page.stops,
        shown=page.shown,
        first=blocks[:split],
        charts=charts,
        rest=blocks[split:],
        notes=page.unsaid(result.notes[source:]),
        # A report gets passed around, so it names files but not the folders that they were in.
        inputs=[(PurePath(each["path"]).name, each["sha256"]) for each in run.inputs[:20]],
    )
    yield html.encode(errors="replace")
    for at, store in enumerate(stores):
        yield b'<script type="application/json" id="rows-%d">%b</script>\n' % (at, _json(store))
    figures = [{"data": chart.data(), "layout": chart.layout()} for chart in charts]
    own = [(_HERE / name).read_bytes() for name in ("table.js", "page.js")]
    plotly = [_plotly()] if charts else []
    for script in (*plotly, b"const figures = %b;" % _json(figures), *own):
        yield from (b"<script>", script, b"</script>\n")
    yield b"</body>\n</html>\n"


def _laid_out(
    blocks: Sequence[Block], explained: set[str], stores: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return blocks as the template takes them, adding each table's rows to `stores`."""
    laid: list[dict[str, Any]] = []
    for block in blocks:
        match block:
            case str():
                laid.append({"kind": "text", "text": block})
            case Figures(title, figures):
                terms = new_terms(figures, explained)
                laid.append({"kind": "figures", "title": title, "figures": figures, "terms": terms})
            case Table():
                terms = new_terms((each.heading for each in block.columns.values()), explained)
                laid.append(_table(block, stores) | {"kind": "table", "terms": terms})
            case Sliding(pages):
                # Only one stop shows at a time, so each explains its own terms.
                each = [set(explained) for _ in pages]
                stops = [_laid_out(p.blocks, e, stores) for p, e in zip(pages, each, strict=True)]
                explained |= set.intersection(*each)
                laid.append({"kind": "sliding", "stops": stops})
    return laid


def _table(table: Table, stores: list[dict[str, Any]]) -> dict[str, Any]:
    """The first rows go into the HTML, so they show at once, and where scripts cannot run."""
    whole = table.frame.height <= MOST_ROWS
    cells = table.cells(None if whole else FIRST_ROWS)
    step = ROWS_AT_A_TIME if table.most is None else max(table.most, FEWEST_AT_A_TIME)
    searched = [at for at, column in enumerate(table.columns.values()) if column.searched]
    csv = _packed(table.frame) if whole else None
    stores.append({"columns": cells, "searched": searched, "step": step, "csv": csv})
    columns = [
        {
            "heading": one_line(column.heading),
            "meaning": " ".join(terms_in([column.heading]).values()),
            "style": "n" if column.write else _text_style(max(map(len, texts))),
        }
        for column, texts in zip(table.columns.values(), cells, strict=True)
    ]
    name = table.file or "-".join(re.findall(r"\w+", table.title.lower())[:8])
    return {
        "id": len(stores) - 1,
        "table": table,
        "file": f"{name}.csv",
        "columns": columns,
        "width": max(sum(_WIDTHS[column["style"]] for column in columns), 38),
        "shown": min(step, len(cells[0])),
        "body": _body(columns, [texts[:step] for texts in cells], table.cards),
        "kept": len(cells[0]),
    }


def _body(columns: Sequence[dict[str, str]], cells: Sequence[list[str]], cards: bool) -> Markup:
    """Write a table's rows. A loop in the template would take most of a report's time."""
    written = []
    for column, texts in zip(columns, cells, strict=True):
        label = f' data-label="{escape(column["heading"])}"' * cards
        start = f'<td class="{column["style"]}"{label}>'
        written.append([f"{start}{escape(text)}</td>" for text in texts])
    return Markup("".join(f"<tr>{''.join(row)}</tr>\n" for row in zip(*written, strict=True)))


def _packed(frame: pl.DataFrame) -> str:
    """Return a table's CSV file, deflated, since it is most of a long report's weight."""
    return b64encode(zlib.compress(guarded(frame).write_csv().encode(), 1)).decode()


def _text_style(longest: int) -> str:
    return "short" if longest <= 16 else "text" if longest <= 40 else "long-text"


def _json(value: Any) -> bytes:
    """With no "<" in it, no name can close the script that holds it."""
    return to_json(value).replace(b"<", b"\\u003c")


@cache
def _template() -> Template:
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.filters |= {"prose": _prose, "commas": "{:,}".format}
    return jinja.from_string((_HERE / "page.html").read_text(encoding="utf-8"))


def _prose(text: str) -> Markup:
    """Set a sentence's options, and its words in backticks, as code."""
    parts = enumerate(_CODE.split(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part.strip("`")) if at % 2 else part for at, part in parts
    )


def _plotly() -> bytes:
    """Return the script that the installed Plotly ships, without importing Plotly."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()
