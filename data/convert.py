"""A venue's file as our plain tables, with a template for the user's own view."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import polars as pl

from bets.data.cells.sheet import Sheet
from bets.data.files.load import Source
from bets.data.formats.assemble import Converted, assemble, offered
from bets.data.formats.recognise import gather
from bets.data.reading import Reading
from bets.data.tables.advice import advised
from bets.data.tables.quotes import QUOTES, STYLES, quotes_of
from bets.data.tables.results import RESULTS, results_of
from bets.markets.tables import Table, settled_rows
from bets.options import sort_options
from bets.records import LONG, Result

_EITHER = replace(QUOTES, known={*QUOTES.known, *RESULTS.known})


@dataclass(frozen=True, kw_only=True)
class Conversion(Result):
    """What was understood of a file."""

    format: str
    quotes: int
    """Rows in `quotes_table`, which serves as `--quotes` and, if it has times, as `--prices`."""
    results: int
    trades: int
    contracts: int
    markets: int
    venues: tuple[str, ...]
    start: datetime | None
    """The time of the first quote, if quotes have times."""
    end: datetime | None
    quotes_table: pl.DataFrame = field(metadata=LONG, repr=False)
    results_table: pl.DataFrame = field(metadata=LONG, repr=False)
    trades_table: pl.DataFrame = field(metadata=LONG, repr=False)
    template: pl.DataFrame = field(metadata=LONG, repr=False)
    """The newest quotes, with `probability` and `rule` to fill in."""
    forecasts_template: pl.DataFrame = field(metadata=LONG, repr=False)
    """Each contract at the time of its first price, with `probability` to fill in."""

    def tables(self) -> dict[str, pl.DataFrame]:
        """Return the tables that have rows, under the names of the options that take them."""
        tables = super().tables().items()
        return {name.removesuffix("_table"): table for name, table in tables if table.height}


def convert(file: Source, **options: Any) -> Conversion:
    """Return the quotes and results in a file, a folder or an archive, as plain tables.

    The options are those of `bets.data.reading.Reading`.
    """
    (reading,) = sort_options(options, Reading)
    found = gather(file, _EITHER, reading)
    read = (
        advised(found, _plain)
        if isinstance(found, Sheet)
        else assemble(replace(found, table="all"))
    )
    every = _with_extras(read.quotes).drop("row")
    if read.quotes.venue:
        every = every.with_columns(venue=pl.lit(read.quotes.venue))
    every = _as_written(every)
    # Beside past prices, a book with no time belongs only in the template.
    mixed = "time" in every.columns and not isinstance(found, Sheet)
    quotes = every.drop_nulls("time") if mixed else every
    results = _as_written(_in_words(read.results.frame.drop("row")))
    trades = pl.DataFrame() if read.quotes.trades is None else read.quotes.trades
    latest, first = _newest(offered(every)), _first(quotes)
    blanks = {"probability": pl.Float64, "rule": pl.String}
    latest = latest.with_columns(
        pl.lit(None, kind).alias(name)
        for name, kind in blanks.items()
        if name not in latest.columns
    )
    times: Any = quotes.get_column("time", default=pl.Series())
    return Conversion(
        format=read.format,
        quotes=quotes.height,
        results=settled_rows(read.results.frame).height,
        trades=trades.height,
        contracts=pl.concat([first["contract"], results["contract"]]).hash().n_unique(),
        markets=first["market"].hash().n_unique(),
        venues=tuple(quotes.get_column("venue", default=pl.Series()).drop_nulls().unique().sort()),
        start=times.min(),
        end=times.max(),
        quotes_table=quotes,
        results_table=results,
        trades_table=trades,
        template=latest.select("contract", *blanks, pl.exclude("contract", *blanks)),
        forecasts_template=_forecasts_template(first),
        notes=tuple(dict.fromkeys(read.quotes.notes + read.results.notes)),
    )


def _with_extras(table: Table) -> pl.DataFrame:
    if table.extras is None:
        return table.frame
    extras = table.extras.select("row", pl.exclude(table.frame.columns))
    if extras["row"].equals(table.frame["row"]):
        return table.frame.hstack(extras.drop("row"))
    return table.frame.join(extras, "row", "left", maintain_order="left")


def _as_written(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a table with `winners` as a user would type it."""
    if "winners" not in frame.columns:
        return frame
    count = pl.col("winners").cast(pl.Int64, strict=False)
    if not frame["winners"].is_infinite().any():
        return frame.with_columns(count)
    word = pl.when(pl.col("winners").is_infinite()).then(pl.lit("any"))
    return frame.with_columns(winners=word.otherwise(count.cast(pl.String)))


def _in_words(results: pl.DataFrame) -> pl.DataFrame:
    """Return results with one `result`: a word, or the share that won."""
    payout, refund = pl.col("payout"), results.get_column("refund", default=pl.Series([0.0]))
    withdrawn = results.get_column("withdrawn", default=pl.Series([False]))
    words = {
        "removed": pl.lit(withdrawn),
        "void": payout.is_null(),
        "half won": (payout == 0.5) & (refund == 0.5),
        "half lost": (payout == 0) & (refund == 0.5),
        "won": payout == 1,
        "lost": (payout == 0) & (refund == 0),
    }
    word = pl.coalesce(*(pl.when(test).then(pl.lit(each)) for each, test in words.items()))
    result = word.fill_null(payout.cast(pl.String))
    if "open" in results:
        waiting = pl.when(~pl.col("blank")).then(pl.lit("open"))
        result = pl.when("open").then(waiting).otherwise(result)
    written = results.with_columns(payout=result)
    spelt_out = results.select((word.is_not_null() | (refund == 0)).all()).item()
    return written.rename({"payout": "result"}).drop(
        "withdrawn", "open", "blank", *["refund"] * spelt_out, strict=False
    )


def _newest(quotes: pl.DataFrame) -> pl.DataFrame:
    """Return each contract's newest quote at each venue. Hashes group faster than long names."""
    if "time" not in quotes.columns:
        return quotes
    quotes = _in_time_order(quotes)
    key = quotes.select(pl.col("^(contract|venue)$")).hash_rows()
    latest = key.is_last_distinct()
    if "yes_ask_size" in quotes.columns:
        # The other levels of a book share the time of its last.
        book = key ^ quotes["time"].hash()
        latest = book.is_in(book.filter(latest).implode())
    return quotes.filter(latest)


def _in_time_order(quotes: pl.DataFrame) -> pl.DataFrame:
    if "time" not in quotes.columns or quotes["time"].is_sorted():
        return quotes
    return quotes.sort("time", maintain_order=True)


def _first(quotes: pl.DataFrame) -> pl.DataFrame:
    """Return each contract's earliest row."""
    frame = _in_time_order(quotes.select(pl.col("^(time|contract|market|withdrawn)$")))
    return frame[frame["contract"].hash().arg_unique()]


def _forecasts_template(first: pl.DataFrame) -> pl.DataFrame:
    if "time" not in first.columns:
        return pl.DataFrame()
    if "withdrawn" in first.columns:
        first = first.filter(~pl.col("withdrawn"))
    return first.select("time", "contract", probability=pl.lit(None, pl.Float64)).drop_nulls("time")


def _plain(sheet: Sheet) -> Converted:
    """Read a user's own table as quotes, as results, or as both."""
    names = {"row": pl.Int64, "contract": pl.String}
    quotes = Table(pl.DataFrame(schema=names | {"market": pl.String}), sheet.source)
    results = Table(pl.DataFrame(schema=names | {"payout": pl.Float64}), sheet.source)
    priced = any(name in sheet for name in STYLES)
    if priced or "result" not in sheet:
        quotes = quotes_of(sheet, history=True, timed=False)
    if "result" in sheet:
        results = results_of(sheet)
    return Converted("plain", quotes, results)
