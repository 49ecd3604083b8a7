"""Growth within a limit on drawdown, by searching again with more or less caution."""

import math

import numpy as np

from bets.compiled import compiled
from bets.optimizer.events.joint import Joint
from bets.optimizer.program.problem import Problem
from bets.optimizer.solve.climb import climb, scale
from bets.optimizer.solve.drawdown import drawdown_room
from bets.optimizer.solve.search import GAP, WORST_GAP

_MOST_CAUTIONS, _EXACT_TRIALS = 30, 4
_NUDGE = 0.01


@compiled
def most_growth(problem: Problem, joint: Joint, margin: float) -> float:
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
        gap = climb(problem, joint, GAP * max(1 - caution, 0.01))
        summary.drawdown = room_left(problem, joint)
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
            scale(problem, joint, 1 / (1 + guess * shrink))
        if not low < guess < high or (trial > 1 and abs(miss) > abs(last_miss) / 2):
            guess = (max(low, -0.1) + min(high, 1.1)) / 2  # So that both ends are in reach.
        last, last_miss, summary.caution = caution, miss, min(max(guess, 0.0), 1.0)
        if trial >= _EXACT_TRIALS:  # The room is only as exact as each search, so ask for less.
            wanted = min(3 * wanted, WORST_GAP / 2)
    return np.inf


@compiled
def room_left(problem: Problem, joint: Joint) -> float:
    """Return the room that x leaves in the limit on drawdown."""
    if problem.aims[0].power == 0:
        return np.inf
    scale(problem, joint, 1.0)
    return drawdown_room(problem, joint)[0]
