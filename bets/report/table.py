"""A table as the terminal and the page both take it: a frame, and how to write its columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

import polars as pl

from bets.report.words import Column

_SPECIAL = {None, -inf}


@dataclass(frozen=True)
class Table:
    """The named columns of a frame. Saving it saves the whole frame, unrounded."""

    title: str
    frame: pl.DataFrame
    columns: Mapping[str, Column]
    most: int | None = None
    """How many rows a terminal prints, and a page shows at a time. With 0, only a page has it."""
    file: str = ""
    """The run's table that holds these rows."""
    cards: bool = False
    """Whether a phone shows each row as a card, so that no part of an order is out of sight."""

    def cells(self, rows: int | None = None) -> list[list[str]]:
        """Write out each column, or its first rows."""
        made = {name: each.value for name, each in self.columns.items() if each.value is not None}
        frame = self.frame.with_columns(**made) if made else self.frame
        frame = frame if rows is None else frame.head(rows)
        return [_written(frame[name].alias(""), column) for name, column in self.columns.items()]


def known(frame: pl.DataFrame, columns: Mapping[str, Column]) -> dict[str, Column]:
    """Leave out the columns that the frame lacks, or has no value in."""
    names = set(frame.columns)
    return {
        name: column
        for name, column in columns.items()
        if column.value is not None or (name in names and frame[name].count())
    }


def varies(frame: pl.DataFrame, name: str) -> bool:
    """Say whether a column tells any two rows apart."""
    return frame[name].n_unique() > 1


def cell(value: Any, column: Column) -> str:
    """Write one value. Growth is minus infinity where a scenario leaves nothing."""
    if value is None:
        return column.blank
    return "ruin" if value == -inf else (column.write or str)(value)


def _written(cells: pl.Series, column: Column) -> list[str]:
    if isinstance(cells.dtype, pl.Datetime):
        seen = cells.unique()
        texts = seen.dt.to_string("%Y-%m-%d %H:%M")
        cells = cells.replace_strict(seen, texts, return_dtype=pl.String)
    if isinstance(cells.dtype, pl.String) and not column.write:
        return (cells.fill_null(column.blank) if cells.has_nulls() else cells).to_list()
    values = cells.to_list()
    if cells.dtype.is_nested():
        return [cell(value, column) for value in values]
    # Long columns repeat a lot, so each value is written once.
    plain = set(values) - _SPECIAL
    written = dict(zip(plain, map(column.write or str, plain), strict=True))
    written |= {value: cell(value, column) for value in _SPECIAL}
    return [*map(written.__getitem__, values)]
