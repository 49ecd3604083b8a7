"""One decision: from a book, a model and an account to orders that can be placed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bets.arrays import Floats
from bets.markets.account import Account, Order
from bets.markets.book import Book
from bets.optimizer.events.model import Model
from bets.optimizer.goal import Goal
from bets.optimizer.inputs.views import tabulated
from bets.optimizer.program.drawn import endings
from bets.optimizer.program.problem import paid_once
from bets.optimizer.program.seating import Seating, seat
from bets.optimizer.sizing import Sized, size
from bets.optimizer.solve.drawdown import DRAWDOWN_TOLERANCE

MOST_ENDINGS = 64
"""Commission on a market with more endings than this is quicker on a table of merged states,"""
LARGEST_TABLE = 2_000_000
"""unless that has more states × contracts than this."""
_COST_MARGIN = 1.05  # A tighter limit sells a little more, which costs a little more.


@dataclass(frozen=True)
class Decision:
    """Orders, and the unrounded solution behind them."""

    seating: Seating
    sized: Sized
    quantities: Floats
    """The units to take of each of the book's offers."""

    @cached_property
    def orders(self) -> list[Order]:
        """The sales, and then the purchases."""
        return self.seating.orders(self.quantities)

    @property
    def ideal(self) -> Floats:
        """The quantities before rounding."""
        legs = self.sized.problem.legs
        return self.seating.by_offer(legs["offer"], self.sized.ideal * legs["units"])

    @property
    def beyond(self) -> bool:
        """Whether the holdings break a limit on risk, even after the orders."""
        return bool(self.sized.problem.summary["beyond"][0])

    @property
    def past_drawdown(self) -> bool:
        """Whether no trades can bring the holdings within the limit on drawdown."""
        return self.sized.drawdown < -DRAWDOWN_TOLERANCE

    @property
    def wealth(self) -> float:
        """Cash plus holdings before the orders."""
        return float(self.sized.problem.summary["wealth"][0])


def seat_to_solve(
    book: Book, model: Model, account: Account, discount: Floats | float = 1.0
) -> Seating:
    """Return the desk, with large events in whichever form solves sooner."""
    charged = np.array([venue.commission > 0 for venue in book.venues])[book.offers.venue]
    wide = np.bincount(book.market_index) > np.log2(MOST_ENDINGS)
    wide &= np.bincount(book.market_index[book.offers.contract], charged, len(wide)) > 0
    for market in np.flatnonzero(wide) if model.draws else ():
        own = ((each, book.market_index[each.contracts] == market) for each in model.draws)
        if any(len(endings(each.scenarios, each.win[at])[1]) > MOST_ENDINGS for each, at in own):
            merged = tabulated(model)
            model = merged if len(merged.tables.payouts) <= LARGEST_TABLE else model
            break
    return seat(book, model, account, discount)


def decide(seating: Seating, goal: Goal, guess: Floats | None = None) -> Decision:
    """Choose orders. `guess` is the quantities of a like decision, to start the search from."""
    goal.check_choice()
    offers = seating.desk.offers.copy()
    if guess is not None:
        offers["quantity"] = guess[seating.offers]
    desk = seating.desk._replace(offers=offers)
    sized = size(desk, goal, seating.draws, seating.parts, guess is not None)
    # What closing holdings costs is part of the fall, so the bets that repeat have less room.
    allowed, limit = 0.0, goal.max_drawdown or 0.0
    while allowed < (cost := paid_once(sized.problem)) < limit / _COST_MARGIN:
        allowed = _COST_MARGIN * cost
        less = replace(goal, max_drawdown=(limit - allowed) / (1 - allowed))
        sized = size(desk, less, seating.draws, seating.parts, True)
    return Decision(seating, sized, seating.by_offer(slice(None), offers["quantity"]))
