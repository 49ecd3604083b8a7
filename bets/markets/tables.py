"""The clean tables that readers yield and the engines take.

Every table but outcomes has `row`, its line in the source, for error messages. Times are UTC.
A column in brackets is there only if the source had it. A `line` in the source is already part of
`contract` and `market`, and `fair_odds` have become a `probability`.

quotes     contract, market (the contract's own name if it has none), yes_ask, no_ask, yes_bid,
           no_bid (cost of a unit that pays 1, strictly between 0 and 1; null is not on offer),
           [yes_ask_size, no_ask_size, yes_bid_size, no_bid_size] (units; null is no limit),
           [venue], [time], [event] (shared by markets that hang on one real result),
           [probability], [push] (the chance of a refund), [rule], [cover], [assumption],
           [winners] (how many of the market win; infinity is any number), [settles],
           [volume] (units), [title, id] (the venue's own), this quote's own `TERM_COLUMNS`, and
           the `FLAG_COLUMNS`. Several rows for one contract, venue and time are levels of its book.
           In a book made of several tables, [source] names the one that a row is from, and
           [from_venue] says whether that is a venue's own file.
prices     quotes with `time`.
positions  contract, side ("yes" or "no"), quantity, price, [venue], [market]. Oldest first.
forecasts  time, model, contract, probability, [market], [event], [push], [winners], [rule],
           [cover].
results    contract, payout (the share that wins; null if all is refunded), refund (the share
           refunded), [withdrawn] (a non-runner, as against a push or a void), [winners], [market],
           [time] (never just a quote's own), [close], [event], and for a Betfair non-runner
           [reduction_factor] (0 to 1), [removed] (when), [place] (true in a place market). A
           contract that is listed with no result has [open] true, and [blank] true if no word says
           that it is open.
outcomes   a row per scenario, columns as the user named them, with [weight] not below 0 and
           [event]. A contract's column that has `RESULT_WORDS` in it stays text.
trades     time, contract, price (of Yes), size (units, counted once), [market], [venue].
log        contract, market, side, action ("buy" or "sell"), price (of that side), quantity, [time],
           [event], [venue], [fee], [closing_price] and [probability] (of Yes), [payout] and
           [refund] (of Yes, as in results) with [settled], [settled_at], [stated_profit], and
           [by_profit] (true where the result was worked out from that).
"""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from bets.errors import InputError, bad_cell

PRICE_COLUMNS = ("yes_ask", "no_ask", "yes_bid", "no_bid")
TERM_COLUMNS = ("fee_rate", "maker_rate", "fee_exponent", "min_quantity", "max_stake")
VIEW_COLUMNS = ("probability", "push", "rule", "cover", "winners")
FLAG_COLUMNS = {
    "indicative": False,  # Nobody could have taken the price then.
    "withdrawn": False,  # The runner is marked as a non-runner.
    "last_traded": False,  # The price is that of a trade, not an offer.
    "starting_price": False,  # The price is the starting price, which is off the ladder.
    "is_line": True,  # The price may serve as a closing line.
}
"""What may be said of a quote, and what holds where nothing is said."""
STALE_AFTER = timedelta(days=1)
"""A quote more than this older than the newest in its market is no longer on offer."""

WITHDRAWN_WORDS = ["nr", "n/r", "non-runner", "non runner", "nonrunner", "removed", "withdrawn"]
WITHDRAWN_WORDS += ["scr", "scratched"]
_VOID_WORDS = ("void", "voided", "push", "pushed", "refund", "refunded", "cancelled", "canceled")
RESULT_WORDS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(["won", "win", "winner", "w", "yes", "y", "true"], (1.0, 0.0)),
    **dict.fromkeys(["lost", "lose", "loss", "loser", "l", "no", "n", "false"], (0.0, 0.0)),
    **dict.fromkeys([*_VOID_WORDS, *WITHDRAWN_WORDS], (0.0, 1.0)),
    **{f"half{gap}{word}": (0.5, 0.5) for gap in " -_" for word in ("won", "win")},
    **{f"half{gap}{word}": (0.0, 0.5) for gap in " -_" for word in ("lost", "lose", "loss")},
}
"""Each word for a result, in lower case, with the shares of a unit that win and are refunded."""


@dataclass(frozen=True)
class Table:
    """A checked table and where it came from."""

    frame: pl.DataFrame
    source: str
    """The file's name, or a word such as "quotes" for a frame."""
    notes: tuple[str, ...] = ()
    """What the reader assumed, for the user."""
    venue: str | None = None
    """The venue that a file in a venue's own format brings with it."""
    first_row: int = 2
    """The line in the source of the first row, for outcomes, which have no `row` column."""
    by_odds: bool = False
    """Whether the prices were written as odds, as orders then should be."""
    extras: pl.DataFrame | None = None
    """The user's other columns, under their own headings, once for each `row`."""
    trades: pl.DataFrame | None = None
    """The trades that came in the same files as these prices."""
    quotes_stand: bool = False
    """Whether the format's quotes stand until they are changed, however old they are."""
    unweighted: bool = False
    """Whether the user said that no column of these outcomes is a weight."""
    view_source: str | None = None
    """The forecasts that were joined to these quotes, whose rows are in `view_row`."""

    def bad_cell(self, index: int, column: str, cause: str) -> InputError:
        """Return the error for a cell of the frame, naming the file that it came from."""
        row = self.frame.row(index, named=True)
        if self.view_source and column in VIEW_COLUMNS and row["view_row"] is not None:
            return bad_cell(self.view_source, row["view_row"], column, cause)
        return bad_cell(row.get("source", self.source), row["row"], column, cause)


def settled_rows(results: pl.DataFrame) -> pl.DataFrame:
    """Return the results without the rows that are still open."""
    return results.filter(results["open"].is_null()) if "open" in results else results
