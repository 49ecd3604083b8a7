"""Two forecasters side by side, on the markets that both cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.backtest.performance.intervals import ratio_interval
from bets.backtest.scoring.accuracy import Outcomes
from bets.backtest.scoring.forecasters import Forecaster
from bets.backtest.scoring.settled import Settled
from bets.backtest.timeline.groups import run_starts
from bets.frames import named, with_blanks

DRAWS = 2_000
DISAGREEMENTS = 25
"""How many markets are listed for each pair."""

COMPARISON = {
    **dict.fromkeys(["name", "against"], pl.String),
    **dict.fromkeys(["markets", "events", "better_in", "worse_in", "favourites_differ"], pl.Int64),
    **dict.fromkeys(["called", "against_called", "brier", "against_brier"], pl.Float64),
    **{
        f"{score}_{part}": pl.Float64
        for score in ("brier", "log_loss")
        for part in ("difference", "low", "high")
    },
}


@dataclass(frozen=True)
class Card:
    """A forecaster's scores in every market. Only those that it covers mean anything."""

    who: Forecaster
    favourites: Bools
    called: Floats
    brier: Floats
    log_loss: Floats


class Comparison(NamedTuple):
    """A `COMPARISON` row, and the settled contracts on which the two are furthest apart."""

    row: dict[str, Any]
    widest: Ints
    probability: Floats
    against_probability: Floats
    favourites_differ: Bools


def mark(who: Forecaster, outcomes: Outcomes) -> Card:
    """Score a forecaster."""
    favourites = outcomes.favourites(who.chances)
    scores = outcomes.brier(who.chances), outcomes.log_loss(who.chances)
    return Card(who, favourites, outcomes.called(favourites), *scores)


def compare(card: Card, other: Card, settled: Settled, outcomes: Outcomes, seed: int) -> Comparison:
    """Compare two forecasters. Below 0, a difference favours `card`."""
    shared = card.who.covers & other.who.covers
    event = settled.event[shared]
    sizes = np.bincount(event)
    differ = shared & (outcomes.count(card.favourites != other.favourites) > 0)
    # One side's tie for favourite is no reason to list a market first.
    opposed = outcomes.count(card.favourites & other.favourites) == 0
    gap = (card.brier - other.brier)[shared]
    names = {"name": card.who.name, "against": other.who.name}
    row: dict[str, Any] = names | {
        "markets": len(event),
        "events": np.count_nonzero(sizes),
        "better_in": np.count_nonzero(gap < -1e-12),
        "worse_in": np.count_nonzero(gap > 1e-12),
        "favourites_differ": np.count_nonzero(differ),
        "called": card.called[shared].sum(),
        "against_called": other.called[shared].sum(),
        "brier": card.brier[shared].mean(),
        "against_brier": other.brier[shared].mean(),
    }
    for score, gaps in [("brier", gap), ("log_loss", (card.log_loss - other.log_loss)[shared])]:
        row[f"{score}_difference"] = gaps.mean()
        row[f"{score}_low"], row[f"{score}_high"] = ratio_interval(
            np.bincount(event, gaps)[sizes > 0].astype(float), sizes[sizes > 0], seed, DRAWS
        )
    rows = _widest(card.who, other.who, settled, shared, opposed)
    chances = card.who.chances[rows], other.who.chances[rows]
    return Comparison(row, rows, *chances, differ[settled.book[rows]])


def disagreements(pairs: Sequence[Comparison], settled: Settled) -> pl.DataFrame:
    """Return the widest gaps of all the comparisons in one table."""

    def joined(part: str, kind: type) -> Any:
        return np.concatenate([np.empty(0, kind), *(getattr(pair, part) for pair in pairs)])

    rows = joined("widest", int)
    which = np.repeat(np.arange(len(pairs)), [len(pair.widest) for pair in pairs])
    return with_blanks(
        {
            "name": named([pair.row["name"] for pair in pairs], which),
            "against": named([pair.row["against"] for pair in pairs], which),
            "market": named(settled.history.markets, settled.market[settled.book[rows]]),
            "contract": named(settled.history.contracts, settled.contract[rows]),
            "probability": joined("probability", float),
            "against_probability": joined("against_probability", float),
            "payout": settled.payout[rows],
            "favourites_differ": joined("favourites_differ", bool),
        }
    )


def _widest(
    who: Forecaster, other: Forecaster, settled: Settled, shared: Bools, opposed: Bools
) -> Ints:
    """Return the contract on which the two are furthest apart, for the markets where that is most.

    Markets in which they have no favourite in common come first.
    """
    book, count = settled.book, len(settled.book)
    gap = abs(who.chances - other.chances)[:count].round(9)
    most = np.zeros(len(shared))
    np.maximum.at(most, book, gap)
    rank = np.where(shared & (most > 0), most + opposed, 0)
    cut = np.partition(rank, -min(DISAGREEMENTS, len(rank)))[-min(DISAGREEMENTS, len(rank))]
    rows = np.flatnonzero(((rank >= cut) & (rank > 0))[book] & (gap == most[book]))
    rows = rows[np.lexsort((-settled.payout[rows], book[rows], -rank[book[rows]]))]
    return rows[run_starts(book[rows])][:DISAGREEMENTS]
