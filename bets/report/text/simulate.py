"""What `bets simulate` says, in the terminal and in its report."""

import polars as pl

from bets.report.text import Screen
from bets.report.words import Column, number, percent
from bets.sim.simulation import Simulation


def show(result: Simulation, screen: Screen) -> None:
    outcome, chance = result.chances.select("outcome", "probability").row(0)
    screen.answer(f"{result.name}: {outcome} in {percent(chance)} of {result.sims:,} scenarios.")
    screen.table(
        "Chances",
        result.chances,
        {
            "outcome": Column("Outcome"),
            "probability": Column("Chance", percent),
            "sampling_error": Column("Sampling error", lambda share: percent(share, 2)),
        },
    )
    counts = {"median": "Median", "mode": "Most often", "low": "5% low", "high": "95% high"}
    screen.table(
        result.unit.capitalize(),
        result.totals,
        {"party": Column("Side"), "mean": Column("Mean", "{:.1f}".format)}
        | {name: Column(heading, number) for name, heading in counts.items()},
    )
    regions = result.regions.filter(
        pl.int_range(pl.len()).over("region") == pl.col("probability").arg_max().over("region")
    )
    columns = {
        "region": Column("Region"),
        "party": Column("Side"),
        "probability": Column("Chance", percent),
        "votes": Column("Votes", number),
        "mean": Column("Lead, points", "{:+z.1f}".format),
        "deviation": Column("Deviation", "{:.1f}".format),
        "tipping_point": Column("Tipping point", percent),
    }
    screen.table(
        "Closest races",
        regions.sort((pl.col("probability") - 0.5).abs(), maintain_order=True),
        {name: column for name, column in columns.items() if name in regions.columns},
        most=12,
        file="regions",
    )
    if result.figures:
        names = [name.replace("_", " ") for name in result.figures]
        values = pl.Series(list(result.figures.values()), dtype=pl.Float64).round(2)
        figures = pl.DataFrame({"figure": names, "value": values})
        columns = {"figure": Column("Figure"), "value": Column("Value", number)}
        screen.table("The model's own figures", figures, columns)
