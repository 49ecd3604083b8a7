"""One decision as every solver sees it: legs, limits, and the profit in each way a group can end.

Money is in units of the **cushion**, which is the Kelly fraction of wealth. A **leg** is an offer
that may be taken, and its variable `x` is the money that changes hands.
"""

from typing import NamedTuple

import numpy as np

from bets.arrays import Floats, Ints
from bets.compiled import Records, record, shared
from bets.markets.logic import spread
from bets.optimizer.events.laplace import NODES, quadrature
from bets.optimizer.goal import Goal

AIMS = record(
    kelly=float,
    max_stake=float,
    max_market_stake=float,
    max_total_stake=float,
    max_loss=float,
    reward=float,  # Against variance, the weight on the mean, from 0 to 1.
    power=float,  # For the limit on drawdown, or 0.
    log_nodes=NODES,  # The quadratures of growth, and of that limit.
    power_nodes=NODES,
    growth=bool,  # Whether the objective is Kelly's, which also limits the money at risk.
    warm=bool,  # Whether to start from the offers' quantities.
    placed=bool,  # Whether those are orders as placed, whose cost is known to the cent.
)
SUMMARY = record(
    wealth=float,
    unit=float,  # The cushion, in money.
    gap=float,
    accrued=float,  # What closing the holdings costs besides sales' spreads. It is paid only once.
    drawdown=float,  # The room left in the limit on drawdown. Below 0, no trades can keep it.
    caution=float,  # The share of that room in what the search maximizes,
    marginal_room=float,  # and what a sure gain adds to that part.
    extra=float,  # What rounding money to cents adds to every loss.
    forced=bool,  # Whether holdings break a limit on risk whatever is done, so x only risks least.
    beyond=bool,  # Whether they still do after the orders.
    doubtful=bool,  # Whether rounding moved so much that the orders may be worse than none.
)
LEG = record(
    offer=int,
    contract=int,
    venue=int,
    pool=int,
    purse=int,
    first_lot=int,  # Of its contract.
    price=float,
    paid=float,  # What the unit costs, or for a sale what it did cost on average.
    units=float,  # For one of x, as are the next four.
    outlay=float,  # Cash, or for a holding its value.
    carry=float,  # Interest that the outlay gives up.
    staked=float,
    risk=float,  # Money at risk, for a leg that nothing can offset.
    one_off=float,  # What a sale gives up against the value of the units sold.
    on_offer=float,  # Units.
    upper=float,
    x=float,
    ideal=float,  # x before rounding.
    quantity=float,  # Units, once rounded.
    nearness=float,  # How far it is from the lots below it to those above.
    discount=float,
    traded=float,
    yes=bool,
    sell=bool,
    netted=bool,  # Whether its commission has rows of its own. If not, its profit is after it.
)
LIMIT = record(
    kind=int,
    key=int,  # Tells apart the limits of one kind on one contract.
    contract=int,
    members=int,  # Its legs. For one that spans events, 1 once a step has had to price it.
    term=int,
    room=float,
    used=float,
    price=float,  # Its Lagrange multiplier.
)
USE = record(limit=int, value=float)
"""What one of a leg's x takes of a limit. A leg has `USES` of these, and limit 0 is none."""
USES = 4

# The kinds of limit. The first four span events, and are also rows of `limits` from the second on,
# with one for each pool of cash.
NO_LIMIT, RISK, LOSS, TOTAL, CASH, STAKE, VENUE_CAP, MARKET, HELD, DEPTH = range(10)

GROUP = record(
    event=int,
    first_contract=int,
    last_contract=int,  # Each `last` is one past the end.
    first_leg=int,
    last_leg=int,
    first_lot=int,
    last_lot=int,
    first_purse=int,
    last_purse=int,
    first_row=int,
    last_row=int,
    first_block=int,
    last_block=int,
)
ROW = record(
    owner=int,  # -1 for an outcome. After each come the rows of its commission, which name it.
    block=int,
    state=int,  # Among the desk's tables, or -1.
    cell=int,  # Where its coefficients begin: one for each leg of its group.
    better=int,  # The group's next best outcome, where they must keep their order. Else -1.
    probability=float,
    constant=float,  # The value with no trade.
    unpriced=float,  # The part of that which counts as at risk, but not in the model's states.
    value=float,  # An outcome's profit after commission. Commission is due where its own is > 0.
    share=float,  # The slope of max(value, 0), which is anything from 0 to 1 at the kink.
    weight=float,  # What more profit in this outcome is worth.
    risk_price=float,
    order_price=float,
    term=int,
)


class Problem(NamedTuple):
    """Arrays of the records above. `aims` and `summary` have one row each."""

    aims: Records
    summary: Records
    legs: Records
    holds: Records
    """The holdings, each as a purchase that has been made."""
    uses: Records
    limits: Records
    groups: Records
    rows: Records
    cells: Floats
    losses: Floats
    """Each block's worst loss, or 0 if it cannot lose."""


def aims_of(goal: Goal, warm: bool = False) -> Records:
    """Return a goal as compiled code takes it."""
    aims, growth = np.zeros(1, AIMS), goal.objective == "kelly"
    for name in ("max_stake", "max_market_stake", "max_total_stake", "max_loss"):
        aims[name] = np.inf if getattr(goal, name) is None else getattr(goal, name)
    aims["kelly"], aims["growth"] = goal.kelly if growth else 1.0, growth
    aims["power"], aims["reward"], aims["warm"] = goal.drawdown_power, 0.99, warm
    aims["log_nodes"], aims["power_nodes"] = quadrature(), quadrature(goal.drawdown_power)
    return aims


def paid_once(problem: Problem) -> float:
    """Return the share of wealth that closing holdings costs at x, and that bets do not repeat."""
    legs, summary = problem.legs, problem.summary[0]
    cost = max(legs["one_off"] @ legs["x"] + summary["accrued"], 0.0)
    return float(cost * problem.aims["kelly"][0])


def entries(problem: Problem) -> tuple[Ints, Ints, Floats]:
    """Return the row, the leg and the value of every coefficient."""
    groups = problem.groups
    group = spread(groups["last_row"] - groups["first_row"])[0]
    row, place = spread((groups["last_leg"] - groups["first_leg"])[group])
    return row, groups["first_leg"][group[row]] + place, problem.cells[: len(row)]


@shared
def evaluate(problem: Problem) -> None:
    """Work out each row, and what is used of each limit, at the legs' x."""
    legs, limits, rows, losses = problem.legs, problem.limits, problem.rows, problem.losses
    for at in range(len(limits)):
        limits[at].used = 0.0
    for at in range(len(legs)):
        leg = legs[at]
        if leg.x != 0:
            limits[RISK].used += leg.risk * leg.x
            limits[TOTAL].used += leg.staked * leg.x
            limits[CASH + leg.pool].used += leg.outlay * leg.x
            for slot in range(USES):
                use = problem.uses[USES * at + slot]
                limits[use.limit].used += use.value * leg.x
    for number in range(len(problem.groups)):
        group = problem.groups[number]
        for at in range(group.first_row, group.last_row):
            row = rows[at]
            value, cell = row.constant, row.cell - group.first_leg
            for each in range(group.first_leg, group.last_leg):
                value += problem.cells[cell + each] * legs[each].x
            row.value = value
            if row.owner >= 0 and value > 0:
                rows[row.owner].value -= value
    for block in range(len(losses)):
        losses[block] = 0.0
    for at in range(len(rows)):
        row = rows[at]
        if row.block >= 0 and -row.value > losses[row.block]:
            limits[RISK].used -= row.value + losses[row.block]
            losses[row.block] = -row.value
