"""Charts as Plotly's plain dicts, since importing Plotly would cost more than the whole report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from bets.report.names import cut, labels

Trace = dict[str, Any]

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
BLUE, RED, GREEN, AMBER, PINK, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY, FAINT = "#1d2630", "#7d8894", "#e6eaee"
COLOURS = (BLUE, RED, GREEN, AMBER, PINK, SKY, GREY)
NEUTRAL = 2
"""The first style for winners, since blue or red may be the wrong party's."""
_DASHES = ("solid", "dash", "dot", "dashdot")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "cross")
MOST_POINTS = 5000
MOST_LINES = 12
LABEL = 26
"""The characters of a name that fit beside a chart on a phone."""
_LINE = 36
"""The characters in a line of a hover that fit on a phone."""
MONEY, SHARE = ",.2f", ".1%"
OWN_NAME = "%{fullData.name}"
NAMED = f"%{{hovertext}}<br>{OWN_NAME} %{{x}}<extra></extra>"
"""What pointing at a mark beside a `names_axis` shows."""
# Plotly reads tags and %{fields} in any text, and a notebook reads dollars as TeX.
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "&#36;", "{": "&#123;"}
_SPECIAL = re.compile(f"[{''.join(_ENTITIES)}]")


@dataclass(frozen=True)
class Chart:
    """One figure. It may have `views`: a trace's `meta` then lists the views that it is in."""

    name: str
    title: str
    caption: str
    traces: Sequence[Trace]
    x: dict[str, Any]
    y: dict[str, Any]
    shapes: Sequence[dict[str, Any]] = ()
    height: int = 330
    span: int = 3
    """Sixths of the page's width."""
    views: Sequence[str] = ()
    shown: int = 0
    slides: bool = False
    """Whether the page's slider picks the view, in place of a menu."""

    def data(self) -> list[Trace]:
        """Return the traces, each with a short name in the legend and its whole name on hover."""
        names = [each["name"] for each in self.traces]
        return [
            each
            | {
                "name": text(label),
                "hovertemplate": each["hovertemplate"].replace(OWN_NAME, whole(each["name"])),
            }
            for each, label in zip(self.traces, labels(names, 36), strict=True)
        ]

    def layout(self) -> dict[str, Any]:
        return {
            "xaxis": self.x,
            "yaxis": self.y,
            "shapes": list(self.shapes),
            "height": self.height,
            "margin": self._margin(),
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
            "plot_bgcolor": "white",
            "hovermode": "closest",
            "hoverlabel": {"align": "left", "bgcolor": "white", "font": {"color": INK}},
            "barmode": "relative",
            "showlegend": True,
            "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom"}
            | {"maxheight": 0.6, "tracegroupgap": 0},
        }

    def _margin(self) -> dict[str, int]:
        """Leave room for the axes. Plotly widens a tight margin, but then draws it all again."""
        left = 80 if self.y["hoverformat"] == MONEY else 74
        below = 66 if self.x.get("type") == "date" else 52
        return {"l": 10 if "ticktext" in self.y else left, "r": 16, "t": 12, "b": below}


def text(words: str) -> str:
    """Return a user's text so that Plotly shows it as text."""
    return _SPECIAL.sub(lambda found: _ENTITIES[found[0]], words)


def whole(words: str, width: int = _LINE) -> str:
    """Return all of a user's text for a hover, by default in lines that fit a phone."""
    if len(words) <= width:
        return text(words)
    lines = re.findall(rf".{{1,{width}}}(?:\s|\Z)|.{{{width}}}", words, re.DOTALL)
    return "<br>".join(map(text, lines))


def axis(title: str, form: str = "", **more: Any) -> dict[str, Any]:
    """Return an axis whose values are written as `MONEY`, as a `SHARE`, or as they are."""
    ticks = {MONEY: ",~r", SHARE: ",.2~%"}.get(form, "")
    return {
        "title": {"text": text(cut(title, 48)), "standoff": 8},
        "tickformat": ticks,
        "hoverformat": form,
        "automargin": True,
        "ticklabelstandoff": 5,
        "gridcolor": FAINT,
        "zerolinecolor": GREY,
    } | more


def names_axis(names: Sequence[str], most: int = LABEL, **more: Any) -> dict[str, Any]:
    """Return an axis that puts names at 0, 1, 2 and so on, reading downwards."""
    ticks = {"tickvals": [*range(len(names))], "ticktext": [*map(text, labels(names, most))]}
    bare = {"showgrid": False, "zeroline": False, "ticks": ""}
    return axis("", range=[len(names) - 0.5, -0.5]) | ticks | bare | more


def bets_axis(words: Sequence[str], names: Sequence[str], **more: Any) -> dict[str, Any]:
    """Return a `names_axis` of bets, on which a word such as "lay" is never cut."""
    bets = [f"{word} {name}" for word, name in zip(words, labels(names, LABEL - 6), strict=True)]
    return names_axis(bets, 2 * LABEL, **more)


def rows_height(rows: int, each: int = 24) -> int:
    return max(200, 90 + each * rows)


def values(cells: pl.Series) -> list[Any]:
    """Return a column in JSON's types, with no more digits than a chart can show."""
    if cells.dtype.is_temporal():
        return cells.dt.to_string("%F %T").to_list()
    if cells.dtype.is_float():
        numbers = cells.to_numpy().astype(float).round(6)
        written: list[Any] = numbers.tolist()
        for blank in np.flatnonzero(~np.isfinite(numbers)):
            written[blank] = None
        return written
    written = cells.to_list()
    if cells.dtype in (pl.String, pl.Enum, pl.Categorical):
        # Most names need no change, and Polars is quick to find those that do.
        names = cells.cast(pl.String)
        for at in (
            names.str.contains(_SPECIAL.pattern) | (names.str.len_chars() > _LINE)
        ).arg_true():
            written[at] = whole(written[at])
    return written


def thinned(
    frame: pl.DataFrame, most: int = MOST_POINTS, unusual: pl.Expr | None = None
) -> pl.DataFrame:
    """Return at most so many rows: a tenth for the most `unusual`, and the rest by lot.

    Taking every nth row could take only the home sides, or only the winners.
    """
    if frame.height <= most:
        return frame
    kept = 0 if unusual is None else most // 10
    frame = frame if unusual is None else frame.sort(unusual, descending=True, maintain_order=True)
    return pl.concat([frame.head(kept), frame.slice(kept).sample(most - kept, seed=0)])


def thinning(total: int) -> str:
    """Say how a cloud of this many points around a line was thinned, if it was."""
    return (
        f" Of {total:,} points, {MOST_POINTS:,} are drawn: the {MOST_POINTS // 10} furthest from "
        "the line, and an even sample of the rest."
    ) * (total > MOST_POINTS)


def trace(kind: str, name: str, x: Any, y: Any, **more: Any) -> Trace:
    """Return a trace. With no name, it stays out of the legend."""
    given = {"x": x, "y": y} | more
    hover = f"{OWN_NAME}<br>" * bool(name) + "%{y} at %{x}<extra></extra>"
    base = {"type": kind, "name": name, "showlegend": bool(name), "hovertemplate": hover}
    return base | {k: values(v) if isinstance(v, pl.Series) else v for k, v in given.items()}


def line(name: str, x: Any, y: Any, style: int = 0, shape: str = "linear", **more: Any) -> Trace:
    """Return a line whose dashes tell it from the others, as its colour does."""
    look = {"color": colour(style), "dash": _DASHES[style % len(_DASHES)], "shape": shape}
    return trace("scatter", name, x, y, **{"mode": "lines", "line": look} | more)


def dots(name: str, x: Any, y: Any, style: int = 0, size: int = 8, **more: Any) -> Trace:
    return trace("scatter", name, x, y, **{"mode": "markers", "marker": mark(style, size)} | more)


def bars(
    name: str, lengths: Any, places: Sequence[int], fill: Any, names: Any, **more: Any
) -> Trace:
    """Return level bars for a `names_axis`."""
    look = {"orientation": "h", "marker": {"color": fill}, "hovertext": names}
    return trace("bar", name, lengths, list(places), **look | {"hovertemplate": NAMED} | more)


def colour(style: int) -> str:
    return COLOURS[style % len(COLOURS)]


def mark(style: int, size: int) -> dict[str, Any]:
    """Return a marker. Once the colours run out, they come round again with other symbols."""
    symbol = _SYMBOLS[(style + style // len(COLOURS)) % len(_SYMBOLS)]
    return {"color": colour(style), "symbol": symbol, "size": size}


def diagonal() -> Trace:
    """Return the line on which two chances agree."""
    look = {"color": GREY, "width": 1, "dash": "dot"}
    return line("", [0, 1], [0, 1], line=look, hoverinfo="skip", hovertemplate="")


def time_axis() -> dict[str, Any]:
    return axis("Time (UTC)", type="date")


def chance_axis(title: str) -> dict[str, Any]:
    return axis(title, SHARE, range=[-0.03, 1.03], zeroline=False)


def rule(along: str, at: float, label: str) -> dict[str, Any]:
    """Return a labelled line across a chart, at a value of "x" or "y"."""
    other = "y" if along == "x" else "x"
    return {
        "type": "line",
        f"{along}ref": along,
        f"{along}0": at,
        f"{along}1": at,
        f"{other}ref": f"{other} domain",
        f"{other}0": 0,
        f"{other}1": 1,
        "line": {"color": INK, "width": 1, "dash": "dot"},
        "label": {"text": label, "textposition": "end", "textangle": 0, "font": {"size": 11}}
        | ({"xanchor": "left", "yanchor": "top"} if along == "x" else {"xanchor": "right"}),
    }


def grid(cells: Sequence[Sequence[Any]], limit: float, hovers: Any, **more: Any) -> Trace:
    """Return a heat map from orange at minus `limit` to blue at `limit`, for two `names_axis`."""
    look = {"zmin": -limit, "zmax": limit, "showscale": False, "xgap": 1, "ygap": 1}
    scale = [[0, RED], [0.5, "#f7f7f7"], [1, BLUE]]
    x, y = [*range(len(cells[0]))], [*range(len(cells))]
    return trace("heatmap", "", x, y, z=cells, hovertext=hovers, colorscale=scale, **look, **more)
