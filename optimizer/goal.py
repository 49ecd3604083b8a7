"""What the bettor wants: an objective, and the limits that the orders must keep to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bets.errors import InputError
from bets.options import flag

# Each objective, and the options of which it needs exactly one.
OBJECTIVES = {
    "kelly": (),
    "mean-variance": ("risk_aversion", "target_return", "max_stdev"),
    "cvar": ("risk_aversion", "target_return", "max_cvar"),
}
_CEILINGS = ("max_loss", "max_drawdown", "max_cvar", "max_stdev")


@dataclass(frozen=True)
class Goal:
    """Stakes are money. Returns, losses and deviations are shares of wealth."""

    objective: str = "kelly"
    kelly: float = 0.5
    risk_aversion: float | None = None
    """Maximize the mean return less this × its variance, or this × its CVaR."""
    target_return: float | None = None
    max_stdev: float | None = None
    max_cvar: float | None = None
    cvar_level: float = 0.95
    """CVaR is the mean loss in the worst 1 − this of the worlds."""
    max_drawdown: float | None = None
    drawdown_chance: float = 0.1
    """The accepted chance of ever losing `max_drawdown` over repeated bets."""
    max_loss: float | None = None
    """The most that any scenario may lose."""
    max_stake: float | None = None
    """For one side of one contract, across venues."""
    max_market_stake: float | None = None
    max_total_stake: float | None = None
    hurdle: float = 0.0
    """What cash would earn until the bets resolve."""

    @property
    def drawdown_power(self) -> float:
        """The power that keeps Kelly within `max_drawdown`, or 0 if there is no such limit.

        If the mean of (wealth after / before)^-power is at most 1, wealth ever falls to a share x
        of itself with a chance below x^power (Busseti, Ryu and Boyd, 2016).
        """
        if self.max_drawdown is None or self.objective != "kelly":
            return 0.0
        return math.log(self.drawdown_chance) / math.log1p(-self.max_drawdown)

    def tightened(self, share: float) -> "Goal":
        """Return the goal with each limit on risk cut to a share of itself."""
        limits = {name: getattr(self, name) for name in _CEILINGS}
        return replace(self, **{name: share * most for name, most in limits.items() if most})

    def check_chance(self, given: Mapping[str, object]) -> None:
        """Refuse a chance of a drawdown that was given without the drawdown."""
        if given.get("drawdown_chance") is not None and self.max_drawdown is None:
            raise InputError(
                "--drawdown-chance needs --max-drawdown, the fall that it is the chance of"
            )

    def check_choice(self) -> None:
        """Refuse options that do not pick exactly one portfolio."""
        needs = OBJECTIVES[self.objective]
        choices = dict.fromkeys(name for each in OBJECTIVES.values() for name in each)
        given = [name for name in choices if getattr(self, name) is not None]
        for name in given:
            if name not in needs:
                fits = " or ".join(each for each in OBJECTIVES if name in OBJECTIVES[each])
                raise InputError(f"{flag(name)} needs --objective {fits}")
        if needs and len(given) != 1:
            options = ", ".join(map(flag, needs))
            raise InputError(f"--objective {self.objective} takes exactly one of {options}")
        if needs and self.max_drawdown is not None:
            raise InputError("--max-drawdown needs --objective kelly")
