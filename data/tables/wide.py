"""Wide tables, which have a column for each contract."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from bets.data.cells.sheet import Sheet, key, unit
from bets.data.cells.text import words
from bets.data.tables.names import label, one_market_each
from bets.errors import InputError
from bets.markets.names import tidied

_ALSO_CONTRACTS = ("line", "winner", "result", "push", "cover", "title", "close")
"""Our names for columns of a long table, which in a wide one are those of contracts."""
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source")
_SAMPLE = 100

Parse = Callable[[Sheet, pl.Series], dict[str, pl.Series]]


def lengthened(sheet: Sheet, shared: pl.DataFrame, parse: Parse) -> pl.DataFrame:
    """Return a wide table with a row for each cell that is filled, beside its `shared` columns.

    `parse` turns contracts' cells into the columns of the long table.
    """
    ordinary = [sheet.headings[name] for name in _ALSO_CONTRACTS if name in sheet]
    columns = [sheet.frame[name] for name in sheet.others() + ordinary if key(name) not in _REMARKS]
    if not columns or _any_of_names(sheet, columns):
        raise sheet.missing("contract")
    if "market" in sheet:
        shared = shared.with_columns(market=label(sheet, sheet["market"]))
    kinds: dict[object, list[pl.Series]] = {}
    for each in columns:
        kinds.setdefault((each.dtype, unit(each.name)), []).append(each)
    parts = (part for alike in kinds.values() for part in _stacked(sheet, shared, alike, parse))
    frame = pl.concat(parts, rechunk=True)
    if "market" in sheet:
        return one_market_each(frame, sheet)
    return frame.with_columns(market="contract")


def _any_of_names(sheet: Sheet, columns: list[pl.Series]) -> bool:
    """A column of names means that the table is long, and its contracts have another heading."""
    tops = [each.head(_SAMPLE) for each in columns if each.dtype == pl.String]
    if not tops:
        return False
    priced = words(sheet, pl.concat(tops)).str.contains(r"\d|^ev").cast(pl.Float64).to_numpy()
    return bool((np.nansum(priced.reshape(len(tops), -1) - 0.5, axis=1) < 0).any())


def _stacked(
    sheet: Sheet, shared: pl.DataFrame, columns: list[pl.Series], parse: Parse
) -> Iterator[pl.DataFrame]:
    """Yield the rows of some columns, read as one because Polars costs more by call than by row."""
    contract, row = np.divmod(np.arange(len(columns) * shared.height), shared.height)
    own = sheet
    if len(columns) > 1:
        known = sheet.frame[[*{*sheet.headings.values(), columns[0].name}]]
        own = replace(sheet, frame=known[row], rows=sheet.lines()[row])
    try:
        values = parse(own, pl.concat(columns, rechunk=True))
    except InputError:
        if len(columns) == 1:
            raise
        # Each may be written in its own way, and an error must name the right one.
        for each in columns:
            yield from _stacked(sheet, shared, [each], parse)
        return
    names = tidied(pl.Series([each.name for each in columns]))
    long = shared[row].with_columns(contract=names[contract], **values)
    yield long.drop_nulls(next(iter(values)))
