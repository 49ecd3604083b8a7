"""A quadratic model of the objective round the present point, with a program for each event.

Commission is replaced by its tangent in every row, and a kink makes up the difference. Money at
risk has a variable for each block, held above the loss in each of its cases. Each limit that spans
events has a row in every event, whose price stands in for it: see `step`.
"""

import numpy as np

from bets.arrays import Ints
from bets.compiled import Record, shared
from bets.optimizer.events.joint import Joint
from bets.optimizer.program.problem import (
    CASH,
    LOSS,
    MARKET,
    RISK,
    TOTAL,
    USES,
    Problem,
)
from bets.optimizer.solve.quadratic import Work, add_scaled, find_gradient

KINK_STIFFNESS = 1e8
LIMIT_STIFFNESS = 1e7
PROXIMAL_WEIGHT, FIRST_PROXIMAL_WEIGHT = 1e-6, 1e-4
"""Curvature in an event's use of a shared limit, so that its use moves smoothly with the price.
It also shortens the steps, so it falls with the gap."""
TIE_RIDGE = 1e-7
"""Groups that go wrong together can be perfect substitutes. This splits their stakes evenly."""


@shared
def linearize(
    problem: Problem,
    joint: Joint,
    work: Work,
    event: Record,
    active: Ints,
    moved: float,
    gap: float,
) -> tuple[float, float]:
    """Write an event's program for the `active` limits, with the latest multipliers as prices.

    `moved` is the length of the last step, and `gap` the least so far.
    Return the complementary slackness of its own constraints, and by how much it breaks them.
    The gradient of the Lagrangian is left in `work`.
    """
    legs, rows, limits, groups = problem.legs, problem.rows, problem.limits, problem.groups
    matrix, count, stride = work.matrix, event.legs, event.stride
    first_block = groups[event.first_group].first_block
    blocks = groups[event.last_group - 1].last_block - first_block
    at_risk, floored = limits[RISK].members > 0, limits[LOSS].members > 0
    net = problem.aims[0].growth  # Variance is that of the profit before commission.
    relief = problem.summary[0].marginal_room
    event.width, event.height = count + (1 + blocks if at_risk else int(floored)), 0
    for at in range(event.width):
        each = work.variables[event.first_variable + at]
        each.lower, each.upper, each.cost, each.ridge = 0.0, 1e3, 0.0, 0.0
        if at < count:
            leg = legs[event.first_leg + at]
            each.start, each.upper = leg.x, leg.upper
            each.cost = -relief * leg.one_off if net else problem.aims[0].reward * leg.carry
        elif at == count:  # The event's worst loss, which may be a gain.
            each.start = -event.lowest if floored else 0.0
            each.lower, each.upper = each.start - floored, each.start + floored
        else:
            each.start = problem.losses[first_block + at - count - 1]
            each.upper = max(each.start, 1.0)
        each.point = each.start

    for at in range(groups[event.first_group].first_row, groups[event.last_group - 1].last_row):
        rows[at].weight = rows[at].risk_price
    for at in range(event.first_state, event.last_state):
        state = joint.states[at]
        cell = _add_term(work, event, 0.0, -state.gradient, state.curvature, -np.inf, np.inf)
        worth = state.gradient if net else state.probability * problem.aims[0].reward
        number = event.first_group
        for link in range(state.first_link, state.last_link):
            row = joint.links[link]
            rows[row].weight += worth + state.loss_price
            _add_profit(problem, matrix, cell - event.first_leg, groups[number], row, 1.0, net)
            number += 1
    slackness = breach = 0.0
    for at in range(event.first_state, event.last_state if floored else 0):
        state = joint.states[at]
        value = event.lowest - state.profit
        cell = _add_term(work, event, value, state.loss_price, LIMIT_STIFFNESS, 0.0, np.inf)
        own = event.first_cell + (at - event.first_state) * stride
        add_scaled(matrix, cell, matrix, own, count, -1.0)
        matrix[cell + count] = -1.0
        slackness -= state.loss_price * value

    for number in range(event.first_group, event.last_group):
        group = groups[number]
        for at in range(group.first_row, group.last_row):
            row = rows[at]
            row.term = event.height
            if row.owner >= 0:
                weight = row.weight = rows[row.owner].weight
                tangent = weight * row.share if net else 0.0
                price = weight * row.share - tangent
                cell = _add_term(
                    work, event, row.value, price, KINK_STIFFNESS, -tangent, weight - tangent
                )
                cell += group.first_leg - event.first_leg
                add_scaled(
                    matrix, cell, problem.cells, row.cell, group.last_leg - group.first_leg, 1.0
                )
                slackness += weight * (max(row.value, 0.0) - row.share * row.value)
                continue
            if at_risk and row.block >= 0:
                value = -row.value - problem.losses[row.block]
                cell = _add_term(work, event, value, row.risk_price, LIMIT_STIFFNESS, 0.0, np.inf)
                _add_profit(problem, matrix, cell - event.first_leg, group, at, -1.0, net)
                matrix[cell + count + 1 + row.block - first_block] = -1.0
                slackness -= row.risk_price * value
            if row.better >= 0:
                value = row.value - rows[row.better].value
                cell = _add_term(work, event, value, row.order_price, LIMIT_STIFFNESS, 0.0, np.inf)
                _add_profit(problem, matrix, cell - event.first_leg, group, at, 1.0, net)
                _add_profit(problem, matrix, cell - event.first_leg, group, row.better, -1.0, net)
                slackness, breach = slackness - row.order_price * value, max(breach, value)

    for at in range(USES * event.first_leg, USES * (event.first_leg + count)):
        limits[problem.uses[at].limit].term = -1
    for at in range(USES * event.first_leg, USES * (event.first_leg + count)):
        use = problem.uses[at]
        limit = limits[use.limit]
        # A limit on one leg is already its upper bound.
        if use.limit > 0 and (limit.members > 1 or limit.kind == MARKET):
            if limit.term < 0:
                limit.term, value = event.first_term + event.height, limit.used - limit.room
                _add_term(work, event, value, limit.price, LIMIT_STIFFNESS, 0.0, np.inf)
                slackness, breach = slackness - limit.price * value, max(breach, value)
            row = limit.term - event.first_term
            matrix[event.first_cell + row * stride + at // USES - event.first_leg] = use.value

    proximal = min(max(gap / 10, PROXIMAL_WEIGHT), FIRST_PROXIMAL_WEIGHT)
    for place in range(len(active)):
        _add_shared_row(problem, joint, work, event, active[place], proximal)
    for at in range(event.height):
        term = work.terms[event.first_term + at]
        term.change, term.value = term.value, 0.0
    find_gradient(work, event)
    for at in range(event.height):
        term = work.terms[event.first_term + at]
        term.value = term.change

    spend_penalty = 1e-5 * moved + 1e-11  # It fades with the steps, so that it leaves no bias.
    for number in range(event.first_group, event.last_group):
        group = groups[number]
        spread = event.last_group - event.first_group > 1 and group.first_lot == group.last_lot
        for at in range(group.first_leg, group.last_leg):
            each = work.variables[event.first_variable + at - event.first_leg]
            # Among equally good trades take those that spend least, and sell least.
            each.cost += spend_penalty * (0.01 if legs[at].sell else legs[at].outlay)
            each.ridge = TIE_RIDGE if spread else 0.0
    return slackness, breach


@shared
def _add_term(
    work: Work, event: Record, value: float, price: float, stiffness: float, low: float, high: float
) -> int:
    """Add a term with an empty row, and return where that row begins."""
    term = work.terms[event.first_term + event.height]
    term.value, term.price, term.stiffness, term.low, term.high = value, price, stiffness, low, high
    cell: int = event.first_cell + event.height * event.stride
    for at in range(cell, cell + event.width):
        work.matrix[at] = 0.0
    event.height += 1
    return cell


@shared
def _add_profit(
    problem: Problem, matrix: Record, cell: int, group: Record, at: int, sign: float, net: bool
) -> None:
    """Add an outcome's profit to a row, less the tangent of its commission if `net`."""
    rows, start, count = problem.rows, cell + group.first_leg, group.last_leg - group.first_leg
    add_scaled(matrix, start, problem.cells, rows[at].cell, count, sign)
    for each in range(at + 1, group.last_row if net else 0):
        if rows[each].owner != at:
            break
        add_scaled(matrix, start, problem.cells, rows[each].cell, count, -sign * rows[each].share)


@shared
def _add_shared_row(
    problem: Problem, joint: Joint, work: Work, event: Record, number: int, proximal: float
) -> None:
    """Add an event's use of a limit that spans events, or below 0 its part in a coupling."""
    matrix = work.matrix
    if number < 0:
        cell, total = _add_term(work, event, 0.0, 0.0, 0.0, -np.inf, np.inf), 0.0
        for at in range(event.last_state - event.first_state):
            state = joint.states[event.first_state + at]
            scale = joint.couplings[event.first_state + at, -1 - number]
            add_scaled(
                matrix, cell, matrix, event.first_cell + at * event.stride, event.legs, scale
            )
            total += state.curvature
        # The Hessian within an event is whole already, so its own part in the coupling comes off.
        term = work.terms[event.first_term + event.height - 1]
        term.stiffness = PROXIMAL_WEIGHT / max(total, 1.0) - 1
        return
    cell = _add_term(work, event, 0.0, problem.limits[number].price, proximal, -np.inf, np.inf)
    for at in range(event.width):
        if at >= event.legs:
            matrix[cell + at] = number == (LOSS if at == event.legs else RISK)
            continue
        leg = problem.legs[event.first_leg + at]
        if number == RISK:
            matrix[cell + at] = leg.risk
        elif number == TOTAL:
            matrix[cell + at] = leg.staked
        elif number == CASH + leg.pool:
            matrix[cell + at] = leg.outlay


@shared
def keep_multipliers(problem: Problem, joint: Joint, work: Work, event: Record) -> None:
    """Keep the multipliers of a solved program, as the prices of the next."""
    rows, limits, groups, first = problem.rows, problem.limits, problem.groups, event.first_term
    states = event.last_state - event.first_state
    for at in range(states if limits[LOSS].members > 0 else 0):
        joint.states[event.first_state + at].loss_price = work.terms[first + states + at].multiplier
    for at in range(groups[event.first_group].first_row, groups[event.last_group - 1].last_row):
        row = rows[at]
        place = first + row.term
        if row.owner >= 0:
            term = work.terms[place]
            above = (term.multiplier - term.low) / row.weight if row.weight > 0 else term.value > 0
            row.share = min(above, 1.0)
            continue
        if limits[RISK].members > 0 and row.block >= 0:
            row.risk_price, place = work.terms[place].multiplier, place + 1
        if row.better >= 0:
            row.order_price = work.terms[place].multiplier
    for at in range(USES * event.first_leg, USES * (event.first_leg + event.legs)):
        limit = limits[problem.uses[at].limit]
        if limit.term >= 0:
            limit.price = work.terms[limit.term].multiplier
