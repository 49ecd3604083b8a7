"""Mark Rieke's state forecasts of the 2024 US presidential election against Polymarket."""

from datetime import UTC, datetime, time
from typing import Any

import polars as pl

from bets.data.catalogue import locate
from bets.studies.us_results import results_before

# Rows for earlier days were computed afterwards, once the model had been rebuilt for Harris.
FIRST_DAY = "2024-08-05"
SPREAD = 0.02
LEAST_TOTAL = 0.95
"""Two prices that sum to less are a stray trade in an empty book, as Rhode Island had twice."""
SOURCES = (
    "State forecasts by Mark Rieke. Polymarket's daily prices, from the Kaggle data set of pbizil "
    "as combined by sebastianbrookes. Results compiled by FiveThirtyEight."
)
_NOTES = (
    "The history has one price a day and no sizes, so a spread is added. A day's forecast is acted "
    "on at the next price, on the following evening.",
    "The forecast gives each state's chance alone, so Kelly sizes the states as if they go wrong "
    "together.",
)
_POLLS_OPEN = datetime(2024, 11, 5, 5, tzinfo=UTC)
_ELECTORS_VOTE = datetime(2024, 12, 17, 23, tzinfo=UTC)


def backtest() -> dict[str, Any]:
    """Return the tables, with Polymarket's terms of 2024, when it charged no fee."""
    return score() | {"venue": "polymarket", "spread": SPREAD, "notes": (SOURCES, *_NOTES)}


def score() -> dict[str, Any]:
    """Return the forecasts made while there were prices, the prices and 50 states' results."""
    quoted = pl.read_csv(locate("us-2024", "polymarket_state_daily_2024.csv")).with_columns(
        time=pl.col("date_utc").str.to_datetime("%Y-%m-%d %H:%M:%S", time_zone="UTC")
    )
    quoted = quoted.filter(pl.col("harris_prob") + pl.col("trump_prob") >= LEAST_TOTAL)
    day_end = pl.col("run_date").str.to_date().dt.combine(time.max)
    made = (
        pl.read_csv(locate("us-2024", "rieke_state_win_2024.csv"))
        .filter(pl.col("run_date") >= FIRST_DAY)
        .select(
            "p_win",
            state_name="state",
            time=day_end.dt.replace_time_zone("America/New_York").dt.convert_time_zone("UTC"),
        )
        .filter(pl.col("time") <= quoted["time"].max())
        .join(quoted.select("state", "state_name").unique(), "state_name")
    )
    margins = results_before(2025).filter(year=2024).rename({"region": "state"})
    margins = margins.join(quoted, "state", "semi")
    lead, chance = pl.col("margin"), pl.col("p_win").clip(0, 1)
    forecasts = _both(made, "probability", chance, 1 - chance)
    prices = _both(quoted, "price", pl.col("harris_prob"), pl.col("trump_prob"))
    results = _both(margins.with_columns(time=_ELECTORS_VOTE), "result", lead > 0, lead < 0)
    return {
        "forecasts": forecasts.with_columns(model=pl.lit("rieke")),
        "prices": prices,
        "results": results.with_columns(close=_POLLS_OPEN, event=pl.lit("2024 election")),
        "notes": (SOURCES,),
    }


def _both(states: pl.DataFrame, name: str, dem: pl.Expr, rep: pl.Expr) -> pl.DataFrame:
    """Return a row for each party's contract."""
    return pl.concat(
        states.select("time", value.alias(name), market="state", contract=pl.col("state") + party)
        for party, value in ((" Dem", dem), (" Rep", rep))
    )
