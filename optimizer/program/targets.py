"""A target for the expected return, as one more limit."""

from bets.errors import InputError
from bets.optimizer.goal import Goal
from bets.optimizer.program.binding import REACHED, binding
from bets.optimizer.program.build import Program
from bets.optimizer.program.floor import best_within, overrun
from bets.optimizer.program.linear import ROUNDING_ERROR, single_row
from bets.optimizer.program.problem import CASH, LOSS

NO_TARGET = -1e3
"""A gain that any trades make."""
BELOW_HIGHEST = 1e-10
"""The highest mean is a corner, which rounding error can put out of reach."""


def reaching(program: Program, gain: float) -> Program:
    """Return the program with `gains() @ x` at least this much."""
    return program.cut(single_row(-program.gains(), -gain))


def without_trades(program: Program, goal: Goal) -> float:
    """Return what the holdings and the cash are expected to make, to which `gains() @ x` adds."""
    limits = program.problem.limits
    cash = limits["room"][limits["kind"] == CASH].sum()
    return float(program.payoff.bound @ program.worlds.means + goal.hurdle * cash)


def target_gain(program: Program, goal: Goal) -> float:
    """Return a target as a value of `gains() @ x`, or refuse it and name what stands in its way."""
    gains, already, target = program.gains(), without_trades(program, goal), goal.target_return
    best = best_within(program, gains)
    most = float(gains @ best)
    assert target is not None
    if target > most + already + ROUNDING_ERROR:
        names = [name for name, _ in binding(program.problem, best[: len(program.legs)])]
        names += ["--max-loss"] * (overrun(program, LOSS, best) > -REACHED)
        raise InputError(
            f"these limits cannot all hold: {', '.join(dict.fromkeys(['--target-return', *names]))}"
            f". The highest expected return within reach is {most + already:.4g} of wealth, and "
            f"the target is {target:g}"
        )
    return min(target - already, most)
