"""Dates and times as people write them, to moments in UTC."""

import re
from collections.abc import Callable

import polars as pl

from bets.data.cells.sheet import UNNAMED, Sheet, unit
from bets.data.cells.text import BLANKS, by_spelling, computed, text
from bets.data.cells.values import span
from bets.data.cells.written_times import DAY, NOT_A_TIME, written_times

TIMES = ("time", "timestamp", "date")
"""The names of a table's time, best first."""
UTC = pl.Datetime("us", "UTC")
_BLANK = f"(?i)^(?:{'|'.join(BLANKS)}|nat)$"
_TICKS_IN_DAY = {"ms": DAY // 1000, "us": DAY, "ns": DAY * 1000}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?")
# A spreadsheet holds a time of day as a moment on its day zero.
_NO_DAY = r"(?:1899-12-3\d )"
_Times = pl.Series | pl.DataFrame
"""Dates or datetimes where a column is all of one kind, and else its `written_times`."""


def moments(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return times in UTC. A bare date is the last microsecond of that day."""
    return _read(sheet, cells, _in_utc)


def dates(sheet: Sheet, cells: pl.Series) -> pl.Series:
    """Return the days that were written, whatever the time of day."""
    return _read(sheet, cells, _as_days)


def _in_utc(sheet: Sheet, cells: pl.Series, read: _Times) -> pl.Series:
    zone = "UTC" if unit(cells.name) == "utc" else sheet.reading.timezone
    if isinstance(read, pl.DataFrame):
        return _place(sheet, cells, read, zone)
    if read.dtype == pl.Date:
        return _localize(sheet, cells, _end_of_day(read), zone, pl.Series([True]))
    if read.dtype.time_zone is None:  # type: ignore[attr-defined]
        return _localize(sheet, cells, read.dt.cast_time_unit("us"), zone, pl.Series([False]))
    return read if read.dtype == UTC else read.dt.convert_time_zone("UTC").cast(UTC)


def _as_days(sheet: Sheet, cells: pl.Series, read: _Times) -> pl.Series:
    return (read["clock"] if isinstance(read, pl.DataFrame) else read).dt.date().alias(cells.name)


def _read(
    sheet: Sheet, cells: pl.Series, finish: Callable[[Sheet, pl.Series, _Times], pl.Series]
) -> pl.Series:
    if cells.dtype in (pl.Date, pl.Datetime):
        if not _in_our_era(cells):
            years = cells.dt.year().alias(cells.name)
            sheet.refuse(~years.is_between(1900, 2199), years, "the year {} is out of range")
        return finish(sheet, cells, cells)
    if cells.dtype == pl.String and (read := _iso(cells)) is not None:
        return finish(sheet, cells, read)
    return by_spelling(sheet, cells, lambda own, seen: finish(own, seen, _not_iso(own, seen)))


def _not_iso(sheet: Sheet, cells: pl.Series) -> _Times:
    written = text(sheet, cells)
    written = written.set(written.str.contains(_BLANK), None)
    numbers = written.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.null_count() > written.null_count():
        return written_times(sheet, written)
    return _counted(sheet, cells, numbers)


def _in_our_era(times: pl.Series) -> bool:
    """Return whether times lie from 1900 to 2200. Polars takes the 03 of 03-04-20 for a year."""
    low, high = span(times.cast(pl.Int64))
    day = _TICKS_IN_DAY[times.dtype.time_unit] if isinstance(times.dtype, pl.Datetime) else 1
    return bool(low >= -25_567 * day and high <= 84_006 * day)


def _iso(cells: pl.Series) -> pl.Series | None:
    """Return times that all have one shape of ISO 8601, which Polars reads at full speed."""
    shape = _ISO.fullmatch(str(cells.first(ignore_nulls=True)))
    if shape is None:
        return None
    gap, seconds, part, zone = shape.groups()
    parsed = pl.nth(0).str.to_date("%Y-%m-%d", strict=False)
    if gap is not None:
        ending = "" if zone is None else "Z" if zone == "Z" else "%z"
        clock = "%H:%M" + ":%S" * bool(seconds) + "%.f" * bool(part) + ending
        parsed = pl.nth(0).str.to_datetime(f"%Y-%m-%d{gap}{clock}", time_unit="us", strict=False)
        parsed = parsed.dt.replace_time_zone("UTC") if zone == "Z" else parsed
    read = computed(cells, parsed)
    return read if read.null_count() == cells.null_count() and _in_our_era(read) else None


def _counted(sheet: Sheet, cells: pl.Series, numbers: pl.Series) -> pl.Series:
    """Read Unix times, 20241105, and a spreadsheet's count of days. Their ranges do not overlap."""
    low, high = span(numbers)
    if not numbers.is_nan().any():
        if low >= 19_000_101 and high <= 22_000_101:
            read = numbers.cast(pl.Int64).cast(pl.String).str.to_date("%Y%m%d", strict=False)
            sheet.refuse(read.is_null() & numbers.is_not_null(), cells, NOT_A_TIME)
            return read
        if low >= 20_000 and high <= 80_000:
            if (numbers == numbers.floor()).all():
                return (numbers - 25_569).cast(pl.Int32).cast(pl.Date)
            seconds = ((numbers - 25_569) * 86_400).round().cast(pl.Int64)
            return (seconds * 1_000_000).cast(pl.Datetime("us"))
        # From 1979 on, so that 202411051830 is not taken for milliseconds.
        for per_second in (1, 1e3, 1e6, 1e9):
            if 3e8 * per_second <= low and high <= 7e9 * per_second:
                return (numbers * (1e6 / per_second)).round().cast(pl.Int64).cast(UTC)
    sheet.refuse(numbers.is_not_null(), cells, NOT_A_TIME)
    raise AssertionError


def _end_of_day(days: pl.Series) -> pl.Series:
    return (days.cast(pl.Int64) * DAY + (DAY - 1)).cast(pl.Datetime("us"))


def _place(sheet: Sheet, cells: pl.Series, parts: pl.DataFrame, zone: str) -> pl.Series:
    """Return the moments of `written_times`, each in the zone that it names or else in `zone`."""
    clock, offset = parts["clock"], parts["offset"]
    if not (offset.count() or parts["zone"].count()):
        return _localize(sheet, cells, clock, zone, parts["bare"]).alias(cells.name)
    placed = (clock.cast(pl.Int64) - offset.cast(pl.Int64) * 60_000_000).cast(UTC)
    zones = parts["zone"].fill_null(zone).set(offset.is_not_null(), None)
    for name in zones.unique(maintain_order=True).drop_nulls():
        here = zones.eq_missing(name)
        if name != zone and not _is_zone(name):
            sheet.refuse(here, cells, "the zone of {} is not clear: write an offset such as -05:00")
        local = clock.set(~here, None)
        placed = placed.fill_null(_localize(sheet, cells, local, name, parts["bare"]))
    return placed.alias(cells.name)


def _is_zone(name: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return "/" in name


def _localize(
    sheet: Sheet, cells: pl.Series, clock: pl.Series, zone: str, bare: pl.Series
) -> pl.Series:
    """Return the moments at which a zone's clocks showed these times."""
    if zone == "UTC":
        return clock.dt.replace_time_zone("UTC")
    placed = clock.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    if placed.null_count() > clock.null_count():
        late = clock.dt.replace_time_zone(zone, ambiguous="latest", non_existent="null")
        skipped = late.is_null() & clock.is_not_null()
        sheet.refuse(
            skipped, cells, f"{{}} never happened in {zone}, where the clocks went forward"
        )
        choice = sheet.reading.repeated_hour
        if choice is None:
            sheet.refuse(
                placed.is_null() & clock.is_not_null() & ~bare,
                cells,
                f"{{}} happened twice in {zone}, where the clocks went back: add its offset, "
                "or pass --repeated-hour first or second",
            )
        early = clock.dt.replace_time_zone(zone, ambiguous="earliest")
        placed = late.zip_with(clock.is_null() | bare | (choice != "first"), early)
    return placed.dt.convert_time_zone("UTC")


def time_of(sheet: Sheet) -> pl.Series | None:
    """Return a table's times, from `time`, `timestamp` or `date`, or a date beside a clock."""
    names = [name for name in TIMES if name in sheet]
    if not names:
        # pandas saves an index of times under no heading.
        index = sheet.frame.get_column(f"{UNNAMED}1", default=pl.Series([None]))
        return moments(sheet, index) if _ISO.fullmatch(str(index.first())) else None
    cells = sheet[names[0]]
    if names[0] != "date" and "date" in sheet:
        first = text(sheet, cells.drop_nulls().head(20))
        if first.str.contains(rf"(?i)^{_NO_DAY}?\d\d?(?::\d\d|\s*[ap]m)").all():
            clock = text(sheet, cells).str.replace(f"^{_NO_DAY}", "")
            days = dates(sheet, sheet["date"]).cast(pl.String)
            cells = (days + (" " + clock).fill_null("")).alias(cells.name)
    return moments(sheet, cells)
