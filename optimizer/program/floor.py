"""Limits on the worst that can happen, and the safest trades where holdings already break them."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from bets.arrays import Floats
from bets.errors import SolveError
from bets.optimizer.program.build import Program
from bets.optimizer.program.linear import ROUNDING_ERROR, Piece, defining
from bets.optimizer.program.problem import LOSS, RISK
from bets.optimizer.solve.backends import solve_linear
from bets.optimizer.solve.search import FEASIBILITY_TOLERANCE

Answer = TypeVar("Answer")
_BATCH = 60  # Scenarios that become rows at once.
_SORTED = 2_000  # The worst scenarios, among which repeats are dropped.
_SPEND_PENALTY = 1e-7  # Of equally safe trades, it picks the smallest.
_FALLEN = 1e-10
_NEAR_FLOOR = 0.3  # Of the limit on loss.


def best_within(program: Program, gains: Floats) -> Floats:
    """Return the point within the limits with the most of a linear gain."""
    solved = solve_linear(gains, program.region)
    if solved is None:
        raise SolveError("the linear solver found no trades within the limits")
    return program.region.complete(solved[0][: len(program.legs)])


def first_point(program: Program) -> Floats:
    """Return no trade if that is within the limits, and otherwise the least trade that is."""
    if program.region.slack(program.idle).min() >= -ROUNDING_ERROR:
        return program.idle
    return best_within(program, -abs(program.outlay))


def overrun(program: Program, limit: int, x: Floats) -> float:
    """Return by how much some trades pass `RISK` or `LOSS`."""
    room = float(program.problem.limits["room"][limit])
    if room == np.inf:
        return -room
    if limit == RISK:
        return float(program.use_of(RISK) @ x) - room
    return -program.worlds.worst(program.exposure(x)) - room


def broken(program: Program, x: Floats) -> int | None:
    """Return a limit on risk that some trades break."""
    return next(
        (at for at in (LOSS, RISK) if overrun(program, at, x) > FEASIBILITY_TOLERANCE), None
    )


def safest(program: Program, limit: int) -> Floats:
    """Return the trades that use least of `RISK` or `LOSS`. The program must not limit them."""
    gains = -program.use_of(limit) - _SPEND_PENALTY * abs(program.outlay)
    return keeping_floor(program, lambda each: best_within(each, gains), lambda x: [x], limit)[1]


def keeping_floor(
    program: Program,
    solve: Callable[[Program], Answer],
    points: Callable[[Answer], list[Floats]],
    easing: int | None = None,
) -> tuple[Program, Answer]:
    """Solve, add rows for the scenarios in which any point falls through the floor, and repeat.

    Few scenarios touch the floor, so only those need become rows.
    """
    while True:
        answer = solve(program)
        failing = [
            x
            for x in points(answer)
            if easing == LOSS or (easing is None and overrun(program, LOSS, x) > _FALLEN)
        ]
        if not failing or not (cuts := list(_cuts(program, failing))):
            return program, answer
        program = program.cut(*cuts)


def expecting(program: Program, x: Floats) -> Program:
    """Return the program with rows for the worst scenarios at x, if an answer near it may fall."""
    room = program.problem.limits["room"][LOSS]
    if not program.large or room == np.inf:
        return program
    x = program.region.complete(x[: len(program.legs)])
    near = overrun(program, LOSS, x) > -_NEAR_FLOOR * room
    return program.cut(*_cuts(program, [x])) if near else program


def pulled_back(program: Program, x: Floats) -> Floats:
    """Return as much of some trades as keeps the floor, given that no trade keeps it."""
    over = overrun(program, LOSS, x)
    spare = -overrun(program, LOSS, program.idle) if over > 0 else 0.0
    return x * spare / (spare + over) if spare > 0 else x


def _cuts(program: Program, points: list[Floats]) -> Iterator[Piece]:
    """Yield rows for the scenarios of each large event that fall furthest through its floor."""
    floors = program.floors[len(program.floors) - len(program.large) :]
    for (start, scenarios), floor in zip(program.large, floors, strict=False):
        own = slice(start, start + len(scenarios.place))
        below = np.max([-scenarios.worth(program.exposure(x)[own]) - x[floor] for x in points], 0)
        worst = np.flatnonzero(below > _FALLEN)
        if len(worst) > _SORTED:
            worst = worst[np.argpartition(-below[worst], _SORTED)[:_SORTED]]
        worst = worst[np.unique(-below[worst], return_index=True)[1][:_BATCH]]
        if len(worst):
            paid = scenarios.rows(np.arange(len(scenarios.place)), worst)
            yield defining(_losses(program, own, paid), np.full(len(worst), floor))


def _losses(program: Program, own: slice, paid: Floats) -> Piece:
    """Return a large event's loss in some scenarios, given what its rows pay in each."""
    amounts, size = np.zeros((paid.shape[1], len(program.payoff.bound))), len(program.outlay)
    amounts[:, own] = paid.T
    matrix = -np.array([program.payoff.transposed(each, size) for each in amounts])
    row, column = np.nonzero(matrix)
    return Piece(row, column, matrix[row, column], -amounts @ program.payoff.bound)
