"""Which bets to consider where dozens or hundreds of markets go wrong together.

Only the few best of them end up with stakes. Yet the search would try every hedge in every market,
to find each time that the order of outcomes forbids it, and that takes minutes.
"""

import numpy as np

from bets.compiled import Record, compiled, shared
from bets.optimizer.events.joint import Joint
from bets.optimizer.program.problem import Problem

MANY_GROUPS = 30
"""An event with no more than this is left whole. In a wider one, this many are favoured."""


@compiled
def shortlist(problem: Problem, joint: Joint) -> None:
    """Close legs that go against the order, but for those that x uses in the most gainful groups.

    A group with a holding keeps all its legs, to hedge with.
    """
    groups, profits = problem.groups, np.zeros(len(problem.groups))
    for number in range(len(groups)):
        for at in range(groups[number].first_row, groups[number].last_row):
            profits[number] += problem.rows[at].probability * problem.rows[at].value
    for each in range(len(joint.events)):
        first, last = joint.events[each].first_group, joint.events[each].last_group
        for number in range(first, last if last - first > MANY_GROUPS else first):
            group, ahead = groups[number], 0
            for other in range(first, last):
                tied = profits[other] == profits[number] and other < number
                ahead += profits[other] > profits[number] or tied
            if group.first_lot == group.last_lot:
                _close_against_order(problem, group, ahead < MANY_GROUPS)


@shared
def _close_against_order(problem: Problem, group: Record, favoured: bool) -> None:
    for at in range(group.first_row, group.last_row):
        row = problem.rows[at]
        for place in range(group.last_leg - group.first_leg if row.better >= 0 else 0):
            leg, better = problem.legs[group.first_leg + place], problem.rows[row.better]
            against = problem.cells[row.cell + place] > problem.cells[better.cell + place]
            if against and not (favoured and leg.x > 0):
                leg.upper = 0.0
