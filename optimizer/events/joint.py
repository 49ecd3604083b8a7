"""The states of each event, made from the outcomes of its groups.

Nothing says how the groups of one event move together, so they are taken to go wrong together:
each one's outcomes are put in order from worst to best, and one random number draws them all. For
given bets that is the worst case for any concave utility.
"""

from typing import NamedTuple

import numpy as np

from bets.arrays import Floats, Ints
from bets.compiled import Record, Records, compiled, shared
from bets.optimizer.events.laplace import COUPLINGS, EVENT, STATE, extremes
from bets.optimizer.program.problem import LOSS, Problem

_SLIVER = 1e-13  # A chance this small is only the rounding error between two equal cut points.


class Joint(NamedTuple):
    """Independent events. A state's profit is that of the problem's rows that it links to."""

    events: Records
    states: Records
    links: Ints
    couplings: Floats


@compiled
def join(problem: Problem, together: bool) -> Joint:
    """Return the events, ordering outcomes as they stand. Unless `together`, each group is one."""
    groups, rows = problem.groups, problem.rows
    events, count, most_links = np.zeros(len(groups), EVENT), 0, 0
    for number in range(len(groups)):
        group, outcomes = groups[number], 0
        for at in range(group.first_row, group.last_row):
            outcomes += rows[at].probability > 0
            rows[at].better, rows[at].order_price = -1, 0.0
        if outcomes == 0:  # Its states are the scenarios of a large event.
            continue
        if not (together and count and groups[events[count - 1].first_group].event == group.event):
            events[count].first_group, events[count].first_leg = number, group.first_leg
            count += 1
        event = events[count - 1]
        event.last_group, event.legs = number + 1, group.last_leg - event.first_leg
        event.last_state += outcomes
    most_states = 0
    for number in range(count):
        event = events[number]
        most_states += event.last_state
        most_links += event.last_state * (event.last_group - event.first_group)
    states, links = np.zeros(most_states, STATE), np.zeros(most_links, np.int64)
    bands = COUPLINGS * (1 + (problem.aims[0].power > 0))  # A limit on drawdown brings its own.
    joint = Joint(events[:count], states, links, np.empty((most_states + 1, bands)))
    used = _draw(problem, joint, np.zeros(len(groups), np.int64), np.zeros(len(groups)))
    joint = Joint(joint.events, states[:used], links, joint.couplings[: used + 1])
    add_up(problem, joint)
    return joint


@shared
def _draw(problem: Problem, joint: Joint, current: Ints, left: Floats) -> int:
    """Fill in the states and links. Return how many states there are."""
    groups, rows = problem.groups, problem.rows
    count = links = 0
    for number in range(len(joint.events)):
        event = joint.events[number]
        event.first_state, several = count, event.last_group - event.first_group > 1
        for each in range(event.first_group, event.last_group):
            # Insert each outcome in a chain from the worst to the best.
            current[each], previous = -1, -1
            for at in range(groups[each].first_row, groups[each].last_row):
                row = rows[at]
                if row.probability > 0:
                    if several:
                        previous, row.better = -1, current[each]
                        while row.better >= 0 and _rank(rows[row.better]) <= _rank(row):
                            previous, row.better = row.better, rows[row.better].better
                    if previous < 0:
                        current[each] = at
                    else:
                        rows[previous].better = at
                    previous = at
            left[each] = rows[current[each]].probability
        going = True
        while going:
            state, chance = joint.states[count], np.inf
            for each in range(event.first_group, event.last_group):
                chance = min(chance, left[each])
            state.probability, state.first_link, going = chance, links, False
            for each in range(event.first_group, event.last_group):
                row = rows[current[each]]
                joint.links[links], links = current[each], links + 1
                left[each] -= chance
                if left[each] <= _SLIVER * several:
                    left[each] = np.inf
                    if row.better >= 0:
                        current[each], left[each] = row.better, rows[row.better].probability
                    if not several:
                        row.better = -1
                going = going or left[each] < np.inf
            state.last_link, count = links, count + 1
        event.last_state = count
    return count


@shared
def _rank(row: Record) -> float:
    """Return an outcome's profit. Where a holding is sold out, its own order breaks the tie."""
    return float(row.value + 1e-9 * row.constant)


@shared
def worst_loss(problem: Problem) -> float:
    """Return the loss if every group ends at its worst, whatever order its outcomes were put in."""
    total = 0.0
    for number in range(len(problem.groups)):
        group, least = problem.groups[number], np.inf
        for at in range(group.first_row, group.last_row):
            row = problem.rows[at]
            if row.probability > 0:
                least = min(least, row.value - row.unpriced)
        total -= least if least < np.inf else 0.0
    return total


@shared
def add_up(problem: Problem, joint: Joint) -> float:
    """Work out each state's profit from the rows, and return the least of all events together."""
    for at in range(len(joint.states)):
        state, profit = joint.states[at], 0.0
        for link in range(state.first_link, state.last_link):
            row = problem.rows[joint.links[link]]
            profit += row.value - row.unpriced
        state.profit = profit
    least = extremes(joint.events, joint.states)[0]
    problem.limits[LOSS].used = -least
    return least


@shared
def shares_events(problem: Problem) -> bool:
    """Say whether any event has several groups."""
    found = False
    for number in range(1, len(problem.groups)):
        found = found or problem.groups[number].event == problem.groups[number - 1].event
    return found
