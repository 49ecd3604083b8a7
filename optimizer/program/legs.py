"""The legs of a decision, and the limits on them: cash, depth, holdings, caps and totals."""

import math

import numpy as np

from bets.compiled import Record, Records, shared
from bets.markets.desk import Desk
from bets.markets.fees import cost, fee_per_unit, gain_fee, proceeds, trade_fee
from bets.markets.money import cents
from bets.optimizer.program.problem import (
    CASH,
    DEPTH,
    HELD,
    LOSS,
    MARKET,
    RISK,
    STAKE,
    TOTAL,
    USES,
    VENUE_CAP,
    Problem,
)

PRICE_TOLERANCE = 1e-9

_STEEPEST = 1e-44
_LEAST_RESERVE, _MOST_RESERVE = 0.001, 0.01
"""With many small events, a drawdown limit bites only next to ruin, too sharply to steer by. So a
share of wealth is kept out of reach: where wealth to the limit's power falls to `_STEEPEST`."""


@shared
def mark_of(desk: Desk, lot: Record) -> float:
    """Return what a unit of a lot is valued at."""
    mark: float = desk.contracts[lot.contract].mark
    if math.isnan(mark):
        return float(lot.price)
    return mark if lot.yes else 1 - mark


@shared
def add_legs(problem: Problem, desk: Desk) -> tuple[int, int]:
    """Fill in the legs and limits, and return how many there are of each."""
    aims, summary, limits, lots = problem.aims[0], problem.summary[0], problem.limits, desk.lots
    wealth = units_held = 0.0
    for pool in range(len(desk.cash)):
        wealth += desk.cash[pool]
    for at in range(len(lots)):
        wealth += lots[at].quantity * mark_of(desk, lots[at])
        units_held += lots[at].quantity
    unit = wealth * aims.kelly if wealth > 0 else 1.0
    summary.wealth, summary.unit = wealth, unit
    markets = CASH + len(desk.cash)
    count = _open_limits(problem, desk)

    size = first_leg = first_lot = first_limit = 0
    for at in range(len(desk.offers)):
        offer = desk.offers[at]
        terms, contract = desk.terms[offer.venue], desk.contracts[offer.contract]
        if at == 0 or offer.contract != desk.offers[at - 1].contract:
            first_leg, first_limit = size, count
            while first_lot < len(lots) and lots[first_lot].contract < offer.contract:
                first_lot += 1
        # Money in a bet is counted at the price paid. A holding past a cap stays, but cannot grow.
        held = worth = cost_here = cost_anywhere = 0.0
        for each in range(first_lot, len(lots)):
            lot = lots[each]
            if lot.contract != offer.contract:
                break
            if lot.yes == offer.yes:
                cost_anywhere += lot.quantity * lot.price
                if desk.terms[lot.venue].account == terms.account:
                    held, worth = held + lot.quantity, worth + lot.quantity * mark_of(desk, lot)
                    cost_here += lot.quantity * lot.price
        guess, offer.quantity = offer.quantity if aims.warm else 0.0, 0.0
        if math.isnan(contract.probability) or (offer.sell and held == 0) or wealth <= 0:
            continue

        leg, price = problem.legs[size], offer.price
        leg.offer, leg.contract, leg.venue, leg.pool = at, offer.contract, offer.venue, terms.pool
        leg.yes, leg.sell, leg.price, leg.units = offer.yes, offer.sell, price, unit / price
        leg.paid, leg.first_lot = cost_here / held if offer.sell else price, first_lot
        fees = (fee_per_unit(terms, price) + gain_fee(terms, price, leg.paid)) / price
        leg.outlay = fees - 1 if offer.sell else fees + 1
        if aims.placed and guess > 0:
            leg.quantity = guess
            spent, paid = exact_cash(desk, problem.legs, size)
            leg.paid, leg.outlay = paid / guess, spent / (guess * price)
        leg.carry, leg.traded = leg.outlay * (1 / contract.discount - 1), offer.traded
        leg.one_off = worth / (held * price) + leg.outlay if offer.sell else 0.0
        leg.on_offer = offer["size"]
        leg.discount = contract.discount if aims.growth else 1.0
        # A sale at a loss frees only what it brings in, or selling and buying back would make room.
        leg.staked = -min(leg.paid / price, 1.0) if offer.sell else 1.0
        leg.upper = min(offer["size"] / leg.units, (desk.cash[terms.pool] + units_held) / unit)
        for slot in range(2):
            key = 2 * terms.account + offer.yes
            if offer.sell:
                kind, room = HELD, np.inf if slot else held
            elif slot:
                kind, room = (
                    VENUE_CAP,
                    terms.cap - cost_here if terms.cap < aims.max_stake else np.inf,
                )
            else:
                kind, room, key = STAKE, aims.max_stake - cost_anywhere, int(offer.yes)
            if room < np.inf:
                number = first_limit
                while number < count and (limits[number].kind != kind or limits[number].key != key):
                    number += 1
                limit, count = limits[number], max(count, number + 1)
                limit.kind, limit.key, limit.room = kind, key, max(room, 0.0) / unit
                value = 1 / price if offer.sell else 1.0
                _use(problem, size, slot, number, value)
                leg.upper = min(leg.upper, limit.room / value)
        # Selling Yes at a price and buying No at one minus it take the same units.
        for each in range(first_leg, size if offer["size"] < np.inf else 0):
            other = problem.legs[each]
            if (
                other.sell != leg.sell
                and other.yes != leg.yes
                and abs(other.price + price - 1) < PRICE_TOLERANCE
                and desk.terms[other.venue].account == terms.account
            ):
                limits[count].kind = DEPTH
                limits[count].room = max(offer["size"], desk.offers[other.offer]["size"]) / unit
                _use(problem, each, 2, count, 1 / other.price)
                _use(problem, size, 2, count, 1 / price)
                count += 1
                break
        if aims.max_market_stake < np.inf:
            _use(problem, size, 3, markets + contract.market, leg.staked)
        leg.x = guess / leg.units if aims.placed else min(guess / leg.units, leg.upper)
        size += 1
    return size, count


@shared
def exact_cash(desk: Desk, legs: Records, at: int) -> tuple[float, float]:
    """Return the cash that a leg's quantity takes, to the cent, and what those units cost."""
    leg = legs[at]
    terms, quantity = desk.terms[leg.venue], leg.quantity
    fee = trade_fee(terms, quantity, leg.price)
    if not leg.sell:
        return cost(quantity, leg.price) + fee, quantity * leg.price
    # A sale takes the oldest lots that earlier sales have left.
    sold = paid = profit_fee = 0.0
    for each in range(at - 1, -1, -1):
        other = legs[each]
        if other.contract != leg.contract:
            break
        same = other.yes == leg.yes and desk.terms[other.venue].account == terms.account
        sold += other.quantity * (same and other.sell)
    for each in range(leg.first_lot, len(desk.lots)):
        lot = desk.lots[each]
        if lot.contract != leg.contract:
            break
        if lot.yes == leg.yes and desk.terms[lot.venue].account == terms.account:
            taken = max(min(lot.quantity, sold + quantity) - max(sold, 0.0), 0.0)
            profit_fee += taken * gain_fee(terms, leg.price, lot.price)
            paid, sold = paid + taken * lot.price, sold - lot.quantity
    return fee + cents(profit_fee) - proceeds(quantity, leg.price), paid


@shared
def _open_limits(problem: Problem, desk: Desk) -> int:
    """Set the limits on wealth as a whole and on each market. Return how many there are."""
    aims, summary, limits = problem.aims[0], problem.summary[0], problem.limits
    markets = CASH + len(desk.cash)
    count = markets + (len(desk.contracts) if aims.max_market_stake < np.inf else 0)
    for at in range(count):
        limit = limits[at]
        limit.kind, limit.contract, limit.room = min(at, CASH), -1, np.inf
        if at >= markets:
            limit.kind, limit.room = MARKET, aims.max_market_stake / summary.unit
        elif at >= CASH:
            limit.room = desk.cash[at - CASH] / summary.unit
    # With nothing held and all of wealth allowed, the cash already holds the risk.
    if aims.growth and (aims.kelly < 1 or len(desk.lots) > 0):
        limits[RISK].room = 1.0
    limits[LOSS].room = aims.max_loss / aims.kelly
    if aims.power > 0 and len(desk.lots) == 0:
        reach = 1 - min(max(_STEEPEST ** (1 / aims.power), _LEAST_RESERVE), _MOST_RESERVE)
        if aims.kelly > reach:
            limits[LOSS].room = min(aims.max_loss, reach) / aims.kelly
    limits[TOTAL].room = aims.max_total_stake / summary.unit
    for at in range(len(desk.lots)):
        lot = desk.lots[at]
        _take_up(limits, TOTAL, lot.quantity * lot.price / summary.unit)
        if count > markets:
            market = markets + desk.contracts[lot.contract].market
            _take_up(limits, market, lot.quantity * lot.price / summary.unit)
    return count


@shared
def _take_up(limits: Records, number: int, amount: float) -> None:
    limits[number].room = max(limits[number].room - amount, 0.0)


@shared
def _use(problem: Problem, leg: int, slot: int, number: int, value: float) -> None:
    use, limit = problem.uses[USES * leg + slot], problem.limits[number]
    use.limit, use.value = number, value
    limit.contract = problem.legs[leg].contract
    limit.members += 1
