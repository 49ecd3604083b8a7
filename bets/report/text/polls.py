"""What `bets polls` says, in the terminal and in its report."""

import polars as pl

from bets.report.table import known
from bets.report.text import Screen
from bets.report.words import Column, number, percent
from bets.sim.polls.average import Average
from bets.sim.polls.ratings import Ratings
from bets.sim.polls.regression import Regression

_signed, _tenths = "{:+z.1f}".format, "{:.1f}".format


def show_ratings(result: Ratings, screen: Screen) -> None:
    best, rating = result.pollsters.select("pollster", "rating").row(0)
    screen.answer(
        f"{best} rates best of {result.pollsters.height:,} pollsters, missing by {abs(rating):.1f} "
        f"points less than others. The {result.polls:,} polls of {result.races:,} races missed the "
        f"margin by {result.average_error:.1f} points on average."
    )
    columns = {
        "pollster": Column("Pollster"),
        "polls": Column("Polls", number),
        "average_error": Column("Error", _tenths),
        "plus_minus": Column("v others", _signed),
        "rating": Column("Shrunk", _signed),
        "lean": Column("Lean", _signed),
        "weight": Column("Weight", "{:.2f}".format),
    }
    screen.table("Pollsters, in points (lower is better)", result.pollsters, columns, most=20)


def show_average(result: Average, screen: Screen) -> None:
    regions = result.regions.sort(pl.col("mean").abs(), maintain_order=True)
    name, mean, deviation = regions.select("region", "mean", "deviation").row(0)
    lead = f"{mean:+.1f} points, give or take {deviation:.1f}"
    standing = f"has a lead of {lead}"
    if regions.height > 1:
        ahead = (regions["mean"] > 0).sum()
        standing = f"is ahead in {ahead} of {regions.height} regions. The closest is {name}: {lead}"
    screen.answer(
        f"On {result.date}, from {result.polls.height:,} polls, the first side {standing}."
    )
    columns = {
        "region": Column("Region"),
        "mean": Column("Forecast", _signed),
        "deviation": Column("Deviation", _tenths),
        "polls": Column("Polls", number),
        "plain_mean": Column("Plain mean", _signed),
        "average": Column("Average", _signed),
        "regression": Column("Regression", _signed),
        "polls_weight": Column("On polls", lambda share: percent(share, 0)),
    }
    title = "The first side's lead in points, closest first"
    screen.table(title, regions, known(regions, columns), most=20, file="regions")
    columns = {
        "pollster": Column("Pollster"),
        "polls": Column("Polls", number),
        "weight": Column("Weight", "{:.2f}".format),
        "house_effect": Column("House effect, points", _signed),
    }
    screen.table("Pollsters", result.pollsters, columns, most=8)


def show_regression(result: Regression, screen: Screen) -> None:
    figure = "{:.4g}".format
    forecasts = result.forecasts.select("region", "forecast").rows()
    brief = 0 < len(forecasts) <= 4
    if brief:
        listed = ", ".join(f"{region} {figure(round(value, 2))}" for region, value in forecasts)
        within = f", give or take {result.forecast_error:.3g}" if result.forecast_error else ""
        screen.answer(f"Forecast {result.target}: {listed}{within}.")
    outside = (
        "unknown" if result.out_of_sample_error is None else figure(result.out_of_sample_error)
    )
    (screen.say if brief else screen.answer)(
        f"The fit explains {percent(result.r_squared, 0)} of the variance in {result.rows:,} rows. "
        f"A row's error is {figure(result.in_sample_error)} in sample and {outside} out of sample, "
        f"in the units of {result.target}."
    )
    if len(forecasts) > 4:
        columns = {
            "region": Column("Region"),
            "forecast": Column("Forecast", figure),
            "rows": Column("Rows", number),
        }
        screen.table("Forecasts", result.forecasts, columns, most=20, file="forecasts")
    columns = {
        "term": Column("Term"),
        "estimate": Column("Estimate", figure),
        "standard_error": Column("Standard error", figure),
        "clustered_error": Column("Clustered by group", figure),
    }
    screen.table("Coefficients", result.coefficients, known(result.coefficients, columns))
