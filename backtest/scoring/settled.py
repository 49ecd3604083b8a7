"""The markets of a history that can be scored, and until when their rows count."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.backtest.performance.losers import check_losers
from bets.backtest.timeline.books import last_books
from bets.backtest.timeline.clock import NEVER, ticks, written
from bets.backtest.timeline.days import day_bounds
from bets.backtest.timeline.groups import greatest, least
from bets.backtest.timeline.history import History, make_history
from bets.backtest.timeline.quotes import UNTIMED, row_times
from bets.data.tables.read import Reading, read_moment
from bets.errors import InputError
from bets.markets.fair import Books
from bets.markets.names import numbered
from bets.markets.tables import Table
from bets.sim.implied import counted


class VenueBooks(NamedTuple):
    """One venue's last prices, with a book for each market of the history."""

    venue: str
    """Empty if the prices name none."""
    books: Books
    latest: int


@dataclass(frozen=True)
class Settled:
    """Markets with one known winner, in order of time. A *book* is a place among them."""

    history: History
    market: Ints
    event: Ints
    """For each book, its market in the history and its event, numbered in order of time."""
    contract: Ints
    book: Ints
    payout: Floats
    """For each contract that took part, its number in the history, its book, and what it won."""
    void: Bools
    until: Ints
    """For each contract of the history, whether it was refunded, and its last time that counts."""
    notes: tuple[str, ...]

    def closing_books(self, max_margin: float) -> Iterator[VenueBooks]:
        """Yield each venue's last prices that count."""
        for venue, rows in self.history.by_venue():
            last = rows.last(self.until, self.history.market)
            books = last_books(self.history, last, self.void, max_margin).books
            yield VenueBooks(venue, books, int(last.time[self.contract].max()))


def settle(
    results: Table,
    prices: Table | None,
    forecasts: Table | None,
    as_of: str | date | None,
    reading: Reading,
) -> Settled:
    """Match results to the contracts that were priced or forecast."""
    history = make_history(forecasts, prices, results, reading.timezone, refuse=False)
    check_losers(history)
    cut = NEVER
    if as_of is not None:
        cut = int(ticks(pl.Series([read_moment(as_of, "--as-of", reading)]))[0])
    market, count = history.market, len(history.markets)
    void = history.refund == 1
    reasons = {
        "void": np.bincount(market, ~void) == 0,
        "with more than one winner": np.bincount(market, history.flawed | (history.places != 1))
        > 0,
        "still open": np.bincount(market, history.settles == NEVER) > 0,
    }
    scored, notes = np.ones(count, dtype=bool), []
    for why, marked in reasons.items():
        if len(found := np.flatnonzero(marked & scored)):
            example = history.markets[int(found[0])]
            notes.append(f"Left out: {counted(len(found), 'market')} {why}, such as {example}.")
            scored[found] = False
    if not scored.any():
        raise InputError(f"{results.source} settles no market with one winner. {' '.join(notes)}")

    # The first result ends a market, though a withdrawal does not.
    given = least(history.until[~void], market[~void], count)
    until, eve = given, least(history.line_until[~void], market[~void], count)
    if (given == NEVER).any():
        # The result may have come on the day of the last quote, or with none of the last forecast.
        last = greatest(history.last_price, market, count)
        if forecasts is not None:
            said = greatest(row_times(forecasts.frame), market[history.forecast], count)
            last = np.where(last > UNTIMED, last, said)
        until = np.where((given == NEVER) & (last > UNTIMED), last, given)
        day_before = np.where(until < NEVER, day_bounds(until, reading.timezone)[0] - 1, NEVER)
        eve = np.where(given < NEVER, eve, day_before)
    if (eve < until).any():
        until = np.minimum(until, np.maximum(eve, _all_heard(history, forecasts, until, eve)))
    order = np.flatnonzero(scored)
    order = order[np.argsort(until[order], kind="stable")]
    book = np.full(count, -1)
    book[order] = np.arange(len(order))
    contract = np.flatnonzero(scored[market] & ~void)
    contract = contract[np.argsort(book[market[contract]], kind="stable")]
    event = greatest(history.event, market, count)[order]
    first = least(np.arange(len(order)), event, count)[event]
    listings = [table for table in (prices, forecasts) if table is not None]
    notes += _time_notes(listings, cut)
    if any("time" in table.frame for table in listings):
        notes += _day_notes((eve < given)[order], (eve < until)[order])
    if np.count_nonzero(greatest(history.named_event, market, count)[order] < 0) > 1:
        notes.append(
            "Markets with no `event` count as separate events, unless they end at the same moment. "
            "Give one to those that share their luck, as the seats of an election do."
        )
    return Settled(
        history=history,
        market=order,
        event=(np.cumsum(first == np.arange(len(first))) - 1)[first],
        contract=contract,
        book=book[market[contract]],
        # What was refunded was never in play, so a half win is judged as a win.
        payout=history.win[contract] / (1 - history.refund[contract]),
        void=void,
        until=np.where(scored, np.minimum(until, cut), -NEVER)[market],
        notes=tuple(notes),
    )


def _all_heard(history: History, forecasts: Table | None, until: Ints, eve: Ints) -> Ints:
    """Return for each market the first time by which every model and venue had spoken.

    A forecast from after the `eve` waits for the next quote, as it would in a replay.
    """
    market, count = history.market, len(history.markets)

    def firsts(key: Ints, contract: Ints, time: Ints, since: Ints) -> Ints:
        own = np.flatnonzero((time <= until[market[contract]]) & (time >= since[market[contract]]))
        keys, place = np.unique(key[own], return_inverse=True)
        return greatest(least(time[own], place, len(keys)), market[keys % len(market)], count)

    heard = ever = np.full(count, -NEVER)
    if forecasts is not None:
        key = numbered(forecasts.frame["model"])[1] * len(market) + history.forecast
        heard = firsts(key, history.forecast, row_times(forecasts.frame), ever)
    since = np.where(heard > eve, heard, ever)
    for _, rows in history.by_venue():
        contract, time, *_ = rows.take(rows.offered)
        heard = np.maximum(heard, firsts(contract, contract, time, since))
    return heard


def _day_notes(unclosed: Bools, on_the_day: Bools) -> Iterator[str]:
    if unclosed.any():
        yield (
            f"With no time for the `close` of {counted(unclosed.sum(), 'market')}, rows from the "
            "last day may already know the result, so earlier ones are scored."
            + f" In {on_the_day.sum():,} there are none, and that day's first rows count."
            * bool(on_the_day.any())
            + " To use later rows, give the time of each start as its `close`."
        )


def _time_notes(listings: list[Table], as_of: int) -> list[str]:
    notes = [
        f"With no times in {table.source}, all rows are taken to be from before the close."
        for table in listings
        if "time" not in table.frame
    ]
    if len(notes) == len(listings):
        return notes
    if as_of < NEVER:
        notes.append(f"Nothing after {written(as_of)} is used.")
    return notes
