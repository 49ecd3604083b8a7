"""`bets.average_polls`: each region's margin and its uncertainty, from the polls known on a day."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from bets.data.tables.read import Reading, Source, read_moment, read_table
from bets.data.tables.repeats import has_repeats
from bets.errors import InputError
from bets.markets.names import folded, spelt_like
from bets.markets.tables import Table
from bets.options import sort_options
from bets.records import LONG, Result
from bets.sim.checks import require
from bets.sim.polls import weights
from bets.sim.polls.blend import blend
from bets.sim.polls.fit import names_in
from bets.sim.polls.numbering import one_spelling
from bets.sim.polls.ratings import Ratings
from bets.sim.polls.table import read_polls, with_blanks
from bets.sim.polls.weights import Method

_REGION = ("region", "state", "race")
_SHOWN = (
    *("row", "region", "pollster", "date", "margin", "house_effect", "trend", "adjusted"),
    *("effective_sample", "weight"),
)


@dataclass(frozen=True, kw_only=True)
class Average(Result):
    """Margins are the first side's lead in points."""

    date: dt.date
    days_to_go: int
    regions: pl.DataFrame
    """`region`, `polls`, `newest`, `plain_mean`, `average` with its `standard_error`, `undecided`,
    and the `mean` and `deviation` of the result. A blend adds `regression` and `polls_weight`."""
    pollsters: pl.DataFrame
    """`pollster`, `polls`, `weight` from its rating, and `house_effect`."""
    trend: pl.DataFrame = field(metadata=LONG, repr=False)
    """`date`, and the national `trend` then, less today's."""
    polls: pl.DataFrame = field(metadata=LONG, repr=False)
    """Each poll that counts, with its adjustments and its `weight` in its region."""


@dataclass(frozen=True)
class Polling:
    """Checked polls and what goes with them, ready to be averaged on any day."""

    polls: Table
    regions: Table | None
    predictors: Sequence[str]
    method: Method

    def on(self, day: dt.date | None, election_day: dt.date | None) -> Average:
        """Return the average at the end of a day, by default that of the last release."""
        frame, notes = self.polls.frame, self.polls.notes
        if day is None:
            day = min(cast(dt.date, frame["released"].max()), election_day or dt.date.max)
        if election_day is None:
            notes += ("With no election day, the deviations are for a vote held today.",)
        elif day > election_day:
            raise InputError(f"the date {day} is after the election day, {election_day}")
        days_to_go = ((election_day or day) - day).days
        known = weights.known_on(frame, day)
        if known.is_empty():
            raise InputError(f"{self.polls.source} has no poll released in the year to {day}")
        if left := frame.height - known.height:
            notes += (f"Polls left out, as not out by {day} or over a year old: {left:,}.",)
        regions, pollsters, polls, trend = weights.average(known, day, days_to_go, self.method)
        if self.regions and self.predictors:
            regions = blend(regions, self.regions, self.predictors, days_to_go)
        elif self.regions and (unpolled := {*self.regions.frame["region"]} - {*regions["region"]}):
            notes += (f"With no polls and no predictors, left out: {', '.join(sorted(unpolled))}.",)
        return Average(
            date=day,
            days_to_go=days_to_go,
            regions=regions,
            pollsters=pollsters,
            trend=trend,
            polls=polls[_SHOWN],
            notes=notes,
        )


def average_polls(
    polls: Source | None = None,
    *,
    date: str | dt.date | None = None,
    election_day: str | dt.date | None = None,
    ratings: Source | Ratings | None = None,
    regions: Source | None = None,
    predictors: str | Sequence[str] = (),
    **options: Any,
) -> Average:
    """Average polls that have a `pollster`, a `date`, and shares or a margin, by `region`.

    Only polls released by `date` count. `ratings` gives each pollster's `weight`. With
    `predictors`, which are columns of `regions`, each average is blended with a regression.
    """
    method, reading = sort_options(options, Method, Reading)
    if polls is None:
        raise InputError("name a study or a file of polls, as in: bets polls average 2008")
    table = None
    if regions is not None:
        table = read_table(regions, "regions", {"region": "text"}, reading=reading)
    polling = read_polling(polls, ratings, table, predictors, method, reading)
    return polling.on(
        day_of(date, "--date", reading), day_of(election_day, "--election-day", reading)
    )


def read_polling(
    source: Source,
    ratings: Source | Ratings | None,
    regions: Table | None,
    predictors: str | Sequence[str],
    method: Method,
    reading: Reading,
) -> Polling:
    """Read and check polls against their ratings and regions."""
    if predictors and regions is None:
        raise InputError("--predictors names columns of a --regions table, so it needs one")
    polls = _read(source, reading)
    if regions is not None:
        known = regions.frame["region"]
        require(regions, "region", folded(known).is_first_distinct(), "is listed twice")
        spelled = spelt_like(polls.frame["region"], known)
        listed = spelled.is_in(known.implode())
        require(polls, "region", listed, f"is not a region of {regions.source}")
        polls = replace(polls, frame=polls.frame.with_columns(spelled))
    return Polling(_rated(polls, ratings, reading), regions, names_in(predictors), method)


def day_of(value: str | dt.date | None, option: str, reading: Reading) -> dt.date | None:
    """Return the day that an option names."""
    if value is None:
        return None
    if type(value) is dt.date:
        return value
    return read_moment(value, option, reading).astimezone(ZoneInfo(reading.timezone)).date()


def _read(source: Source, reading: Reading) -> Table:
    optional = dict.fromkeys(_REGION, "text") | {"released": "date", "sample_size": "count"}
    table = read_polls(source, {"pollster": "text", "date": "date"}, optional, reading)
    frame, notes = table.frame, table.notes
    if named := [name for name in _REGION if name in frame.columns]:
        frame = frame.rename({named[0]: "region"})
    table = replace(table, frame=frame)
    if named:
        require(table, "region", frame["region"].is_not_null(), "needs a name, such as National")
    require(table, "released", pl.col("released") >= pl.col("date"), "is before the poll's date")
    require(
        table, "sample_size", pl.col("sample_size").is_between(1, 1e9), "is not a number of people"
    )
    if not named:
        frame = frame.with_columns(region=pl.lit("all"))
        notes += (f"{table.source} has no region column, so all its polls are of one race.",)
    if "released" not in frame.columns:
        notes += ("With no released column, a poll is taken as known on its date.",)
        frame = frame.hstack([frame["date"].alias("released")])
    frame = with_blanks(replace(table, frame=frame), "sample_size", "decided").frame
    if unsized := frame["sample_size"].null_count():
        notes += (f"Polls with no sample size, taken as {weights.SAMPLE} people: {unsized:,}.",)
    columns = {name: frame[name] for name in ("date", "margin", "undecided", "decided")}
    names = {}
    for name in ("region", "pollster"):
        spellings, numbers = one_spelling(frame[name])
        names[name], columns[f"{name}_number"] = spellings.gather(numbers), pl.Series(numbers)
    released = frame["released"]
    columns["released"] = released.fill_null(frame["date"]) if released.has_nulls() else released
    columns["sample_size"] = frame["sample_size"].fill_null(weights.SAMPLE)
    frame = pl.DataFrame({"row": frame["row"]} | columns | names)
    if has_repeats(frame, ["region_number", "pollster_number", "date", "margin"]):
        frame = frame.unique(list(columns), keep="first", maintain_order=True)
    if repeated := table.frame.height - frame.height:
        notes += (f"Repeats of a poll, left out: {repeated:,}.",)
    return Table(frame, table.source, notes)


def _rated(polls: Table, ratings: Source | Ratings | None, reading: Reading) -> Table:
    """Add `rated`, the weight of each poll's pollster. One with no rating is taken as average."""
    if ratings is None:
        return replace(
            polls, frame=polls.frame.hstack([pl.Series("rated", np.ones(polls.frame.height))])
        )
    source = ratings.pollsters if isinstance(ratings, Ratings) else ratings
    table = read_table(
        source, "ratings", {"pollster": "text", "weight": "number"}, None, reading, others=False
    )
    names = table.frame["pollster"]
    require(table, "pollster", folded(names).is_first_distinct(), "is listed twice")
    require(table, "weight", pl.col("weight").is_between(1e-6, 100), "is not above 0 and up to 100")
    rated = spelt_like(polls.frame["pollster"], names).replace_strict(
        names, table.frame["weight"], default=None, return_dtype=pl.Float64
    )
    frame, notes = polls.frame.with_columns(rated=rated), polls.notes
    if unrated := frame["rated"].null_count():
        notes += (f"Polls by pollsters with no rating, taken as average: {unrated:,}.",)
    return Table(frame.with_columns(pl.col("rated").fill_null(1)), polls.source, notes)
