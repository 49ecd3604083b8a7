"""Tables in memory: pandas frames, taken without importing pandas, and plain Python values."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from bets.data.cells.sheet import Sheet, headings
from bets.data.reading import Reading
from bets.errors import InputError


def from_pandas(frame: Any, name: str, reading: Reading) -> Sheet:
    """Convert column by column, since Polars' own conversion needs pyarrow."""
    index = frame.index
    if any(level is not None and level not in frame.columns for level in index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif index.dtype.kind == "M" and "time" not in frame.columns:
        frame = frame.rename_axis("time").reset_index()
    names = headings([str(heading) for heading in frame.columns], name)
    kinds = set(frame.dtypes)
    if len(kinds) == 1 and kinds <= {np.dtype(each) for each in ("bool", "int64", "float64")}:
        # Scenarios are many columns of one kind, and pandas is slow to hand them over singly.
        block = np.ascontiguousarray(frame.to_numpy().T)
        whole = [pl.Series(*each, nan_to_null=True) for each in zip(names, block, strict=True)]
        return Sheet(pl.DataFrame(whole), name, reading)
    columns = []
    for heading, (_, cells) in zip(names, frame.items(), strict=True):
        if getattr(cells.dtype, "tz", None) is not None:
            moments = cells.dt.tz_convert(None).to_numpy().astype("datetime64[us]")
            columns.append(pl.Series(heading, moments).dt.replace_time_zone("UTC"))
        elif cells.dtype.kind == "M":
            columns.append(pl.Series(heading, cells.to_numpy().astype("datetime64[us]")))
        elif cells.dtype.kind in "biuf" and not hasattr(cells.dtype, "na_value"):
            columns.append(pl.Series(heading, cells.to_numpy(), nan_to_null=True))
        else:
            columns.append(_series(heading, cells.to_numpy(dtype=object, na_value=None).tolist()))
    sheet = Sheet(pl.DataFrame(columns), name, reading)
    if midnights_as_dates(sheet):
        sheet.note(f"The times in {name} are all midnight with no zone, so they count as dates.")
    return sheet


def from_rows(rows: Sequence[Any], name: str, reading: Reading) -> Sheet:
    """Convert a list of dicts or of named tuples. A key that a row lacks is a blank."""
    if {*map(type, rows)} != {dict}:
        rows = [_as_dict(row, f"{name}, row {place}") for place, row in enumerate(rows, 2)]
    keys = dict.fromkeys(chain.from_iterable(rows))
    columns = {key: list(map(dict.get, rows, repeat(key))) for key in keys}
    return from_columns(columns, name, reading)


def _as_dict(row: Any, place: str) -> dict[Any, Any]:
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if not isinstance(row, Mapping):
        kind = type(row).__name__
        raise InputError(f"{place}: each row must be a dict from headings to values, not {kind}")
    return dict(row)


def from_columns(columns: Mapping[Any, Any], name: str, reading: Reading) -> Sheet:
    """Convert a dict of lists or arrays. A single value serves every row."""
    names = headings([str(heading) for heading in columns], name)
    given = dict(zip(names, columns.values(), strict=True))
    lengths = {heading: len(cells) for heading, cells in given.items() if is_column(cells)}
    height = max(lengths.values(), default=1)
    series = []
    for heading, cells in given.items():
        if isinstance(cells, Mapping | set) or getattr(cells, "ndim", 1) > 1:
            raise InputError(f"{name}: the column {heading} must be a list of values, one a row")
        if lengths.get(heading, height) != height:
            raise InputError(
                f"{name}: the column {heading} has {lengths[heading]:,} values, but "
                f"{max(lengths, key=lengths.__getitem__)} has {height:,}"
            )
        series.append(_series(heading, cells if heading in lengths else [cells] * height))
    return Sheet(pl.DataFrame(series), name, reading)


def is_column(cells: Any) -> bool:
    """Return whether a value holds several cells."""
    return (
        hasattr(cells, "__len__") and not isinstance(cells, str) and getattr(cells, "ndim", 1) > 0
    )


def _series(heading: str, cells: Any) -> pl.Series:
    """Return one column. Values of mixed kinds become text, as they would in a file."""
    if isinstance(cells, pl.Series):
        return cells.alias(heading)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return pl.Series(heading, cells, nan_to_null=True)
    if isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
        return pl.Series(heading, cells if cells.dtype == "M8[D]" else cells.astype("M8[us]"))
    values = list(cells)
    kinds = {*map(type, values)} - {type(None)}
    # NaN, which alone differs from itself, is the blank of NumPy and pandas.
    if kinds in ({float}, {int, float}):
        return pl.Series(heading, values, dtype=pl.Float64).fill_nan(None)
    if any(issubclass(kind, float) for kind in kinds):
        values = [None if isinstance(each, float) and each != each else each for each in values]
        kinds = {*map(type, values)} - {type(None)}
    if kinds == {datetime} and (times := _times(values)) is not None:
        return times.alias(heading)
    if kinds not in ({str}, {bool}, {int}, {date}):
        values = [None if value is None else str(value) for value in values]
    return pl.Series(heading, values, strict=False)


def _times(values: list[datetime | None]) -> pl.Series | None:
    """Return times that all have no zone, or all have UTC. Others are read as they are written."""
    zones = {*map(attrgetter("tzinfo"), filter(None, values))}
    if {*map(str, zones)} not in ({"None"}, {"UTC"}):
        return None
    # Subtracting within one zone is twice as quick as Polars' own conversion.
    epoch, tick = datetime(1970, 1, 1, tzinfo=zones.pop()), timedelta(microseconds=1)
    ticks = [each and (each - epoch) // tick for each in values]
    return pl.Series(ticks, dtype=pl.Int64).cast(pl.Datetime("us", "UTC" if epoch.tzinfo else None))


def midnights_as_dates(sheet: Sheet) -> bool:
    """Restore the dates that Excel and pandas hold as midnights, and say if there were any."""
    naive = (c for c in sheet.frame if isinstance(c.dtype, pl.Datetime) and not c.dtype.time_zone)
    dates = [cells.dt.date() for cells in naive if (cells.dt.truncate("1d") == cells).all()]
    if dates:
        sheet.frame = sheet.frame.with_columns(dates)
    return bool(dates)
