"""How good probabilities were, market by market."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.backtest.timeline.groups import summed
from bets.markets.chances import unlisted

FLOOR = 1e-6
"""Log loss counts a smaller chance as this, or one upset would make it infinite."""
_TIED = 1e-9


@dataclass(frozen=True)
class Outcomes:
    """Every way that some markets could end, including that no listed contract wins."""

    market: Ints
    payout: Floats

    @cached_property
    def winners(self) -> Ints:
        """The outcomes that paid. Every market has one, or several in a dead heat."""
        return np.flatnonzero(self.payout)

    def total(self, values: Floats) -> Floats:
        """Sum over each market."""
        return summed(values, self.market)

    def paid(self, values: Floats | Bools) -> Floats:
        """Return each market's winner's value, given one for each of `winners`."""
        return summed(values * self.payout[self.winners], self.market[self.winners])

    def count(self, marked: Bools) -> Ints:
        """Count each market's marked outcomes."""
        return np.bincount(self.market.compress(marked), minlength=self.market.max() + 1)

    def brier(self, chances: Floats) -> Floats:
        """Return squared errors summed over each market's outcomes: 0 is perfect and 2 worst."""
        return self.total((chances - self.payout) ** 2)

    def log_loss(self, chances: Floats) -> Floats:
        """Return minus the log of the chance given to each market's winner."""
        return self.paid(-np.log(np.maximum(chances[self.winners], FLOOR)))

    def favourites(self, chances: Floats) -> Bools:
        """Mark the likeliest outcomes of each market."""
        best = np.zeros(self.market.max() + 1)
        np.maximum.at(best, self.market, chances)
        return chances >= (best - _TIED)[self.market]

    def called(self, favourites: Bools) -> Floats:
        """Return 1 where the favourite won. Tied favourites and dead heats share the credit."""
        return self.paid(favourites[self.winners]) / np.maximum(self.count(favourites), 1)


def with_rest(shares: Floats, market: Ints) -> Floats:
    """Append what each market's contracts leave for an outcome that is not listed."""
    return np.concatenate([shares, unlisted(shares, market)])


def outcomes_of(payout: Floats, market: Ints) -> Outcomes:
    """Return the contracts' outcomes, followed by each market's unlisted one."""
    return Outcomes(
        np.concatenate([market, np.arange(market.max() + 1)]), with_rest(payout, market)
    )
