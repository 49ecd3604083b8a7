"""Kelly over small events, from a desk to whole lots. `optimize` and the replay both call this."""

import numpy as np

from bets.compiled import Records, compiled, shared
from bets.markets.desk import Desk
from bets.optimizer.events.joint import Joint, join, shares_events
from bets.optimizer.events.laplace import WEALTH_EPSILON, mean_utility
from bets.optimizer.program.payoffs import make_problem
from bets.optimizer.program.problem import NO_LIMIT, Problem, evaluate
from bets.optimizer.rounding import LIMIT_TOLERANCE, NOTHING_FITS, close_small_legs, round_legs
from bets.optimizer.solve.caution import most_growth, room_left
from bets.optimizer.solve.climb import broken_limit, climb, scale
from bets.optimizer.solve.drawdown import DRAWDOWN_TOLERANCE
from bets.optimizer.solve.search import WORST_GAP
from bets.optimizer.solve.shortlist import shortlist

_ROUGH_GAP = 1e-5
_TRACE = 1e-6
_MOST_MARGINS = 4


@compiled
def solve_small(desk: Desk, aims: Records) -> tuple[Problem, Joint, bool]:
    """Write the Kelly quantities in the desk's offers.

    Return the problem with its ideal and rounded x, its events, and whether it was solved.
    """
    problem = make_problem(desk, aims)
    legs, summary, joint = problem.legs, problem.summary[0], arrange(problem)
    if len(legs) == 0:
        summary.forced = summary.beyond = broken_limit(problem) != NO_LIMIT
        summary.drawdown = room_left(problem, joint)
        return problem, joint, True
    summary.gap = most_growth(problem, joint, 0.0)
    if summary.gap > WORST_GAP:
        return problem, joint, False
    forced, room = summary.forced, summary.drawdown
    hopeless, margin = room < -DRAWDOWN_TOLERANCE, 0.0
    again = close_small_legs(problem, desk) and not forced
    for _ in range(_MOST_MARGINS):
        if again:
            scale(problem, joint, 1.0)
            # If a limit needs a small leg, rounding must deal with it.
            solved = most_growth(problem, joint, margin) <= WORST_GAP and not summary.forced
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
        scale(problem, joint, 0.0)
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
        room = 0.0 if anyhow else room_left(problem, joint) + LIMIT_TOLERANCE
        short = min(short, max(-room, 0.0))
    return short


@compiled
def _worth(problem: Problem, joint: Joint, hopeless: bool) -> float:
    """Return the growth at x. If the limit on drawdown is out of reach, safety is the aim."""
    room = room_left(problem, joint)
    if hopeless or room < -LIMIT_TOLERANCE:
        return room if hopeless else -np.inf
    nodes = problem.aims[0].log_nodes[:]
    return mean_utility(joint.events, joint.states, joint.couplings, nodes, 1.0, WEALTH_EPSILON)[0]


@compiled
def arrange(problem: Problem) -> Joint:
    """Return the events. Where groups share one, first find which of their outcomes are bad."""
    several = shares_events(problem)
    if several and len(problem.legs) > 0:
        # Sized as if they were independent, the bets show which way each group is backed.
        climb(problem, join(problem, not several), _ROUGH_GAP)
        _lean(problem)
    joint = join(problem, several)
    if several:
        shortlist(problem, joint)
        scale(problem, joint, 0.0)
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
