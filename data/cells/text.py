"""Cells of text: names, and the words that stand for a blank."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bets.arrays import Ints
from bets.data.cells.sheet import Sheet
from bets.data.export import GUARDED
from bets.data.inputs import worked_out
from bets.markets.names import places

BLANKS = ["", "-", "–", "—", "--", "na", "n/a", "#n/a", "null", "none", "sus", "susp", "suspended"]
SHORT = 1000
"""Rows that cost little to search with a pattern."""
_LONG = 50_000


def text(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return trimmed text."""
    if cells.dtype != pl.String:
        cells = as_text(sheet, cells)
    # Finding the different cells is quicker than a pattern.
    sample = cells if len(cells) <= SHORT else distinct(cells.to_frame()).to_series()
    if not sample.str.contains(r"^[\s']|\s$|^$").any():
        return cells
    return cells.str.strip_chars().str.replace(GUARDED, "${1}").replace("", None)


def computed(cells: pl.Series, formula: pl.Expr) -> pl.Series:
    """Return a formula of one column. A long one is shared among threads, at a cost to start."""
    query = cells.to_frame().lazy().select(formula)
    return query.collect(engine="streaming" if len(cells) > _LONG else "in-memory").to_series()


def any_equal(hashes: NDArray[np.uint64]) -> bool:
    """Return whether two hashes are equal. Sorting them is much quicker than a hash table."""
    if len(hashes) > SHORT and any_equal(hashes[:SHORT]):  # Repeats mostly show early.
        return True
    ranked = np.sort(hashes)
    return bool((ranked[1:] == ranked[:-1]).any())


def distinct(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a frame's distinct rows. Comparing 64-bit hashes is twice as fast as `unique`."""
    hashes = frame.hash_rows()
    return frame[hashes.arg_unique()] if any_equal(hashes.to_numpy()) else frame


def first_rows(frame: pl.DataFrame) -> tuple[pl.Series, Ints]:
    """Return the first of each set of equal rows, in order, and each row's place among those."""
    hashes = frame.hash_rows()
    firsts = hashes.arg_unique()
    if len(firsts) == frame.height:
        return firsts, np.arange(frame.height)
    return firsts, places(hashes, hashes[firsts])


def once_each(frame: pl.DataFrame, work: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Return `work(frame)`, for work that gives equal rows equal answers, however many they are."""
    place = None
    if frame.height > SHORT:
        firsts, place = first_rows(frame)
        frame = frame[firsts]
    done = next((answer for asked, answer in worked_out(work) if asked.equals(frame)), None)
    if done is None:
        worked_out(work).append((frame, done := work(frame)))
    return done if place is None else done[place]


def by_spelling(
    sheet: Sheet, cells: pl.Series, parse: Callable[[Sheet, pl.Series], pl.Series]
) -> pl.Series:
    """Return `parse(sheet, cells)`, having parsed each different cell of a long column once."""
    if len(cells) <= SHORT:
        return parse(sheet, cells)
    firsts, place = first_rows(cells.to_frame())
    return parse(replace(sheet, rows=sheet.lines()[firsts]), cells[firsts])[place]


def spellings(sheet: Sheet, cells: pl.Series) -> tuple[list[str | None], Ints]:
    """Return the `words` of a column that has few, and each row's place among them."""
    written = as_text(sheet, cells)
    seen = written.unique().to_list()
    known = pl.Enum([each for each in seen if each is not None])
    place = np.nan_to_num(written.cast(known).to_physical().to_numpy(), nan=len(seen) - 1)
    found = [each.strip().lower() for each in seen if each is not None]
    found += [""] * written.has_nulls()
    return [None if each in BLANKS else each for each in found], place.astype(np.intp)


def required(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return parsed cells if none is blank."""
    if cells.has_nulls():
        sheet.refuse(cells.is_null(), cells, "the cell is blank")
    return cells


def words(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return trimmed text in lower case, with null for the usual ways to write a blank."""
    written = as_text(sheet, cells).str.strip_chars().str.to_lowercase()
    return written.set(written.is_in(BLANKS).fill_null(False), None)


def as_text(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return cells of any plain kind as they would be typed."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise sheet.error(f"the column {cells.name} holds {cells.dtype}, not text or numbers")
    written = cells.cast(pl.String)
    # A spreadsheet holds the runner 7 as 7.0.
    return written.str.strip_suffix(".0") if cells.dtype.is_float() else written
