"""Excel workbooks."""

import io
import logging
import re
import zipfile
from typing import Any

import polars as pl

from bets.data.cells.sheet import Layout, Sheet, headings, key
from bets.data.files.archives import Document, readable
from bets.data.files.frames import midnights_as_dates
from bets.data.files.header import SAMPLE_ROWS, find_header
from bets.data.inputs import heed
from bets.data.reading import Reading
from bets.errors import InputError

MOST_EXTENT = 50_000_000
"""Rows × columns out to a sheet's furthest cell, all of which are held in memory."""
_ADDED = "\uffff"
"""Marks what fastexcel adds to a heading that is blank or repeated."""
_MIDNIGHT = " 00:00:00"
_FILLED = rb' r="%s"[^>/]*>'
_FAILED = re.compile(rb'<c r="([A-Z]+\d+)"[^>]* t="e"')


def from_workbook(document: Document, layout: Layout, known: set[str], reading: Reading) -> Sheet:
    """Return the cells of the sheet that is named after the table, or that fits it best."""
    import fastexcel

    # It warns of every empty column, and a template has several.
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    heed("sheet")
    content = document.read()
    failed = _survey(content, document.name) if content.startswith(b"PK") else []
    try:
        book = fastexcel.read_excel(content)
        tabs = [tab for tab in book.sheet_names if key(tab) == layout.name] or book.sheet_names
        if reading.sheet in book.sheet_names:
            tabs = [reading.sheet]
        elif reading.sheet is not None and len(book.sheet_names) > 1:
            listed = ", ".join(book.sheet_names)
            raise InputError(f"{document.name} has no sheet {reading.sheet}, only {listed}")
        found = []
        for tab in tabs:
            visible, titles, frame = _loaded(book, tab, 0)
            top = frame.head(SAMPLE_ROWS - 1).cast(pl.String).rows()
            rows = [titles, *([cell or "" for cell in row] for row in top)]
            if visible and any(cell.strip() for row in rows for cell in row):
                header, names = find_header(rows, known)
                found.append((names, tab, header, titles, frame))
        if not found:
            raise InputError(f"{document.name} is empty")
        most = max(names for names, *_ in found)
        (_, tab, header, titles, frame), *rivals = [each for each in found if each[0] == most]
        if rivals:
            listed = ", ".join([tab, *(each[1] for each in rivals)])
            raise InputError(f"{document.name} has the sheets {listed}: choose one with --sheet")
        if header:  # The kinds of the columns depend on where they start.
            _, titles, frame = _loaded(book, tab, header)
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read {document.name} as a workbook: {cause}") from None
    frame.columns = headings(titles, document.name)
    sheet = Sheet(frame, document.name, reading, header + 2)
    if failed:
        sheet.note(
            f"Cells of {document.name} that show an error, such as #DIV/0!, count as blank: "
            f"{len(failed):,}, the first at {failed[0]}."
        )
    # One cell typed as text makes text of its whole column, and of the dates in it.
    mixed = (c for c in frame if c.dtype == pl.String and c.str.ends_with(_MIDNIGHT).any())
    days = (cells.str.strip_suffix(_MIDNIGHT) for cells in mixed)
    sheet.frame = frame.with_columns(c for c in days if not c.str.contains(r"\d:\d\d").any())
    midnights_as_dates(sheet)
    for cells in sheet.frame.select(pl.col(pl.Datetime)):
        if (cells.dt.year() < 1900).all():
            # A time of day, such as the 14:30 that names a race, is held as a moment on day zero.
            clock = cells.dt.to_string("%H:%M:%S").str.replace(r"^(.{5}):00$", "${1}")
            sheet.frame = sheet.frame.with_columns(clock)
        elif (cells.dt.truncate("1d") == cells).any():
            sheet.note(
                f"{cells.name} in {document.name} has times of day, so a cell there with none "
                "counts as the start of its day."
            )
    return sheet


def _loaded(book: Any, tab: str, header: int) -> tuple[bool, list[str], pl.DataFrame]:
    """Return whether a sheet is visible, one of its rows as headings, and the cells below."""
    body = book.load_sheet(
        tab,
        header_row=header,
        skip_rows=0,
        schema_sample_rows=None,
        duplicate_column_separator=_ADDED,
        unnamed_column_prefix=_ADDED,
    )
    frame = body.to_polars()
    titles = [each.partition(_ADDED)[0] for each in frame.columns]
    if any(cells.count() and not title for title, cells in zip(titles, frame, strict=True)):
        # A date is no heading to fastexcel. Each load parses the whole sheet, so few are made.
        row = book.load_sheet(tab, header_row=None, skip_rows=header, n_rows=1, dtypes="string")
        titles = [cell or "" for cell in row.to_polars().row(0)]
    return body.visible == "visible", titles, frame


def _survey(content: bytes, name: str) -> list[str]:
    """Refuse a sheet too large to load, and return the cells whose formulas failed."""
    failed = []
    with readable(name), zipfile.ZipFile(io.BytesIO(content)) as book:
        for member in book.namelist():
            if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                xml = book.read(member)
                _check_extent(xml, name)
                failed += _FAILED.findall(xml) if b' t="e"' in xml else []
    return [cell.decode() for cell in failed]


def _check_extent(xml: bytes, name: str) -> None:
    end = xml[xml.rfind(b"<c ", 0, xml.rfind(b"</c>")) :]
    last = re.search(_FILLED % rb"[A-Z]+(\d{1,9})", end)
    if last is None or int(last[1]) * _column(b"ZZZ") <= MOST_EXTENT:
        return
    # Columns up to Z cannot pass the limit, so only the cells beyond are looked for.
    far = set(re.findall(_FILLED % rb"([A-Z]{2,3})\d+", xml))
    if far and max(map(_column, far)) * int(last[1]) > MOST_EXTENT:
        raise InputError(
            f"{name} has a sheet that spans over {MOST_EXTENT:,} cells. Delete any stray cell far "
            "from the table, or save it as CSV or Parquet"
        )


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
