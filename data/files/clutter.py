"""Rows of a spreadsheet that are not data: gaps, repeated headers, footnotes and totals."""

import math
import re

import polars as pl

from bets.data.cells.sheet import UNNAMED, Sheet
from bets.data.cells.text import computed
from bets.data.cells.values import variable

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"```|[#*] |(?:sources?|notes?):", re.IGNORECASE)
_MOST_FOOTNOTES = 10


def drop_clutter(sheet: Sheet) -> None:
    """Leave only the rows that are data. Each keeps its line number."""
    _drop_gaps(sheet)
    for _ in range(_MOST_FOOTNOTES):
        if sheet.frame.height < 2 or not (_is_footnote(sheet) or _is_total(sheet)):
            break
        line = sheet.line(sheet.frame.height - 1)
        sheet.note(f"Row {line} of {sheet.source} is a total or a footnote, and is left out.")
        sheet.frame = sheet.frame.head(-1)
        sheet.rows = sheet.rows if isinstance(sheet.rows, int) else sheet.rows.head(-1)


def _drop_gaps(sheet: Sheet) -> None:
    """Drop the rows with nothing in them, and any repeat of the header where files were joined."""
    frame = sheet.frame
    # A first column with no heading is an index. Any other holds jottings beside the table.
    columns = [each for at, each in enumerate(frame) if not (at and each.name.startswith(UNNAMED))]
    if any(cells.dtype != pl.String and not cells.has_nulls() for cells in columns):
        return
    # Each column narrows the suspects, so a long table costs little more than its first column.
    columns.sort(key=lambda each: each.dtype == pl.String)
    first, name = pl.nth(0), columns[0].name
    suspect = first.is_null()
    if columns[0].dtype == pl.String:
        # Text that is empty or starts with a space sorts before "!".
        suspect |= (first < "!") | first.str.starts_with(name) | name.startswith(UNNAMED)
    empty = header = computed(columns[0], suspect).arg_true()
    for cells in columns:
        if empty.is_empty() and header.is_empty():
            return
        if cells.dtype == pl.String:
            empty = empty.filter(cells[empty].str.strip_chars().fill_null("") == "")
            if not cells.name.startswith(UNNAMED):
                header = header.filter(cells[header].str.strip_chars() == cells.name)
        else:
            empty, header = empty.filter(cells[empty].is_null()), header.clear()
    gaps = empty.append(header) if len(columns) > 1 else empty
    if len(gaps):
        sheet.keep(pl.repeat(True, frame.height, eager=True).scatter(gaps, False))


def _is_footnote(sheet: Sheet) -> bool:
    first, *rest = sheet.frame.row(-1)
    alone = bool(rest) and all(cell in (None, "") for cell in rest)
    return alone and isinstance(first, str) and _FOOTNOTE.match(first.strip()) is not None


def _is_total(sheet: Sheet) -> bool:
    """A last row is a total if it says so and adds up, since Total can also name a contract."""
    last = sheet.frame.row(-1)
    if not any(isinstance(cell, str) and _TOTAL.fullmatch(cell.strip()) for cell in last):
        return False
    columns = (variable(sheet, cells) for cells in sheet.frame)
    return any(
        cells[-1] and math.isclose(cells.head(-1).sum(), cells[-1], rel_tol=1e-3)
        for cells in columns
        if cells.dtype.is_numeric() and cells.count() > 2
    )
