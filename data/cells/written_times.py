"""Dates and times that are not ISO 8601. Each different day is read once.

The time of day is split off first, because a long table has few days but many moments.
"""

import re
from collections.abc import Callable
from datetime import date
from itertools import filterfalse

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats
from bets.data.cells.sheet import Sheet
from bets.data.cells.text import first_rows, once_each
from bets.frames import with_blanks

NOT_A_TIME = "{} is not a date or time such as 2024-11-05 or 2024-11-05 18:30"
DAY = 86_400_000_000
"""In microseconds."""
_AFTER_THE_DAY = (
    r"(?i)(?:(?:t|[,\s]+(?:at\s+)?)(?<hour>\d\d?)"
    r"(?:[:.h](?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<part>\d+))?)?\s*(?<half>[ap]\.?m\b\.?)?"
    r"|\s*(?<lone_half>[ap]\.?m\b\.?))"
    r"(?:\s*(?:utc|gmt)?\s*(?<sign>[-+])(?<east>\d\d?):?(?<more>\d\d)?(?:\s*[\[(].*[\])])?)?)?"
    r"\s*(?:\(?(?<zone>[a-z][a-z_/]*)\)?)?$"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d)?"
# 20241105T183000, Tue Nov 5 18:30:00 UTC 2024, and 18:30 25/11/2024.
_CLOCK_LAST = {
    r"^(\d{8})T(\d\d)(\d\d)(\d\d)": "$1 $2:$3:$4",
    rf"^([A-Za-z ]+\d\d?) ({_CLOCK}(?: \S+)?) (\d{{4}})$": "$1 $3 $2",
    rf"(?i)^({_CLOCK}(?: ?[ap]m)?),? (.+)$": "$2 $1",
}
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.,\s]+)(\d\d?)[-/.,\s]+(\d+)")
# Hours east of UTC. CST and IST are left out, since each names several zones.
_OFFSETS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "AEST": 10, "AEDT": 11}
_OFFSETS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONES = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:end]: at for at, name in enumerate(_MONTHS.split(), 1) for end in (3, len(name))}
_MONTH["sept"] = 9
_FILLER = re.compile(f"st|nd|rd|th|of|{_WEEKDAY}")
_TOKEN = re.compile(r"[0-9]+|[a-z]+|[^-/.,'\s]")
_ON_A_WEEKDAY = re.compile(rf"(?i)^{_WEEKDAY}\.?,?\s+")
_NO_TIME = np.datetime64("NaT", "us").astype(np.int64)
_EPOCH = date(1970, 1, 1).toordinal()


def written_times(sheet: Sheet, cells: pl.Series) -> pl.DataFrame:
    """Return for each cell its `clock`, whether it is a `bare` date, and its `offset` or `zone`."""
    usual, filled = cells.fill_null(""), cells.is_not_null().to_numpy()
    if usual.str.contains("|".join(f"(?:{each})" for each in _CLOCK_LAST)).any():
        for pattern, rewritten in _CLOCK_LAST.items():
            usual = usual.str.replace(pattern, rewritten)
    starts = usual.str.replace(_AFTER_THE_DAY, "")
    firsts, day = first_rows(starts.to_frame())

    def refuse(wrong: Bools, cause: str) -> None:
        sheet.refuse(pl.Series(wrong & filled), cells, cause)

    days = [_ON_A_WEEKDAY.sub("", each) for each in starts[firsts].to_list()]
    order, midnights = _days(sheet, days, lambda wrong, cause: refuse(wrong[day], cause))
    clocks = once_each(usual.str.strip_prefix(starts).to_frame("clock"), _clocks)
    midnight, elapsed = midnights[day], clocks["elapsed"].to_numpy()
    cause = NOT_A_TIME + (f" (the column's dates are {order})" if order else "")
    refuse(np.isnan(midnight + elapsed), cause)
    clock = np.nan_to_num(midnight).astype(np.int64) * DAY + elapsed.astype(np.int64)
    return clocks.hstack([pl.Series("clock", np.where(filled, clock, _NO_TIME).view("M8[us]"))])


def _clocks(written: pl.DataFrame) -> pl.DataFrame:
    """Return the microseconds `elapsed` in the day, null if impossible, with what else is said."""
    parts = written.to_series().str.extract_groups(_AFTER_THE_DAY).struct.unnest()
    numbers = parts.select(
        pl.col("hour", "minute", "second", "east", "more"),
        pl.coalesce("half", "lone_half").str.contains("(?i)p"),
        pl.col("part").str.pad_end(6, "0").str.head(6),
        pl.col("sign") == "-",
    )
    hour, minute, second, east, more, afternoon, micro, west = (
        each.cast(pl.Float64, strict=False).to_numpy() for each in numbers
    )
    minute, second, more, micro = np.nan_to_num([minute, second, more, micro])
    bare, zone = parts["hour"].is_null().to_numpy(), parts["zone"]
    on_dial = np.where(hour <= 12, hour % 12 + 12 * afternoon, np.nan)
    hour = np.where(np.isnan(afternoon), hour, on_dial)
    elapsed = np.where(bare, DAY - 1, (hour * 3600 + minute * 60 + second) * 1_000_000 + micro)
    offset = (1 - 2 * west) * (east * 60 + more)
    elapsed[(minute > 59) | (second > 59) | (elapsed > DAY) | (abs(offset) > 14 * 60)] = np.nan
    for name in filter(None, zone.unique()):
        here = zone.eq_missing(name)
        if name.upper() in _OFFSETS:
            offset[here.to_numpy() & np.isnan(offset)] = 60 * _OFFSETS[name.upper()]
        zone = zone.set(here, None if name.upper() in _OFFSETS else _ZONES.get(name, name))
    return with_blanks({"elapsed": elapsed, "bare": bare, "offset": offset}).hstack([zone])


def _days(
    sheet: Sheet, days: list[str], refuse: Callable[[Bools, str], None]
) -> tuple[str | None, Floats]:
    """Return the order of any dates such as 3/4/2020, and each day's number from 1970, or NaN."""
    either = {day: found for day in days if (found := _EITHER_ORDER.fullmatch(day))}
    short = {day: found for day, found in either.items() if len(found[4]) == 2}
    firsts, lasts = ({int(found[at]) for found in short.values()} for at in (1, 4))
    # Where the last number changes more than the first, it is likelier the day than the year.
    if sheet.reading.date_order is None and len(lasts) > len(firsts) and max(lasts) <= 31:
        cause = "{} could be year first: write years in full, or pass --date-order if it is not"
        refuse(np.array([day in short for day in days]), cause)
    order = sheet.reading.date_order or _date_order(sheet, list(either.values()))
    if order is None and either:
        doubtful = {day for day, found in either.items() if int(found[1]) != int(found[3])}
        hint = "{} could be day first or month first: pass --date-order day-first or month-first"
        refuse(np.array([day in doubtful for day in days]), hint)
    return order, np.array([_day(day, either.get(day), order) for day in days], float)


def _day(text: str, either: re.Match[str] | None, order: str | None) -> int | None:
    """Return the number from 1970 of the day that some text names in full, or None."""
    try:
        if either:
            month, day = either.group(1, 3) if order == "month-first" else either.group(3, 1)
            year = either[4]
        else:
            year, month, day = _year_month_day(text)
        # Two-digit years run from 1970 to 2069, whatever year it is now.
        whole = int(year) if len(year) > 2 else 1970 + (int(year) - 70) % 100
        found = date(whole, _MONTH.get(month) or int(month), int(day))
    except (ValueError, ArithmeticError):
        return None
    return found.toordinal() - _EPOCH if 1900 <= found.year <= 2200 else None


def _year_month_day(text: str) -> tuple[str, str, str]:
    """Return the parts of a date that starts with its year, or that names its month."""
    parts = _TOKEN.findall(text.lower())
    parts = parts if len(parts) == 3 else list(filterfalse(_FILLER.fullmatch, parts))
    if len(parts) == 1 and len(parts[0]) == 8:
        return parts[0][:4], parts[0][4:6], parts[0][6:]
    first, second, third = parts
    if first in _MONTH:
        return third, first, second
    if int(first) > 31:
        return first, second, third
    if second not in _MONTH:
        raise ValueError(text)
    return third, second, first


def _date_order(sheet: Sheet, days: list[re.Match[str]]) -> str | None:
    """Return the order that these days prove, or else the other dates of their table."""
    if not days:
        return None
    own = pl.Series([f"{found[1]}/{found[3]}/{found[4]}" for found in days])
    for cells in (own, *(each for each in sheet.frame if each.dtype == pl.String)):
        day = cells.str.contains(r"(?:^\D*|\s)(?:1[3-9]|[23]\d)[-/.]\d\d?[-/.]\d\d").sum()
        month = cells.str.contains(r"(?:^\D*|\s)\d\d?[-/.](?:1[3-9]|[23]\d)[-/.]\d\d").sum()
        if day or month:
            return "day-first" if day >= month else "month-first"
    if all(found[2].strip() == "." for found in days):
        sheet.note(f"Dates with dots in {sheet.source} are read day first.")
        return "day-first"
    return None
