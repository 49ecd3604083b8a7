"""What each leg and holding makes in each outcome of its group, and the commission on it.

A **purse** is one market at one venue, which is what commission is charged on. Commission is
max(rate × the purse's net winnings, 0), so each outcome has a row for what is inside that max.
"""

import math
from typing import Any

import numpy as np

from bets.arrays import Ints, Number
from bets.compiled import Record, Records, compiled, record, shared
from bets.markets.desk import LISTED, Desk
from bets.markets.fees import commission_on, gain_fee, unit_value
from bets.optimizer.program.legs import add_legs, mark_of
from bets.optimizer.program.problem import (
    CASH,
    GROUP,
    LEG,
    LIMIT,
    ROW,
    SUMMARY,
    USE,
    USES,
    Problem,
    evaluate,
)

PROBABILITY_TOLERANCE = 1e-12
PURSE = record(
    key=int,
    contract=int,
    row=int,
    owed=float,  # The commission's rate times the profit from earlier sales.
    accrued=float,  # Likewise, of the holdings at their present value.
    cheapest_yes=float,
    cheapest_no=float,
    netted=bool,  # Whether one of its bets could be worth holding against another.
)


@shared
def payoff(terms: Record, leg: Any, win: Number, refund: Number) -> tuple[Number, Number]:
    """Return the profit on one of a leg's x, and what it adds inside its purse's commission.

    The profit is after commission only if the leg is not `netted`. Both are in today's money.
    """
    # On an exchange of backs and lays a sale is an opposite bet, so it is refunded at its own odds.
    value = unit_value(win, refund, leg.yes, leg.price if terms.by_backer else leg.paid)
    pays = value - gain_fee(terms, value, leg.paid)
    sold = leg.price - gain_fee(terms, leg.price, leg.paid) - pays
    winnings = leg.sell * sold + (1 - leg.sell) * (pays - leg.paid)
    kept = (1 - 2 * leg.sell) * pays - (1 - leg.netted) * commission_on(terms, winnings)
    scale = leg.discount / leg.price
    return kept * scale - leg.outlay, leg.netted * terms.commission * winnings * scale


@compiled
def make_problem(desk: Desk, aims: Records) -> Problem:
    """Return a decision's problem. Only contracts with a leg or a holding get a group."""
    offers, lots = len(desk.offers), len(desk.lots)
    legs, uses = np.zeros(offers + lots, LEG), np.zeros(USES * offers, USE)
    limits = np.zeros(CASH + len(desk.cash) + len(desk.contracts) + 3 * offers, LIMIT)
    summary, groups = np.zeros(1, SUMMARY), np.zeros(len(desk.contracts), GROUP)
    rows, cells = np.zeros(0, ROW), np.zeros(0)
    size, count = add_legs(
        Problem(aims, summary, legs, legs, uses, limits, groups, rows, cells, cells), desk
    )
    for at in range(lots):
        lot, held = desk.lots[at], legs[size + at]
        held.contract, held.venue, held.yes = lot.contract, lot.venue, lot.yes
        held.price, held.paid, held.traded = lot.price, lot.price, lot.traded
        held.x = lot.quantity * lot.price / summary[0].unit
        held.outlay = mark_of(desk, lot) / lot.price
        held.discount = desk.contracts[lot.contract].discount if aims[0].growth else 1.0
    purses = np.zeros(offers + lots + len(desk.contracts), PURSE)
    sizes = np.zeros(4, np.int64)
    _find_groups(desk, legs, size, groups, purses, sizes, aims[0].growth)
    groups, rows, cells = groups[: sizes[0]], np.zeros(sizes[1], ROW), np.zeros(sizes[2])
    used = _add_rows(desk, legs, groups, purses, rows, cells, summary[0].unit)
    problem = Problem(
        aims,
        summary,
        legs[:size],
        legs[size : size + lots],
        uses,
        limits[:count],
        groups,
        rows[:used],
        cells,
        np.zeros(sizes[3]),
    )
    summary[0].accrued = _accrued(desk, problem.holds, purses, summary[0].unit)
    evaluate(problem)
    return problem


@shared
def _accrued(desk: Desk, holds: Records, purses: Records, unit: float) -> float:
    """Return the commission on gains made so far, and the cost of hedging what cannot be sold."""
    total = 0.0
    for at in range(len(holds)):
        held, lot = holds[at], desk.lots[at]
        if not math.isnan(desk.contracts[lot.contract].probability):
            rate = desk.terms[held.venue].commission * held.discount
            purses[held.purse].accrued += rate * (held.outlay - 1) * lot.quantity * lot.price
            total += lot.hedging * lot.quantity
    for at in range(len(purses)):
        total += max(purses[at].owed + purses[at].accrued, 0.0)
    return total / unit


@shared
def _find_groups(
    desk: Desk, legs: Records, size: int, groups: Records, purses: Records, sizes: Ints, net: bool
) -> None:
    """Find each group's legs, holdings and purses. Count groups, rows, cells and blocks."""
    contracts = desk.contracts
    first = leg = purse = 0
    lot = size
    for last in range(1, len(contracts) + 1):
        if last < len(contracts) and contracts[last].group == contracts[first].group:
            continue
        group = groups[sizes[0]]
        group.event, group.first_contract, group.last_contract = contracts[first].event, first, last
        group.first_leg, group.first_lot, group.first_purse, first = leg, lot, purse, last
        while leg < size and legs[leg].contract < last:
            leg += 1
        while lot < size + len(desk.lots) and legs[lot].contract < last:
            lot += 1
        group.last_leg, group.last_lot = leg, lot
        width = leg - group.first_leg
        if width + lot - group.first_lot == 0:
            continue
        # The group's first purse stands for all of it, to tell whether anything offsets a leg.
        purse += 1
        for place in range(width + lot - group.first_lot):
            at = group.first_leg + place if place < width else group.first_lot + place - width
            each = legs[at]
            terms = desk.terms[each.venue]
            offsets = at >= size or each.sell or not net or each.traded * terms.commission != 0
            _join(purses[group.first_purse], each, offsets)
            if terms.commission > 0:
                key = contracts[each.contract].market * len(desk.terms) + terms.account
                each.purse = group.first_purse + 1
                while each.purse < purse and purses[each.purse].key != key:
                    each.purse += 1
                own, purse = purses[each.purse], max(purse, each.purse + 1)
                own.key, own.owed = key, terms.commission * each.discount * each.traded
                _join(own, each, offsets)
        group.last_purse, group.first_block = purse, sizes[3]
        for place in range(width + lot - group.first_lot):
            each = legs[
                group.first_leg + place if place < width else group.first_lot + place - width
            ]
            each.netted = each.purse > 0 and purses[each.purse].netted
            each.risk = 0.0 if purses[group.first_purse].netted else each.outlay
        table, outcomes, blocks = contracts[last - 1].table, last - group.first_contract + 2, 1
        if table != LISTED:
            own = desk.tables.tables[table]
            outcomes = own.states
            for state in range(own.first_state, own.first_state + outcomes):
                blocks = max(blocks, desk.tables.states[state].block + 1)
        height = outcomes
        for at in range(group.first_purse + 1, purse):
            height += outcomes * purses[at].netted
        sizes[0] += 1
        sizes[1] += height
        sizes[2] += height * width
        sizes[3] += blocks * purses[group.first_purse].netted
        group.last_block = sizes[3]


@shared
def _join(purse: Record, leg: Record, offsets: bool) -> None:
    """Add a leg. Purchases on one contract never offset each other, short of an arbitrage."""
    if purse.cheapest_yes == 0:
        purse.contract, purse.cheapest_yes, purse.cheapest_no = leg.contract, 1.0, 1.0
    if leg.yes:
        purse.cheapest_yes = min(purse.cheapest_yes, leg.price)
    else:
        purse.cheapest_no = min(purse.cheapest_no, leg.price)
    crossed = purse.cheapest_yes + purse.cheapest_no < 1 - PROBABILITY_TOLERANCE
    purse.netted = purse.netted or offsets or crossed or leg.contract != purse.contract


@shared
def _add_rows(
    desk: Desk,
    legs: Records,
    groups: Records,
    purses: Records,
    rows: Records,
    cells: Any,
    unit: float,
) -> int:
    """Fill in every group's rows, and return how many there are."""
    contracts, tables = desk.contracts, desk.tables
    count = cell = 0
    for number in range(len(groups)):
        group = groups[number]
        first, last = group.first_contract, group.last_contract
        width, listed = group.last_leg - group.first_leg, contracts[first].table == LISTED
        group.first_row, rest, push = count, 1.0, 0.0
        outcomes = last - first + 2 if listed else tables.tables[contracts[first].table].states
        # A purse that may span several blocks must not set its past losses against each of them.
        whole = (first == 0 or contracts[first - 1].market != contracts[first].market) and (
            last == len(contracts) or contracts[last].market != contracts[last - 1].market
        )
        complete = last - first > 1
        for outcome in range(outcomes):
            # A list ends with one of its contracts winning, or else a push, or an unlisted winner.
            block, payouts, source = 0, 0, -1
            if not listed:
                table = tables.tables[contracts[first].table]
                source = table.first_state + outcome
                probability, block = tables.states[source].probability, tables.states[source].block
                payouts = table.first_payout + outcome * table.slots
            elif outcome < last - first:
                probability = contracts[first + outcome].probability
                push = max(push, contracts[first + outcome].push)
                if math.isnan(probability):
                    probability, complete = 0.0, False
            else:
                probability = push if outcome == last - first else rest
                if probability < PROBABILITY_TOLERANCE:
                    if complete or outcome == last - first:
                        continue
                    probability = 0.0
            rest -= probability
            if group.first_block == group.last_block:
                block = -1
            void = listed and contracts[first].push > 1 - PROBABILITY_TOLERANCE
            if probability == 0 and (block < 0 or void):
                continue

            owner = count
            for at in range(group.first_purse, group.last_purse):
                purse = purses[at]
                if count == owner or purse.netted:
                    row, purse.row = rows[count], count
                    row.owner, row.block, row.better, row.cell = owner, -1, -1, cell
                    alone = whole and (listed or probability > 0)
                    row.constant = (purse.owed if alone else max(purse.owed, 0.0)) / unit
                    count, cell = count + 1, cell + width
            row = rows[owner]
            row.owner, row.probability, row.state = -1, probability, source
            row.block = group.first_block + block if block >= 0 else -1
            for place in range(width + group.last_lot - group.first_lot):
                trade = place < width
                leg = legs[group.first_leg + place if trade else group.first_lot + place - width]
                contract, terms = contracts[leg.contract], desk.terms[leg.venue]
                win = 1.0 if leg.contract == first + outcome else 0.0
                refund = 1.0 if outcome == last - first else 0.0
                if not listed:
                    payout = tables.payouts[payouts + contract.slot]
                    win, refund = payout.win, payout.refund
                    if math.isnan(win):
                        continue
                profit, owed = payoff(terms, leg, win, refund)
                charge = rows[purses[leg.purse].row if leg.netted else owner]
                if trade:
                    cells[row.cell + place] = profit
                    cells[charge.cell + place] += owed
                else:
                    row.constant += profit * leg.x
                    row.unpriced += profit * leg.x * math.isnan(contract.probability)
                    charge.constant += owed * leg.x
        group.last_row = count
    return count
