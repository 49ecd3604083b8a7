"""A table of polls, with each poll's margin in points however the file gives it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from bets.data.tables.read import Reading, Source, read_table
from bets.errors import InputError
from bets.markets.tables import Table
from bets.sim.checks import refuse_fractions, require

_NUMBERS = dict.fromkeys(
    ["margin", "first", "second", "dem", "rep", "other", "undecided"], "points"
)
_ROUNDED_TOTAL = 102
"""The most that shares rounded to whole percents can plausibly add up to."""


def read_polls(
    source: Source, columns: Mapping[str, str], optional: Mapping[str, str], reading: Reading
) -> Table:
    """Return polls with `margin`, `undecided` (null if unknown) and the named columns."""
    table = read_table(source, "polls", columns, {**_NUMBERS, **optional}, reading, others=False)
    require(table, "undecided", pl.col("undecided").is_between(0, 100), "is not from 0 to 100")
    table = with_blanks(table, "undecided")
    frame = table.frame
    sides = [
        pair for pair in (("first", "second"), ("dem", "rep")) if set(pair) <= {*frame.columns}
    ]
    if sides:
        table = _from_shares(table, *sides[0])
    elif "margin" in frame.columns:
        require(table, "margin", frame["margin"].is_not_null(), "needs a number")
        check_margins(table, "margin")
    else:
        raise InputError(
            f"{table.source} needs the columns first and second (each side's percent), or margin. "
            "Name your own as in --columns first=Obama,second=McCain"
        )
    return table


def with_blanks(table: Table, *columns: str) -> Table:
    """Return a table in which any of these columns of numbers that was absent is blank."""
    frame = table.frame
    absent = [name for name in columns if name not in frame.columns]
    blanks = [pl.Series(name, np.full(frame.height, np.nan), nan_to_null=True) for name in absent]
    return replace(table, frame=frame.hstack(blanks))


def check_margins(table: Table, column: str) -> None:
    """Refuse margins that are not in points."""
    margins = table.frame[column].to_numpy()
    largest = abs(margins).max()
    if largest > 100:
        require(
            table, column, pl.Series(abs(margins) <= 100), "is not a margin from -100 to 100 points"
        )
    if largest <= 1:
        # A few polls can all be within a point, but none gives that to hundredths, as in 0.03.
        hundredths = largest < 0.25 and (margins.round(1) != margins.round(6)).any()
        refuse_fractions(table, column, distinct=1 if hundredths else 5)


def _from_shares(table: Table, first: str, second: str) -> Table:
    shares = [first, second, *(["other"] if "other" in table.frame.columns else [])]
    for name in shares:
        if name != "other":
            require(table, name, pl.col(name).is_not_null(), "needs a number")
        require(table, name, pl.col(name).is_between(0, 100), "is not a share from 0 to 100")
    both, total = pl.col(first) + pl.col(second), pl.sum_horizontal(shares)
    if table.frame.select(total.max()).item() <= _ROUNDED_TOTAL / 100:
        note = f"The shares in {table.source} are read as fractions: 0.48 is 48%."
        frame = table.frame.with_columns(pl.col(*shares, "undecided") * 100)
        table = replace(table, frame=frame, notes=(*table.notes, note))
    require(table, second, total <= _ROUNDED_TOTAL, "takes the poll's shares above 100")
    require(table, first, both > 2, "is too small beside the other rows: 48% is written 48")
    frame = table.frame.with_columns(
        pl.col("undecided").fill_null((100 - total).clip(0)),
        margin=pl.col(first) - pl.col(second),
        decided=both,
    )
    return replace(table, frame=frame)
