"""A book, an account and a model, laid out as a desk."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bets.arrays import Floats, Ints
from bets.compiled import Records
from bets.markets.account import Account, Order
from bets.markets.book import Book
from bets.markets.desk import CONTRACT, LOT, OFFER, Desk, mark_for, terms_of
from bets.markets.matching import fill_desk
from bets.markets.venues import Venue
from bets.optimizer.events.model import Draws, Model, Part


class Seating(NamedTuple):
    """A desk, and how its rows relate to the book's."""

    book: Book
    desk: Desk
    contracts: Ints
    offers: Ints
    """The book's own number for each of the desk's."""
    draws: tuple[Draws, ...]
    """Their contracts are numbered as the desk's are."""
    parts: tuple[Part, ...]

    def taking(self, quantities: Floats) -> Desk:
        """Return the desk with only the offers taken, given the units of each in the book."""
        own = quantities[self.offers]
        offers = self.desk.offers[own > 0]
        offers["quantity"] = own[own > 0]
        return self.desk._replace(offers=offers)

    def by_offer(self, offers: Ints | slice, units: Floats) -> Floats:
        """Return the units of each of the book's offers, given those of some of the desk's."""
        quantities = np.zeros(len(self.offers))
        quantities[self.offers[offers]] = units
        return quantities

    def orders(self, quantities: Floats) -> list[Order]:
        """Return what the venues would fill of these units. Sales come first, to free the cash."""
        desk, book = self.taking(quantities), self.book
        fills = fill_desk(desk)
        offers = desk.offers[fills["offer"]]
        columns = (
            self.contracts[offers["contract"]],
            *(offers[name] for name in ("venue", "yes", "sell", "price")),
            *(abs(fills[name]) for name in ("quantity", "amount", "fee")),
        )
        return [
            Order(
                book.contracts[at],
                book.markets[at],
                book.venues[venue],
                "yes" if yes else "no",
                "sell" if sell else "buy",
                price,
                float(f"{quantity:.15g}"),
                stake,
                fee,
            )
            for at, venue, yes, sell, price, quantity, stake, fee in zip(
                *(each.tolist() for each in columns), strict=True
            )
        ]


def seat(book: Book, model: Model, account: Account, discount: Floats | float = 1.0) -> Seating:
    """Return the desk."""
    order = np.lexsort((model.contracts["group"], model.contracts["event"]))
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    contracts = np.zeros(len(order), CONTRACT)
    contracts[:] = model.contracts[order]
    contracts["discount"] = np.broadcast_to(discount, len(order))[order]

    given = book.offers
    best_first = np.where(given.sell, -given.price, given.price)
    picked = np.lexsort((best_first, ~given.sell, given.yes, place[given.contract]))
    offers = np.zeros(len(picked), OFFER)
    for name, column in given._asdict().items():
        offers[name] = (place[column] if name == "contract" else column)[picked]

    venues, lots = _venues(book, account), np.zeros(len(account.lots), LOT)
    if account.lots:
        number = {id(venue): at for at, venue in enumerate(venues)}
        lots["contract"] = place[[book.index[lot.contract] for lot in account.lots]]
        lots["venue"] = [number[id(lot.venue)] for lot in account.lots]
        lots["yes"] = [lot.side == "yes" for lot in account.lots]
        lots["quantity"], lots["price"] = np.array([lot[4:] for lot in account.lots]).T
        lots = lots[lots["contract"].argsort(kind="stable")]
        held, own = np.unique(lots["contract"], return_inverse=True)
        cost = lots["quantity"] * np.where(lots["yes"], lots["price"], 1 - lots["price"])
        paid = np.bincount(own, cost) / np.bincount(own, lots["quantity"])
        known = (*np.array(book.best())[:, order[held]], np.bincount(own, lots["yes"]) > 0, paid)
        contracts["mark"][held] = list(map(mark_for, *(each.tolist() for each in known)))
        lots["hedging"] = _hedging(lots, offers, contracts["mark"], venues)

    pools = dict.fromkeys((venue.name for venue in venues), 0.0) | dict(account.pools)
    cash = np.array(list(pools.values()) if account.pools else [account.cash], dtype=float)
    terms = terms_of(venues, list(pools) if account.pools else ())
    draws = tuple(each._replace(contracts=place[each.contracts]) for each in model.draws)
    desk = Desk(terms, cash, contracts, offers, lots, model.tables)
    return Seating(book, desk, order, picked, draws, model.parts)


def _hedging(lots: Records, offers: Records, marks: Floats, venues: Sequence[Venue]) -> Floats:
    """Return what closing a unit costs against its value, for lots that only a hedge can close."""
    cost, price = np.full(2 * len(marks), np.nan), offers["price"].copy()
    side, own = 2 * offers["contract"] + offers["yes"], 2 * lots["contract"] + lots["yes"]
    for at in np.unique(offers["venue"]):
        here = offers["venue"] == at
        price[here] += venues[at].fee_per_unit(price[here])
    np.fmin.at(cost, side[~offers["sell"]] ^ 1, price[~offers["sell"]])
    cost[side[offers["sell"]]] = np.nan
    value = np.where(lots["yes"], marks[lots["contract"]], 1 - marks[lots["contract"]])
    hedging: Floats = np.fmax(cost[own] + value - 1, 0)
    return hedging


def _venues(book: Book, account: Account) -> Sequence[Venue]:
    # Thousands of lots share a few venues, and hashing a venue's terms is slow.
    held = {id(lot.venue): lot.venue for lot in account.lots}
    quoted = {id(venue) for venue in book.venues}
    return [*book.venues, *(venue for key, venue in held.items() if key not in quoted)]


def only(book: Book, model: Model, members: Ints) -> tuple[Book, Model]:
    """Return a book and a model of some of the contracts."""
    place = np.full(len(book.contracts), -1)
    place[members] = np.arange(len(members))
    offers = book.offers.take(place[book.offers.contract] >= 0)
    names, markets = (tuple(each[at] for at in members) for each in (book.contracts, book.markets))
    contracts = model.contracts[members]
    contracts["market"] = np.unique(contracts["market"], return_inverse=True)[1]
    draws = [
        Draws(each.scenarios, place[each.contracts][own], each.win[own], each.refund[own])
        for each in model.draws
        if (own := place[each.contracts] >= 0).any()
    ]
    return (
        Book(names, markets, book.venues, offers._replace(contract=place[offers.contract])),
        replace(model, contracts=contracts, draws=tuple(draws), parts=(), samples=None),
    )
