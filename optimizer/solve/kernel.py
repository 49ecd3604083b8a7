"""Kelly over small events, from a desk to whole lots. `optimize` and the replay both call this."""

import math

import numpy as np

from bets.compiled import Records, compiled, shared
from bets.markets.desk import Desk
from bets.optimizer.events.joint import Joint, add_up, join, shares_events
from bets.optimizer.events.laplace import WEALTH_EPSILON, mean_utility
from bets.optimizer.program.payoffs import make_problem
from bets.optimizer.program.problem import LOSS, NO_LIMIT, RISK, Problem, evaluate
from bets.optimizer.rounding import LIMIT_TOLERANCE, NOTHING_FITS, close_small_legs, round_legs
from bets.optimizer.solve.drawdown import DRAWDOWN_TOLERANCE, drawdown_room
from bets.optimizer.solve.search import FEASIBILITY_TOLERANCE, GAP, WORST_GAP, search
from bets.optimizer.solve.shortlist import shortlist

_ROUGH_GAP = 1e-5
_TRACE = 1e-6
_MOST_CAUTIONS, _EXACT_TRIALS = 30, 4
_NUDGE = 0.01
_MOST_MARGINS = 4


@compiled
def solve_small(desk: Desk, aims: Records) -> tuple[Problem, Joint, bool]:
    """Write the Kelly quantities in the desk's offers.

    Return the problem with its ideal and rounded x, its events, and whether it was solved.
    """
    problem = make_problem(desk, aims)
    legs, summary, joint = problem.legs, problem.summary[0], arrange(problem)
    if len(legs) == 0:
        summary.forced = summary.beyond = _broken(problem) != NO_LIMIT
        summary.drawdown = _room(problem, joint)
        return problem, joint, True
    summary.gap = _best(problem, joint, 0.0)
    if summary.gap > WORST_GAP:
        return problem, joint, False
    forced, room = summary.forced, summary.drawdown
    hopeless, margin = room < -DRAWDOWN_TOLERANCE, 0.0
    again = close_small_legs(problem, desk) and not forced
    for _ in range(_MOST_MARGINS):
        if again:
            _scale(problem, joint, 1.0)
            # If a limit needs a small leg, rounding must deal with it.
            solved = _best(problem, joint, margin) <= WORST_GAP and not summary.forced
            if solved and (hopeless or summary.drawdown >= -DRAWDOWN_TOLERANCE):
                for at in range(len(legs)):
                    legs[at].ideal = legs[at].x
        summary.forced, summary.drawdown = forced, room
        short = _round(problem, joint, desk, forced or hopeless)
        if not 0 < short < np.inf:
            break
        # Rounding a hedge or a sale broke the limit on drawdown, so aim inside it if there is room.
        hopeless, again, margin = summary.caution == 1, True, 2 * (margin + short)
        for at in range(len(legs)):
            legs[at].x = legs[at].ideal
    if short > 0:
        return problem, joint, False
    if summary.doubtful:
        rounded = _worth(problem, joint, hopeless)
        _scale(problem, joint, 0.0)
        idle = _worth(problem, joint, hopeless)
        for at in range(len(legs)):
            offer = desk.offers[legs[at].offer]
            offer.quantity *= rounded >= idle
            legs[at].x = offer.quantity / legs[at].units
    return problem, joint, True


@shared
def _round(problem: Problem, joint: Joint, desk: Desk, anyhow: bool) -> float:
    """Find whole lots. Return 0 if they fit, or else how far they miss the limit on drawdown."""
    attempt, short = NOTHING_FITS, np.inf
    while short > 0:
        attempt = round_legs(problem, joint, desk, attempt)
        if attempt == NOTHING_FITS:
            break
        short = 0.0 if anyhow else min(short, max(-_room(problem, joint) - LIMIT_TOLERANCE, 0.0))
    return short


@compiled
def _room(problem: Problem, joint: Joint) -> float:
    """Return the room that x leaves in the limit on drawdown."""
    if problem.aims[0].power == 0:
        return np.inf
    _scale(problem, joint, 1.0)
    return drawdown_room(problem, joint)[0]


@compiled
def _worth(problem: Problem, joint: Joint, hopeless: bool) -> float:
    """Return the growth at x. If the limit on drawdown is out of reach, safety is the aim."""
    room = _room(problem, joint)
    if hopeless or room < -LIMIT_TOLERANCE:
        return room if hopeless else -np.inf
    nodes = problem.aims[0].log_nodes[:]
    return mean_utility(joint.events, joint.states, joint.couplings, nodes, 1.0, WEALTH_EPSILON)[0]


@compiled
def _best(problem: Problem, joint: Joint, margin: float) -> float:
    """Find the most growth within the limit on drawdown, or else the safest x. Return the gap.

    The room rises with the caution, so look for the caution that leaves only the `margin`.
    """
    aims, summary = problem.aims[0], problem.summary[0]
    # For small bets, a caution c divides the stakes by 1 + c × this, and leaves a room that is a
    # straight line in c once it is multiplied by the square of that.
    shrink = max((aims.power + 1) * aims.kelly - 1, 0.0)
    low, high, last, last_miss, wanted = -np.inf, np.inf, 0.0, 0.0, GAP
    for trial in range(_MOST_CAUTIONS):
        caution: float = summary.caution
        gap = _climb(problem, joint, GAP * max(1 - caution, 0.01))
        summary.drawdown = _room(problem, joint)
        room: float = (summary.drawdown - margin) / aims.kelly
        if gap > WORST_GAP or summary.forced or (caution == 1 and room < WORST_GAP):
            return gap
        if caution == 0 and room >= 0:
            return gap
        spare = wanted * (1 - caution) / caution if caution else 0.0
        if 0 <= room <= spare:
            summary.drawdown = 0.0  # The limit binds, and what room is left counts in the gap.
            return (gap + caution * room) / (1 - caution)
        low, high = (caution, high) if room < 0 else (low, caution)
        # Near ruin the room falls off a cliff, which a secant cannot follow. Its log does not.
        miss = room - spare / 2
        miss = miss if miss > 0 else -math.log1p(-miss * aims.power) / aims.power
        miss *= (1 + caution * shrink) ** 2
        if trial > 0:
            guess = caution - miss * (caution - last) / (miss - last_miss)
        elif caution > 0:  # An earlier search left this, and it is nearly right.
            guess = caution - math.copysign(_NUDGE, miss)
        else:
            guess = 0.5 - 0.5 / max(shrink, 2)
            _scale(problem, joint, 1 / (1 + guess * shrink))
        if not low < guess < high or (trial > 1 and abs(miss) > abs(last_miss) / 2):
            guess = (max(low, -0.1) + min(high, 1.1)) / 2  # So that both ends are in reach.
        last, last_miss, summary.caution = caution, miss, min(max(guess, 0.0), 1.0)
        if trial >= _EXACT_TRIALS:  # The room is only as exact as each search, so ask for less.
            wanted = min(3 * wanted, WORST_GAP / 2)
    return np.inf


@compiled
def arrange(problem: Problem) -> Joint:
    """Return the events. Where groups share one, first find which of their outcomes are bad."""
    several = shares_events(problem)
    if several and len(problem.legs) > 0:
        # Sized as if they were independent, the bets show which way each group is backed.
        _climb(problem, join(problem, not several), _ROUGH_GAP)
        _lean(problem)
    joint = join(problem, several)
    if several:
        shortlist(problem, joint)
        _scale(problem, joint, 0.0)
    return joint


@shared
def _lean(problem: Problem) -> None:
    """Add a trace of every bet with an edge, so that a group with no stake still has a side."""
    for number in range(len(problem.groups)):
        group = problem.groups[number]
        for at in range(group.first_leg, group.last_leg):
            edge = 0.0
            for each in range(group.first_row, group.last_row):
                row = problem.rows[each]
                edge += row.probability * problem.cells[row.cell + at - group.first_leg]
            problem.legs[at].x += _TRACE * max(edge, 0.0) * (not problem.legs[at].sell)
    evaluate(problem)


@shared
def _climb(problem: Problem, joint: Joint, wanted: float) -> float:
    """Find a start within the limits on risk, then the most growth. Return the gap."""
    problem.summary[0].forced = False
    if _broken(problem) != NO_LIMIT:
        _scale(problem, joint, 0.0)
    broken = _broken(problem)
    if broken != NO_LIMIT:
        limit = problem.limits[broken]
        before, gap = limit.used, search(problem, joint, broken, wanted)
        if _broken(problem) != NO_LIMIT or limit.used > limit.room - FEASIBILITY_TOLERANCE:
            problem.summary[0].forced = True
            return gap
        # The least trade that will do may stop at ruin's edge, so start half-way past it.
        share = (1 + (before - limit.room) / (before - limit.used)) / 2
        _scale(problem, joint, share)
        if _broken(problem) != NO_LIMIT:
            _scale(problem, joint, 1 / share)
    return search(problem, joint, NO_LIMIT, wanted)


@shared
def _broken(problem: Problem) -> int:
    """Return a limit on risk that x breaks."""
    tighter = LOSS if problem.limits[LOSS].room < problem.limits[RISK].room else RISK
    for at in (tighter, LOSS + RISK - tighter):
        if problem.limits[at].used > problem.limits[at].room + FEASIBILITY_TOLERANCE:
            return at
    return NO_LIMIT


@shared
def _scale(problem: Problem, joint: Joint, share: float) -> None:
    for at in range(len(problem.legs)):
        problem.legs[at].x *= share
    evaluate(problem)
    add_up(problem, joint)
