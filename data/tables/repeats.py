"""Rows that say the same thing twice, or contradict each other."""

from collections.abc import Sequence

import polars as pl

from bets.data.cells.text import any_equal
from bets.errors import InputError

_LABELS = ("row", "id", "title")
"""Columns in which two rows may differ and still say the same."""


def has_repeats(frame: pl.DataFrame, keys: Sequence[str]) -> bool:
    """Return whether two rows may share their keys. It is never wrong when it says no."""
    return any_equal(frame[list(keys)].hash_rows().to_numpy())


def without_copies(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the first of each set of rows that say the same."""
    values = [name for name in frame.columns if name not in _LABELS]
    if not has_repeats(frame, values):
        return frame
    return frame.unique(values, keep="first", maintain_order=True)


def once(frame: pl.DataFrame, keys: Sequence[str], source: str, what: str) -> pl.DataFrame:
    """Return one row for each key. Rows that share a key must agree in everything else."""
    if not has_repeats(frame, keys):
        return frame
    frame = without_copies(frame)
    clash(frame, keys, source, what)
    return frame


def clash(frame: pl.DataFrame, keys: Sequence[str], source: str, what: str) -> None:
    """Raise if two of these rows, which all differ, share their keys."""
    repeated = frame.filter(pl.struct(keys).is_duplicated())
    if repeated.height:
        first = repeated.row(0, named=True)
        rows = repeated.join(repeated.head(1), keys, "semi", nulls_equal=True)["row"].sort()
        when = (
            f" at {first['time']:%Y-%m-%d %H:%M:%S} UTC"
            if first.get("time") and "time" in keys
            else ""
        )
        raise InputError(
            f"{source}, rows {rows[0]} and {rows[1]}: {first['contract']}{when} has {what}"
        )


def agreed(
    frame: pl.DataFrame, keys: Sequence[str], name: str, source: str, what: str
) -> pl.DataFrame:
    """Give every row of a key the one value that its rows have in a column."""
    given = frame.select("row", *keys, name).drop_nulls(name)
    distinct = given.unique([*keys, name], keep="first", maintain_order=True)
    clash(distinct, keys, source, what)
    if given.height == frame.height:
        return frame
    return frame.with_columns(pl.col(name).drop_nulls().first().over(keys))
