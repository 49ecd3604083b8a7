"""Mean against variance. The mean is after commission and the variance before it.

Variance after commission on net winnings is not convex.
"""

import warnings
from typing import Any

import numpy as np

from bets.arrays import Floats, Ints
from bets.errors import SolveError
from bets.optimizer.events.joint import Joint
from bets.optimizer.events.worlds import LowRank
from bets.optimizer.goal import Goal
from bets.optimizer.program.build import Program
from bets.optimizer.program.floor import best_within, broken, expecting, first_point, keeping_floor
from bets.optimizer.program.linear import ROUNDING_ERROR
from bets.optimizer.program.problem import NO_LIMIT
from bets.optimizer.program.targets import BELOW_HIGHEST, reaching, target_gain
from bets.optimizer.solve.concave import Point
from bets.optimizer.solve.newton import Solution, maximize
from bets.optimizer.solve.search import GAP, TYPICAL_VARIANCE, WORST_GAP, search

_SPACING = 0.05  # A point of the frontier may miss its even place by this share of a space.
_TOLERANCES = 1e-9, 1e9  # The least and the most mean that a unit of variance is set against.
_LEAST_GAIN = 1e-9  # A frontier that spans less than this is one point.
_TRACE = 1e-8  # A smaller trade is a solver's rounding error.
_ON_TARGET = 1e-5  # Of the frontier's span: how near a point must come to a mark's own mean.
_WORST_INACCURATE_GAP = 1e-4
_EXACT = 1e-12  # The gap in the least variance,
_POINT_GAP = 1e-5  # and in a point of the frontier, as a share of its neighbour's variance.


class Variance:
    """The variance of a program's profit before commission."""

    def __init__(self, program: Program) -> None:
        gross, size = program.gross, len(program.outlay)
        # Risk is written on the rows, of which there are half as many as sides to bet on.
        rows = np.union1d(gross.row, np.flatnonzero(gross.bound))
        self.gross, self.size = (
            gross._replace(row=rows.searchsorted(gross.row), bound=gross.bound[rows]),
            size,
        )
        self.deviations = program.worlds.deviations(rows)
        self.covariance = self.deviations.T @ self.deviations

    def at(self, x: Floats) -> tuple[float, Floats]:
        """Return the variance and its gradient."""
        exposure = self.gross.left(x) + self.gross.bound
        half = self.covariance @ exposure
        return max(float(exposure @ half), 0.0), 2 * self.gross.transposed(half, self.size)

    def least(
        self, program: Program, start: Floats, duals: Floats | None = None, gap: float = _EXACT
    ) -> Solution:
        """Return the least variance within a program's limits, from a start within them."""

        def neg_hessian(columns: Ints, most: int) -> Floats:
            rows, matrix = self.gross.dense(columns, self.size)
            inner: Floats = 2 * matrix.T @ (self.covariance[rows][:, rows] @ matrix)
            return inner

        def low_rank(columns: Ints) -> LowRank:
            rows, matrix = self.gross.sparse(columns, self.size)
            within = 2 * matrix.T @ self.covariance[rows][:, rows] @ matrix
            return LowRank(within, np.empty((len(columns), 0)))

        def aim(x: Floats) -> Point:
            variance, gradient = self.at(x)
            dense = isinstance(self.covariance, np.ndarray)
            return Point(-variance, -gradient, neg_hessian, None if dense else low_rank)

        return maximize(program, start, [aim], gap=gap, duals=duals)


def small_frontier(
    program: Program, joint: Joint, points: int, also: Floats
) -> list[Floats] | None:
    """Return what `variance_frontier` does, for small events alone, or None if the kernel fails.

    Each point is the best for some tolerance of variance, which rises until its mean is in place.
    """
    problem, gains = program.problem, program.gains()

    def solved(tolerance: float) -> tuple[float, float, Floats]:
        problem.aims["reward"] = tolerance / (tolerance + TYPICAL_VARIANCE)
        if search(problem, joint, NO_LIMIT, GAP / 10) > WORST_GAP:
            raise SolveError
        x = program.region.complete(problem.legs["x"] * (problem.legs["x"] > _TRACE))
        return tolerance, float(gains @ x), x

    if (program.idle != first_point(program)).any():
        return None
    best, tried = best_within(program, gains), []
    try:
        tried.append(solved(_TOLERANCES[0]))
        low, high, found = tried[0][1], float(gains @ best), [tried[0][2]]
        if high - low < _LEAST_GAIN:
            return found * (1 + len(also))
        tried.append(solved(high - low))
        spaced = np.linspace(low, high, points)[1:-1]
        for number, target in enumerate(np.append(spaced, also.clip(low, high))):
            miss = (high - low) * (_SPACING / points if number < len(spaced) else _ON_TARGET)
            for _ in range(60):
                nearest = min(tried, key=lambda each: abs(each[1] - target))
                if abs(nearest[1] - target) < miss:
                    break
                # The mean is piecewise linear in the tolerance, so the secant soon lands on it.
                after = min(max(sum(each[1] < target for each in tried), 1), len(tried) - 1)
                (one, at_one, _), (two, at_two, _) = tried[after - 1 : after + 1]
                share = (target - at_one) / max(at_two - at_one, 1e-30)
                share = min(max(share, 0.02), 0.98) if share < 1 else share
                guess = min(one + share * (two - one), 10 * two, _TOLERANCES[1])
                tried = sorted([*tried, solved(guess)], key=lambda each: each[0])
            found.append(nearest[2])
    except SolveError:
        return None
    return [*found[: points - 1], best, *found[points - 1 :]]


def variance_frontier(program: Program, points: int, also: Floats) -> list[Floats]:
    """Return the least-variance trades for evenly spaced means, from the safest to the highest.

    Those for the gains in `also` come after them.
    Each point starts from its neighbour, which makes a sweep several times faster than cvxpy's.
    """
    variance, gains = Variance(program), program.gains()
    legs = len(program.legs)

    def least(each: Program, start: Floats, duals: Floats | None, gap: float) -> Solution:
        """Each point has its own rows for the floor, since few of its neighbours' serve it."""

        def solve(cut: Program) -> Solution:
            rows, more = len(each.region.rows.bound), len(cut.region.rows.bound)
            hint = None if duals is None else np.pad(duals[:rows], (0, more - rows))
            return variance.least(cut, cut.region.complete(start[:legs]), hint, gap)

        return keeping_floor(expecting(each, start), solve, lambda found: [found.x])[1]

    x = keeping_floor(program, lambda each: best_within(each, gains), lambda x: [x])[1]
    # A start must keep the floor in every scenario, which holdings may not.
    start = first_point(program)
    safest = least(program, start if broken(program, start) is None else x, None, _EXACT).x
    low, high = float(gains @ safest), float(gains @ x)
    if high - low < _LEAST_GAIN:
        return [safest] * (1 + len(also))
    high -= BELOW_HIGHEST * (high - low)
    targets = np.append(np.linspace(low, high, points)[1:], also.clip(low, high))
    found, duals, before = [x] * len(targets), None, x
    for at in np.argsort(-targets):
        each, gap = reaching(program, targets[at]), max(_POINT_GAP * variance.at(x)[0], _EXACT)
        start, before = _onwards(each, before, x, targets[at]), x
        x, _, duals = least(each, start, duals, gap)
        found[at] = x
    return [safest, *found]


def _onwards(program: Program, before: Floats, x: Floats, target: float) -> Floats:
    """Go on in line with the last two points, as the frontier does until a limit starts to bind."""
    gains, region = program.gains(), program.region
    if (fall := gains @ (before - x)) > ROUNDING_ERROR:
        ahead = x + (x - before) * (gains @ x - target) / fall
        ahead = region.complete(ahead.clip(region.lower, region.upper)[: len(program.legs)])
        if region.slack(ahead).min() >= -ROUNDING_ERROR and broken(program, ahead) is None:
            return ahead
    return x


def solve_mean_variance(program: Program, goal: Goal) -> Solution:
    """Choose by risk aversion, a target return or a limit on the standard deviation."""
    import cvxpy
    from scipy import sparse

    cp: Any = cvxpy
    variance, gains = Variance(program), program.gains()
    if goal.target_return is not None:
        program = reaching(program, target_gain(program, goal))
    region, rows, size = program.region, program.region.rows, len(gains)
    matrix = sparse.coo_array((rows.value, (rows.row, rows.column)), (len(rows.bound), size))
    gross = variance.gross
    netting = sparse.coo_array((gross.value, (gross.row, gross.column)), (len(gross.bound), size))
    x, exposure = (
        cp.Variable(size, bounds=[region.lower, region.upper]),
        cp.Variable(netting.shape[0]),
    )
    limits = [matrix @ x <= rows.bound, exposure == netting @ x + gross.bound]
    stdev = cp.norm(variance.deviations @ exposure)
    if goal.risk_aversion is not None:
        risk = cp.quad_form(exposure, variance.covariance, assume_PSD=True)
        aim = gains @ x - goal.risk_aversion * risk
    elif goal.max_stdev is not None:
        aim, limits = gains @ x, [*limits, stdev <= goal.max_stdev]
    else:
        aim = -stdev
    problem = cp.Problem(cp.Maximize(aim), limits)
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # The gap judges it.
            problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    except cp.SolverError as error:
        raise SolveError(f"the mean-variance solver failed: {error}") from None
    if "infeasible" in problem.status and goal.max_stdev is not None:
        return variance.least(program, first_point(program))  # Holdings put it out of reach.
    if "optimal" not in problem.status:
        raise SolveError(f"the mean-variance solver stopped without an answer: {problem.status}")
    found = np.clip(x.value, region.lower, region.upper)
    found = region.complete(np.where(found < _TRACE, region.lower, found)[: len(program.legs)])
    gap = _gap(program, variance, goal, found, limits[-1].dual_value)
    if problem.status != "optimal" and gap > _WORST_INACCURATE_GAP:
        raise SolveError(
            f"the mean-variance solver stopped short of the best stakes (gap {gap:.2g})"
        )
    return Solution(found, gap)


def _gap(program: Program, variance: Variance, goal: Goal, x: Floats, price: Any) -> float:
    """Bound how far the objective is from the best, by its tangent's rise over the limits."""
    (risk, gradient), gains, spare = variance.at(x), program.gains(), 0.0
    if goal.risk_aversion is not None:
        gradient = gains - goal.risk_aversion * gradient
    elif goal.max_stdev is not None:
        gradient = gains - float(price) * gradient / (2 * risk**0.5 or 1.0)
        spare = float(price) * (goal.max_stdev - risk**0.5)
    else:
        gradient = -gradient
    return max(float(gradient @ (best_within(program, gradient) - x)) + spare, 0.0)
