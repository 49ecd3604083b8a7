"""Tables with a row for each match, as `--columns contract=home/away` describes them."""

import numpy as np
import polars as pl

from bets.data.cells.sheet import Sheet, key
from bets.data.cells.text import as_text, first_rows
from bets.data.cells.times import TIMES

_LABELS = ("draw", "tie", "x", "home", "away", "over", "under", "yes", "no")
"""Sides that may be named outright, as in `contract=home/draw/away`."""
_MATCH = "the match"


def spread_sides(sheet: Sheet) -> None:
    """Give each side a row, with a column headed `a/b` for each such list in `--columns`."""
    first = {key(heading): heading for heading in reversed(sheet.frame.columns)}
    lists = [
        (
            key(ours),
            theirs.strip(),
            [first.get(key(part), part.strip()) for part in theirs.split("/")],
        )
        for ours, theirs in sheet.reading.renames()
        if "/" in theirs and key(theirs) not in first
    ]
    # A list with none of its headings here is meant for another table.
    lists = [
        each
        for each in lists
        if any(part in sheet.frame.columns for part in each[2])
        or all(key(part) in _LABELS for part in each[2])
    ]
    sides = next((parts for ours, _, parts in lists if ours == "contract"), None)
    if sides is None or (
        not any(part in sheet.frame.columns for part in sides) and "contract" in first
    ):
        return
    priced = {part for ours, _, parts in lists if ours != "contract" for part in parts}
    names = [_side(sheet, part, part in priced) for part in sides]
    count, height = len(sides), sheet.frame.height
    place = pl.int_range(count * height, eager=True)
    order = place % count * height + place // count
    stacked = []
    for ours, heading, parts in lists:
        if len(parts) != count:
            raise sheet.error(f"--columns has {count} sides, but {len(parts)} in {ours}={heading}")
        columns = names if ours == "contract" else [_column(sheet, part) for part in parts]
        if len({each.dtype for each in columns} - {pl.Null}) > 1:
            columns = [as_text(sheet, each) for each in columns]
        kind = next((each.dtype for each in columns if each.dtype != pl.Null), pl.String)
        stacked.append(pl.concat(each.cast(kind) for each in columns).gather(order).alias(heading))
    used = {part for _, _, parts in lists for part in parts}
    used -= {
        first.get(key(part)) for _, theirs in sheet.reading.renames() for part in theirs.split("+")
    }
    teams = [
        each
        for each, part in zip(names, sides, strict=True)
        if key(part) not in ("draw", "tie", "x")
    ]
    fixture = pl.select(
        pl.concat_str([each.str.strip_chars() for each in teams], separator=" v ")
    ).to_series()
    sheet.rows = sheet.lines().gather(place // count)
    wide = sheet.frame.with_columns(fixture.alias(_MATCH)).drop(used, strict=False)
    sheet.frame = wide[place // count].with_columns(stacked)
    sheet.sides = sides


def name_matches(sheet: Sheet) -> None:
    """Make each match a market, unless the table names them, once its headings are matched."""
    fixture = sheet.frame[_MATCH]
    if "market" in sheet:
        sheet.frame = sheet.frame.drop(_MATCH)
        return
    ended = any(name in sheet for name in ("winner", "result", "payout"))
    # Teams meet again. With a result on it each row is a match, and without it may be a new price.
    when = [as_text(sheet, sheet[name]) for name in reversed(TIMES) if name in sheet]
    for suffix in [*when, "(row " + sheet.lines().cast(pl.String) + ")"] if ended else []:
        match = first_rows(fixture.to_frame())[1]
        if not (again := pl.Series(np.bincount(match)[match] > len(sheet.sides))).any():
            break
        fixture = (fixture + (" " + suffix).fill_null("")).zip_with(again, fixture)
    sheet.frame = sheet.frame.with_columns(fixture.alias(_MATCH))
    sheet.headings["market"] = _MATCH


def _side(sheet: Sheet, part: str, priced: bool) -> pl.Series:
    """Return a side's name in each match. A column that holds its price does not hold its name."""
    if part in sheet.frame.columns and not priced:
        return as_text(sheet, sheet.frame[part])
    if priced or key(part) in _LABELS:
        return pl.repeat(part[:1].upper() + part[1:], sheet.frame.height, eager=True)
    return _column(sheet, part or "for a side")


def _column(sheet: Sheet, part: str) -> pl.Series:
    """Return one side's column. A gap in a list, as in `odds=home//away`, is blank."""
    if part and part not in sheet.frame.columns:
        raise sheet.error(
            f"there is no column {part}, which --columns names, among {sheet.listed()}"
        )
    return sheet.frame[part] if part else pl.Series().clear(sheet.frame.height)
