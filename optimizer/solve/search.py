"""Newton's method over small events, compiled, with a proven gap.

A concave function lies below its tangent, so any multipliers bound how much better the best point
can be. The search stops on that bound. A shared limit is left out until a step would break it, so
one that never binds changes nothing.
"""

import numpy as np

from bets.arrays import Floats, Ints
from bets.compiled import Records, compiled, shared
from bets.optimizer.events.joint import Joint, add_up
from bets.optimizer.events.laplace import mean_utility
from bets.optimizer.program.problem import (
    CASH,
    LOSS,
    NO_LIMIT,
    RISK,
    TOTAL,
    USES,
    Problem,
    evaluate,
)
from bets.optimizer.solve.drawdown import mix_in_room
from bets.optimizer.solve.linearize import keep_multipliers, linearize
from bets.optimizer.solve.quadratic import TERM, VARIABLE, Work
from bets.optimizer.solve.step import SUM, find_prices

GAP = 1e-8
WORST_GAP = 1e-6
"""A search that stalls above this has failed."""
FEASIBILITY_TOLERANCE = 1e-9
TYPICAL_VARIANCE = 0.01
"""Against the mean, variance counts in units of this."""
FIRST_BLUR, BLUR_RATIO = 0.1, 10.0
"""Many bets can end a hair from ruin, since all of them losing is so unlikely, and there the log
bends too sharply to steer by. So it is blurred below this wealth, and sharpened only as needed.
What the blur could hide is added to the gap."""
_LAST_BLUR = 2e-6
_MOST_STEPS = 150
_VALUE_NOISE = 1e-8
_BREACH = 1e-12


@compiled
def search(problem: Problem, joint: Joint, easing: int, wanted: float) -> float:
    """Move the legs' x to the best point, and return its gap. The start must avoid ruin.

    If `easing` is a limit, the aim is instead to use as little of it as possible.
    """
    limits, growth = problem.limits, problem.aims[0].growth and easing == NO_LIMIT
    spanning, nodes, caution = CASH, problem.aims[0].log_nodes[:], problem.summary[0].caution
    while spanning < len(limits) and limits[spanning].kind == CASH:
        spanning += 1
    variables, terms, cells, widest = _lay_out(problem, joint, spanning, easing)
    most = spanning + joint.couplings.shape[1]
    work = Work(
        np.zeros(variables, VARIABLE),
        np.zeros(terms, TERM),
        np.zeros(cells),
        np.zeros(widest),
        np.zeros(widest),
        np.zeros(widest, np.int64),
        np.zeros(widest * (widest + 1) // 2),
    )
    sums, room = np.zeros(most, SUM), np.zeros(most * (most + widest))
    active, last = np.zeros(most, np.int64), np.zeros(len(problem.legs))
    moved, blur, length, stalled = 1.0, FIRST_BLUR, 0.0, 0
    value = excess = problem.summary[0].marginal_room = 0.0
    gap = best = np.inf
    for step in range(_MOST_STEPS):
        # Move as far along the step as pays. The first time round there is none.
        least = value - _VALUE_NOISE if gap < np.inf and easing == NO_LIMIT else -np.inf
        while True:
            poorest, couplings = _move(problem, joint, work, length), 1
            if not growth:
                value = _mean_variance(problem, joint, easing == NO_LIMIT)
            else:
                value, excess, couplings = mean_utility(
                    joint.events, joint.states, joint.couplings, nodes, 1.0, blur
                )
                if caution > 0:
                    value, couplings = mix_in_room(problem, joint, value, couplings)
                    excess *= 1 - caution
                # From no trade the couplings hardly matter, and a step is far cheaper without.
                couplings *= (step > 0 or caution > 0) and len(joint.events) > 1
            if length < 1e-6 or (value > least and (poorest > -blur / 100 or not growth)):
                break
            length /= 2

        while True:
            count = _choose_sums(problem, active, sums, spanning, easing, couplings)
            gap = _linearize_all(problem, joint, work, active[:count], easing, moved, best)
            stalled = 0 if gap + excess < 0.7 * best else stalled + 1
            if gap + excess < best:
                best = gap + excess
                for at in range(len(last)):
                    last[at] = problem.legs[at].x
            sharpen = excess > WORST_GAP / 2 and blur > _LAST_BLUR
            # What is left to gain is about the square of the gap.
            if sharpen and gap * gap < excess:
                blur, length, gap, stalled = blur / BLUR_RATIO, 0.0, np.inf, 0
                break
            patience = 4 if best < WORST_GAP else 30
            if (gap <= wanted + excess / 2 and not sharpen) or stalled > patience:
                return _settle(problem, joint, last, best)
            find_prices(joint, work, sums[int(not growth) : count], room, work.free)
            _move(problem, joint, work, 1.0)
            if not _newly_broken(problem, spanning, easing):
                moved = _keep(problem, joint, work, active[:count], sums)
                # Steps too small to show in the value can swing to and fro, unless halved.
                length = 0.5 if stalled > 3 and stalled % 2 == 0 else 1.0
                break
            _move(problem, joint, work, 0.0)
            stalled -= 1
    return _settle(problem, joint, last, best)


@shared
def _lay_out(
    problem: Problem, joint: Joint, spanning: int, easing: int
) -> tuple[int, int, int, int]:
    """Give each event its place in the work arrays, and return their sizes."""
    variables = terms = cells = 0
    widest = spanning + joint.couplings.shape[1]
    # Along a frontier, each point starts from the last one's price of cash.
    for at in range(spanning if problem.aims[0].growth or easing != NO_LIMIT else TOTAL):
        problem.limits[at].members, problem.limits[at].price = 0, 0.0
    for at in range(len(problem.rows)):
        problem.rows[at].risk_price = 0.0
    for number in range(len(joint.events)):
        event = joint.events[number]
        first, last = problem.groups[event.first_group], problem.groups[event.last_group - 1]
        event.first_variable, event.first_term, event.first_cell = variables, terms, cells
        event.stride, event.width = event.legs + 1 + last.last_block - first.first_block, 0
        for at in range(event.first_state, event.last_state):
            joint.states[at].loss_price = 0.0
        if event.legs > 0:
            states = event.last_state - event.first_state
            height = (
                spanning
                + joint.couplings.shape[1]
                + states * (1 + (problem.limits[LOSS].room < np.inf))
            )
            for at in range(first.first_row, last.last_row):
                row = problem.rows[at]
                height += (row.owner >= 0 or row.block >= 0) + (row.better >= 0)
                row.share = row.value > 0
            for at in range(USES * event.first_leg, USES * (event.first_leg + event.legs)):
                height += problem.uses[at].limit > 0
            variables, terms = variables + event.stride, terms + height
            cells, widest = cells + height * event.stride, max(widest, event.stride)
    return variables, terms, cells, widest


@shared
def _move(problem: Problem, joint: Joint, work: Work, length: float) -> float:
    """Set x some way along the step, and return the least wealth there."""
    for number in range(len(joint.events)):
        event = joint.events[number]
        for at in range(min(event.legs, event.width)):
            each = work.variables[event.first_variable + at]
            problem.legs[event.first_leg + at].x = (1 - length) * each.start + length * each.point
    evaluate(problem)
    return 1 + add_up(problem, joint)


@shared
def _settle(problem: Problem, joint: Joint, x: Floats, gap: float) -> float:
    changed = False
    for at in range(len(x)):
        changed, problem.legs[at].x = changed or problem.legs[at].x != x[at], x[at]
    if changed:
        evaluate(problem)
        add_up(problem, joint)
    return max(gap, 0.0)


@shared
def _mean_variance(problem: Problem, joint: Joint, counts: bool) -> float:
    """Return the mean after commission less the variance before it, and fill in derivatives."""
    reward, rows, value = problem.aims[0].reward * counts, problem.rows, 0.0
    aversion = (1 - problem.aims[0].reward) / TYPICAL_VARIANCE * counts
    for at in range(len(problem.legs)):
        value -= reward * problem.legs[at].carry * problem.legs[at].x
    for number in range(len(joint.events)):
        event, mean = joint.events[number], 0.0
        for at in range(event.first_state, event.last_state):
            state = joint.states[at]
            state.factor = state.profit
            for link in range(state.first_link, state.last_link):
                row = joint.links[link] + 1
                while row < len(rows) and rows[row].owner >= 0:
                    state.factor, row = state.factor + max(rows[row].value, 0.0), row + 1
            mean += state.probability * state.factor
        for at in range(event.first_state, event.last_state):
            state = joint.states[at]
            deviation = state.factor - mean
            value += state.probability * (reward * state.profit - aversion * deviation * deviation)
            state.gradient = state.probability * (reward - 2 * aversion * deviation)
            state.curvature = 2 * aversion * state.probability
            joint.couplings[at, 0] = (2 * aversion) ** 0.5 * state.probability
    return value


@shared
def _choose_sums(
    problem: Problem, active: Ints, sums: Records, spanning: int, easing: int, couplings: int
) -> int:
    """List the couplings, below 0, and the limits that the next step must price. Return how many.

    Variance has one coupling, which is never priced: its row takes each event's mean out.
    """
    for at in range(couplings):
        active[at], sums[at].slack, sums[at].price, sums[at].soft = -1 - at, 0.0, 0.0, True
    count = couplings
    for at in range(RISK, spanning):
        limit, each = problem.limits[at], sums[count]
        each.slack, each.soft = limit.room - limit.used, at == easing
        if at == easing:
            # Half the square of what is used, plus 1 to keep that above zero, is to be least.
            limit.members, limit.price, each.slack = (
                1,
                limit.price or 1 + limit.used,
                -1 - limit.used,
            )
        if limit.members > 0:
            each.price, active[count], count = limit.price, at, count + 1
    return count


@shared
def _newly_broken(problem: Problem, spanning: int, easing: int) -> bool:
    """Bring in the most broken limit that is not yet priced, and say whether there was one.

    Keeping that one often keeps the others, which then cost nothing.
    """
    worst, least_room = NO_LIMIT, np.inf
    for at in range(RISK if easing == NO_LIMIT else TOTAL, spanning):
        limit = problem.limits[at]
        if limit.members == 0 and limit.used > limit.room + _BREACH:
            share = limit.room / max(limit.used, _BREACH)
            if share < least_room:
                worst, least_room = at, share
    problem.limits[worst].members = worst != NO_LIMIT
    return worst != NO_LIMIT


@shared
def _linearize_all(
    problem: Problem, joint: Joint, work: Work, active: Ints, easing: int, moved: float, best: float
) -> float:
    """Write every event's program. Return the gap, which is infinite if a limit is broken."""
    gap = breach = rise = steepest = 0.0
    budget = 1.0
    for place in range(len(active)):
        if active[place] > 0 and active[place] != easing:
            limit = problem.limits[active[place]]
            gap += limit.price * (limit.room - limit.used)
            breach = max(breach, limit.used - limit.room)
    for at in range(CASH, len(problem.limits)):
        if problem.limits[at].kind != CASH:
            break
        budget += problem.limits[at].room
    for number in range(len(joint.events)):
        event = joint.events[number]
        if event.legs == 0:
            continue
        slackness, broken = linearize(problem, joint, work, event, active, moved, best)
        gap, breach = gap + slackness, max(breach, broken)
        for at in range(event.width):
            each, gradient = work.variables[event.first_variable + at], work.gradient[at]
            gap += gradient * (each.start - each.lower)
            gain = max(-gradient, 0.0)
            if at < event.legs and problem.legs[event.first_leg + at].sell:
                gap, budget = gap + gain * each.upper, budget + each.upper
            elif at == event.legs or each.upper - each.start < 1e-9:
                gap += gain * (each.upper - each.lower)
            else:
                # These share the cash and the limit on risk, so they cannot all rise in full.
                rise, steepest = rise + gain * each.upper, max(steepest, gain)
    return gap + min(rise, steepest * budget) if breach < FEASIBILITY_TOLERANCE else np.inf


@shared
def _keep(problem: Problem, joint: Joint, work: Work, active: Ints, sums: Records) -> float:
    """Keep a step's multipliers, and return its length."""
    moved = 0.0
    for place in range(len(active)):
        problem.limits[max(active[place], NO_LIMIT)].price = sums[place].price
    for number in range(len(joint.events)):
        event = joint.events[number]
        if event.legs > 0:
            keep_multipliers(problem, joint, work, event)
            for at in range(event.first_variable, event.first_variable + event.legs):
                moved = max(moved, abs(work.variables[at].point - work.variables[at].start))
    return min(moved, 1.0)
