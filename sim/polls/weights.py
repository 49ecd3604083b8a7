"""One day's poll average, from clean polls. Variances are in squared points of the margin.

docs/polls.md says where the constants come from.
"""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Floats, Ints
from bets.sim.polls.numbering import pairs, renumbered

OLDEST = 365
"""Polls older than this many days are left out."""
SAMPLE = 600
"""The sample size of a poll that gives none."""
METHOD_VARIANCE = 3.5**2
"""What one pollster gets wrong in one region, however many people it asks."""
POLL_VARIANCE = 1e4 / SAMPLE + METHOD_VARIANCE
"""The error of one ordinary poll: its sampling and its method."""
SHARED_VARIANCE = 3.0**2
"""What all pollsters get wrong together."""
UNDECIDED_ERROR = 0.2
"""Points of doubt for each point of undecided voters."""
USUAL_UNDECIDED = 10.0
"""For a poll that gives only a margin: the mean of final polls before 2008."""
DRIFT = 0.23
"""Variance added by each day to go."""
LOCAL_DRIFT = 0.08
"""Variance added by each day of a poll's age: the part that the national trend cannot mend."""
USUAL_SCATTER = 6.0**2
"""The variance of US states' swings about the national one, from 2000 to 2016."""
USUAL_REGIONS = 4
"""How many regions that counts for, so that the scatter of a few is not trusted too far."""
PLAIN_DAYS = 30


@dataclass(frozen=True)
class Method:
    """The choices that a user can change."""

    half_life: float = 14.0
    undecided: str = "even"


class Averaged(NamedTuple):
    regions: pl.DataFrame
    pollsters: pl.DataFrame
    polls: pl.DataFrame
    trend: pl.DataFrame


class _Weighed(NamedTuple):
    """The first three fields have a row for each region, and the rest one for each poll."""

    regions: pl.Series
    newest: Ints
    """The age of the newest poll."""
    standard_error: Floats
    region: Ints
    pollster: Ints
    variance: Floats
    effective_sample: Floats
    weight: Floats
    """A share of the region's."""


def known_on(polls: pl.DataFrame, day: date) -> pl.DataFrame:
    """Return the polls that were out by the end of a day, each with its `age`."""
    today = np.datetime64(day, "D")
    age = (today - polls["date"].to_numpy()).astype(np.intp)
    known = (polls["released"].to_numpy() <= today) & (age <= OLDEST)
    aged = polls.hstack([pl.Series("age", age)])
    return aged if known.all() else aged.filter(known)


def average(polls: pl.DataFrame, day: date, days_to_go: int, method: Method) -> Averaged:
    """Average the polls that `known_on` returns.

    Their columns are `region` and `pollster`, each with a `_number`, and `date`, `age`, `margin`,
    `undecided`, `decided`, `sample_size` and `rated`, the pollster's weight.
    """
    # An election needs only this module's constants, and the trend's SciPy is slow to import.
    from bets.sim.polls.trend import house_and_trend

    weighed = _weigh(polls, method.half_life)
    region, pollster, weight = weighed.region, weighed.pollster, weighed.weight
    age, margin = polls["age"].to_numpy(), polls["margin"].to_numpy()
    undecided = polls["undecided"].fill_null(USUAL_UNDECIDED).to_numpy()
    allocated = margin
    if method.undecided == "proportional":
        allocated = margin * (1 + np.nan_to_num(undecided / polls["decided"].to_numpy()))
    # Take out house effects, and move each poll as the country has moved since it was taken.
    house, trend = house_and_trend(allocated, weighed.variance, region, pollster, age)
    adjusted = allocated - house[pollster] - trend[age]
    recent = age <= weighed.newest.clip(PLAIN_DAYS)[region]
    mean = np.bincount(region, weight * adjusted).clip(-100, 100)
    today = np.datetime64(day, "D")
    regions = pl.DataFrame(
        {
            "region": weighed.regions,
            "polls": np.bincount(region).astype(np.uint32),
            "newest": today - weighed.newest.astype("timedelta64[D]"),
            "plain_mean": np.bincount(region, margin * recent) / np.bincount(region, recent),
            "average": mean,
            "standard_error": weighed.standard_error,
            "undecided": np.bincount(region, weight * undecided),
            "mean": mean,
        }
    ).with_columns(deviation=deviation(pl.col("standard_error"), days_to_go))
    shown = {
        "house_effect": house[pollster],
        "trend": -trend[age],
        "adjusted": adjusted,
        "effective_sample": weighed.effective_sample,
        "weight": weight,
    }
    days = today - np.arange(len(trend))[::-1].astype("timedelta64[D]")
    count = np.bincount(pollster)
    busiest = np.argsort(-count, kind="stable")
    sample = _a_row_of_each(pollster)[busiest]
    pollsters = {
        "pollster": polls["pollster"].gather(sample),
        "polls": count[busiest].astype(np.uint32),
        "weight": polls["rated"].to_numpy()[sample],
        "house_effect": house[busiest],
    }
    return Averaged(
        regions if weighed.regions.is_sorted() else regions.sort("region"),
        pl.DataFrame(pollsters),
        polls.hstack(pl.DataFrame(shown)),
        pl.DataFrame({"date": days, "trend": trend[::-1]}),
    )


def standard_errors(polls: pl.DataFrame, method: Method) -> pl.DataFrame:
    """Return each `region` with the `standard_error` that `average` would give it."""
    weighed = _weigh(polls, method.half_life)
    return pl.DataFrame({"region": weighed.regions, "standard_error": weighed.standard_error})


def deviation(standard_error: pl.Expr, days_to_go: int) -> pl.Expr:
    """Return the doubt about the result, given the doubt about what polls would say today."""
    undecided = (UNDECIDED_ERROR * pl.col("undecided")) ** 2
    return (standard_error**2 + SHARED_VARIANCE + undecided + DRIFT * days_to_go).sqrt()


def _weigh(polls: pl.DataFrame, half_life: float) -> _Weighed:
    """Weight each poll by its pollster's rating, its effective sample size and its age."""
    region, pollster = (
        renumbered(polls[f"{name}_number"].to_numpy()) for name in ("region", "pollster")
    )
    regions = polls["region"].gather(_a_row_of_each(region))
    age, size, rated = (polls[name].to_numpy() for name in ("age", "sample_size", "rated"))
    series = pairs(region, pollster)[0]
    effective = _effective_samples(size, series, age)
    newest = np.full(len(regions), OLDEST)
    np.minimum.at(newest, region, age)
    weight = rated * effective * 0.5 ** ((age - newest[region]) / half_life)
    weight /= np.bincount(region, weight)[region]
    sampling, method = 1e4 / size, METHOD_VARIANCE / rated
    # A pollster's error of method is the same in all its polls of a region.
    own = weight * sampling + np.bincount(series, weight)[series] * method + LOCAL_DRIFT * age
    error = np.sqrt(np.bincount(region, weight * own))
    return _Weighed(regions, newest, error, region, pollster, sampling + method, effective, weight)


def _a_row_of_each(numbers: Ints) -> Ints:
    rows = np.zeros(numbers.max() + 1, np.intp)
    rows[numbers] = np.arange(len(numbers))
    return rows


def _effective_samples(size: Floats, series: Ints, age: Ints) -> Floats:
    """Return how many people each poll is worth, within its series of one pollster and region.

    The newest counts in full. Each older one repeats its method, and adds only what its extra
    people do. Polls of one day share what they add.
    """

    def worth(people: Floats) -> Floats:
        return people / (1 + people * METHOD_VARIANCE / 1e4)

    day, (its_series, _) = pairs(series, age)
    that_day, in_series = np.bincount(day, size), np.bincount(series, size)
    in_earlier_series = (in_series.cumsum() - in_series)[its_series]
    so_far = that_day.cumsum() - in_earlier_series
    return np.asarray(((worth(so_far) - worth(so_far - that_day)) / that_day)[day] * size)
