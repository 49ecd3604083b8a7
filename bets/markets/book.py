"""Everything on offer at one moment, as arrays."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.errors import InputError, bad_cell
from bets.markets.tables import PRICE_COLUMNS, TERM_COLUMNS, Table
from bets.markets.venues import Terms, Venue

_YES = np.array([column.startswith("yes") for column in PRICE_COLUMNS])
_SELL = np.array([column.endswith("bid") for column in PRICE_COLUMNS])


class Offers(NamedTuple):
    """One entry for each price at which the user can buy or sell a side of a contract."""

    contract: Ints
    venue: Ints
    yes: Bools
    sell: Bools
    price: Floats
    size: Floats
    """Units on offer; infinite where the quote gives no size."""

    def take(self, picked: Ints | Bools) -> "Offers":
        """Return some of the offers."""
        return Offers(*(column[picked] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Book:
    """Contracts and their offers. `offers.contract` and `offers.venue` index the tuples."""

    contracts: tuple[str, ...]
    markets: tuple[str, ...]
    """The market of each contract."""
    venues: tuple[Venue, ...]
    offers: Offers

    @cached_property
    def index(self) -> dict[str, int]:
        """Each contract's place."""
        return {name: place for place, name in enumerate(self.contracts)}

    @cached_property
    def market_index(self) -> Ints:
        """Each contract's market, numbered in order of first appearance."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(name, len(numbers)) for name in self.markets], np.intp)

    def best(self) -> tuple[Floats, Floats]:
        """Return each contract's best bid and ask for Yes across venues, NaN where there is none.

        An offer on No counts as the opposite offer on Yes.
        """
        offers = self.offers
        price = np.where(offers.yes, offers.price, 1 - offers.price)
        bids = offers.yes == offers.sell
        bid, ask = np.full((2, len(self.contracts)), np.nan)
        np.fmax.at(bid, offers.contract[bids], price[bids])
        np.fmin.at(ask, offers.contract[~bids], price[~bids])
        return bid, ask


def make_book(quotes: Table, terms: Terms, day: date | None = None) -> Book:
    """Return the offers in a quotes table, at the default rates of `day` if it is given."""
    frame = quotes.frame
    names = frame["contract"].to_list()
    market_of = dict(zip(names, frame["market"].to_list(), strict=True))
    number = {name: index for index, name in enumerate(market_of)}
    contract = np.array([number[name] for name in names], dtype=np.intp)
    venues, venue = venues_of(quotes, terms, day)
    prices = np.array([frame[column].to_numpy() for column in PRICE_COLUMNS], dtype=float)
    sizes = np.full_like(prices, np.inf)
    for kind, column in enumerate(PRICE_COLUMNS):
        if f"{column}_size" in frame.columns:
            sizes[kind] = frame[f"{column}_size"].fill_null(np.inf).to_numpy()
    # Where no row needs to be told its venue, naming one can only mean to buy there alone.
    if "venue" in frame and not frame["venue"].has_nulls():
        sizes[np.ix_(~_SELL, ~at_venue(quotes, terms))] = 0
    starting = frame["starting_price"].to_numpy() if "starting_price" in frame else None
    offers = make_offers(contract, venue, venues, prices, sizes, starting)
    return Book(tuple(market_of), tuple(market_of.values()), venues, offers)


def one_sided(quotes: Table, terms: Terms) -> list[str]:
    """Say so if bids could have been offers on No, had the user named an exchange."""
    frame = quotes.frame
    if terms.venue or quotes.venue or "venue" in frame or frame["no_ask"].count():
        return []
    note = (
        f"Only Yes can be bought, since {quotes.source} has no `no_ask`. On an exchange a bid for "
        "Yes is an offer on No as well: name yours with --venue."
    )
    return [note] * bool(frame["yes_bid"].count())


def at_venue(quotes: Table, terms: Terms) -> Bools:
    """Say which rows are at the venue that the user named, or name none of their own."""
    if terms.venue is None or "venue" not in quotes.frame:
        return np.ones(quotes.frame.height, bool)
    column, wanted = quotes.frame["venue"], Terms(terms.venue).resolve().name.casefold()
    names = {each: Terms().resolve(each).name for each in column.drop_nulls().unique()}
    own = [k for k, n in names.items() if wanted in (n.casefold(), n.partition(":")[0])]
    if not own and not column.has_nulls():
        known = ", ".join(sorted(set(names.values())))
        raise InputError(f"--venue is {terms.venue}, but {quotes.source} has only {known:.300}")
    return column.is_in(own).fill_null(True).to_numpy().copy()


def venues_of(
    quotes: Table, terms: Terms, day: date | None = None
) -> tuple[tuple[Venue, ...], Ints]:
    """Return the distinct venues of a quotes table, and each row's index among them."""
    frame = quotes.frame
    terms = replace(terms, venue=terms.venue or quotes.venue)
    columns = [column for column in ("venue", *TERM_COLUMNS) if column in frame.columns]
    if not columns:
        return (terms.resolve(day=day),), np.zeros(frame.height, dtype=np.intp)
    kinds = frame.unique(columns, keep="first", maintain_order=True).select("row", *columns)
    defaults: dict[str | None, Venue] = {}
    for kind in kinds.iter_rows(named=True):
        try:
            defaults[kind.get("venue")] = Terms(terms.venue).resolve(kind.get("venue"), day)
        except InputError as error:
            if kind.get("venue") is None:
                raise
            raise bad_cell(quotes.source, kind["row"], "venue", str(error)) from None
    several, venues = list(defaults.values()), []
    for kind in kinds.iter_rows(named=True):
        own = terms.among(defaults[kind.get("venue")], several) if len(several) > 1 else terms
        quoted = {term: kind[term] for term in TERM_COLUMNS if kind.get(term) is not None}
        venues.append(own.resolve(kind.get("venue"), day, **quoted))
    numbered = kinds.select(*columns, kind=pl.int_range(pl.len()))
    index = frame.select(columns).join(numbered, columns, nulls_equal=True, maintain_order="left")
    return tuple(venues), index["kind"].to_numpy().astype(np.intp)


def make_offers(
    contract: Ints,
    venue: Ints,
    venues: tuple[Venue, ...],
    prices: Floats,
    sizes: Floats,
    starting: Bools | None = None,
    sells: Bools | bool = True,
) -> Offers:
    """Return what can really be traded, given quote rows and the rules of their venues.

    `prices` and `sizes` are (4, rows), in the order of `PRICE_COLUMNS`, with NaN for no price.
    `starting` marks the rows that are starting prices, which need not be on a tick, and `sells`
    those whose bids are wanted.
    """
    mirrored = np.array([each.one_book for each in venues])[venue] & np.isnan(prices)
    # Reversing the order pairs each ask with the bid for the other side.
    prices, sizes = prices.copy(), sizes.copy()
    prices[mirrored] = np.round(1 - prices[::-1][mirrored], 14)
    sizes[mirrored] = sizes[::-1][mirrored]
    sizes[_SELL] = np.where(sells, sizes[_SELL], 0)
    kind, row = np.nonzero(~np.isnan(prices) & (sizes > 0))
    offers = Offers(
        contract[row], venue[row], _YES[kind], _SELL[kind], prices[kind, row], sizes[kind, row]
    )
    for index, each in enumerate(venues):
        here = offers.venue == index
        yes, sell = offers.yes[here], offers.sell[here]
        price = each.on_tick(offers.price[here], yes, sell)
        if starting is not None:
            price = np.where(starting[row[here]], offers.price[here], price)
        offers.price[here] = np.where(each.back_only & (sell | ~yes), np.nan, price)
    return offers.take((offers.price > 0) & (offers.price < 1))
