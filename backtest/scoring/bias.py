"""`bets.fit_bias`: measure favourite-longshot bias, and judge the cure on events left out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.backtest.scoring.accuracy import FLOOR, Outcomes
from bets.backtest.scoring.settled import Settled, settle
from bets.data.tables.matching import named_like
from bets.data.tables.read import Reading, Source, read_prices, read_results
from bets.errors import InputError
from bets.frames import from_rows
from bets.markets.chances import is_whole, sums, unlisted
from bets.markets.fair import Books
from bets.options import sort_options
from bets.records import Result
from bets.sim.correction import STRONGEST, Correction, with_exponent, with_slope
from bets.sim.implied import counted, partial_notes

FOLDS = 5
TOLERANCE = 1e-9
WEAKEST = 1 / STRONGEST
FEWEST = 10
"""Markets. Fewer say nothing about bias."""
_HELD_OUT = {"correction": pl.String} | dict.fromkeys(["value", "brier", "log_loss"], pl.Float64)
_FOLDS = {"fold": pl.Int64, "markets": pl.Int64} | _HELD_OUT


@dataclass(frozen=True, kw_only=True)
class Bias(Result):
    """Two corrections fitted to past odds. Above 1, long shots won less than their prices said."""

    exponent: float
    slope: float
    best: str
    """The correction with the least held-out log loss: none, exponent or slope."""
    markets: int
    events: int
    held_out: pl.DataFrame
    """`correction`, its fitted `value`, and its `brier` and `log_loss` on data left out."""
    folds: pl.DataFrame
    """The same for each `fold` of `markets`, with the `value` fitted to the other folds."""


@dataclass(frozen=True)
class _Past:
    """Outcomes of usable books, with their probabilities before any correction."""

    chances: Floats
    outcomes: Outcomes

    def part(self, markets: Bools) -> "_Past":
        market, payout = self.outcomes.market, self.outcomes.payout
        kept = markets[market]
        renumbered = (np.cumsum(markets) - 1)[market[kept]]
        return _Past(self.chances[kept], Outcomes(renumbered, payout[kept]))


def fit_bias(
    prices: Source | None = None,
    results: Source | None = None,
    *,
    method: str = "basic",
    max_margin: float = Correction.max_margin,
    as_of: str | date | None = None,
    bookmaker: str | None = None,
    **options: Any,
) -> Bias:
    """Fit the exponent and the logistic slope to each market's last prices before its close.

    Events are cut, in time order, into up to five folds, and each fold is scored with values
    fitted to the others. Prices from several venues need the `bookmaker` to fit.
    """
    (reading,) = sort_options(options, Reading)
    if prices is None or results is None:
        raise InputError("a fit needs past prices and their results, or a study such as 2008")
    quotes = read_prices(prices, reading, timed=False)
    ended = named_like(read_results(results, reading), quotes)
    settled = settle(ended, quotes, None, as_of, reading)
    correction = Correction(max_margin, method)
    books = _books(settled, quotes.source, bookmaker, max_margin)
    past, event, notes = _past(settled, books, quotes.source, correction)
    events = int(event.max()) + 1
    units = event if events > 1 else np.arange(len(event))
    count = min(FOLDS, int(units.max()) + 1)
    fold = units * count // (units.max() + 1)
    folds = [row for each in range(count) for row in _judge(past, fold == each, each + 1)]
    fitted = {name: fit(past) for name, (fit, _) in _CURES.items()}
    held_out = [_pooled(folds, name, fitted.get(name)) for name in ("none", *_CURES)]
    if events == 1:
        notes.append(
            "All the markets belong to one event, so those left out of a fit shared its luck. "
            "The held-out scores flatter the corrections: test them on another event."
        )
    if any(row["value"] in (WEAKEST, STRONGEST) for row in folds):
        notes.append(
            f"A fit reached its limit of {WEAKEST:g} or {STRONGEST:g}, as happens when every "
            "favourite wins or loses. There are too few results to trust it."
        )
    return Bias(
        exponent=fitted["exponent"],
        slope=fitted["slope"],
        best=min(held_out, key=lambda row: round(row["log_loss"], 7))["correction"],
        markets=len(event),
        events=events,
        held_out=from_rows(held_out, _HELD_OUT),
        folds=from_rows(folds, _FOLDS),
        notes=(*quotes.notes, *ended.notes, *settled.notes, *notes),
    )


def _books(settled: Settled, source: str, bookmaker: str | None, max_margin: float) -> Books:
    """Return one venue's closing books."""
    names = [venue.removeprefix("bookmaker:") for venue, _ in settled.history.by_venue()]
    wanted = None if bookmaker is None else bookmaker.removeprefix("bookmaker:").lower()
    chosen = [place for place, name in enumerate(names) if wanted in (None, name.lower())]
    if len(chosen) != 1:
        listed = ", ".join(filter(None, names)) or "no named venue"
        raise InputError(
            f"{source} has the prices of {listed:.300}. Each venue has a bias of its own, so "
            "--bookmaker must name one of the file's"
        )
    return next(islice(settled.closing_books(max_margin), chosen[0], None)).books


def _past(
    settled: Settled, books: Books, source: str, correction: Correction
) -> tuple[_Past, Ints, list[str]]:
    """Return the usable books, each one's event, and notes."""
    chances = correction.probabilities(books)[settled.contract]
    priced = chances == chances
    chances, paid, book = chances[priced], settled.payout[priced], settled.book[priced]
    size, status = len(settled.market), books.status[settled.market]
    rest, unpaid = unlisted(chances, book, size), unlisted(paid, book, size)
    others = np.flatnonzero(rest)
    chances, payout = np.append(chances, rest[others]), np.append(paid, unpaid[others])
    book = np.append(book, others)
    # A winner that had no price says nothing about the bias of prices.
    usable = books.usable[settled.market] & is_whole(sums(payout, book, size))
    if (count := np.count_nonzero(usable)) < FEWEST:
        raise InputError(
            f"{source} has usable prices before the close for "
            f"{counted(count, 'settled market')}, and a fit needs at least {FEWEST}"
        )
    notes = [f"Margin removed by the {correction.method} method.", *partial_notes(status)]
    if skipped := len(usable) - count:
        notes.append(
            f"Left out: {counted(skipped, 'market')} with a book too thin or incomplete, or with "
            "no price for the winner."
        )
    past = _Past(chances, Outcomes(book, payout)).part(usable)
    event = np.unique(settled.event[usable], return_inverse=True)[1]
    return past, event, notes


def _judge(past: _Past, held: Bools, fold: int) -> list[dict[str, Any]]:
    """Fit to the other markets and score the held ones."""
    seen, unseen = past.part(~held), past.part(held)
    forecasts: dict[str, tuple[float | None, Floats]] = {"none": (None, unseen.chances)}
    for name, (fit, cure) in _CURES.items():
        value = fit(seen)
        forecasts[name] = value, cure(unseen.chances, unseen.outcomes.market, value)
    return [
        {
            "fold": fold,
            "markets": np.count_nonzero(held),
            "correction": name,
            "value": value,
            "brier": unseen.outcomes.brier(chances).mean(),
            "log_loss": unseen.outcomes.log_loss(chances).mean(),
        }
        for name, (value, chances) in forecasts.items()
    ]


def _pooled(folds: list[dict[str, Any]], correction: str, value: float | None) -> dict[str, Any]:
    """Return a correction's scores over all the folds."""
    own = [row for row in folds if row["correction"] == correction]
    markets = sum(row["markets"] for row in own)
    return {"correction": correction, "value": value} | {
        score: sum(row[score] * row["markets"] for row in own) / markets
        for score in ("brier", "log_loss")
    }


def _fit_exponent(past: _Past) -> float:
    """Maximize the likelihood of each market's winner."""
    total, log = past.outcomes.total, np.log(np.maximum(past.chances, FLOOR))
    observed, squares = past.outcomes.payout @ log, log**2

    def gradient(exponent: float) -> tuple[float, float]:
        weight = np.exp(exponent * log)
        chances = weight / total(weight)[past.outcomes.market]
        mean = total(chances * log)
        return observed - mean.sum(), chances @ squares - mean @ mean

    return _peak(gradient)


def _fit_slope(past: _Past) -> float:
    """Regress each outcome's result on its log odds, logistically and with no intercept."""
    chances = past.chances.clip(FLOOR, 1 - FLOOR)
    log_odds = np.log(chances / (1 - chances))
    squares = log_odds**2

    def gradient(slope: float) -> tuple[float, float]:
        fitted = 1 / (1 + np.exp(-slope * log_odds))
        return (past.outcomes.payout - fitted) @ log_odds, (fitted * (1 - fitted)) @ squares

    return _peak(gradient)


def _peak(gradient: Callable[[float], tuple[float, float]]) -> float:
    """Climb a concave log likelihood, given its gradient and curvature, within the limits."""
    value, low, high = 1.0, WEAKEST, STRONGEST
    for _ in range(100):
        slope, curvature = gradient(value)
        if abs(slope) <= TOLERANCE * curvature or curvature < 1e-300 or high - low < TOLERANCE:
            break
        low, high = (value, high) if slope > 0 else (low, value)
        step = value + slope / curvature
        value = step if low < step < high else (low + high) / 2
        # Newton's error is about the square of its last step, so no further check is needed.
        if value == step and (slope / curvature) ** 2 < TOLERANCE / 10:
            break
    return round(float(value), 7)


_CURES = {"exponent": (_fit_exponent, with_exponent), "slope": (_fit_slope, with_slope)}
