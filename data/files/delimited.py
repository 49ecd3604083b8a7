"""CSV files and their kin, as spreadsheets and people write them. Every cell is read as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

import polars as pl

from bets.data.cells.sheet import Sheet, headings
from bets.data.files.archives import HEAD, Document
from bets.data.files.header import SAMPLE_ROWS, find_header, is_value, known_in
from bets.data.reading import Reading
from bets.errors import InputError

UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_SEPARATORS = "\t;|,"
"""The comma is last, since it also turns up in titles, names and numbers."""
_SEPARATOR, _QUOTED = re.compile(f"[{_SEPARATORS}]"), re.compile(r'"[^"]*"')
_END = "\uffff"
Content = Path | bytes


def from_text(document: Document, known: set[str], reading: Reading) -> Sheet:
    """Return the cells under a file's header, which has the most of the `known` headings."""
    name = document.name
    with decoding(name, reading):
        # Polars is fastest when it is handed the path.
        content: Content = (
            document.read().decode(reading.encoding).encode()
            if reading.encoding
            else document.path or document.read()
        )
        with _opened(content) as text:
            head = text.read(HEAD)
        if "\0" in head.partition("\n")[0]:
            raise UnicodeError
        separator = _separator(head, known)
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(islice(_records(content, separator), SAMPLE_ROWS))
        if not any(cell.strip() for row in rows for cell in row):
            fault = (
                f", row {len(rows) + 1}: a quote is left open"
                if head.count('"') % 2
                else " is empty"
            )
            raise InputError(name + fault)
        skip = find_header(rows, known)[0] + 1
        names = headings(rows[skip - 1], name)
        frame = None
        if not _is_loose(head):
            with suppress(*UNREADABLE):
                frame = _parsed(content, names, separator, skip)
        if frame is None:
            frame = _parsed(_strict(content, name, len(names), separator, skip), names, ",", 0)
    return Sheet(frame, name, reading, skip + 1, separator)


@contextmanager
def decoding(name: str, reading: Reading) -> Iterator[None]:
    """Turn a failure to decode into the error that names the option."""
    try:
        yield
    except UnicodeError:
        usual = {"cp1252": "CSV as cp1252", "utf-16": "Unicode text as utf-16"}
        others = " and ".join(how for each, how in usual.items() if each != reading.encoding)
        advice = "Try another" if reading.encoding else "Pass its"
        raise InputError(
            f"{name} is not {reading.encoding or 'UTF-8'} text. {advice} --encoding: "
            f"Excel saves {others}"
        ) from None


def _is_loose(head: str) -> bool:
    """Look for old Macs' line ends or a space before a quote, which Polars would keep in a cell."""
    return bool(re.search(r"\r[^\n]", head) or (' "' in head and re.search(r'[,;|\t] +"', head)))


def _separator(head: str, known: set[str]) -> str:
    """Return what separates the known headings, or failing those, most lines alike."""
    top = re.split(r"\r\n?|\n", head, maxsplit=SAMPLE_ROWS)[:SAMPLE_ROWS]
    lines = [line for line in top if line.strip()] or [""]
    cells = [_SEPARATOR.split(line.replace('"', "")) for line in lines]
    names = [known_in(row, known) for row in cells]
    lines = [_QUOTED.sub("x", line) for line in lines]
    if max(names) > 1:
        return max(_SEPARATORS, key=lines[names.index(max(names))].count)
    # A lone column of decimal commas has none in its heading.
    headed = [
        lines[0],
        *(line for line, row in zip(lines, cells, strict=True) if not any(map(is_value, row))),
    ]
    alike = {}
    for each in _SEPARATORS:
        counts = Counter(line.count(each) for line in lines if each in line)
        alike[each] = max(counts.values()) if any(each in line for line in headed) else 0
    best = max(alike, key=alike.__getitem__)
    return best if alike[best] else next((each for each in ",\t" if each not in head), ",")


def _parsed(content: Content, names: list[str], separator: str, skip: int) -> pl.DataFrame:
    return pl.scan_csv(
        content,
        has_header=False,
        schema=dict.fromkeys(names, pl.String),
        separator=separator,
        skip_rows=skip,
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    ).collect()


def _strict(content: Content, name: str, width: int, separator: str, skip: int) -> bytes:
    """Return the rows after the first `skip` as standard CSV, or name the row that is at fault."""
    strict = io.StringIO()
    writer, line = csv.writer(strict, lineterminator="\n"), skip
    try:
        for line, row in enumerate(islice(_records(content, separator), skip, None), skip + 1):
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{name}, row {line}: {len(row)} cells under {width} headings. "
                    f"Put quotes round any cell that holds {separator!r}"
                )
            writer.writerow(row[:width] + [""] * (width - len(row)))
    except csv.Error:
        raise InputError(f"{name}, row {line + 1}: a quote is left open") from None
    return strict.getvalue().encode()


def _opened(content: Content) -> io.TextIOWrapper:
    raw = content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    return io.TextIOWrapper(raw, encoding="utf-8-sig", newline="")


def _records(content: Content, separator: str) -> Iterator[list[str]]:
    with _opened(content) as text:
        # An open quote swallows the last line, which is ours.
        for row in csv.reader(chain(text, [_END]), delimiter=separator, skipinitialspace=True):
            if row == [_END]:
                return
            if row and row[-1].endswith(_END):
                raise csv.Error("a quote is left open")
            yield row
