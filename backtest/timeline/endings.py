"""How each contract ended, when its betting stopped, and when its money came back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.backtest.timeline.clock import NEVER, ends_a_day, ticks
from bets.backtest.timeline.days import day_bounds
from bets.backtest.timeline.groups import greatest, least
from bets.backtest.timeline.quotes import PriceRows
from bets.markets.chances import ROUNDING, is_excess, is_whole, sums

PRICED_FOR = 0.1
"""Prices that sum to within this below a whole number can be those of that many winners."""


class Withdrawal(NamedTuple):
    """A runner that did not take part. Bets on its rivals from before `time` are cut."""

    time: int
    contract: int
    factor: float
    """Its reduction factor, or NaN if none is stated."""
    place: bool
    price: float
    """Its last price before it left, or NaN."""


@dataclass(frozen=True)
class Endings:
    """The arrays have an entry for each contract."""

    until: Ints
    """The last time at which it can be bet on. `NEVER` if nothing says."""
    has_close: Bools
    """Whether a close ends its betting. One that comes after the result does not."""
    line_until: Ints
    """The last time at which a quote surely came before the start."""
    ends: Ints
    """The last moment that the tables give for its market: a result, the close or a price."""
    settles: Ints
    """`NEVER` if it has no result."""
    untimed: Bools
    """Whether it has a result, but nothing says when that came."""
    win: Floats
    refund: Floats
    """The shares of a Yes that win and that are given back. Both are 0 with no result."""
    payout: Floats
    """`win`, but NaN if it is void or has no result."""
    places: Floats
    """How many winners its market has: as stated, or else as both prices and results show."""
    overpaid: Bools
    """Whether its market's results have more winners than that."""
    passed_over: Bools
    """Whether the results list only winners, run past its last price, and leave it open."""
    out: Ints
    """When it became known that it cannot win, or `NEVER`."""
    withdrawn: list[Withdrawal]
    """In order of time."""


class Results(NamedTuple):
    """The results' table, and the contract of each row."""

    frame: pl.DataFrame
    contract: Ints
    size: int
    """How many contracts there are."""

    def numbers(self, name: str, blank: float = np.nan) -> Floats:
        """Return a column of numbers or Booleans by contract."""
        values = np.full(self.size, float(blank))
        if name in self.frame:
            given = self.frame[name].cast(pl.Float64).to_numpy()
            values[self.contract] = np.where(given == given, given, blank)
        return values

    def times(self, name: str) -> Ints:
        """Return a column of times by contract."""
        values = np.full(self.size, NEVER)
        if name in self.frame:
            values[self.contract] = ticks(self.frame[name])
        return values


def make_endings(
    results: Results,
    prices: PriceRows,
    open_at: Ints,
    gone: Bools,
    market: Ints,
    stated: Floats,
    zone: str,
) -> Endings:
    """Apply the rules of time to the results.

    `open_at` is the time of each contract's last price, `gone` marks the rows of the prices that
    say a runner is withdrawn, and `stated` is each contract's market's number of winners, or NaN.
    """
    count = len(market)

    def earliest(time: Ints) -> Ints:
        return least(time, market, count)[market]

    def latest(time: Ints) -> Ints:
        return greatest(time, market, count)[market]

    known = np.zeros(count, dtype=bool)
    known[results.contract] = True
    known &= results.numbers("open", 0) == 0
    win = results.numbers("payout")
    refund = np.where(known & (win != win), 1.0, results.numbers("refund", 0))
    win = np.fmax(win, 0)
    declared, removed = results.times("time"), results.times("removed")
    removed = np.minimum(removed, least(prices.time[gone], prices.contract[gone], count))
    # The prices can say that a runner is out before there are any results.
    scratched = ~known & (removed < NEVER)
    known, refund = known | scratched, np.where(scratched, 1.0, refund)
    close = earliest(results.times("close"))

    # A winner ends the betting on its whole market, unless any number of them can win.
    decided = earliest(np.where((win > 0) & (stated != np.inf), declared, NEVER))
    result_at, shut = np.minimum(declared, decided), np.minimum(close, removed)
    until = np.minimum(result_at, shut - (shut < NEVER))
    paid = sums(win / np.where(refund < 1, 1 - refund, 1), market)[market]
    places = _places(stated, paid, prices, until, market)
    beaten = ~known & is_whole(paid - places + 1)
    if refund.any():
        # The other side of a half win is a half loss.
        refund[beaten] = (sums(refund * (win > 0), market)[market] / places)[beaten]
    known |= beaten

    # A result at the very time of its first quote has only been given that quote's time.
    declared[declared == least(prices.time, prices.contract, count)] = NEVER
    won_at = latest(np.where(win > 0, declared, -NEVER))
    by_winner = (declared == NEVER) & (won_at > -NEVER) & (stated != np.inf)
    timed = np.where(by_winner, won_at, declared)
    timed = np.where(
        declared < NEVER, declared, np.where(refund == 1, np.minimum(timed, removed), timed)
    )
    timed[~known] = NEVER
    last_price = latest(open_at)
    last_word = np.where(close < NEVER, close, np.minimum(last_price, latest(result_at)))
    untimed = known & (timed == NEVER)
    settles = np.where(untimed, day_bounds(last_word, zone)[1], timed)
    ends = latest(np.where(timed < NEVER, timed, last_word))

    has_close = (close < NEVER) & (close <= np.where(refund == 1, NEVER, result_at))
    # With no close, or only its date, any quote on the day may come from after the start.
    on_day = np.where(has_close, close, np.minimum(settles, result_at))
    line_until = np.where(on_day < NEVER, day_bounds(on_day, zone)[0] - 1, NEVER)
    line_until = np.minimum(np.where(has_close & ~ends_a_day(close), NEVER, line_until), until)

    passed_over = ~known & _only_winners(results, win, refund)
    if passed_over.any():
        # One that was never on offer took no bet, and one still on offer may well be open.
        offered = (open_at > -NEVER) | (open_at == -NEVER).all()
        passed_over &= offered & (last_price <= settles[win > 0].max())
    out = np.where(known & (win == 0) & (refund == 0), settles, NEVER)
    withdrawn = []
    if (void := known & (refund == 1)).any():
        factor = results.numbers("reduction_factor")
        marked = void & ((results.numbers("withdrawn", 0) > 0) | (factor > 0) | (removed < NEVER))
        # With no sign of when a runner left, it is taken to have left after every bet.
        over = np.minimum(latest(np.where(settles < NEVER, settles, -NEVER)), close - 1)
        told = np.minimum(removed, np.where(marked & (declared < over), declared, NEVER))
        left = np.where(told < NEVER, told, np.maximum(over, np.minimum(last_price, over) + 1))
        # A void runner in a race that someone won did not take part, whatever it is called.
        runner = np.flatnonzero(marked | (void & (paid > 0) & (stated != np.inf)))
        out[runner] = left[runner]
        after = greatest(np.where(told < NEVER, -NEVER, left)[runner], market[runner], count)[
            market
        ]
        settles = np.where(settles == after - 1, after, settles)
        price = _prices(prices, left - 1, np.arange(count))
        place = (results.numbers("place", 0) > 0) | (places > 1)
        columns = (left, np.arange(count), factor, place, price)
        withdrawn = sorted(map(Withdrawal, *(each[runner].tolist() for each in columns)))
    return Endings(
        until=until,
        has_close=has_close,
        line_until=line_until,
        ends=ends,
        settles=settles,
        untimed=untimed,
        win=win,
        refund=refund,
        payout=np.where(known & (refund < 1), win, np.nan),
        places=places,
        overpaid=is_excess(paid / places),
        passed_over=passed_over,
        out=out,
        withdrawn=withdrawn,
    )


def _only_winners(results: Results, win: Floats, refund: Floats) -> bool:
    """Results that state `winners`, as a log's own do, are taken to leave no loser out."""
    # Beside nothing but winners, a blank may as well mean lost as still open.
    paid = (win + refund + results.numbers("blank", 0))[results.contract]
    return "winners" not in results.frame and bool(win.any() and (paid > 0).all())


def _places(stated: Floats, paid: Floats, prices: PriceRows, until: Ints, market: Ints) -> Floats:
    """A place market's prices sum to its number of winners, and those of a dead heat to 1."""
    places = np.where(stated == stated, stated, 1.0)
    if (unclear := (stated != stated) & is_excess(paid)).any():
        priced_for = np.floor(sums(_prices(prices, until, market), market)[market] + PRICED_FOR)
        places[unclear] = np.maximum(np.minimum(np.ceil(paid - ROUNDING), priced_for), 1)[unclear]
    return places


def _prices(prices: PriceRows, until: Ints, market: Ints) -> Floats:
    """Return each contract's last ask, or with none its bid."""
    last = prices.last(until, market)
    return np.where(last.ask == last.ask, last.ask, last.bid)
