"""From the rows that formats yield to the clean tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bets.data.cells.values import span
from bets.data.formats import FORMATS
from bets.data.formats.format import (
    EXTRA_COLUMNS,
    LOG_COLUMNS,
    QUOTE_COLUMNS,
    RESULT_COLUMNS,
    TRADE_COLUMNS,
    Batch,
    Format,
    Found,
    Rows,
    stack,
)
from bets.errors import InputError
from bets.markets.tables import FLAG_COLUMNS, PRICE_COLUMNS, Table

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, OSError)
_SIZES = [f"{name}_size" for name in PRICE_COLUMNS]
_MOST_SIZE = 1e15


@dataclass(frozen=True)
class Converted:
    """All that some files hold. A quote from a reply with no clock has a null `time`."""

    format: str
    quotes: Table
    results: Table
    needs: str = ""
    """What else the user could pass."""


def offered(quotes: pl.DataFrame) -> pl.DataFrame:
    """Leave out the past prices that would hide a contract's own offers."""
    if "starting_price" in quotes.columns:
        starting = pl.col("starting_price")
        quotes = quotes.filter(~starting | starting.all().over("contract"))
    if "time" in quotes.columns and quotes["time"].has_nulls():
        # A reply with no clock is the book as it stood when it was saved.
        now = pl.col("time").is_null()
        quotes = quotes.filter(now | ~now.any().over("contract"))
    return quotes


def _apart(table: Table) -> Table:
    extras = [name for name in EXTRA_COLUMNS if name in table.frame.columns]
    if not extras:
        return table
    return replace(table, frame=table.frame.drop(extras), extras=table.frame["row", *extras])


def kinds_in(batch: Batch) -> list[Format]:
    """Return the formats of a batch's files, in the order in which they were met."""
    kinds = {each.name: each for each in FORMATS}
    return [kinds[name] for name in batch.pieces]


def source_of(batch: Batch) -> str:
    """Return the file that stands for a batch in messages."""
    return next((each[0].file for each in batch.pieces.values() if each), "the file")


def numbered(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a frame with `row`, counted from 1."""
    return frame.with_row_index("row", 1).cast({"row": pl.Int64})


def assemble(batch: Batch) -> Converted:
    """Return the quotes, trades and results of a batch, which must have a price or a result."""
    source, kinds = source_of(batch), [each for each in kinds_in(batch) if not each.account]
    if len(kinds) < len(batch.pieces):
        own = next(batch.of(each.name)[0].file for each in kinds_in(batch) if each.account)
        advice = "lists your own bets, and no prices: pass it as --positions, or to `bets review`"
        if not kinds:
            raise InputError(f"{own} {advice}")
        batch.note(f"{own} {advice}.")
    read = [(kind, *_frames(kind, batch)) for kind in kinds]
    quotes = _clean_quotes(_merged([(kind, quotes) for kind, quotes, *_ in read]), source)
    results = _clean_results(stack(results for _, _, results, _ in read))
    trades = _clean_trades(stack(trades for *_, trades in read), source)
    needs = " ".join(dict.fromkeys(batch.needs))
    if not any(quotes[name].count() for name in PRICE_COLUMNS):
        quotes = quotes.clear()
        if results.is_empty() and batch.needs_prices:
            cause = needs or " ".join(["Its markets are closed or empty.", *batch.notes])
            raise InputError(f"{source} has no prices or results that can be used. {cause}")

    venues = {kind.venue for kind in kinds}
    venue = venues.pop() if len(venues) == 1 else None
    if venue and "venue" in quotes.columns:
        quotes = quotes.drop("venue")
    if "indicative" in quotes.columns and batch.needs_prices:
        batch.note(
            f"{quotes['indicative'].sum():,} prices are marked indicative: nobody could have been "
            "sure to take them at that time."
        )
    stands = {kind.stands for kind in kinds}
    stand = "until changed" in stands or (batch.table == "quotes" and "when saved" in stands)
    quotes = numbered(offered(quotes) if batch.table == "quotes" else quotes)
    notes = tuple(batch.notes)
    return Converted(
        "+".join(kind.name for kind in kinds if len(kinds) == 1 or not kind.envelope),
        _apart(Table(quotes, source, notes, venue, trades=trades, quotes_stand=stand)),
        Table(numbered(results), source, notes, venue),
        needs,
    )


def found_in(kind: Format, batch: Batch) -> Found:
    """Read one format's pieces. Whatever trips its reader is a fault of the file."""
    pieces = batch.of(kind.name)
    try:
        found = kind.read(pieces, batch)
        return replace(
            found,
            quotes=framed(found.quotes, QUOTE_COLUMNS),
            results=framed(found.results, RESULT_COLUMNS),
            trades=framed(found.trades, TRADE_COLUMNS),
            log=framed(found.log, LOG_COLUMNS),
        )
    except InputError:
        raise
    except (*_MALFORMED, pl.exceptions.PolarsError) as error:
        where = pieces[0].file + " or a file with it" * (pieces[0].file != pieces[-1].file)
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise InputError(f"{where} is not a sound {kind.name} file: {cause}") from None


def _frames(kind: Format, batch: Batch) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    found = found_in(kind, batch)
    quotes, results = framed(found.quotes, QUOTE_COLUMNS), framed(found.results, RESULT_COLUMNS)
    if kind.whole_field and quotes.height and "close" in results.columns:
        quotes = stack([quotes, _never_priced(quotes, results)])
    if kind.venue and quotes.height:
        quotes = quotes.with_columns(venue=pl.lit(kind.venue))
    return quotes, results, framed(found.trades, TRADE_COLUMNS)


def _merged(read: list[tuple[Format, pl.DataFrame]]) -> pl.DataFrame:
    """Return every format's quotes, but for summaries of contracts that are there in detail."""
    read = [(kind, quotes) for kind, quotes in read if quotes.height]
    frame = stack(quotes for kind, quotes in read if not kind.summary)
    if summaries := [quotes for kind, quotes in read if kind.summary]:
        offers = frame.filter(pl.col("last_traded").is_null()) if "last_traded" in frame else frame
        known = offers.get_column("contract", default=pl.Series(dtype=pl.String)).unique()
        frame = stack([frame, stack(summaries).filter(~pl.col("contract").is_in(known.implode()))])
    if len(read) > 1:
        # A market's title can change between files.
        frame = frame.with_columns(pl.col("market").first().over("contract"))
    return frame


def _never_priced(quotes: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """Return a row with no prices for each runner that nobody traded.

    It still belongs to its market: it may win, or be withdrawn and cut the others' odds.
    """
    rest = results.filter(~pl.col("contract").is_in(quotes["contract"].unique().implode()))
    shared = [name for name in ("contract", "market", "event", "winners") if name in rest.columns]
    rows = rest.unique("contract", maintain_order=True).select(
        *shared, time=pl.col("close") - pl.duration(seconds=1)
    )
    return (
        rows.with_columns(venue=pl.lit(quotes["venue"][0])) if "venue" in quotes.columns else rows
    )


def framed(rows: Rows, schema: Mapping[str, Any]) -> pl.DataFrame:
    """Return rows as a frame with those of the schema's columns that they use."""
    if isinstance(rows, pl.DataFrame):
        return rows
    used = set[str]().union(*rows) & schema.keys()
    return pl.DataFrame({n: pl.Series([row.get(n) for row in rows], dtype=schema[n]) for n in used})


def conform(frame: pl.DataFrame, schema: Mapping[str, Any], always: Sequence[str]) -> pl.DataFrame:
    """Return the schema's columns in order, but for the optional ones that are empty."""
    filled = {cells.name for cells in frame if cells.null_count() < frame.height}
    return pl.DataFrame(
        frame[name].cast(kind) if name in filled else pl.Series(name, dtype=kind).clear(len(frame))
        for name, kind in schema.items()
        if name in filled or name in ("contract", *always)
    )


def _clean_quotes(frame: pl.DataFrame, source: str) -> pl.DataFrame:
    sizes = _SIZES if any(frame[name].count() for name in _SIZES if name in frame.columns) else []
    frame = conform(frame, QUOTE_COLUMNS, ["market", *PRICE_COLUMNS, *sizes])
    amounts = [name for name in (*sizes, "volume") if name in frame.columns]
    _refuse_out_of_range(frame, PRICE_COLUMNS, amounts, source)
    flags = {name: usual for name, usual in FLAG_COLUMNS.items() if name in frame.columns}
    for name, usual in flags.items():
        flag = frame[name].fill_null(usual)
        frame = frame.drop(name) if (flag == usual).all() else frame.with_columns(flag)
    for name in PRICE_COLUMNS:
        if frame[name].count():
            frame.replace_column(frame.get_column_index(name), _on_offer(frame[name]))
    return frame


def _on_offer(prices: pl.Series) -> pl.Series:
    """1 - 0.53 should be 0.47 exactly, and venues write an empty side as 0 or 1."""
    price = prices.to_numpy()
    exact = price.round(6)
    np.copyto(exact, price, where=abs(exact - price) >= 1e-15)
    exact[(price == 0) | (price == 1)] = np.nan
    return pl.Series(prices.name, exact, nan_to_null=True)


def _clean_results(frame: pl.DataFrame) -> pl.DataFrame:
    frame = conform(frame, RESULT_COLUMNS, ["payout", "refund"])
    if frame.is_empty():
        return frame
    return frame.filter(frame["contract"].hash().is_last_distinct()).with_columns(
        pl.col("refund").fill_null(pl.col("payout").is_null().cast(pl.Float64)),
        pl.col("^withdrawn$").fill_null(False),
    )


def _clean_trades(frame: pl.DataFrame, source: str) -> pl.DataFrame | None:
    if frame.is_empty():
        return None
    frame = conform(frame, TRADE_COLUMNS, list(TRADE_COLUMNS))
    _refuse_out_of_range(frame, ["price"], ["size"], source)
    return frame.sort("time", maintain_order=True)


def _refuse_out_of_range(
    frame: pl.DataFrame, prices: Sequence[str], sizes: Sequence[str], source: str
) -> None:
    for name, most in (dict.fromkeys(prices, 1.0) | dict.fromkeys(sizes, _MOST_SIZE)).items():
        low, high = span(cells := frame[name])
        if low < 0 or high > most or math.isnan(cells.sum()):
            contract = frame["contract"].filter(~cells.is_between(0, most))[0]
            raise InputError(f"{source}: a price or size of {contract} is out of range")
