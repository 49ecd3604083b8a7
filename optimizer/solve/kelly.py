"""Kelly by the general search: over large events or rival models, or where the kernel stalls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bets.arrays import Floats
from bets.errors import SolveError
from bets.optimizer.events.laplace import WEALTH_EPSILON
from bets.optimizer.events.product import Product
from bets.optimizer.events.sampled import Sampled
from bets.optimizer.events.worlds import Worlds
from bets.optimizer.goal import Goal
from bets.optimizer.program.build import Program
from bets.optimizer.program.floor import first_point
from bets.optimizer.program.linear import ROUNDING_ERROR, Piece
from bets.optimizer.solve.concave import Function, Point, lowest, through
from bets.optimizer.solve.newton import Solution, maximize, proven
from bets.optimizer.solve.search import (
    BLUR_RATIO,
    FEASIBILITY_TOLERANCE,
    FIRST_BLUR,
    GAP,
    WORST_GAP,
)

MIN_START_VALUE = -1e6
"""A start that breaks the limit on drawdown by more than this is next to ruin."""
WARM_START_SCENARIOS = 20_000
"""With several times this many scenarios, start from a solve on this many."""
_WARM_START_GAP = 1e-3
_SAFE_LOSS = 0.95  # Of the cushion. A start that can lose more is slow to search from.


def growth_aims(program: Program, scale: float = 1.0) -> list[Function]:
    """Return the mean of log(cushion + scale × profit) under each model, up to a constant."""
    payoff = _scaled(program.payoff, scale, 1 + WEALTH_EPSILON)
    return [_utility(payoff, each) for each in program.rivals or [program.worlds]]


def drawdown_floors(program: Program, goal: Goal) -> list[Function]:
    """Return functions that are at least zero where the drawdown limit holds.

    The cost of closing a holding is paid once, so it is left out of the growth that repeats.
    """
    if not (power := goal.drawdown_power):
        return []
    own, sales = program.payoff, np.flatnonzero(program.legs["sell"])
    repeated = Piece(
        np.append(own.row, 0 * sales),
        np.append(own.column, sales),
        np.append(own.value, program.legs["one_off"][sales]),
        own.bound,
    )
    share = program.unit / program.wealth
    payoff = _scaled(repeated, share, 1 + share * program.problem.summary["accrued"][0])
    return [_utility(payoff, each, power) for each in program.rivals or [program.worlds]]


def solve_kelly(program: Program, goal: Goal, guesses: Sequence[Floats] = ()) -> Solution:
    """Maximize growth. `guesses` are values of the legs to try starting from, the safest last.

    If no trades keep the limit on drawdown, return those that come nearest.
    """
    aims, floors = growth_aims(program), drawdown_floors(program, goal)
    region, worlds, legs = program.region, program.worlds, len(program.legs)

    def starts() -> Iterator[Floats]:
        for guess in guesses:
            yield region.complete(guess.clip(0, region.upper[:legs]))
        start = first_point(program)
        many = isinstance(worlds, Sampled) and len(worlds.weights) > 3 * WARM_START_SCENARIOS
        if isinstance(worlds, Sampled) and many and not (start.any() or floors):
            some = np.linspace(0, len(worlds.weights) - 1, WARM_START_SCENARIOS, dtype=np.intp)
            sample = replace(program, worlds=worlds.pick(some), rivals=())
            rough = maximize(sample, start, growth_aims(sample), gap=_WARM_START_GAP).x
            # Scenarios that the sample left out may come too near to ruin.
            yield (
                rough
                if worlds.worst(program.exposure(rough)) > -_SAFE_LOSS
                else _SAFE_LOSS**2 * rough
            )
        yield start

    for start in starts():
        value = min(lowest(aims, start), lowest(floors, start)) if start.any() or floors else 0.0
        if region.slack(start).min() >= -FEASIBILITY_TOLERANCE and value > MIN_START_VALUE:
            break
    else:
        raise SolveError("the solver found no starting point that avoids ruin")
    if lowest(floors, start) < -ROUNDING_ERROR:
        safest = _safest(program, start, floors)
        if lowest(floors, safest.x) < WORST_GAP:
            return safest
        start = safest.x if lowest(aims, safest.x) > -5 else 0.99 * safest.x + 0.01 * start
    if not isinstance(worlds, Product):
        return maximize(program, start, aims, floors)
    return _sharpening(program, start, floors)


def _safest(program: Program, start: Floats, floors: list[Function]) -> Solution:
    """Return the most room in the limit on drawdown. Far past it, the gap is relative."""
    scale = np.inf
    while (breach := max(-lowest(floors, start), 1.0)) < scale / 2:
        scale = breach
        start, gap, _ = maximize(program, start, floors, gap=WORST_GAP * scale)
    return Solution(start, gap / scale)


def _sharpening(program: Program, start: Floats, floors: list[Function]) -> Solution:
    """Solve with the logarithm blurred near zero wealth, ever less, until the blur costs nothing.

    The blurred log lies above the true one, so their difference adds to the gap.
    """
    exact, best, duals, blur = growth_aims(program), Solution(start, np.inf), None, FIRST_BLUR
    while blur > WEALTH_EPSILON and best.gap > 3 * GAP:
        each = [
            one.blurred(blur)
            for one in program.rivals or [program.worlds]
            if isinstance(one, Product)
        ]
        blurred = growth_aims(replace(program, rivals=tuple(each)))
        try:
            start, gap, duals = maximize(program, start, blurred, floors, duals=duals)
        except SolveError:
            break
        if 1 + program.worlds.worst(program.exposure(start)) < blur:
            gap += max(lowest(blurred, start) - lowest(exact, start), 0)
        best, blur = min(best, Solution(start, gap), key=lambda one: one.gap), blur / BLUR_RATIO
    return proven(best)


def _scaled(payoff: Piece, scale: float, cushion: float) -> Piece:
    constant = scale * payoff.bound
    constant[0] += cushion
    return payoff._replace(value=scale * payoff.value, bound=constant)


def _utility(wealth: Piece, worlds: Worlds, power: float = 0.0) -> Function:
    """Return the mean utility of wealth, as a function of the variables."""

    # A start is checked before it is searched from, and scenarios are slow to go through twice.
    @lru_cache(maxsize=1)
    def at(variables: bytes) -> Point | None:
        x = np.frombuffer(variables)
        utility = worlds.utility(wealth.left(x) + wealth.bound, power)
        if utility is None:
            return None
        return through(wealth, Point(*utility, utility.gradient[0]), len(x))

    return lambda x: at(x.tobytes())
