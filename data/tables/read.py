"""Readers of the six tables, and of any other. `bets.markets.tables` says what they yield."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import islice
from typing import Any

import polars as pl

from bets.data.accounts.log import log_in
from bets.data.cells import values as cells
from bets.data.cells.sheet import Layout, Sheet
from bets.data.cells.text import required, text
from bets.data.cells.times import TIMES, dates, moments
from bets.data.files.frames import is_column
from bets.data.files.load import Source, load
from bets.data.formats.assemble import assemble
from bets.data.formats.recognise import gather
from bets.data.reading import Reading
from bets.data.tables.advice import advised
from bets.data.tables.books import one_book, with_forecasts
from bets.data.tables.forecasts import FORECASTS, forecasts_of
from bets.data.tables.log import LOG, POSITIONS, log_of
from bets.data.tables.names import label
from bets.data.tables.outcomes import OUTCOMES, outcomes_of
from bets.data.tables.positions import still_held
from bets.data.tables.quotes import PRICES, QUOTES, newest, quotes_of
from bets.data.tables.results import RESULTS, results_of
from bets.data.tables.together import TOGETHER, tables_of
from bets.data.tables.trades import TRADES, trades_of
from bets.errors import InputError
from bets.markets.tables import Table

__all__ = [
    "Reading",
    "Source",
    "is_one_table",
    "read_forecasts",
    "read_log",
    "read_moment",
    "read_outcomes",
    "read_positions",
    "read_prices",
    "read_quotes",
    "read_results",
    "read_table",
    "read_together",
    "read_trades",
    "tables_given",
]

_AS_WRITTEN = Reading()
_KINDS: dict[str, Callable[[Sheet, pl.Series], pl.Series]] = {
    "text": text,
    "name": label,
    "count": cells.count,
    "number": cells.number,
    "points": cells.points,
    "probability": cells.probability,
    "odds": cells.odds,
    "time": moments,
    "date": dates,
    "boolean": cells.boolean,
}


def read_outcomes(source: Source, reading: Reading = _AS_WRITTEN) -> Table:
    """Return scenarios, a row each, with text read as numbers or booleans where it can be."""
    if isinstance(source, Table):
        return source
    return outcomes_of(load(source, OUTCOMES, reading))


def read_quotes(
    source: Source | Sequence[Source],
    reading: Reading = _AS_WRITTEN,
    *,
    forecasts: Source | None = None,
) -> Table:
    """Return what is on offer now, as one book, from plain tables and venues' own files.

    `forecasts` gives each contract its newest probability, push, rule or cover.
    """
    tables = [
        newest(each if isinstance(each, Table) else _quotes(each, QUOTES, reading, False))
        for each in _several(source)
    ]
    book = tables[0] if len(tables) == 1 else one_book(tables)
    if forecasts is None:
        return book
    if not isinstance(forecasts, Table):
        sheet = load(forecasts, FORECASTS, reading)
        forecasts = advised(sheet, lambda each: forecasts_of(each, timed=False, rules=True))
    return with_forecasts(book, forecasts)


def read_prices(source: Source, reading: Reading = _AS_WRITTEN, *, timed: bool = True) -> Table:
    """Return quotes through time, in no order. Unless `timed`, they need have no time."""
    return source if isinstance(source, Table) else _quotes(source, PRICES, reading, timed)


def read_positions(source: Source, reading: Reading = _AS_WRITTEN) -> Table:
    """Return holdings, oldest first, from a list of them, a log or a venue's account."""
    log = source if isinstance(source, Table) else _log(source, POSITIONS, reading)
    return still_held(log) if "action" in log.frame.columns else log


def read_log(source: Source, reading: Reading = _AS_WRITTEN) -> Table:
    """Return bets already placed, oldest first: by their `time` if they have one, or as listed."""
    return source if isinstance(source, Table) else _log(source, LOG, reading)


def tables_given(
    table: Source | None, apart: tuple[Any, Any, Any], reading: Reading
) -> tuple[Any, Any, Any]:
    """Return the forecasts, prices and results in `--table`, or else those given apart."""
    if table is None:
        return apart
    for name, source in zip(("forecasts", "prices", "results"), apart, strict=True):
        if source is not None:
            raise InputError(f"--table holds the {name} already, so give it or --{name}, not both")
    return read_together(table, reading)


def read_together(
    source: Source, reading: Reading = _AS_WRITTEN
) -> tuple[Table, Table, Table | None]:
    """Return the forecasts, prices and results that one table holds."""
    found = gather(source, TOGETHER, reading)
    if not isinstance(found, Sheet):
        raise InputError(
            "--table is a venue's own file, which holds no forecasts: pass it as --prices and "
            "--results, and yours as --forecasts"
        )
    return advised(found, tables_of)


def read_forecasts(source: Source, reading: Reading = _AS_WRITTEN, *, timed: bool = True) -> Table:
    """Return forecasts, in no order. A table with no `model` column is one model."""
    if isinstance(source, Table):
        return source
    layout = replace(FORECASTS, needs=[TIMES, *FORECASTS.needs]) if timed else FORECASTS
    return advised(load(source, layout, reading), lambda sheet: forecasts_of(sheet, timed))


def read_results(source: Source, reading: Reading = _AS_WRITTEN) -> Table:
    """Return what each settled contract paid, and which are listed as still open."""
    if isinstance(source, Table):
        return source
    found = gather(source, RESULTS, reading)
    if isinstance(found, Sheet):
        return advised(found, results_of)
    read = assemble(found)
    if read.results.frame.is_empty():
        raise InputError(
            f"{read.results.source} is a {read.format} file with no results in it. Pass one saved "
            "after the markets settled, or a table of contract and result"
        )
    return read.results


def read_trades(source: Source, reading: Reading = _AS_WRITTEN) -> Table:
    """Return the trades that others made, from a plain table or a venue's own files."""
    if isinstance(source, Table):
        return source
    found = gather(source, TRADES, reading)
    if isinstance(found, Sheet):
        return advised(found, trades_of)
    read = assemble(found)
    if read.quotes.trades is None:
        raise InputError(
            f"{read.quotes.source} is a {read.format} file with no trades in it. Pass one that has "
            "them, or a table of time, contract, price and size"
        )
    trades = read.quotes.trades
    trades = trades if "row" in trades.columns else trades.with_row_index("row", 1)
    return Table(trades, read.quotes.source, read.quotes.notes, read.quotes.venue)


def read_table(
    source: Source,
    name: str,
    columns: Mapping[str, str],
    optional: Mapping[str, str] | None = None,
    reading: Reading = _AS_WRITTEN,
    *,
    others: bool = True,
) -> Table:
    """Return any table, with `row` and the named columns read as their kinds.

    The kinds are text, name (text whose case means nothing), number, count, points (3.5% is 3.5),
    probability, odds, time, date and boolean. `columns` must be there with no blanks, and
    `optional` ones may be blank or absent. With `others` the rest are kept, under their own
    headings, as numbers, booleans or text.
    """
    kinds = {**columns, **(optional or {})}
    sheet = load(source, Layout(name, list(kinds)), reading)
    read = {"row": sheet.lines()}
    for each, kind in kinds.items():
        if each in columns:
            read[each] = required(sheet, _KINDS[kind](sheet, sheet[each]))
        elif each in sheet:
            read[each] = _KINDS[kind](sheet, sheet[each])
    for heading in sheet.others() if others else []:
        read.setdefault(heading, cells.variable(sheet, sheet.frame.get_column(heading)))
    return sheet.table(pl.DataFrame(read))


def read_moment(
    value: str | date, option: str, reading: Reading = _AS_WRITTEN, *, day_starts: bool = False
) -> datetime:
    """Return an option's date or time in UTC, read as a cell is.

    A bare date is the end of its day, or with `day_starts` the start.
    """
    written = pl.Series(option, [str(value)])
    sheet = Sheet(written.to_frame(), option, reading)
    try:
        moment: datetime = required(sheet, moments(sheet, written))[0]
        if day_starts:
            day = dates(sheet, written)[0]
            before, end = moments(sheet, pl.Series(option, [day - timedelta(days=1), day]))
            moment = before + timedelta(microseconds=1) if moment == end else moment
    except InputError as error:
        raise InputError(f"{option}: {str(error).partition(': ')[2]}") from None
    return moment


def is_one_table(source: Any) -> bool:
    """Return whether a value is one table, and not a list of tables or a dict of them by name."""
    if isinstance(source, Mapping):
        return any(map(_is_cells, source.values()))
    return not isinstance(source, list | tuple) or all(map(_is_row, source))


def _is_cells(value: Any) -> bool:
    """Return whether a value is a column of numbers or text."""
    if not is_column(value) or isinstance(value, Mapping) or hasattr(value, "columns"):
        return False
    return not any(map(_is_row, islice(value, 1)))


def _is_row(value: Any) -> bool:
    if isinstance(value, Mapping):
        return not all(map(is_column, value.values()))
    return hasattr(value, "_asdict")


def _several(source: Any) -> Sequence[Source]:
    """Return the tables in an option that may be repeated."""
    if not isinstance(source, list | tuple):
        return [source]
    return [source] if is_one_table(source) else source


def _log(source: Source, layout: Layout, reading: Reading) -> Table:
    found = gather(source, layout, reading)
    if isinstance(found, Sheet):
        return advised(found, lambda sheet: log_of(sheet, holdings=layout is POSITIONS))
    return log_in(found)


def _quotes(source: Source, layout: Layout, reading: Reading, timed: bool) -> Table:
    found = gather(source, layout, reading)
    if isinstance(found, Sheet):
        return advised(found, lambda sheet: quotes_of(sheet, layout is PRICES, timed))
    read = assemble(found)
    frame = read.quotes.frame
    what = f"{read.quotes.source} is a {read.format} file"
    if frame.is_empty():
        raise InputError(f"{what} with results but no prices. {read.needs}".strip())
    if timed and "time" not in frame.columns:
        raise InputError(f"{what}, which does not say when its prices were on offer")
    if layout is PRICES and "time" in frame.columns:
        frame = frame.drop_nulls("time")
    notes = read.quotes.notes
    if layout is QUOTES and frame["contract"].is_in(read.results.frame["contract"].implode()).any():
        notes += (f"Some markets in {read.quotes.source} have settled, so their prices are gone.",)
    return replace(read.quotes, frame=frame, notes=notes)
