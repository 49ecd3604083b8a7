"""The limit on drawdown over small events, as the compiled search sees it.

The limit holds where a power utility of wealth, its **room**, is at least zero: see
`Goal.drawdown_power`. The search maximizes a mix of growth and that room, and the room's share in
the mix is its **caution**.
"""

import math

import numpy as np

from bets.arrays import Floats
from bets.compiled import Records, compiled
from bets.optimizer.events.joint import Joint
from bets.optimizer.events.laplace import STATE, WEALTH_EPSILON, extremes, mean_utility
from bets.optimizer.program.problem import Problem

DRAWDOWN_TOLERANCE = 1e-9


@compiled
def drawdown_room(problem: Problem, joint: Joint) -> tuple[float, Records, Floats, int]:
    """Return the room at x, then its derivatives by each state's share of wealth, as couplings too.

    The cost of closing a holding is paid once, so it is left out.
    """
    aims = problem.aims[0]
    wealth = 1 + aims.kelly * problem.summary[0].accrued
    states, couplings = np.zeros(len(joint.states), STATE), np.empty(joint.couplings.shape)
    for at in range(len(problem.legs)):
        wealth += aims.kelly * problem.legs[at].one_off * problem.legs[at].x
    for at in range(len(states)):
        states[at].probability = joint.states[at].probability
        states[at].profit = aims.kelly * joint.states[at].profit
    room, _, count = mean_utility(
        joint.events, states, couplings, aims.power_nodes[:], wealth, WEALTH_EPSILON
    )
    extremes(joint.events, joint.states)  # The events now hold the extremes of the copy.
    return room, states, couplings, count


@compiled
def mix_in_room(problem: Problem, joint: Joint, growth: float, used: int) -> tuple[float, int]:
    """Turn growth, whose derivatives have `used` couplings, into the mix. Return it and its own."""
    summary, kelly = problem.summary[0], problem.aims[0].kelly
    room, states, couplings, added = drawdown_room(problem, joint)
    # The room counts in cushions, as growth does.
    caution, count = summary.caution, used + added
    scales = 1 - caution, caution * kelly
    for number in range(len(joint.events)):
        event = joint.events[number]
        if event.legs > 0:  # A sure gain is one in every state of any one event.
            summary.marginal_room = 0.0
        for at in range(event.first_state, event.last_state):
            state, own = joint.states[at], states[at]
            state.gradient = scales[0] * state.gradient + caution * own.gradient
            state.curvature = scales[0] * state.curvature + scales[1] * own.curvature
            summary.marginal_room += caution * own.gradient
            for band in range(used):
                joint.couplings[at, band] *= math.sqrt(scales[0])
            for band in range(used, count):
                joint.couplings[at, band] = math.sqrt(scales[1]) * couplings[at, band - used]
    return scales[0] * growth + caution * room / kelly, count
