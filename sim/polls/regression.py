"""`bets.regress`: vote share on demographics, and forecasts for places that have yet to vote."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bets.data.tables.read import Reading, Source, read_table
from bets.errors import InputError
from bets.markets.names import numbered
from bets.markets.tables import Table
from bets.options import sort_options
from bets.records import LONG, Result
from bets.sim.checks import require
from bets.sim.polls.fit import Groups, design_of, fit, heading, names_in


@dataclass(frozen=True, kw_only=True)
class Regression(Result):
    """A fit and its forecasts. Errors are weighted root mean squares in the target's units."""

    target: str
    rows: int
    r_squared: float
    in_sample_error: float
    out_of_sample_error: float | None
    """Of rows, each predicted by a fit without it or, if there are groups, without its group."""
    forecast_error: float | None
    """The same for whole groups, unweighted: how far to trust one line of `forecasts`."""
    coefficients: pl.DataFrame
    """`term`, `estimate`, `standard_error` and, with groups, `clustered_error`."""
    forecasts: pl.DataFrame
    """`region`, `forecast` and `rows` for each group, or row, whose target is blank."""
    fitted: pl.DataFrame = field(metadata=LONG, repr=False)
    """`row`, `region`, `weight`, `actual`, `predicted` and `held_out` for each usable row."""


def regress(
    table: Source | None = None,
    *,
    target: str = "share",
    predictors: str | Sequence[str] | None = None,
    weight: str | None = None,
    group: str | None = None,
    **options: Any,
) -> Regression:
    """Fit `target` on `predictors` by weighted least squares, and forecast its blank rows.

    With a `group` column, such as the state of each county, forecasts are weighted means over
    groups, and the out-of-sample error leaves out a group at a time.
    """
    (reading,) = sort_options(options, Reading)
    if table is None or not predictors:
        raise InputError("name a study, or a file with --target and --predictors a,b,c")
    columns = {**({weight: "number"} if weight else {}), **({group: "text"} if group else {})}
    if len({target, *columns}) < 1 + bool(weight) + bool(group):
        raise InputError("the target, weight and group must be different columns")
    read = read_table(table, "table", columns, {target: "points"}, reading)
    target, names = heading(read, target), names_in(predictors)
    if target in (heading(read, name) for name in names):
        raise InputError(f"{target} is the target, so it cannot be a predictor")
    require(read, target, pl.col(target).abs() <= 100, "is beyond 100, so not a share or a margin")
    if weight:
        require(read, weight, pl.col(weight) > 0, "must be above 0")
    design, terms = design_of(read, names)
    usable = np.asarray(~np.isnan(design).any(axis=1))
    rows = read.frame.select(
        "row",
        region=pl.col(group) if group else _label(read, names),
        weight=pl.col(weight) if weight else pl.lit(1.0),
        actual=pl.col(target),
    )
    notes = read.notes + _left_out(rows.filter(~usable))
    rows, design = rows.filter(usable), design[usable]
    voted = rows["actual"].is_not_null().to_numpy()
    known = rows.filter(voted)
    actual, weights = known["actual"].to_numpy(), known["weight"].to_numpy()
    line = fit(design[voted], actual, weights, terms, read.source)
    coefficients = {
        "term": terms,
        "estimate": line.coefficients,
        "standard_error": line.standard_errors(np.eye(len(terms))),
    }
    groups = _members(known["region"], read.source) if group else None
    if groups:
        coefficients["clustered_error"] = line.clustered_errors(groups)
    held_out = np.full(rows.height, np.nan)
    held_out[voted] = actual - line.held_out(groups) / np.sqrt(weights)
    if lone := int(np.isnan(held_out[voted]).sum()):
        notes += (f"Rows that alone fix a coefficient, so cannot be held out: {lone:,}.",)
    rows = rows.with_columns(
        predicted=design @ line.coefficients, held_out=pl.Series(held_out, nan_to_null=True)
    )
    return _summary(rows, target, pl.DataFrame(coefficients), bool(group), notes)


def _label(table: Table, predictors: Sequence[str]) -> pl.Expr:
    """Name rows by the first column of text that is not a predictor, or else by their line."""
    used = {heading(table, name) for name in predictors}
    texts = [name for name, kind in table.frame.schema.items() if kind == pl.String]
    labels = [pl.lit(table.frame[name]) for name in texts if name not in used]
    return pl.coalesce(*labels[:1], pl.format("row {}", "row"))


def _left_out(rows: pl.DataFrame) -> tuple[str, ...]:
    if rows.is_empty():
        return ()
    first = ", ".join(map(str, rows["row"][:3])) + ", ..." * (rows.height > 3)
    return (f"Rows left out for a blank predictor: {rows.height:,} (rows {first}).",)


def _members(groups: pl.Series, source: str) -> Groups:
    names, group = numbered(groups)
    if len(names) < 2:
        raise InputError(
            f"{source}: every row with a result is in one group, so none can be held out"
        )
    order, sizes = group.argsort(kind="stable"), np.bincount(group)
    first = sizes.cumsum() - sizes
    return [order[first[sizes == size, None] + np.arange(size)] for size in np.unique(sizes)]


def _summary(
    rows: pl.DataFrame, target: str, terms: pl.DataFrame, grouped: bool, notes: tuple[str, ...]
) -> Regression:
    def mean(values: pl.Expr) -> pl.Expr:
        weight = pl.col("weight").filter(values.is_not_null()).sum()
        return ((values * pl.col("weight")).sum() / weight).fill_nan(None)

    actual, by = pl.col("actual"), "region" if grouped else "row"
    known = rows.filter(actual.is_not_null())
    guesses = [pl.col("predicted"), pl.col("held_out"), mean(actual)]
    inside, outside, spread = known.select(
        mean((actual - guess) ** 2).sqrt().alias(str(i)) for i, guess in enumerate(guesses)
    ).row(0)
    misses = known.group_by(by).agg(miss=mean(actual - pl.col("held_out")))
    forecasts = (
        rows.filter(actual.is_null())
        .group_by(pl.col(by).alias("key"), maintain_order=True)
        .agg(pl.first("region"), forecast=mean(pl.col("predicted")), rows=pl.len())
    )
    return Regression(
        target=target,
        rows=known.height,
        r_squared=1 - (inside / spread) ** 2 if spread > 1e-12 else 1.0,
        in_sample_error=inside,
        out_of_sample_error=outside,
        forecast_error=misses.select((pl.col("miss") ** 2).mean().sqrt()).item(),
        coefficients=terms,
        forecasts=forecasts.drop("key"),
        fitted=rows,
        notes=notes,
    )
