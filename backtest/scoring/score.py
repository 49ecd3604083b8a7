"""`bets.score`: forecasts and market prices against what happened."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from bets.backtest.performance.intervals import FEWEST_EVENTS
from bets.backtest.scoring.accuracy import FLOOR, Outcomes, outcomes_of
from bets.backtest.scoring.comparison import COMPARISON, Card, compare, disagreements, mark
from bets.backtest.scoring.forecasters import (
    STATUS,
    Forecaster,
    by_model,
    from_forecasts,
    from_prices,
)
from bets.backtest.scoring.settled import Settled, settle
from bets.backtest.timeline.clock import TIME, moment
from bets.backtest.timeline.quotes import UNTIMED
from bets.backtest.trust import estimate
from bets.backtest.trust.scored import Said, trust_of
from bets.data.tables.matching import named_like
from bets.data.tables.read import (
    Reading,
    Source,
    read_forecasts,
    read_prices,
    read_results,
    tables_given,
)
from bets.errors import InputError
from bets.frames import from_rows, named, with_blanks
from bets.options import sort_options
from bets.records import LONG, Deferred, later
from bets.sim.correction import Correction
from bets.sim.implied import counted

BINS = 10
_ON_AN_EDGE = 1e-9
FEW_EVENTS = 20
MOST_CHANCES = 50_000_000
"""Forecasters times contracts."""
_SEATS = ("seat", "constituency", "electorate", "division")
_MODELS = {
    **{"name": pl.String, "kind": pl.String, "markets": pl.Int64},
    **dict.fromkeys(["called", "brier", "seat_error", "log_loss"], pl.Float64),
    **{"ruled_out": pl.Int64, "latest": TIME},
}
_LEFT_OUT = {"name": pl.String, "status": pl.String, "markets": pl.UInt32, "margin": pl.Float64}


@dataclass(frozen=True, kw_only=True)
class Score(Deferred):
    """How well each model and market foresaw the results. Lower Brier and log loss are better."""

    markets: int
    events: int
    seats: bool = False
    """Whether the markets are the seats of an election, for which `seat_error` is meant."""
    models: pl.DataFrame
    """`name`, `kind` (model or market), the `markets` that it covers, winners `called`, `brier`,
    `seat_error`, `log_loss`, `ruled_out` (winners given no chance) and its `latest` row's time."""
    comparisons: pl.DataFrame
    """`name` and `against` on their shared markets, with 95% intervals for the differences."""
    disagreements: pl.DataFrame
    """For each comparison, the markets where the two are furthest apart."""
    calibration: pl.DataFrame
    """`name`, a bin from `low` to `high`, its `contracts`, mean `probability` and `frequency`."""
    left_out: pl.DataFrame
    """`name`, a `status` such as too thin, how many `markets` have it, and their mean `margin`."""
    by_market: pl.DataFrame = field(metadata=LONG, repr=False)
    """`name`, `market`, `status`, `margin`, `called`, `brier` and `log_loss`."""
    probabilities: pl.DataFrame = field(metadata=LONG, repr=False)
    """`name`, `market`, `contract`, the `probability` that was scored, and the `payout`."""


def score(
    forecasts: Source | None = None,
    prices: Source | None = None,
    results: Source | None = None,
    *,
    against: str | None = None,
    as_of: str | date | None = None,
    seed: int = 0,
    table: Source | None = None,
    seats: bool = False,
    **options: Any,
) -> Score:
    """Score each model's last forecasts and the market's last prices before the close.

    Either forecasts or prices may be left out. Each is compared with `against`, which is the
    market or, failing that, the best model. The options are those of `bets.odds`.
    """
    correction, reading = sort_options(options, Correction, Reading)
    forecasts, prices, results = tables_given(table, (forecasts, prices, results), reading)
    if results is None or (forecasts is None and prices is None):
        raise InputError("give --results with --forecasts or --prices, or a study such as uk-2015")
    if prices is None and correction != Correction():
        raise InputError("margin removal and bias corrections apply to prices, and there are none")
    said = None if forecasts is None else read_forecasts(forecasts, reading, timed=False)
    quoted = None if prices is None else read_prices(prices, reading, timed=False)
    said = said and named_like(said, quoted)
    ended = named_like(named_like(read_results(results, reading), quoted), said)
    settled = settle(ended, quoted, said, as_of, reading)
    notes = [note for table in (said, quoted, ended) if table for note in table.notes]
    everyone: list[Forecaster] = []
    models: list[Said] = []
    if said is not None:
        models = by_model(settled, said)
        _check_size(len(models), settled)
        everyone += [from_forecasts(settled, model, said) for model in models]
    if quoted is not None:
        _check_size(quoted.frame["venue"].n_unique() if "venue" in quoted.frame else 1, settled)
        taken = {who.name for who in everyone}
        for who in from_prices(settled, correction):
            everyone.append(replace(who, name=f"{who.name} (prices)") if who.name in taken else who)
        notes.append(correction.describe())
    notes += [*settled.notes, *(note for who in everyone for note in who.notes)]
    seats = seats or dict(reading.renames()).get("market", "").strip().casefold() in _SEATS
    return _score(everyone, settled, against, int(seed), notes, models, seats)


def _check_size(forecasters: int, settled: Settled) -> None:
    contracts = len(settled.history.contracts)
    if forecasters > 1_000 or forecasters * contracts > MOST_CHANCES:
        raise InputError(
            f"{forecasters:,} models or venues on {contracts:,} contracts are too "
            f"many: the limits are 1,000, and {MOST_CHANCES:,} probabilities in all"
        )


def _score(
    everyone: Sequence[Forecaster],
    settled: Settled,
    against: str | None,
    seed: int,
    notes: list[str],
    models: Sequence[Said],
    seats: bool,
) -> Score:
    outcomes = outcomes_of(settled.payout, settled.book)
    marked = [mark(who, outcomes) for who in everyone]
    left_out = [row for who in everyone for row in _left_out(who)]
    cards = [card for card in marked if card.who.covers.any()]
    if not cards:
        why = "; ".join("{name}: {status} in {markets:,}".format_map(row) for row in left_out[:6])
        late = " ".join(note for note in settled.notes if "close" in note or "after" in note)
        raise InputError(
            f"no settled market can be scored before its close ({why}). {late}".strip()
        )
    notes += [
        f"{who.name} has nothing usable from before the close in any market, and is not scored."
        for who in everyone
        if not who.covers.any()
    ]
    cards.sort(key=lambda card: card.brier[card.who.covers].mean())
    pairs = [compare(*pair, settled, outcomes, seed) for pair in _pairs(cards, against)]
    overall, compared = [_overall(card, outcomes) for card in cards], [each.row for each in pairs]
    event = settled.event[np.any([card.who.covers for card in cards], axis=0)]
    markets, events = len(event), int(np.count_nonzero(np.bincount(event)))
    scored = [card.who for card in cards]
    trust = trust_of(models, settled.history, settled.until)
    overall = [row | trust.get(row["name"], dict.fromkeys(estimate.COLUMNS)) for row in overall]
    return Score(
        markets=markets,
        events=events,
        seats=seats,
        models=from_rows(overall, _MODELS | estimate.COLUMNS),
        comparisons=from_rows(compared, COMPARISON),
        disagreements=later(lambda: disagreements(pairs, settled)),
        calibration=later(lambda: _calibration(scored, settled)),
        left_out=later(lambda: from_rows(left_out, _LEFT_OUT)),
        by_market=later(lambda: _by_market(marked, settled)),
        probabilities=later(lambda: _probabilities(scored, settled)),
        notes=tuple(dict.fromkeys([*notes, *_cautions(overall, compared, markets, events)])),
    )


def _pairs(cards: Sequence[Card], against: str | None) -> list[tuple[Card, Card]]:
    """Pair everyone with each yardstick that has a market in common, models first."""
    names = [card.who.name for card in cards]
    if against is not None and against not in names:
        raise InputError(f"--against is {against!r}: choose from {', '.join(names):.300}")
    markets = [card for card in cards if card.who.kind == "market"]
    # Of many venues, the two best are yardstick enough.
    yardsticks = [cards[names.index(against)]] if against else markets[:2] or cards[:1]
    pairs, done = [], set()
    for other in yardsticks:
        done.add(other.who.name)
        pairs += [
            (card, other)
            for card in cards
            if card.who.name not in done and (card.who.covers & other.who.covers).any()
        ]
    return sorted(pairs, key=lambda pair: pair[0].who.kind == "market")


def _overall(card: Card, outcomes: Outcomes) -> dict[str, Any]:
    who, covers = card.who, card.who.covers
    ruled_out = outcomes.paid(who.chances[outcomes.winners] < FLOOR) > 0
    return {
        "name": who.name,
        "kind": who.kind,
        "markets": np.count_nonzero(covers),
        "called": card.called[covers].sum(),
        "brier": card.brier[covers].mean(),
        "seat_error": card.brier[covers].sum(),
        "log_loss": card.log_loss[covers].mean(),
        "ruled_out": np.count_nonzero(ruled_out & covers),
        "latest": moment(who.latest) if who.latest > UNTIMED else None,
    }


def _left_out(who: Forecaster) -> Iterator[dict[str, Any]]:
    for status in dict.fromkeys(who.status[~who.covers].tolist()):
        margin = who.margin[who.status == status]
        yield dict(
            zip(_LEFT_OUT, (who.name, STATUS[status], len(margin), margin.mean()), strict=True)
        )


def _by_market(cards: Sequence[Card], settled: Settled) -> pl.DataFrame:
    who, book = np.indices((len(cards), len(settled.market))).reshape(2, -1)
    blank = np.where(np.concatenate([card.who.covers for card in cards]), 0.0, np.nan)
    return with_blanks(
        {
            "name": named([card.who.name for card in cards], who),
            "market": named(settled.history.markets, settled.market[book]),
            "status": named(STATUS, np.concatenate([card.who.status for card in cards])),
            "margin": np.concatenate([card.who.margin for card in cards]),
            "called": np.concatenate([card.called for card in cards]) + blank,
            "brier": np.concatenate([card.brier for card in cards]) + blank,
            "log_loss": np.concatenate([card.log_loss for card in cards]) + blank,
        }
    )


def _probabilities(everyone: Sequence[Forecaster], settled: Settled) -> pl.DataFrame:
    who, rows = np.nonzero([each.covers[settled.book] for each in everyone])
    history, contract = settled.history, settled.contract[rows]
    return with_blanks(
        {
            "name": named([each.name for each in everyone], who),
            "market": named(history.markets, history.market[contract]),
            "contract": named(history.contracts, contract),
            "probability": np.array([each.chances for each in everyone])[who, rows],
            "payout": settled.payout[rows],
        }
    )


def _calibration(everyone: Sequence[Forecaster], settled: Settled) -> pl.DataFrame:
    totals = []
    for who in everyone:
        chances = who.chances[: len(settled.book)]
        place = np.minimum((chances * BINS + _ON_AN_EDGE).astype(np.intp), BINS - 1)
        place[~who.covers[settled.book]] = BINS
        columns = None, chances, settled.payout
        totals.append([np.bincount(place, each, BINS)[:BINS] for each in columns])
    count, expected, won = np.concatenate(totals, axis=1)
    used = np.flatnonzero(count)
    return with_blanks(
        {
            "name": named([each.name for each in everyone], used // BINS),
            "low": used % BINS / BINS,
            "high": (used % BINS + 1) / BINS,
            "contracts": count[used].astype(np.int64),
            "probability": expected[used] / count[used],
            "frequency": won[used] / count[used],
        }
    )


def _cautions(
    models: list[dict[str, Any]], comparisons: list[dict[str, Any]], markets: int, events: int
) -> list[str]:
    notes = []
    fewest = min((row["events"] for row in comparisons), default=events)
    if fewest == 1:
        notes.append(
            "With one event there is no interval: its markets share their luck, so these scores "
            "cannot tell skill from chance."
        )
    elif fewest < FEWEST_EVENTS:
        notes.append(f"{fewest} events are too few for an interval, or to tell skill from luck.")
    elif fewest < FEW_EVENTS and comparisons:
        notes.append(f"An interval from only {fewest} events is likely to be too narrow.")
    if any(row["markets"] != markets for row in models):
        notes.append("Not all cover the same markets, so compare them only on those they share.")
    for name, count in ((row["name"], row["ruled_out"]) for row in models if row["ruled_out"]):
        notes.append(
            f"{name} gave no chance to {counted(count, 'winner')}. Log loss counts that as one in "
            f"{1 / FLOOR:,.0f}."
        )
    return notes
