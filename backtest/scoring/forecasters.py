"""Each model's and each venue's last probabilities for the markets that are settled."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.backtest.scoring.accuracy import with_rest
from bets.backtest.scoring.settled import Settled
from bets.backtest.timeline.clock import NEVER
from bets.backtest.timeline.groups import greatest
from bets.backtest.timeline.history import MOST_FLAWED
from bets.backtest.timeline.quotes import row_times
from bets.backtest.trust.scored import Said
from bets.errors import bad_cell
from bets.markets import fair
from bets.markets.chances import is_excess, is_whole, scale_to_one, sums
from bets.markets.names import numbered
from bets.markets.tables import Table
from bets.sim.correction import Correction
from bets.sim.implied import counted, partial_notes

STATUS = (*fair.STATUS, "no forecast", "sums to over 1")
NO_FORECAST, EXCESS = range(len(fair.STATUS), len(STATUS))
_UNCHANGED = 1e-9


@dataclass(frozen=True)
class Forecaster:
    """A model, or a venue's prices read as one."""

    name: str
    kind: str
    """model or market."""
    chances: Floats
    """For each settled contract, then for each market's unlisted outcome."""
    status: Ints
    """For each market, a place in `STATUS`."""
    margin: Floats
    """Each book's margin, for a venue."""
    latest: int
    notes: tuple[str, ...]

    @cached_property
    def covers(self) -> Bools:
        """The markets in which its chances mean something."""
        return self.status <= fair.PARTIAL


def from_prices(settled: Settled, correction: Correction) -> Iterator[Forecaster]:
    """Yield each venue with its margin removed, and again with any correction for bias."""
    forms = {"": replace(correction, cutoff=None, exponent=None, slope=None)}
    if correction.bias_steps():
        forms[", corrected"] = correction
    for venue, books, latest in settled.closing_books(correction.max_margin):
        status = books.status[settled.market]
        for suffix, form in forms.items():
            chances = np.fmax(form.probabilities(books)[settled.contract], 0)
            yield Forecaster(
                name=(venue or "market") + suffix,
                kind="market",
                chances=with_rest(chances, settled.book),
                status=status,
                margin=books.margin[settled.market],
                latest=latest,
                notes=tuple(partial_notes(status)),
            )


def by_model(settled: Settled, forecasts: Table) -> list[Said]:
    """Return the forecasts that count for each model, in order of name."""
    frame, contract = forecasts.frame, settled.history.forecast
    names, model = numbered(frame["model"])
    time, chance = row_times(frame), frame["probability"].to_numpy()
    if "push" in frame:
        # A refund is not scored, so a chance counts given that there is none.
        chance = chance / np.maximum(1 - np.fmax(frame["push"].to_numpy(), 0), _UNCHANGED)
    rows = np.flatnonzero(time <= settled.until[contract])
    rows = rows[np.argsort(model[rows], kind="stable")]
    parts = np.split(rows, np.cumsum(np.bincount(model[rows], minlength=len(names))))
    return [
        Said(name, own, contract[own], time[own], chance[own])
        for name, own in zip(names, parts, strict=False)
    ]


def from_forecasts(settled: Settled, model: Said, forecasts: Table) -> Forecaster:
    """Return a model's last word on each market."""
    said = _last_word(settled, model.contract, model.time, model.chance)
    excess = _excess(settled, said, model.name, forecasts, model.row)
    return _model(settled, said, excess, model.name, int(model.time.max(initial=-NEVER)))


def _last_word(settled: Settled, contract: Ints, time: Ints, probability: Floats) -> Floats:
    """Return each contract's newest forecast, but none that a whole later list has dropped."""
    market = settled.history.market
    newest, said = greatest(time, contract, len(market)), np.full(len(market), np.nan)
    last = time == newest[contract]
    said[contract[last]] = probability[last]
    older = newest < greatest(newest, market, len(settled.history.markets))[market]
    if older.any():
        said[older & is_whole(sums(said * ~older, market))[market]] = np.nan
    return said


def _excess(settled: Settled, said: Floats, name: str, forecasts: Table, rows: Ints) -> Bools:
    """Return the books whose forecasts sum to over 1, unless so many do that it is an error."""
    history = settled.history
    total = sums(said, history.market)[settled.market]
    excess: Bools = is_excess(total)
    if excess.any() and np.count_nonzero(excess) >= MOST_FLAWED * np.count_nonzero(total):
        market = int(settled.market[excess.argmax()])
        lines = forecasts.frame["row"][rows[history.market[history.forecast[rows]] == market]]
        cause = (
            f"the last probabilities of {name} for {history.markets[market]} sum to "
            f"{total[excess][0]:.3f}, but contracts of one market exclude each other"
        )
        raise bad_cell(forecasts.source, min(lines), "probability", cause)
    return excess


def _model(settled: Settled, said: Floats, excess: Bools, name: str, latest: int) -> Forecaster:
    book, given = settled.book, said[settled.contract]
    void = sums(said * settled.void, settled.history.market)[settled.market]
    # A void contract is refunded, so the others are judged given that it did not take part.
    shares = given / np.maximum(1 - void, _UNCHANGED)[book]
    scaled = scale_to_one(shares, book)
    total, blank = sums(scaled, book), given != given
    listed, missing = np.bincount(book), np.bincount(book, blank)
    whole = is_whole(total)
    status = np.where(whole | (missing <= 1), fair.USABLE, fair.INCOMPLETE)
    status[(missing == listed) | (void >= 1 - _UNCHANGED)] = NO_FORECAST
    status[excess] = EXCESS
    last_one = (status == fair.USABLE) & (missing == 1) & ~whole
    chances = np.where(blank, ((1 - total) * last_one)[book], scaled)
    notes = []
    if rounded := np.count_nonzero(np.bincount(book, abs(scaled - shares) > _UNCHANGED)):
        notes.append(f"{name}: probabilities are scaled to 1 in {counted(rounded, 'market')}.")
    if completed := np.count_nonzero(last_one):
        notes.append(
            f"{name}: in {counted(completed, 'market')} one contract has no forecast, and gets "
            "what the others leave."
        )
    return Forecaster(
        name=name,
        kind="model",
        chances=with_rest(chances / np.maximum(total, 1)[book], book),
        status=status,
        margin=np.full(len(status), np.nan),
        latest=latest,
        notes=tuple(notes),
    )
