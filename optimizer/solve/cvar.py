"""Mean against CVaR. Each choice comes down to the least CVaR for some target of the mean."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bets.arrays import Bools, Floats
from bets.errors import InputError, SolveError
from bets.optimizer.events.distribution import MOST_LISTED
from bets.optimizer.events.product import Product
from bets.optimizer.goal import Goal
from bets.optimizer.program.build import Program
from bets.optimizer.program.floor import best_within
from bets.optimizer.program.targets import BELOW_HIGHEST, NO_TARGET, target_gain
from bets.optimizer.solve.cvar_listed import ListedSearch
from bets.optimizer.solve.cvar_series import SeriesSearch
from bets.optimizer.solve.newton import Solution

Search = ListedSearch | SeriesSearch

_TOLERANCE = 1e-9
_WORTH_LISTING = 1e-6  # A series that leaves a larger gap may be beaten on a few events.
_LEAST_STAKE = 1e-3  # Of the largest. The noise alone explains a smaller one.
_MOST_TANGENTS = 100


def _search(program: Program, level: float, reward: float, best: Floats, rough: bool) -> Search:
    """Return a linear program over the worlds if they can be listed, and otherwise a series."""
    worlds, payoff = program.worlds, program.payoff
    if not isinstance(worlds, Product):
        return ListedSearch(program, level, reward, worlds)
    # A bet on an event with no edge and no holding only adds a loss and independent noise.
    edge = payoff.transposed(worlds.means, len(best)) > 0
    matters = np.bincount(payoff.row, edge[payoff.column], len(payoff.bound)) + abs(payoff.bound)
    kept = np.bincount(worlds.event, matters[: len(worlds.event)]) > 0
    listed = _listing(program, worlds, kept, level, reward)
    return listed or SeriesSearch(program, level, reward, best, rough)


def _listing(
    program: Program, worlds: Product, kept: Bools, level: float, reward: float
) -> ListedSearch | None:
    """Return a linear program with no bets on small events but those kept, if it can be listed."""
    payoff, region, dropped = program.payoff, program.region, ~kept[worlds.event]
    is_first = np.diff(worlds.event, prepend=-1) > 0
    settled = replace(worlds, chances=np.where(dropped, is_first, worlds.chances))
    if settled.combinations > MOST_LISTED:
        return None
    closed, upper = payoff.column[np.isin(payoff.row, np.flatnonzero(dropped))], region.upper.copy()
    upper[closed[closed < len(program.legs)]] = 0
    fewer = replace(program, region=replace(region, upper=upper))
    return ListedSearch(fewer, level, reward, settled.listed())


def solve_cvar(program: Program, goal: Goal, guesses: Sequence[Floats] = ()) -> Solution:
    """Choose by risk aversion, a target return or a limit on CVaR, starting from any guess."""
    best = best_within(program, program.gains())
    if goal.risk_aversion == 0:
        return Solution(best, 0.0)
    reward = 1 / goal.risk_aversion if goal.risk_aversion else 0.0
    search = _search(program, goal.cvar_level, reward, best, rough=False)
    found = _chosen(search, goal, search.guess(guesses[0] if guesses else None), best)
    if isinstance(search, SeriesSearch) and found.gap > _WORTH_LISTING:
        with suppress(InputError, SolveError):  # Those few events may be too few for the goal.
            return _on_the_largest(search, goal, found)
    return found


def _chosen(search: Search, goal: Goal, start: Floats, best: Floats) -> Solution:
    if goal.risk_aversion is not None:
        x, gap, _ = search.solve(NO_TARGET, start)[0]
        return Solution(x, gap * goal.risk_aversion)
    if goal.target_return is not None:
        return search.solve(target_gain(search.program, goal), start)[0]
    assert goal.max_cvar is not None
    return _most_within(search, start, goal.max_cvar, float(search.gains @ best) - BELOW_HIGHEST)


def _on_the_largest(search: SeriesSearch, goal: Goal, found: Solution) -> Solution:
    """Solve exactly on the events with the largest bets, and return the better answer.

    The series is least sharp where a few bets make up the plan, and then those can be listed.
    """
    program, worlds, event = search.program, search.worlds, search.worlds.event
    stakes = np.bincount(event, abs(program.exposure(found.x))[: len(event)])
    least = _LEAST_STAKE * stakes.max()
    stakes[event[program.payoff.bound[: len(event)] != 0]] = np.inf  # Holdings must count.
    order, scenarios = np.argsort(-stakes), math.prod(len(each.weights) for each in worlds.large)
    log_combinations = np.log(np.bincount(event, worlds.chances > 0))[order].cumsum()
    kept = np.isinf(stakes)
    kept[order[log_combinations + math.log(scenarios) < math.log(MOST_LISTED + 0.5)]] = True
    kept &= stakes > least
    if (listed := _listing(program, worlds, kept, search.level, search.reward)) is None:
        return found

    def objective(x: Floats) -> float:
        cvar = worlds.distribution(program.exposure(x)).cvar(search.level)
        if goal.target_return is not None:
            return -cvar
        if goal.max_cvar is not None and cvar > goal.max_cvar + _TOLERANCE:
            return -np.inf
        return float(search.gains @ x) - (goal.risk_aversion or 0) * cvar

    start = listed.guess(np.minimum(found.x, listed.program.region.upper)[: len(program.legs)])
    x = _chosen(listed, goal, start, best_within(listed.program, listed.gains)).x
    better = objective(x) - objective(found.x)
    return Solution(x, max(found.gap - better, 0.0)) if better > 0 else found


def _most_within(search: Search, x: Floats, limit: float, highest: float) -> Solution:
    """Return the most gain within a limit on CVaR.

    The least CVaR is convex in the target, so its tangents come down on the limit.
    """
    program, target = search.program, highest
    risk = search.worlds.distribution(program.exposure(x)).cvar(search.level)
    if risk > 0 and not len(program.problem.holds):
        target = min(highest, float(search.gains @ x) * limit / risk)
    for _ in range(_MOST_TANGENTS):
        (x, gap, _), cvar, slope = search.solve(target, x)
        rising, spare = slope > _TOLERANCE, limit - cvar
        # CVaR is only known to be the least to within the gap, so the aim is that far inside.
        if spare >= -_TOLERANCE and (
            target == highest or (rising and spare < 2 * gap + _TOLERANCE)
        ):
            at_limit = rising and target < highest
            return Solution(x, (gap + max(spare, 0)) / slope if at_limit else BELOW_HIGHEST)
        if not rising and spare < 0:
            return Solution(x, gap)  # Holdings put the limit out of reach, and this risks least.
        target = min(target + (spare - gap / 2) / slope, highest) if rising else highest
    raise SolveError("the CVaR solver could not close in on the limit")


def cvar_frontier(program: Program, points: int, also: Floats, level: float) -> list[Floats]:
    """Return the least-CVaR trades for evenly spaced means, from the safest to the highest.

    Those for the gains in `also` come after them.
    """
    gains = program.gains()
    best = best_within(program, gains)
    search = _search(program, level, 0.0, best, rough=True)
    x = search.solve(NO_TARGET, search.guess())[0].x
    found, low, high = [x], float(gains @ x), float(gains @ best) - BELOW_HIGHEST
    if not len(program.problem.holds):
        # Start from all cash, even if some bets gain in the tail too.
        found = [program.idle, x] if low > _TOLERANCE else [program.idle]
    count = max(points + 1 - len(found), 2) if high - low > _TOLERANCE else 0
    targets = np.append(np.linspace(low, high, count)[1:], also.clip(low, max(high, low)))
    solved = [x] * len(targets)
    for at in targets.argsort():  # Each starts from its neighbour.
        solved[at] = x = search.solve(targets[at], x)[0].x
    return [*found, *solved]
