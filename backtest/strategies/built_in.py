"""The built-in staking rules. Each is a few settings of the one replay loop."""

from functools import partial

import numpy as np

from bets.backtest.strategies.staking import FLAT, KELLY, Staking, Strategy, Turn, is_plain
from bets.errors import InputError
from bets.optimizer.goal import Goal
from bets.options import flag

_LIMITS = ("max_market_stake", "max_total_stake", "max_loss", "max_drawdown")


def make_strategy(staking: Staking, goal: Goal) -> Strategy:
    """Return the built-in rule that the options name."""
    name, cap = staking.strategy, np.inf if goal.max_stake is None else goal.max_stake
    if staking.stake is not None and name != "flat":
        raise InputError(f"--stake is for --strategy flat: {name} sizes its own bets")
    limits = [f"{flag(each)} {most:,.10g}" for each in _LIMITS if (most := getattr(goal, each))]
    within = f", within {' and '.join(limits)}" * bool(limits)
    words = f"{goal.kelly:g} Kelly that knows what it holds{within}"
    kelly = Strategy(words, KELLY, partial(_size, goal), goal, staking.min_edge, cap)
    if name == "kelly":
        return kelly
    if name == "rolling":
        words = f"{goal.kelly:g} Kelly of free cash on each forecast, blind to holdings{within}"
        return kelly._replace(words=words, whole=False)
    if name == "portfolio":
        words = f"{goal.kelly:g} Kelly over the newest scenarios{within}"
        return kelly._replace(words=words, joint=False)
    if not staking.stake:
        raise InputError("--strategy flat needs a --stake above 0")
    if not is_plain(goal):
        raise InputError("of the limits, only --max-stake applies to --strategy flat")
    words = f"{staking.stake:,.10g} on each forecast with an edge"
    return kelly._replace(words=words, sizing=FLAT, stake=staking.stake, whole=False, joint=False)


def _size(goal: Goal, turn: Turn) -> None:
    from bets.optimizer.sizing import size_generally  # Slow to import, and seldom needed.

    size_generally(turn.desk, goal)
