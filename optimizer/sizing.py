"""From a desk to whole lots, by whichever search its events and its goal need."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bets.arrays import Floats
from bets.errors import InputError, SolveError
from bets.markets.desk import Desk
from bets.optimizer.events.joint import Joint
from bets.optimizer.events.model import Draws, Part
from bets.optimizer.goal import Goal
from bets.optimizer.program.binding import binding
from bets.optimizer.program.build import Program, make_program
from bets.optimizer.program.floor import (
    broken,
    expecting,
    keeping_floor,
    overrun,
    pulled_back,
    safest,
)
from bets.optimizer.program.linear import ROUNDING_ERROR, Region
from bets.optimizer.program.payoffs import make_problem
from bets.optimizer.program.problem import LOSS, RISK, Problem, aims_of
from bets.optimizer.program.tidy import tidy
from bets.optimizer.rounding import NOTHING_FITS, close_small_legs, round_legs
from bets.optimizer.solve.concave import Function, lowest
from bets.optimizer.solve.cvar import solve_cvar
from bets.optimizer.solve.drawdown import DRAWDOWN_TOLERANCE
from bets.optimizer.solve.kelly import (
    MIN_START_VALUE,
    drawdown_floors,
    growth_aims,
    solve_kelly,
)
from bets.optimizer.solve.kernel import arrange, solve_small
from bets.optimizer.solve.mean_variance import solve_mean_variance
from bets.optimizer.solve.newton import Solution
from bets.optimizer.solve.search import FEASIBILITY_TOLERANCE

_SHARES_OF_LIMITS = (1.0, 0.99, 0.9)
_LOSS_ERROR = 1e-13  # Rounding error in the sum of a scenario's losses.


class Sized(NamedTuple):
    """A solved problem, whose quantities are on the desk."""

    problem: Problem
    ideal: Floats
    """The legs' x before rounding."""
    gap: float
    drawdown: float = np.inf
    """The room left in any limit on drawdown, which is below 0 if no trades could keep it."""


def size(
    desk: Desk,
    goal: Goal,
    draws: Sequence[Draws] = (),
    parts: Sequence[Part] = (),
    warm: bool = False,
) -> Sized:
    """Write the quantities in the desk's offers. With `warm`, start from those that are there."""
    if parts and goal.objective != "kelly":
        raise InputError("--worst-case needs --objective kelly")
    if goal.objective != "kelly" or draws or parts:
        return size_generally(desk, goal, draws, parts, warm)
    problem, _, solved = solve_small(desk, aims_of(goal, warm))
    if not solved:
        return size_generally(desk, goal)
    summary = problem.summary[0]
    return Sized(
        problem, problem.legs["ideal"].copy(), float(summary["gap"]), float(summary["drawdown"])
    )


def size_generally(
    desk: Desk,
    goal: Goal,
    draws: Sequence[Draws] = (),
    parts: Sequence[Part] = (),
    warm: bool = False,
) -> Sized:
    """Do the same without the kernel, for any events and any objective."""
    problem = make_problem(desk, aims_of(goal, warm))
    guess = problem.legs["x"].copy()
    joint = arrange(problem)
    program = make_program(desk, problem, joint, draws, parts)
    if not len(problem.legs):
        problem.summary["forced"] = problem.summary["beyond"] = (
            broken(program, program.idle) is not None
        )
        return Sized(problem, guess, 0.0, lowest(drawdown_floors(program, goal), program.idle))
    return _solve_and_round(desk, program, joint, goal, [guess] if guess.any() else [])


def _solve_and_round(
    desk: Desk, program: Program, joint: Joint, goal: Goal, guesses: list[Floats]
) -> Sized:
    problem, legs = program.problem, program.legs
    x, gap, forced = _ideal(program, goal, guesses)
    problem.summary["forced"], ideal = forced, x[: len(legs)].copy()
    legs["x"] = ideal
    if close_small_legs(problem, desk) and not forced:
        region = program.region
        upper = np.append(legs["upper"], region.upper[len(legs) :])
        try:
            fewer = replace(program, region=Region(region.lower, upper, region.pieces))
            again, _, stuck = _ideal(fewer, goal, [legs["x"].copy()])
            x = x if stuck else again
        except (InputError, SolveError):  # A limit needs a small leg, so rounding must see to it.
            pass
        legs["upper"] = region.upper[: len(legs)]

    floors = drawdown_floors(program, goal)
    room, aims = lowest(floors, x), growth_aims(program) if goal.objective == "kelly" else []
    if room < -DRAWDOWN_TOLERANCE:  # The limit on drawdown is out of reach, so safety is the aim.
        aims, floors = floors, []
    accept = partial(_accepts, program, goal, floors)
    for share in _SHARES_OF_LIMITS:
        if share < 1:  # Rounding a hedge can break a limit on risk, so aim inside it.
            try:
                x = _ideal(_tightened(program, share), goal.tightened(share), [])[0]
            except InputError:  # The target return is then out of reach.
                continue
        legs["ideal"] = x[: len(legs)]
        if _round(desk, program, joint, accept, aims):
            return Sized(problem, ideal, gap, room)
    limit = broken(program, program.idle)
    if limit is not None or (len(problem.holds) and not accept(program.idle, 0.0)):
        # The limit is out of reach, or lies between whole lots.
        if limit is not None or goal.objective == "kelly":
            x = safest(program, limit or RISK)
        problem.summary["forced"], legs["ideal"] = True, x[: len(legs)]
        if _round(desk, program, joint, accept, aims):
            return Sized(problem, ideal, gap, room)
    names = ", ".join(dict.fromkeys(name for name, _ in binding(problem, ideal)))
    names = names or "the limits on risk"
    raise InputError(f"these cannot all hold in the order sizes that the venue takes: {names}")


def _tightened(program: Program, share: float) -> Program:
    limits = program.problem.limits.copy()
    limits["room"][LOSS] *= share
    return replace(program, problem=program.problem._replace(limits=limits))


def _ideal(program: Program, goal: Goal, guesses: list[Floats]) -> tuple[Floats, float, bool]:
    """Return the best unrounded trades, their gap, and whether they can only cut a broken limit."""
    idle, legs, guesses = program.idle, len(program.legs), guesses.copy()
    limit = broken(program, idle)
    floors = drawdown_floors(program, goal) if len(program.problem.holds) else []
    if limit is not None or lowest(floors, idle) <= MIN_START_VALUE:
        least = safest(program, limit or RISK)
        spare = -overrun(program, limit or RISK, least)
        hopeless = lowest(floors, least) <= MIN_START_VALUE
        if spare < FEASIBILITY_TOLERANCE or broken(program, least) is not None or hopeless:
            return tidy(program, least), 0.0, True
        # The least trade that will do may stop at ruin's edge, so start half-way past it.
        over = max(overrun(program, limit or RISK, idle), 0.0)
        guesses = [*guesses, least[:legs] * (1 + over / (over + spare)) / 2, least[:legs]]

    def method(each: Program) -> Solution:
        if goal.objective == "mean-variance":
            return solve_mean_variance(each, goal)
        found = (solve_cvar if goal.objective == "cvar" else solve_kelly)(each, goal, guesses)
        # If it falls through the floor, the next search starts from as much of it as does not.
        guesses.insert(0, pulled_back(program, found.x)[:legs])
        return found

    limited = expecting(program.limited(), guesses[0]) if guesses else program.limited()
    limited, solution = keeping_floor(limited, method, lambda found: [found.x])
    return tidy(limited, solution.x), solution.gap, False


def _round(
    desk: Desk,
    program: Program,
    joint: Joint,
    accept: Callable[[Floats, float], bool],
    aims: list[Function],
) -> bool:
    """Find whole lots that also keep the limits which rounding cannot see. Say if there are any."""
    problem, attempt = program.problem, NOTHING_FITS
    summary, tried = problem.summary[0], set()
    while (attempt := round_legs(problem, joint, desk, attempt)) != NOTHING_FITS:
        x = program.region.complete(problem.legs["x"])
        if summary["forced"] or (x.tobytes() not in tried and accept(x, summary["extra"])):
            break
        tried.add(x.tobytes())
    else:
        return False
    if summary["doubtful"] and accept(program.idle, 0.0):
        # With nothing held there is no risk to shed, so orders must at least gain.
        loses = not len(problem.holds) and program.gains() @ x < 0
        if lowest(aims, x) < lowest(aims, program.idle) if aims else loses:
            problem.legs["x"] = desk.offers["quantity"] = 0
    return True


def _accepts(program: Program, goal: Goal, floors: list[Function], x: Floats, extra: float) -> bool:
    """Check the limits on risk that are not rows of the problem. Every state loses `extra` too."""
    exposure = program.exposure(x)
    if goal.max_stdev is not None or goal.max_cvar is not None:
        profit = program.worlds.distribution(exposure)
        over_cvar = profit.cvar(goal.cvar_level) + extra - _or_infinity(goal.max_cvar)
        if max(over_cvar, profit.stdev() - _or_infinity(goal.max_stdev)) > ROUNDING_ERROR:
            return False
    # No scenario may take Kelly's whole cushion.
    ruinous = goal.objective == "kelly" and not program.problem.summary["beyond"][0]
    most = min(program.problem.limits["room"][LOSS], 1 - 2 * _LOSS_ERROR if ruinous else np.inf)
    if program.large and extra - program.worlds.worst(exposure) > most + _LOSS_ERROR:
        return False
    return lowest(floors, x) >= -ROUNDING_ERROR


def _or_infinity(limit: float | None) -> float:
    return np.inf if limit is None else limit
