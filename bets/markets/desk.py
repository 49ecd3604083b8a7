"""One decision as arrays that compiled code can read: the contracts, the offers and what is held.

An **event** happens once, independently of the others. Its contracts come in **groups**, each of
which ends in one of a table of **states**. Where an event has several groups, nothing is known of
how they move together. A **market** is what commission is netted on.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bets.arrays import Floats
from bets.compiled import Records, record, shared
from bets.markets.venues import Venue

TERMS = record(
    commission=float,
    profit_fee=float,
    fee_rate=float,
    fee_exponent=float,
    cap=float,  # Most money in one side of one contract. Infinite for none.
    min_stake=float,
    min_quantity=float,
    step=float,  # Units come in multiples of this. With 0, stakes come in cents.
    account=int,  # Shared by the rows of one venue, whose quotes may differ in their terms.
    pool=int,  # The entry of `cash` that it spends.
    by_backer=bool,
    rounds_debit=bool,
)
CONTRACT = record(
    event=int,
    group=int,
    market=int,
    table=int,  # Its group's row of `tables`, or `LISTED`.
    slot=int,  # Its column in that table.
    probability=float,  # That Yes wins. NaN if the model has no view: it is then never traded.
    push=float,  # The chance of a refund. With `probability`, it is all that a listed group needs.
    mark=float,  # What a unit of Yes is worth to its holder. With NaN, what it cost.
    discount=float,  # What 1, paid when it settles, is worth today.
)
LISTED = -1
"""In place of a table: at most one contract of the group wins, each with its `probability`."""

OFFER = record(
    contract=int,
    venue=int,
    price=float,
    size=float,
    traded=float,  # Profit from earlier sales in this market at this venue, for its commission.
    quantity=float,  # The answer: how many units to take.
    yes=bool,
    sell=bool,
)
LOT = record(
    contract=int,
    venue=int,
    quantity=float,
    price=float,
    traded=float,
    hedging=float,  # If it cannot be sold, what buying the other side loses on each unit.
    yes=bool,
)

TABLE = record(first_state=int, states=int, first_payout=int, slots=int)
STATE = record(
    probability=float,
    block=int,  # Money at risk is each block's worst loss, summed. -1 is in no block.
)
PAYOUT = record(win=float, refund=float)
"""Of Yes, by state and then slot. `win` is NaN for a contract outside of the state's block."""


class Tables(NamedTuple):
    """The states of the groups that are not listed. A desk may use only some of them."""

    tables: Records
    states: Records
    payouts: Records


NO_TABLES = Tables(np.zeros(0, TABLE), np.zeros(0, STATE), np.zeros(0, PAYOUT))


class Desk(NamedTuple):
    """Everything that one decision knows. Each array is contiguous and writable."""

    terms: Records
    cash: Floats
    """Free cash in each pool."""
    contracts: Records
    """Those of one event lie together, as do those of one group. Markets are numbered from 0 to
    below the number of contracts."""
    offers: Records
    """In order of contract. `venue` is a row of `terms`."""
    lots: Records
    """What is held, in order of contract and then oldest first."""
    tables: Tables


@shared
def mark_for(bid: float, ask: float, holds_yes: bool, paid: float) -> float:
    """Return a contract's `mark`: its mid price, or else the holder's own bid.

    With no bid it is NaN, for the cost, unless the side held is on sale for less. `paid` is the
    mean cost as a price of Yes.
    """
    if not math.isnan(bid + ask):
        return (bid + ask) / 2
    if holds_yes:
        return ask if ask < paid else bid
    return bid if bid > paid else ask


def terms_of(venues: Sequence[Venue], pools: Sequence[str] = ()) -> Records:
    """Return a row of `TERMS` for each venue. `pools` names those with cash of their own."""
    accounts = {name: at for at, name in enumerate(dict.fromkeys(each.name for each in venues))}
    terms = np.zeros(len(venues), TERMS)
    for name in TERMS.names or ():
        if name not in ("account", "pool"):
            terms[name] = [getattr(venue, name) for venue in venues]
    terms["account"] = [accounts[venue.name] for venue in venues]
    terms["pool"] = [pools.index(venue.name) if pools else 0 for venue in venues]
    return terms
