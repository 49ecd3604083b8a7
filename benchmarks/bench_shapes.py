"""Ordinary jobs with one thing changed at a time. A change that triples the time is a cliff."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import bets
from benchmarks import books, seasons
from benchmarks.timing import Row, timed

CLIFF = 3
SIZING = {"optimize": bets.optimize, "frontier": bets.frontier, "price": bets.price}
Changes = dict[str, dict]
"""For each change, the arguments that it adds or replaces."""


def rows(seed: int) -> Iterator[Row]:
    for name, job in SIZING.items():
        for matches in (20, 600):
            yield from _compared(f"{name}, {matches} matches", job, *listed(matches, seed))
        for draws in (2_000, 50_000):
            yield from _compared(f"{name}, {draws:,} × 130", job, *simulated(draws, seed))
    for matches in (1_000, 20_000):
        yield from _compared(f"replay, {matches:,} matches", bets.replay, *past(matches, seed))


def _compared(name: str, job: Callable, plain: dict, changes: Changes) -> Iterator[Row]:
    job(**plain)
    for change, given in changes.items():
        if job is bets.price and {"max_loss", "positions"} & set(given):
            continue  # It sizes each bet by itself.
        # The plain job is timed beside each change, since the machine's speed drifts.
        before, after = (timed(partial(job, **plain | own), 3, 0.5)[0] for own in ({}, given))
        yield Row(f"{name}: {change}", after, "the plain job", before, 1 / CLIFF)


def listed(matches: int, seed: int) -> tuple[dict, Changes]:
    quotes = books.markets(matches, seed)
    fields = [books.markets(max(matches // (2 * n), 1), seed + n, n) for n in (2, 4, 7, 12, 20)]
    mixed = pl.concat(_prefixed(each, f"{at} ") for at, each in enumerate(fields))
    held = quotes.gather_every(7).select("contract", odds="back", stake=20.0)
    event = (pl.col("market").cast(int) // 4).cast(str)
    return {"quotes": quotes, "venue": "betfair", "bankroll": 100_000}, {
        "mixed field sizes": {"quotes": mixed},
        "long names": {"quotes": _prefixed(quotes, "Borussia Mönchengladbach " * 5)},
        "three venues": {"quotes": _at_venues(quotes), "venue": None},
        "three levels of depth": {"quotes": _deep(quotes)},
        "four markets to an event": {"quotes": quotes.with_columns(event=event)},
        "holdings": {"positions": held},
        "a blend": {"blend": 0.3},
        "a small bankroll": {"bankroll": 300},
        "a limit on loss": {"max_loss": 0.05},
        "on Kalshi": {"quotes": _in_cents(quotes), "venue": "kalshi"},
    }


def simulated(draws: int, seed: int) -> tuple[dict, Changes]:
    book = books.election(draws, 130, seed)
    outcomes, quotes, random = book.outcomes, book.quotes, np.random.default_rng(seed)
    odds = quotes.select("contract", back=1 / pl.col("yes_ask"), lay=1 / (1 - pl.col("no_ask")))
    held = quotes.gather_every(7).select("contract", price="yes_ask", quantity=200)
    margins = outcomes.select(pl.all().cast(float) - 0.5)
    return {"outcomes": outcomes, "quotes": quotes, "venue": "predictit", "bankroll": 20_000}, {
        "weights": {"outcomes": outcomes.with_columns(weight=random.random(draws))},
        "rules": {
            "outcomes": margins,
            "quotes": quotes.with_columns(rule=pl.col("contract") + " > 0"),
        },
        "on Betfair": {"quotes": odds, "venue": "betfair"},
        "on Kalshi": {"venue": "kalshi"},
        "three venues": {"quotes": _at_venues(odds), "venue": None},
        "three levels of depth": {"quotes": _deep(odds), "venue": None},
        "holdings": {"positions": held},
        "a blend": {"blend": 0.3},
        "a limit on loss": {"max_loss": 0.1},
    }


def past(matches: int, seed: int) -> tuple[dict, Changes]:
    plain = seasons.tables(seasons.season(matches, 3, seed), "betfair")
    forecasts, prices = plain["forecasts"], plain["prices"]
    fields = [
        _prefixed(seasons.season(3 * matches // (4 * n), n, seed + n), f"{n} ")
        for n in (2, 5, 9, 16)
    ]
    event = (pl.col("market").rank("dense") // 2).cast(str)
    later = prices.with_columns(pl.col("time") + pl.duration(hours=1))
    named = _prefixed(seasons.season(matches, 3, seed), "Borussia Mönchengladbach " * 5)
    return plain, {
        "mixed field sizes": seasons.tables(pl.concat(fields), "betfair"),
        "long names": seasons.tables(named, "betfair"),
        "three venues": {"prices": _at_venues(prices), "venue": None},
        "three levels of depth": {"prices": _deep(prices)},
        "two markets to an event": {"prices": prices.with_columns(event=event)},
        "on Kalshi": {"prices": _in_cents(prices), "venue": "kalshi"},
        "a blend": {"blend": 0.3},
        "earned trust": {"blend": "auto"},
        "forecasts that stand": {"prices": pl.concat([prices, later]), "stand": "2h"},
        "two models": {
            "forecasts": forecasts.join(pl.DataFrame({"model": ["a", "b"]}), how="cross")
        },
        "daily deposits": {"deposit": 10},
        "rolling stakes": {"strategy": "rolling"},
        "a limit on drawdown": {"max_drawdown": 0.3},
        "a limit on loss": {"max_loss": 0.02},
    }


def _prefixed(table: pl.DataFrame, words: str) -> pl.DataFrame:
    return table.with_columns((words + pl.col(name)).alias(name) for name in ("market", "contract"))


def _at_venues(quotes: pl.DataFrame) -> pl.DataFrame:
    """Each venue has the best price on some contracts."""
    random, parts = np.random.default_rng(0), []
    for venue in ("betfair", "kalshi", "polymarket"):
        worse = pl.Series(random.uniform(1, 1.02, quotes.height))
        back, lay = 1 + (pl.col("back") - 1) / worse, pl.col("lay") * worse
        parts.append(quotes.with_columns(venue=pl.lit(venue), back=back, lay=lay))
    return pl.concat(parts)


def _deep(quotes: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        quotes.with_columns(back=1 + (pl.col("back") - 1) / by, lay=pl.col("lay") * by, size=50.0)
        for by in (1, 1.02, 1.04)
    )


def _in_cents(quotes: pl.DataFrame) -> pl.DataFrame:
    ask, bid = (100 / pl.col("back")).ceil() / 100, (100 / pl.col("lay")).floor() / 100
    return quotes.with_columns(yes_ask=ask, yes_bid=bid).drop("back", "lay")
