"""What some trades, and everything held, stand to make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bets.arrays import Floats, Ints
from bets.markets.logic import spread
from bets.markets.money import cents
from bets.optimizer.events.distribution import Distribution, add_events
from bets.optimizer.events.joint import join
from bets.optimizer.events.laplace import WEALTH_EPSILON, mean_utility, quadrature
from bets.optimizer.events.product import lay_out
from bets.optimizer.goal import Goal
from bets.optimizer.program.drawn import lines_of
from bets.optimizer.program.payoffs import make_problem
from bets.optimizer.program.problem import RISK, Problem, aims_of, paid_once
from bets.optimizer.program.seating import Seating
from bets.optimizer.risk.drawdown import drawdown_chances

BARS = 48
_HALF_CENT = 0.005
_WHOLE_WEALTH = Goal(kelly=1.0)

States = tuple[Floats, Floats, Ints]
"""The profit, the chance and the event of each state of some independent events."""


@dataclass(frozen=True)
class Prospects:
    """The change from today's wealth, after all fees and before any interest, under one model."""

    problem: Problem
    large: tuple[Distribution, ...]
    """The profit in each large event."""

    @classmethod
    def of(
        cls, seating: Seating, quantities: Floats | None = None, placed: bool = True
    ) -> "Prospects":
        """Value the units taken of each of the book's offers. Unless `placed`, skip the cents."""
        desk = seating.taking(np.zeros(len(seating.offers)) if quantities is None else quantities)
        if (desk.contracts["discount"] != 1).any():
            desk = desk._replace(contracts=desk.contracts.copy())
            desk.contracts["discount"] = 1
        aims = aims_of(_WHOLE_WEALTH, warm=True)
        aims["placed"] = placed
        problem = make_problem(desk, aims)
        legs = np.concatenate([problem.legs, problem.holds], dtype=problem.legs.dtype)
        unit, large = float(problem.summary["unit"][0]), []
        for each in seating.draws:
            lines = lines_of(desk, legs, each)
            profit = lines.scenarios.worth(lines.exposure(legs["x"] * unit))
            for commission in lines.commissions(legs["x"], unit):
                profit -= unit * commission
            large.append(Distribution(profit, lines.scenarios.weights))
        return cls(problem, tuple(large))

    @property
    def wealth(self) -> float:
        """Cash plus holdings, before the trades."""
        return float(self.problem.summary["unit"][0])

    @property
    def money_at_risk(self) -> float:
        """The worst loss over the cases that the rules allow, summed over events."""
        return float(cents(self.problem.limits["used"][RISK] * self.wealth))

    @property
    def selling_cost(self) -> float:
        """How much less the sales bring in, after fees, than the units were valued at."""
        return float(self.problem.legs["one_off"] @ self.problem.legs["x"]) * self.wealth

    def _states(self, together: bool) -> States:
        joint = join(self.problem, together)
        small = Distribution(joint.states["profit"] * self.wealth, joint.states["probability"])
        sizes = np.diff(joint.events["last_state"], prepend=0)
        if len(self.large) == 1 and not len(sizes):
            return *self.large[0], np.zeros(len(self.large[0].values), np.intp)
        sizes = np.append(sizes, [len(each.values) for each in self.large]).astype(np.intp)
        values, weights = map(np.concatenate, zip(small, *self.large, strict=True))
        return values, weights, spread(sizes)[0]

    @cached_property
    def states(self) -> States:
        """The events, with the groups of each going wrong together."""
        return self._states(True)

    @cached_property
    def profit(self) -> Distribution:
        """The total over all events."""
        return add_events(*self.states)

    @property
    def mean(self) -> float:
        """The expected profit."""
        return float(self.states[0] @ self.states[1])

    @cached_property
    def worst(self) -> float:
        """The least profit with a chance above zero."""
        values, _, event = self.states
        if not len(event) or event[-1] == 0:
            return float(values.min()) if len(event) else 0.0
        return float(np.minimum.reduceat(values, np.flatnonzero(np.diff(event, prepend=-1))).sum())

    @property
    def growth(self) -> float:
        """The mean of log(final wealth / wealth), with ruin taken as leaving a trace."""
        values, weights, event = self.states
        if not len(event) or event[-1] == 0:
            return float(weights @ np.log1p(np.maximum(values / self.wealth, 1e-12 - 1)))
        events, states, couplings = lay_out(values / self.wealth, weights, event)
        events["legs"] = 0
        return mean_utility(events, states, couplings, quadrature(), 1.0, WEALTH_EPSILON)[0]

    def summary(self) -> dict[str, float]:
        """Return the figures that every table of plans has, under their JSON keys."""
        profits = [self.profit]
        if (np.diff(self.problem.groups["event"]) == 0).any():
            # Going wrong together is the worst for growth, but not always for the chance of a loss.
            profits.append(add_events(*self._states(False)))
        losing = max(float(weights @ (values < -_HALF_CENT)) for values, weights in profits)
        return {
            "expected_profit": self.mean,
            "stdev": self.profit.stdev(),
            "expected_log_growth": self.growth
            if self.worst > _HALF_CENT - self.wealth
            else -np.inf,
            "probability_of_loss": min(losing, 1.0) if self.worst < -_HALF_CENT else 0.0,
            "worst_case": self.worst,
        }

    def drawdowns(self, losses: list[float]) -> list[float]:
        """Return the chance of ever losing each share of wealth, over repeated bets like these.

        The cost of closing holdings is paid once, and the bets repeat on what it leaves.
        """
        values, weights = self.profit
        if np.ptp(values) < 1e-6 * self.wealth + 0.02:  # Everything is closed out.
            return [float(-values.min() >= loss * self.wealth) for loss in losses]
        cost = paid_once(self.problem) * self.wealth
        left, again = self.wealth - cost, values + cost
        growth = Distribution(1 + np.where(abs(again) < _HALF_CENT, 0, again) / left, weights)
        further = 1 - (1 - np.array(losses)) * self.wealth / left
        chances = drawdown_chances(growth, further.clip(1e-12).tolist())
        return [chance if room > 0 else 1.0 for chance, room in zip(chances, further, strict=True)]

    def bars(self, edges: Floats) -> Floats:
        """Return the chance of a profit between each pair of evenly spaced edges."""
        values, weights = self.profit
        bar = ((values + _HALF_CENT - edges[0]) / (edges[1] - edges[0])).astype(np.intp)
        return np.bincount(bar.clip(0, len(edges) - 2), weights, len(edges) - 1).astype(float)


def bar_edges(prospects: list[Prospects]) -> Floats:
    """Return round edges for a histogram, one at zero so that no bar mixes gain and loss."""
    low = high = 0.0
    for each in prospects:
        values, weights = each.profit.merged(512)
        ends = weights.cumsum().searchsorted([1e-5, 1 - 1e-4]).clip(0, len(values) - 1)
        low, high = min(low, values[ends[0]]), max(high, values[ends[1]])
    rough = max(high - low, 1.0) / BARS
    sizes = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(rough))
    width = sizes[sizes.searchsorted(rough)]
    return width * np.arange(np.floor(low / width), np.floor(high / width) + 2)  # type: ignore[no-any-return]
