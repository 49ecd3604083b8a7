"""What was on offer at each quote, at which venue, and what traded."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.backtest.strategies.staking import Staking
from bets.backtest.timeline.clock import DAY, moment, ticks
from bets.backtest.timeline.doubts import vouched_for
from bets.backtest.timeline.groups import greatest, least, run_starts, spans
from bets.backtest.timeline.history import History
from bets.backtest.timeline.quotes import Quotes, index_quotes
from bets.compiled import Records
from bets.errors import InputError
from bets.markets.book import Offers, at_venue, make_offers, venues_of
from bets.markets.matching import LEVEL, REST, STARTING_PRICE, TAKE, stocks_of, yes_price
from bets.markets.names import places
from bets.markets.tables import PRICE_COLUMNS, TERM_COLUMNS, Table
from bets.markets.venues import Terms, Venue

_OUTWARDS = np.array([[1], [1], [-1], [-1]])
"""The way in which a spread moves each of the `PRICE_COLUMNS`."""


class Prints(NamedTuple):
    """Prices at which other people's bets were matched: trades, or starting prices."""

    time: Ints
    contract: Ints
    price: Floats
    size: Floats
    venue: pl.Series | None


@dataclass(frozen=True)
class Market:
    """The prices as a bettor meets them. It is the same for every model."""

    history: History
    terms: Terms
    staking: Staking
    traded: Table | None

    def flag(self, name: str, rows: Ints | slice = slice(None)) -> Bools:
        """Return what a column of the prices says of some rows. With no column, nothing holds."""
        frame = self.history.prices.frame
        if name not in frame:
            return np.zeros(frame.height, bool)[rows]
        flags: Bools = frame[name].fill_null(False).to_numpy()[rows]
        return flags

    def column(self, name: str, rows: Ints) -> Floats:
        """Return the numbers in some rows of the prices, with NaN for a blank."""
        frame = self.history.prices.frame
        if name not in frame or not frame[name].count():
            return np.full(len(rows), np.nan)
        column = frame[name]
        if column.has_nulls() or column.n_chunks() > 1:  # NumPy would need a copy of it all.
            return column.gather(rows).to_numpy()
        return column.to_numpy()[rows]

    def shares(self, rows: Ints) -> Floats:
        """Return the units that a share of some rows' volume comes to, or infinity."""
        return np.fmin(self.column("volume", rows) * self.staking.volume_share, np.inf)

    @cached_property
    def quotes(self) -> Quotes:
        """The quotes at the chosen venue. A starting price is one only where there is no other."""
        history, rows = self.history, self.history.price_rows
        usable, starts = self._at_venue, self.flag("starting_price")
        if usable.all() and not starts.any():
            return history.quotes
        others = usable & ~starts & rows.offered & (rows.time <= history.until[rows.contract])
        first = least(rows.time[others], rows.contract[others], len(history.market))
        alone = usable & starts & (rows.time < first[rows.contract])
        alone &= rows.time <= self.off[rows.contract]
        return index_quotes(history.prices, rows, (others | alone) & ~history.flawed[rows.contract])

    @cached_property
    def vouched(self) -> Bools:
        """The contracts about which nothing is too good to be true."""
        return vouched_for(self.history, self.staking.vouch) | self.staking.study_markets

    @cached_property
    def off(self) -> Ints:
        """The last time for each contract's starting price, which may be struck at the close."""
        return self.history.until + self.history.has_close

    @cached_property
    def starting_prices(self) -> Prints:
        """The starting prices at the chosen venue, each no later than its market's close."""
        history = self.history
        rows = np.flatnonzero(self.flag("starting_price") & self._at_venue)
        if not len(rows):
            raise InputError(
                f"orders at the starting price need starting prices, and {history.prices.source} "
                "has none: use a Betfair stream, or mark those rows in a `starting_price` column"
            )
        rows = rows[history.price_rows.offered[rows]]
        contract, time, bid, ask = history.price_rows.take(rows)
        time = np.minimum(time, self.off[contract])
        return Prints(time, contract, np.fmax(bid, ask), 0 * ask, _venues(history.prices, rows))

    @cached_property
    def trades(self) -> Prints:
        """The trades from before each contract's close."""
        history = self.history
        frame = history.prices.trades if self.traded is None else self.traded.frame
        if frame is None or frame.is_empty():
            raise InputError(
                "a resting order is filled by later trades, and none are known: give --trades "
                "(time, contract, price, size), or prices from a Betfair stream with traded volume"
            )
        contract, time = places(frame["contract"], history.contracts), ticks(frame["time"])
        if self.traded is not None and contract.max() < 0:
            raise InputError(f"{self.traded.source} and {history.prices.source} share no contract")
        price, size = (frame[name].to_numpy() for name in ("price", "size"))
        rows = np.flatnonzero((contract >= 0) & (time <= history.until[contract]))
        rows = rows[np.lexsort((size[rows], price[rows]))]  # The order of rows means nothing.
        venue = frame["venue"][rows] if "venue" in frame else None
        return Prints(time[rows], contract[rows], price[rows], size[rows], venue)

    @property
    def styles(self) -> tuple[int, ...]:
        """The styles of waiting order that these tables could fill."""
        frame = self.history.prices.trades if self.traded is None else self.traded.frame
        rest = frame is not None and not frame.is_empty()
        starts = (self.flag("starting_price") & self._at_venue).any()
        return (REST,) * rest + (STARTING_PRICE,) * bool(starts)

    @cached_property
    def _at_venue(self) -> Bools:
        return at_venue(self.history.prices, self.terms)


def _venues(prices: Table, rows: Ints) -> pl.Series | None:
    return prices.frame["venue"][rows] if "venue" in prices.frame else None


class Levels(NamedTuple):
    """The books of some quotes. That of quote `n` is `levels[cuts[n]:cuts[n + 1]]`."""

    levels: Records
    """Purchases of Yes, of No, and then sales, each with the best after fees first."""
    cuts: Ints
    venues: tuple[Venue, ...]


def levels_at(market: Market, quote: Ints, style: int, sells: Bools) -> Levels:
    """Return what orders of one style could be given at some quotes. Only `sells` need bids."""
    quotes, frame = market.quotes, market.history.prices.frame
    sized = "volume" in frame or any(f"{name}_size" in frame for name in PRICE_COLUMNS)
    contract = quotes.key[quote] // max(len(quotes.clock), 1)
    if style == TAKE and sized and len(quote) and np.bincount(contract).max() > 1:
        return _depleting(market, quote, contract)
    levels, owner, venues = _levels(market, quote, sells)
    if style != TAKE:
        levels, owner, venues = _to_wait_at(levels, owner, venues, style)
    elif sized and len(levels):
        account, way = _accounts(venues)[levels["venue"]], levels["yes"] == levels["sell"]
        levels["stock"] = stocks_of(owner, account, way, yes_price(levels))
    return Levels(levels, np.append(0, np.cumsum(np.bincount(owner, minlength=len(quote)))), venues)


def _depleting(market: Market, quote: Ints, contract: Ints) -> Levels:
    """Give a level one stock of money for as long as it stays in the book, quote after quote."""
    first, last = (each(quote, contract, contract.max() + 1) for each in (least, greatest))
    bet_on = np.flatnonzero(last >= 0)
    every, run = spans(first[bet_on], last[bet_on] - first[bet_on] + 1)
    levels, owner, venues = _levels(market, every, np.ones(len(every), bool))
    if len(levels):
        account, way = _accounts(venues)[levels["venue"]], levels["yes"] == levels["sell"]
        turn = stocks_of(owner, account)  # A venue's quotes of one contract are numbered in turn.
        spot = stocks_of(run[owner], account, way, yes_price(levels))
        order = np.lexsort((turn, spot))
        # A share of a period's volume is there afresh in the next period.
        lasting = levels["size"][order] != market.shares(levels["quote"][order])
        gone = np.diff(turn[order], prepend=0) > lasting
        levels["stock"][order] = np.cumsum(gone | run_starts(spot[order])) - 1
    count = np.bincount(owner, minlength=len(every))
    place = np.searchsorted(every, quote)
    picked, _ = spans((np.cumsum(count) - count)[place], count[place])
    return Levels(levels.take(picked), np.append(0, np.cumsum(count[place])), venues)


def _levels(market: Market, quote: Ints, sells: Bools) -> tuple[Records, Ints, tuple[Venue, ...]]:
    """Return the levels of some quotes in order, the place of each one's quote, and the venues."""
    quotes, staking = market.quotes, market.staking
    at, owner = spans(quotes.levels[quote], quotes.levels[quote + 1] - quotes.levels[quote])
    rows = quotes.rows[at]
    venues, venue = _dated_venues(market, rows, quotes.time(quote)[owner])
    prices = np.array([market.column(name, rows) for name in PRICE_COLUMNS], dtype=float)
    sizes = np.array([market.column(f"{name}_size", rows) for name in PRICE_COLUMNS], dtype=float)
    sizes = np.where(np.isnan(sizes), market.shares(rows), sizes)
    starting = market.flag("starting_price", rows)
    if staking.spread:
        prices = np.round(prices + staking.spread / 2 * _OUTWARDS * ~starting, 14)
    elif staking.spread is None and (traded := market.flag("last_traded", rows)).any():
        for number, each in enumerate(venues):
            here = traded & (venue == number)
            prices[:, here] = each.around_trade(prices[:, here], _OUTWARDS)
    offers = make_offers(np.arange(len(rows)), venue, venues, prices, sizes, starting, sells[owner])
    keys = [owner[offers.contract] * 4 + offers.sell * 2 + ~offers.yes]
    if len(rows) > len(quote):
        # Levels and venues go in a fixed order, whatever the order of the rows.
        rank = np.argsort(np.argsort([repr(each) for each in venues]))
        keys = [offers.size, rank[offers.venue], _dearness(offers, venues), *keys]
    offers = offers.take(np.lexsort(keys))
    levels = np.zeros(len(offers.price), LEVEL)
    for name in ("venue", "price", "size", "yes", "sell"):
        levels[name] = getattr(offers, name)
    levels["quote"] = rows[offers.contract]
    return levels, owner[offers.contract], venues


def _dearness(offers: Offers, venues: tuple[Venue, ...]) -> Floats:
    """Return a number that is least for the best level after fees."""
    dearness = np.empty(len(offers.price))
    for number, venue in enumerate(venues):
        price = offers.price[here := offers.venue == number]
        win, lose = venue.lone_profit(np.array([[1.0], [0.0]]), price)
        dearness[here] = np.where(offers.sell[here], venue.fee_per_unit(price) - price, win / lose)
    return dearness


def _to_wait_at(
    levels: Records, owner: Ints, venues: tuple[Venue, ...], style: int
) -> tuple[Records, Ints, tuple[Venue, ...]]:
    """Turn each side's best level into the price at which an order would wait."""
    best = run_starts(owner, levels["yes"], levels["sell"])
    if style == STARTING_PRICE:
        best &= ~levels["sell"]
    levels, owner = levels[best], owner[best]
    if style == REST:  # A buyer joins the best bid, and a seller the best ask.
        levels["sell"], levels["queue"] = ~levels["sell"], levels["size"]
        order = np.lexsort((~levels["yes"], levels["sell"], owner))
        levels, owner, venues = levels[order], owner[order], tuple(v.for_makers() for v in venues)
    levels["style"], levels["size"] = style, np.inf
    return levels, owner, venues


def _accounts(venues: tuple[Venue, ...]) -> Ints:
    names = [venue.name for venue in venues]
    return np.array([names.index(name) for name in names])


def _dated_venues(market: Market, rows: Ints, time: Ints) -> tuple[tuple[Venue, ...], Ints]:
    """Return the venues of some rows of the prices, at the rates of each row's own day."""
    prices = market.history.prices
    names = [name for name in ("venue", *TERM_COLUMNS) if name in prices.frame]
    own = prices.frame.select("row", *names)[rows] if names else pl.DataFrame({"row": rows})
    table = replace(prices, frame=own)
    if not len(rows):
        return venues_of(table, market.terms)
    first, last = (moment(each).date() for each in (time.min(), time.max()))
    venues, index = venues_of(table, market.terms, first)
    if first == last or venues == venues_of(table, market.terms, last)[0]:
        return venues, index
    middle = (first.toordinal() + last.toordinal()) // 2 - date(1970, 1, 1).toordinal()
    late = time // DAY > middle
    (early, before), (later, after) = (
        _dated_venues(market, rows[p], time[p]) for p in (~late, late)
    )
    venues = tuple(dict.fromkeys(early + later))
    number = np.array([venues.index(each) for each in early + later])
    index[~late], index[late] = number[before], number[after + len(early)]
    return venues, index
