"""Quotes and prices, from whichever columns a plain table gives them in."""

import re
from dataclasses import replace

import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Layout, Sheet, key
from bets.data.cells.text import required, text
from bets.data.cells.times import TIMES, moments, time_of
from bets.data.tables.layouts import ENDINGS, PRICE_ALIASES, STYLES, times_of_prices
from bets.data.tables.lines import LINE_ALIASES
from bets.data.tables.names import NAMES, identities, label, may_recur
from bets.data.tables.offers import SIZES, lone_offers, offers_of
from bets.data.tables.repeats import agreed, has_repeats, once, without_copies
from bets.data.tables.views import CHANCES, VIEW_HEADINGS, marked_withdrawn, views_of
from bets.data.tables.wide import lengthened
from bets.markets.tables import (
    FLAG_COLUMNS,
    PRICE_COLUMNS,
    STALE_AFTER,
    TERM_COLUMNS,
    VIEW_COLUMNS,
    Table,
)

__all__ = ["PRICES", "QUOTES", "SIZES", "STYLES", "newest", "quotes_of"]

_OPTIONAL = {
    **dict.fromkeys(["assumption", "title", "id"], text),
    "venue": label,
    "settles": moments,
    "volume": cells.amount,
    **dict.fromkeys(TERM_COLUMNS, cells.amount),
    "fee_rate": cells.fraction,
    "maker_rate": cells.fraction,
}
_KNOWN = (
    *NAMES,
    *TIMES,
    *_OPTIONAL,
    *VIEW_HEADINGS,
    *FLAG_COLUMNS,
    *STYLES,
    "size",
    "side",
    *(f"{name}_size" for name in STYLES),
)
_ALIASES = PRICE_ALIASES | LINE_ALIASES
_ODDS = ("back", "lay", "odds")
_PRICED = ("odds", "back", "price", "lay", *PRICE_COLUMNS)
QUOTES = Layout(
    "quotes",
    _KNOWN,
    aliases=_ALIASES,
    beside=(*ENDINGS, "close"),
    needs=[("contract",), _PRICED],
)
PRICES = replace(QUOTES, name="prices", needs=[TIMES, *QUOTES.needs])

_PRICE_OF_FLAG = {"starting_price": "back", "last_traded": "price"}
"""People also keep prices under these headings, which are then read as these styles."""
_STARTING_PRICE = r"(?:^|_)(?:b?sp|bfsp|starting_price)(?:_|$)"

Columns = dict[str, pl.Series]


def quotes_of(sheet: Sheet, history: bool, timed: bool) -> Table:
    """Return a sheet's quotes. In a `history`, a price may have reached 0 or 1."""
    _prices_under_a_flag(sheet)
    time = times_of_prices(sheet) if history else time_of(sheet)
    if timed and time is None:
        raise sheet.missing("time")
    if "contract" not in sheet and time is not None and not any(name in sheet for name in STYLES):
        frame = _wide(sheet, required(sheet, time))
        extras = None
    else:
        flags = _flags(sheet)
        columns = {"row": sheet.lines()} | identities(sheet) | offers_of(sheet, history)
        optional = views_of(sheet)
        for name, parse in _OPTIONAL.items():
            if name in sheet:
                with sheet.optional(name):
                    optional[name] = parse(sheet, sheet[name])
        # A template has columns that the user need not fill in.
        columns |= {name: values for name, values in optional.items() if values.count()} | flags
        extras = cells.extras(sheet)
        if time is not None:
            columns["time"] = required(sheet, time) if history else time
        frame = pl.DataFrame(columns)
    _refuse_twice_scaled(sheet, frame)
    by_odds = any(name in sheet for name in _ODDS)
    frame = _levels(frame, sheet.source) if may_recur(sheet) else frame
    return replace(sheet.table(frame), by_odds=by_odds, extras=extras)


def _prices_under_a_flag(sheet: Sheet) -> None:
    """Take a column of starting or last-traded prices for the price, if there is no other."""
    for flag, style in _PRICE_OF_FLAG.items():
        if flag not in sheet or cells.holds_truths(sheet, sheet[flag], digits=True):
            continue
        if not any(name in sheet for name in STYLES):
            sheet.headings[style] = sheet.headings[flag]
        elif sheet.chosen(flag) and not _is_the_price(sheet, flag):
            raise sheet.error(
                f"{sheet.headings[flag]} holds prices, and a row has only one. Give each its own "
                f"row and time, with true under {flag}, or take the other price out of --columns"
            )


def _is_the_price(sheet: Sheet, flag: str) -> bool:
    return [sheet.headings[name] for name in STYLES if name in sheet] == [sheet.headings[flag]]


def _flags(sheet: Sheet) -> Columns:
    """Return the `FLAG_COLUMNS` that a sheet has, and blank the cells that mark a non-runner."""
    flags = {}
    for name, usual in FLAG_COLUMNS.items():
        if name not in sheet:
            continue
        if name == "indicative" or cells.holds_truths(sheet, sheet[name], digits=True):
            flags[name] = cells.boolean(sheet, sheet[name]).fill_null(usual)
        else:
            if _is_the_price(sheet, name):
                flags[name] = pl.repeat(True, sheet.frame.height, eager=True)
            del sheet.headings[name]
    if (gone := marked_withdrawn(sheet, (*STYLES, *CHANCES))) is not None:
        flags["withdrawn"] = flags.get("withdrawn", gone) | gone
    priced = [key(sheet.headings[name]) for name in STYLES if name in sheet]
    at_the_off = priced and all(re.search(_STARTING_PRICE, heading) for heading in priced)
    if at_the_off and not has_repeats(pl.DataFrame(identities(sheet)), ["contract"]):
        flags.setdefault("starting_price", pl.repeat(True, sheet.frame.height, eager=True))
    return flags


def newest(table: Table) -> Table:
    """Keep each contract's newest quote at each venue, with no prices if it has gone stale."""
    frame, notes, time = table.frame, table.notes, pl.col("time")
    if "time" not in frame.columns:
        return table
    keys = [name for name in ("contract", "venue") if name in frame.columns]
    if "starting_price" in frame.columns:
        # A starting price comes last, but was never on offer.
        frame = frame.filter(~pl.col("starting_price") | pl.col("starting_price").all().over(keys))
    frame = frame.filter(time.eq_missing(time.max().over(keys)))
    if frame.height < table.frame.height:
        notes += (f"{table.source} has quotes from several times: each contract's newest is used.",)
    offers = pl.col(name for name in (*PRICE_COLUMNS, *SIZES) if name in frame.columns)
    stale = (time < time.max().over("market") - STALE_AFTER).fill_null(False)
    stale &= pl.any_horizontal(offers.is_not_null())
    if not table.quotes_stand and len(names := frame.filter(stale)["contract"]):
        frame = frame.with_columns(pl.when(~stale).then(offers))
        notes += (
            f"Quotes in {table.source} more than a day older than the newest in their market are "
            f"not on offer: {len(names):,}, such as {names[0]}.",
        )
    return replace(table, frame=frame, notes=notes)


def _levels(frame: pl.DataFrame, source: str) -> pl.DataFrame:
    """Check that a contract is repeated only as the levels of a book, or at another venue."""
    names = frame.columns
    moment = [name for name in ("contract", "time") if name in names]
    views = [name for name in VIEW_COLUMNS if name in names]
    book = moment + ["venue"] * ("venue" in names)
    if not has_repeats(frame, moment if views else book):
        return frame
    for name in views:
        frame = agreed(frame, moment, name, source, f"two values of {name}")
    frame = without_copies(frame)
    sizes = [name for name in SIZES if name in names]
    unsized = frame.filter(pl.all_horizontal(pl.col(sizes).is_null())) if sizes else frame
    hint = (
        "two different quotes. Keep one, or give each a size if they are levels of its book, a "
        "venue if they are two bookmakers', or a market (--columns market=HEADING) if they are "
        "different bets"
    )
    once(unsized, book, source, hint)
    return frame


def _wide(sheet: Sheet, time: pl.Series) -> pl.DataFrame:
    """Return the prices of a table with a column for each contract."""
    shared = {"row": sheet.lines(), "time": time}
    shared |= {name: label(sheet, sheet[name]) for name in ("event", "venue") if name in sheet}
    return lengthened(sheet, pl.DataFrame(shared), lone_offers)


def _refuse_twice_scaled(sheet: Sheet, frame: pl.DataFrame) -> None:
    """Refuse prices from 0 to 1 under a `--price-format` that was meant for another table."""
    style = sheet.reading.price_format
    if style not in ("cents", "percent"):
        return
    sides = [name for name in PRICE_COLUMNS if name.startswith("yes") or name in sheet]
    if 0 < (frame.select(pl.max_horizontal(sides).max()).item() or 0) < 0.01:
        raise sheet.error(
            f"with --price-format {style}, every price is under a hundredth. Drop the option, and "
            "end the heading with (¢) in any table that is in cents"
        )
