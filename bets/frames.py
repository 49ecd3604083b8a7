"""Tables made from arrays in few Polars calls, since each costs more than most arithmetic."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from bets.arrays import Bools, Ints


def with_blanks(columns: Mapping[str, Any]) -> pl.DataFrame:
    """Return a table with null for NaN. Asked for whole frames, Polars starts a pool of threads."""
    return pl.DataFrame([pl.Series(n, values, nan_to_null=True) for n, values in columns.items()])


def from_rows(rows: Sequence[Mapping[str, Any]], kinds: Mapping[str, Any]) -> pl.DataFrame:
    """Return a short table with these columns, and null for NaN."""
    cells = [[row[name] if row[name] == row[name] else None for name in kinds] for row in rows]
    return pl.DataFrame(cells, dict(kinds), orient="row")


def named(names: pl.Series | Sequence[str], number: Ints, given: Bools | None = None) -> pl.Series:
    """Return the names that numbers stand for, and null where one is not `given`."""
    column = names if isinstance(names, pl.Series) else pl.Series(names, dtype=pl.String)
    if given is not None:
        column, number = column.extend_constant(None, 1), np.where(given, number, len(column))
    return column[number.astype(np.uint32)]
