"""Results that leave out the losers, which would make every settled bet a winner."""

import numpy as np

from bets.backtest.timeline.history import MOST_FLAWED, History
from bets.errors import InputError


def check_losers(history: History) -> None:
    """Refuse a list of winners that passes over contracts which no rival's win settles.

    A stray market with no winner may have been put off. A contract with no rivals has no other
    way to lose. A venue's own files have every result that there is, and open markets beside them.
    """
    if history.prices.venue or not history.passed_over.any():
        return
    market, judged = history.market, np.ones(len(history.market), dtype=bool)
    if len(history.forecast):
        judged = np.bincount(history.forecast, minlength=len(market)) > 0
    omitted = history.passed_over & judged
    many = len(np.unique(market[omitted])) >= MOST_FLAWED * len(np.unique(market[judged]))
    if not many:
        omitted &= np.bincount(market)[market] == 1
    if omitted.any():
        raise InputError(
            f"the results list only winners, and leave {omitted.sum():,} of the contracts with no "
            f"result, such as {history.contracts[int(omitted.argmax())]}. If those lost, list them "
            "as lost, or name their markets' winners. If they are still open, write open as "
            "their result, or add a `winners` column with each market's number of winners"
        )
