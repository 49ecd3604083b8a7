"""`bets.odds`: probabilities from one market's prices, or from a whole table of markets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, cast

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats, Ints
from bets.data.cells.text import distinct
from bets.data.tables.read import Reading, Source, read_prices
from bets.errors import InputError
from bets.frames import with_blanks
from bets.markets.fair import INCOMPLETE, NO_PRICE, STATUS, THIN, USABLE, Books, fair_prices
from bets.markets.odds import ODDS_OR_PERCENT, Complain, decimal_odds, look_like_percents
from bets.markets.tables import Table
from bets.options import sort_options
from bets.records import LONG, Deferred, later
from bets.sim.correction import Correction
from bets.sim.implied import best_prices, counted, numbered, partial_notes

_STATUS = pl.Series("status", STATUS, pl.Enum(STATUS))
_UNIT = r"\s*[%¢]\s*$"


@dataclass(frozen=True, kw_only=True)
class Odds(Deferred):
    """Prices with the margin taken out."""

    probabilities: Floats
    """In the order and shape of the prices. NaN for no price, or for a book that is not usable."""
    margin: float | None
    """How far the prices sum above 1. For several markets, the mean over those that are usable."""
    method: str
    contracts: pl.DataFrame = field(metadata=LONG, repr=False)
    """`contract`, `market`, decimal `odds`, the `price` of 1, `probability` and `fair_odds`."""
    markets: pl.DataFrame = field(metadata=LONG, repr=False)
    """`market`, its `margin` and its `status`. Both tables have `venue` and `time` if given."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, with a list of names beside the probabilities."""
        names = self.contracts.select(
            pl.exclude("odds", "price", "probability", "fair_odds", "time")
        )
        return super().to_dict() | names.to_dict(as_series=False)


def odds(prices: Sequence[str | float] | Floats | Source | None = None, **options: Any) -> Odds:
    """Remove the margin from prices and, if asked, correct their favourite-longshot bias.

    `prices` is one market's odds, an array with a market in each row, or a quotes table. Odds are
    decimal, fractional or American. The options are `method`, `cutoff`, `exponent`, `slope`,
    `max_margin` and those for reading files.
    """
    correction, reading = sort_options(options, Correction, Reading)
    if isinstance(prices, str | PathLike | Table) or hasattr(prices, "columns"):
        return _of_table(read_prices(cast(Source, prices), reading, timed=False), correction)
    try:
        array = np.asarray(prices)
    except ValueError:
        raise InputError("markets with unequal numbers of prices need a quotes table") from None
    if array.ndim not in (1, 2) or array.shape[-1] == 0 or array.size == 0:
        raise InputError("give the prices of one market, as in: bets odds 4.2 3.7 1.95")
    return _of_array(array, correction, reading.price_format)


def _of_array(array: Any, correction: Correction, style: str | None) -> Odds:
    width = array.shape[-1]

    def complain(index: int, cause: str) -> InputError:
        market = f"market {index // width + 1}, " if array.ndim == 2 else ""
        return InputError(f"{market}price {index % width + 1}: {cause}")

    if array.dtype.kind in "fiu":
        cells = pl.Series(array.ravel().astype(float), nan_to_null=True)
    else:
        cells = pl.Series(
            [None if each is None else str(each) for each in array.flat], dtype=pl.String
        )
    price = _typed_prices(cells, style, complain).to_numpy()
    if style is None and array.ndim == 1 and look_like_percents(1 / price):
        raise InputError(f"{' '.join(map(str, array))} {ODDS_OR_PERCENT}")
    book, place = np.divmod(np.arange(array.size), width)
    no_bids, notes = np.full(array.size, np.nan), []
    books = fair_prices(no_bids, price, book, max_margin=correction.max_margin)
    if array.ndim == 1 and width > 1 and books.status[0] != USABLE and not np.isnan(price).any():
        # Prices typed as one market are one whole market, whatever they sum to.
        books = fair_prices(no_bids, price, book, whole=True, max_margin=np.inf)
        doubt = "one may be missing" if price.sum() < 1 else "the book may be too thin to trust"
        notes.append(f"These prices sum to {price.sum():.0%}: {doubt}.")
    first = np.arange(0, array.size, width)

    def names() -> pl.DataFrame:
        return pl.DataFrame({"contract": place + 1, "market": book + 1})

    return _result(names, first, books, correction, notes, array.shape)


def _typed_prices(cells: pl.Series, style: str | None, complain: Complain) -> pl.Series:
    """Return the cost of a unit that pays 1, from odds or from prices such as 60% and 60¢."""
    marked = cells.dtype == pl.String and cells.str.contains(_UNIT).all()
    if not marked and style not in ("percent", "cents"):
        return 1 / decimal_odds(cells, style, complain)
    prices = cells.cast(pl.String).str.replace(_UNIT, "").cast(pl.Float64, strict=False) / 100
    wrong = cells.is_not_null() & ~prices.is_between(0, 1, "none").fill_null(False)
    for index in wrong.arg_true()[:1]:
        raise complain(index, f"{cells[index]} is not between 0 and 100")
    return prices


def _of_table(quotes: Table, correction: Correction) -> Odds:
    frame = (
        quotes.frame if quotes.frame["row"].is_sorted() else quotes.frame.sort("row", "contract")
    )
    keys = [name for name in ("market", "venue", "time") if name in frame.columns]
    best = best_prices(frame, keys)
    book, first = numbered(best, keys)
    listed = None
    if len(keys) > 1:
        # One venue or moment may quote only some of a market's contracts.
        sizes = distinct(best["market", "contract"])["market"].value_counts()
        listed = best["market"][first].replace_strict(*sizes).to_numpy()
    winners: Floats | float = 1.0
    if "winners" in frame.columns:
        stated = frame.group_by("market").agg(pl.max("winners").fill_null(1))
        winners = best["market"][first].replace_strict(*stated).to_numpy()
    exchange: Bools | bool = best["bid"].count() > 0
    if exchange and "venue" in keys:
        shows_bids = (pl.col("bid").count() > 0).over("venue")
        exchange = best.select(shows_bids).to_series().to_numpy()[first]
    books = fair_prices(
        best["bid"].to_numpy(),
        best["ask"].to_numpy(),
        book,
        winners,
        listed=listed,
        exchange=exchange,
        max_margin=correction.max_margin,
    )
    return _result(lambda: best.select("contract", *keys), first, books, correction, quotes.notes)


def _result(
    names: Callable[[], pl.DataFrame],
    first: Ints,
    books: Books,
    correction: Correction,
    notes: Sequence[str],
    shape: tuple[int, ...] = (-1,),
) -> Odds:
    """`names` makes each contract's name and keys, and `first` is each book's first contract."""
    chances = correction.probabilities(books)

    def contracts() -> pl.DataFrame:
        figures = {
            "odds": 1 / books.price,
            "price": books.price,
            "probability": chances,
            "fair_odds": 1 / np.where(chances > 0, chances, np.nan),
        }
        return names().hstack(with_blanks(figures))

    def markets() -> pl.DataFrame:
        keys = (column[first] for column in names().get_columns()[1:])
        margin = pl.Series("margin", books.margin, nan_to_null=True)
        return pl.DataFrame([*keys, _STATUS[books.status], margin])

    counts = np.bincount(books.status, minlength=len(STATUS)).tolist()
    left_out = [
        f"No probabilities for {counted(counts[status], 'book')} marked {STATUS[status]}, "
        f"such as {names()['market'][int(first[np.argmax(books.status == status)])]}."
        for status in (NO_PRICE, THIN, INCOMPLETE)
        if counts[status]
    ]
    usable = counts[USABLE]
    return Odds(
        probabilities=chances.reshape(shape).copy(),
        margin=float(books.margin[books.status == USABLE].sum() / usable) if usable else None,
        method=correction.method,
        contracts=later(contracts),
        markets=later(markets),
        notes=(*notes, correction.describe(), *partial_notes(books.status), *left_out),
    )
