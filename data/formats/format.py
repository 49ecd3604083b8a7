"""What a venue format is, and the parts that its readers share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo
from pathlib import PurePath
from typing import Any, Literal

import polars as pl

from bets.data.cells.sheet import Layout, Sheet
from bets.data.files.archives import Document
from bets.data.reading import Reading
from bets.markets.tables import FLAG_COLUMNS, PRICE_COLUMNS, TERM_COLUMNS

TIME = pl.Datetime("us", "UTC")
EXTRA_COLUMNS = ("league", "season")
"""What a file says of a match that no engine needs, kept so that results can be split by it."""
QUOTE_COLUMNS: dict[str, Any] = {
    "time": TIME,
    **dict.fromkeys(["contract", "market", "event", "title", "id", "venue"], pl.String),
    **dict.fromkeys([*PRICE_COLUMNS, *(f"{each}_size" for each in PRICE_COLUMNS)], pl.Float64),
    **dict.fromkeys(["volume", "winners"], pl.Float64),
    **dict.fromkeys(["rule", "cover"], pl.String),
    "settles": TIME,
    **dict.fromkeys([*TERM_COLUMNS, "maker_rate"], pl.Float64),
    **dict.fromkeys(FLAG_COLUMNS, pl.Boolean),
    **dict.fromkeys(EXTRA_COLUMNS, pl.String),
}
RESULT_COLUMNS: dict[str, Any] = {
    "contract": pl.String,
    "payout": pl.Float64,
    "refund": pl.Float64,
    "withdrawn": pl.Boolean,
    "time": TIME,
    "close": TIME,
    "market": pl.String,
    "event": pl.String,
    "winners": pl.Float64,
    "reduction_factor": pl.Float64,
    "removed": TIME,
    "place": pl.Boolean,
}
TRADE_COLUMNS: dict[str, Any] = {
    "time": TIME,
    "contract": pl.String,
    "price": pl.Float64,
    "size": pl.Float64,
}
LOG_COLUMNS: dict[str, Any] = {
    "time": TIME,
    **dict.fromkeys(["contract", "market", "event", "id", "venue", "side", "action"], pl.String),
    **dict.fromkeys(["price", "quantity", "fee", "payout", "refund"], pl.Float64),
    "settled": pl.Boolean,
    "settled_at": TIME,
    "stated_profit": pl.Float64,
}
Row = dict[str, Any]
Rows = Sequence[Row] | pl.DataFrame


@dataclass(frozen=True)
class Piece:
    """A JSON object, a sheet or a streamed market that a format has claimed."""

    value: Any
    file: str
    within: tuple[tuple[Mapping[str, Any], str], ...] = ()
    """The objects around it, outermost first, each with the key that leads here."""

    @property
    def stem(self) -> str:
        """The file's name without its folder or endings."""
        name = PurePath(self.file).name
        while PurePath(name).suffix.lower() in (".csv", ".json", ".xlsx", ".gz", ".bz2", ".xz"):
            name = PurePath(name).stem
        return name

    def sheet(self, names: Sequence[str], **fixed: Any) -> Sheet:
        """Return the piece's sheet with these columns picked out, read as its format fixes."""
        sheet: Sheet = self.value
        sheet = replace(sheet, reading=Reading(**fixed), headings={}, notes=[])
        sheet.match(Layout(sheet.source, names))
        return sheet


@dataclass
class Batch:
    """The files that are read together, and what has been made of them so far."""

    reading: Reading
    table: str
    """The name of the table that is asked for."""
    pieces: dict[str, list[Piece]] = field(default_factory=dict)
    """By the name of their format."""
    notes: dict[str, None] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    """What else the user must pass, should the files yield nothing."""
    unfinished: dict[str, str | None] = field(default_factory=dict)
    """For each paged listing, a file that promises another page, or None once it has ended."""

    @property
    def needs_prices(self) -> bool:
        """Whether prices are asked for. Results alone can be read in a fraction of the time."""
        return self.table != "results"

    def of(self, name: str) -> list[Piece]:
        """Return the pieces of one format."""
        return self.pieces.get(name, [])

    def note(self, text: str) -> None:
        """Tell the user what was assumed, once."""
        self.notes[text] = None

    def leaves_in_play(self) -> bool:
        """Return whether an in-play price is to be left out, and say so if it is."""
        if not self.reading.in_play:
            self.note("Prices from after the start are left out: --in-play keeps them.")
        return not self.reading.in_play


@dataclass(frozen=True)
class Found:
    """Rows with any of each table's columns. A null `payout` is a refund of the whole stake."""

    quotes: Rows = ()
    results: Rows = ()
    trades: Rows = ()
    log: Rows = ()
    """The user's own bets, from an account's reply."""


@dataclass(frozen=True)
class Format:
    """One kind of file from one venue."""

    name: str
    venue: str | None
    read: Callable[[list[Piece], Batch], Found]
    keys: Sequence[set[str]] = ()
    """A JSON object with all of one set of keys, in lower case, is a piece of this format."""
    headings: Sequence[set[str]] = ()
    """Likewise for the headings of a table."""
    stream: Callable[[Document, Batch], Iterable[Any]] | None = None
    """For JSON lines too many to hold: turns a file whose lines have `keys` into its pieces."""
    summary: bool = False
    """Whether its prices give way to another format's, as a market's do to its book's."""
    whole_field: bool = False
    """Whether its results list every runner of its markets, even those that nobody priced."""
    stands: Literal["never", "when saved", "until changed"] = "never"
    """When a quote with an old time is still on offer."""
    envelope: bool = False
    """Whether an object that fits is a piece only if no other format's pieces are inside it."""
    account: bool = False
    """Whether it holds the user's own bets, and no prices."""


def stack(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Return frames as one, with nulls for the columns that some lack."""
    filled = [each for each in frames if each.width] or [pl.DataFrame()]
    return filled[0].clone() if len(filled) == 1 else pl.concat(filled, how="diagonal_relaxed")


def moment(value: str | float | None, zone: tzinfo = UTC) -> datetime | None:
    """Return an API's time: ISO 8601, in `zone` if it names none, or Unix seconds or millis."""
    if not value:
        return None
    if isinstance(value, str) and not value.isdecimal():
        read = datetime.fromisoformat(value)
        return (read if read.tzinfo else read.replace(tzinfo=zone, fold=1)).astimezone(UTC)
    count = float(value)
    return datetime.fromtimestamp(count / 1000 if count > 1e11 else count, UTC)


def two_sided(ask: Any, bid: Any, ask_size: Any = None, bid_size: Any = None) -> Row:
    """Return the prices of an exchange's one book, from those of Yes. Takes Polars expressions."""
    row = {"yes_ask": ask, "yes_bid": bid, "yes_ask_size": ask_size, "yes_bid_size": bid_size}
    row |= {"no_bid": None if ask is None else 1 - ask, "no_bid_size": ask_size}
    row |= {"no_ask": None if bid is None else 1 - bid, "no_ask_size": bid_size}
    return {name: value for name, value in row.items() if value is not None}


def traded(price: Any) -> Row:
    """Return a price at which others traded, which was not on offer then."""
    return two_sided(price, price) | {"indicative": True, "last_traded": True}


def cover(quantity: str, sign: int, line: float) -> str:
    """Return the expression for `sign × quantity + line`: how far a bet clears its line."""
    if sign < 0:
        return f"{line + 0:g} - {quantity}"
    return f"{quantity} {'-' if line < 0 else '+'} {abs(line):g}" if line else quantity


def number(value: Any) -> float | None:
    """Return a number that an API may write as text, or leave out."""
    return None if value in (None, "") else float(value)
