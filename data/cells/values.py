"""Columns read as what they hold: numbers, probabilities, prices, odds and booleans.

Each parser takes a sheet and one of its columns. A blank becomes null, and anything else that
cannot be read is an error that names its cell.
"""

import math
from functools import partial
from typing import Any

import polars as pl

from bets.data.cells.numbers import (
    DOUBTFUL,
    HUNDREDTHS,
    as_floats,
    look_numeric,
    numbers,
    plain_numbers,
    respelled,
)
from bets.data.cells.sheet import Sheet, key, unit
from bets.data.cells.text import SHORT, as_text, by_spelling, text, words
from bets.errors import bad_cell
from bets.markets.odds import STYLES, decimal_odds
from bets.markets.tables import WITHDRAWN_WORDS

TRUTHS = dict.fromkeys(["true", "yes", "y", "t", "won", "win"], True)
TRUTHS |= dict.fromkeys(["false", "no", "n", "f", "lost", "lose", "loss"], False)
_NO_ODDS = [*WITHDRAWN_WORDS, "off"]
_DAY_COUNTS = (42_000, 52_000)
"""A spreadsheet's numbers for the days from 2015 to 2042."""


def boolean(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return true or false."""
    if cells.dtype == pl.Boolean:
        return cells
    written = words(sheet, cells)
    truths = TRUTHS | {"1": True, "0": False, "1.0": True, "0.0": False}
    values = written.replace_strict(truths, default=None, return_dtype=pl.Boolean)
    sheet.refuse(values.is_null() & written.is_not_null(), cells, "{} is not yes or no")
    return values


def holds_truths(sheet: Sheet, cells: pl.Series, *, digits: bool = False) -> bool:
    """Return whether a column is all yes and no, among which 1 and 0 count with `digits`."""
    if cells.dtype == pl.Boolean:
        return True
    if cells.dtype.is_numeric() and not digits:
        return not cells.count()
    truths = [*TRUTHS, "0", "1"] if digits else list(TRUTHS)
    return words(sheet, cells.unique()).is_in(truths).all()


def bare_numbers(sheet: Sheet, cells: pl.Series) -> pl.Series | None:
    """Return finite numbers, or None if any has a unit of its own, as 62% does."""
    values, bare = numbers(sheet, cells)
    return _finite(sheet, cells, values) if bare is None else None


def number(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return finite numbers. 62% and 62¢ are 0.62."""
    return _finite(sheet, cells, numbers(sheet, cells)[0])


def points(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return finite numbers in percentage points: 3.5 and 3.5% are both 3.5."""
    values, bare = numbers(sheet, cells)
    values = values if bare is None else values.zip_with(bare, (values * 100).round(12))
    return _finite(sheet, cells, values)


def amount(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return numbers that are not below 0."""
    values = number(sheet, cells)
    if span(values)[0] < 0:
        sheet.refuse(values < 0, cells, "{} is below 0")
    return values


def count(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return numbers of people, among which 1,500 and 1.500 can only be thousands."""
    if cells.dtype == pl.String:
        cells = cells.str.replace(r"^\s*([1-9]\d{0,2})[.,](\d{3})\s*$", "${1}${2}")
    return number(sheet, cells)


def probability(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return numbers from 0 to 1."""
    hint = "Write it with a % sign, or pass --percent if the column is in percent"
    return _share(sheet, cells, sheet.reading.percent, "a probability", hint)


def fraction(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return numbers from 0 to 1 that no option scales, such as rates and payouts."""
    return _share(sheet, cells, False, "a share", "5% is 0.05")


def price(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return the cost of a unit that pays 1, from 0 to 1."""
    hint = (
        "It could be cents, percent or odds: pass --price-format cents, percent, decimal or "
        "american"
    )
    style = sheet.reading.price_format
    if style in STYLES:
        hint = "If this column holds odds, give it to back, lay or odds with --columns"
    hundredths = style in ("cents", "percent")
    return _share(sheet, cells, hundredths, "a price", hint)


def price_paid(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return the prices of trades, for which `--price-format cents` may not have been meant."""
    under_one = span(number(sheet, cells))[1] < 1
    return fraction(sheet, cells) if under_one else price(sheet, cells)


def holds_odds(sheet: Sheet, cells: pl.Series) -> bool:
    """Return whether a column that could hold any kind of price holds odds."""
    if sheet.reading.price_format in STYLES:
        # The option serves every table of a command, and some may hold prices from 0 to 1.
        bare = respelled(sheet, cells) if cells.dtype == pl.String else cells
        low, high = span(bare.cast(pl.Float64, strict=False))
        return not 0 <= low <= high <= 1 and not _marked(cells, HUNDREDTHS)
    return _starts_marked(cells, r"(?i)^\s*(?:\d+\s*/\s*\d+|ev|[-+]\d{3,}\s*$)")


def odds(sheet: Sheet, cells: pl.Series, *, exchange: bool = False) -> pl.Series:
    """Return decimal odds."""
    if _starts_marked(cells, r"[^\d.]"):
        return by_spelling(sheet, cells, partial(_odds, exchange=exchange))
    return _odds(sheet, cells, exchange)


def _odds(sheet: Sheet, cells: pl.Series, exchange: bool) -> pl.Series:
    style = sheet.reading.price_format
    if _starts_marked(cells, "[%¢]") or (style == "percent" and not exchange):
        values = price(sheet, cells)
        sheet.refuse((values == 0) | (values == 1), cells, "{} is a certainty, which has no odds")
        return 1 / values
    read = _spelled_odds(sheet, cells)
    if exchange and (empty := read.cast(pl.Float64, strict=False).eq_missing(0)).any():
        # Trading software writes an empty side as 0.
        read = read.set(empty, None)
    values = decimal_odds(
        read,
        style if style in STYLES else None,
        lambda index, cause: bad_cell(sheet.source, sheet.line(index), cells.name, cause),
        exchange=exchange,
    )
    if style is None and (values > _DAY_COUNTS[0]).any():
        cause = (
            "{} could be the day count that a spreadsheet makes of odds such as 5/2. Retype it as "
            "text, or pass --price-format decimal"
        )
        sheet.refuse(values.is_between(*_DAY_COUNTS) & (values % 500 > 1), cells, cause)
    return values


def _spelled_odds(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return odds as numbers, or as plain text where a sign or a fraction is part of them."""
    if cells.dtype.is_numeric():
        return numbers(sheet, cells)[0]
    cells = as_text(sheet, cells)
    if (plain := as_floats(sheet, cells)) is not None:
        return cells if cells.str.starts_with("+").any() else plain
    written = respelled(sheet, cells).replace(_NO_ODDS, None)
    if sheet.reading.decimal_mark is None:
        # Whatever the rest of the table does, 1,909 is likelier short odds than very long.
        short = cells.str.contains(r"^\s*\d[.,]\d{3}\s*$")
        sheet.refuse(short & ~written.str.contains(r"\.|00[01]$"), cells, DOUBTFUL)
    return written


def variable(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return a column of unknown kind as numbers or booleans if it is those, and else as text."""
    if cells.dtype != pl.String:
        return cells
    if (values := as_floats(sheet, cells)) is not None:
        return values
    seen = words(sheet, cells.unique()).drop_nulls()
    truths = seen.is_in(list(TRUTHS))
    # A lone letter may be a party or a grade, unless the column is all Y and N.
    spelled = (truths & (seen.str.len_chars() > 1)).any() or set(seen.head(3)) == {"y", "n"}
    if spelled and (truths | seen.is_in(["0", "1"])).all():
        return boolean(sheet, cells)
    return numbers(sheet, cells)[0] if look_numeric(seen) else text(sheet, cells)


def span(values: pl.Series) -> tuple[Any, Any]:
    """Return the least and greatest of some numbers. With none, no test of range fails."""
    low = values.min()
    return (math.inf, -math.inf) if low is None else (low, values.max())


def _share(sheet: Sheet, cells: pl.Series, hundredths: bool, what: str, hint: str) -> pl.Series:
    values, bare = numbers(sheet, cells)
    values = _finite(sheet, cells, values)
    if hundredths or unit(cells.name) in ("%", "¢"):
        scaled = (values / 100).round(14)
        if not hundredths and bare is None and span(values)[1] < 1:
            # A spreadsheet shows 62% under such a heading, but holds 0.62.
            cause = f"{{}} could be out of 1 or of 100: take the unit off the heading. {hint}"
            sheet.refuse(values > 0, cells, cause)
        values = scaled if bare is None else scaled.zip_with(bare, values)
    low, high = span(values)
    if low < 0 or high > 1:
        sheet.refuse((values < 0) & (values > -100), cells, f"{{}} is not {what} from 0 to 1")
        limit = "100" if hundredths else f"1. {hint}"
        sheet.refuse(abs(values) > 1, cells, f"{{}} is not {what} from 0 to {limit}")
    return values


def _finite(sheet: Sheet, cells: pl.Series, values: pl.Series) -> pl.Series:
    if not math.isfinite(values.sum()):
        sheet.refuse(~values.is_finite(), cells, "{} is not a number")
    return values


def _marked(cells: pl.Series, pattern: str) -> bool:
    return cells.dtype == pl.String and cells.str.contains(pattern).any()


def _starts_marked(cells: pl.Series, pattern: str) -> bool:
    return cells.dtype == pl.String and _marked(cells.drop_nulls().head(SHORT), pattern)


def extras(sheet: Sheet) -> pl.DataFrame | None:
    """Return the user's own columns, once for each `row`."""
    names = [name for name in sheet.others() if key(name) not in {"row", *sheet.ignored}]
    if not names:
        return None
    own = plain_numbers(sheet, sheet.frame[names]).insert_column(0, sheet.lines())
    return own.gather_every(len(sheet.sides)) if sheet.sides else own
