"""The rows of a ledger, as a column each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.backtest.timeline.clock import NEVER
from bets.compiled import Records
from bets.errors import InputError
from bets.markets.desk import terms_of
from bets.markets.ledger import (
    BUY,
    COMMISSION,
    DEPOSIT,
    KINDS,
    NONE,
    REDUCTION,
    SELL,
    SETTLEMENT,
    open_ledger,
    rows_of,
)
from bets.markets.settlement import POSTING, post, result_postings
from bets.markets.venues import Venue

__all__ = ["BUY", "COMMISSION", "DEPOSIT", "KINDS", "REDUCTION", "SELL", "SETTLEMENT", "Entries"]


class Entries(NamedTuple):
    """Rows of a ledger. `contract` and `venue` are -1 for a deposit."""

    time: Ints
    kind: Ints
    contract: Ints
    venue: Ints
    yes: Bools
    quantity: Floats
    """The change in units held."""
    cost: Floats
    """The change in what the units held were bought for."""
    price: Floats
    amount: Floats
    """Cash in, before the fee."""
    fee: Floats
    order: Ints
    """Shared by the fills of one order. It and the next two are -1 for any other row."""
    forecast: Ints
    quote: Ints
    """The rows of the forecasts and the prices that the order was chosen on."""
    probability: Floats
    """The chance that was acted on, of Yes winning or of No not winning. It may be NaN."""

    def take(self, picked: Ints | Bools) -> "Entries":
        """Return some of the rows."""
        return Entries(*(column[picked] for column in self))  # type: ignore[arg-type]


_TYPES = (np.intp,) * 4 + (bool,) + (float,) * 5 + (np.intp,) * 3 + (float,)
_BLANKS = (NONE, NONE, NONE, np.nan)
_OF_LEDGER = Entries._fields[:11]


def entries(time: Ints, *columns: object) -> Entries:
    """Return rows from their columns, any of which may be one value for all.

    The last four may be left out.
    """
    given = (time, *columns, *_BLANKS[len(columns) - 9 :])
    return Entries(*(np.full(len(time), c, kind) for c, kind in zip(given, _TYPES, strict=True)))


def entries_of(rows: Records, orders: Records, news: Records, quotes: Ints) -> Entries:
    """Return a replay's rows, with what lay behind each fill."""
    order = rows["order"]
    behind = np.append(news["forecast"][orders["news"]], NONE)[order]
    quote = np.where(order >= 0, quotes[: len(rows)], NONE)
    # A push is no win for No either.
    chance = orders["probability"] + ~orders["yes"] * news["push"][orders["news"]]
    probability = np.append(chance, np.nan)[order]
    return Entries._make([*(rows[name].copy() for name in _OF_LEDGER), behind, quote, probability])


def settled(
    trades: Entries,
    venues: Sequence[Venue],
    market: Ints,
    win: Floats,
    refund: Floats,
    settles: Ints,
) -> Entries:
    """Return the whole ledger of some deposits, purchases and sales, given in order of time.

    The other arrays are by contract. A fee of NaN is worked out from the venue's rules.
    """
    made = np.zeros(len(trades.time), POSTING)
    for name in ("time", "kind", "contract", "venue", "price", "fee", "yes"):
        made[name] = getattr(trades, name)
    made["quantity"], made["order"] = abs(trades.quantity), np.arange(len(made))
    made["amount"] = np.where(trades.kind == BUY, -trades.amount, trades.amount)
    ended = np.flatnonzero(settles < NEVER)
    paid = result_postings(settles[ended], ended, win[ended], refund[ended])
    postings = np.concatenate([made, paid], dtype=POSTING)
    postings = postings.take(np.argsort(postings["time"], kind="stable"))
    ledger, refused = post(open_ledger(terms_of(venues), market, np.zeros(1), 0), postings)
    if refused != NONE:
        raise Oversold(int(postings[refused].order))
    rows = rows_of(ledger)
    source = rows["order"]
    behind = (np.append(c, blank)[source] for c, blank in zip(trades[10:], _BLANKS, strict=True))
    return Entries(*(rows[name].copy() for name in _OF_LEDGER[:-1]), *behind)


class Oversold(InputError):  # noqa: N818
    """A sale of more than was held. `trade` is its place among the trades."""

    def __init__(self, trade: int) -> None:
        super().__init__(f"trade {trade + 1} sells more than was held then")
        self.trade = trade
