"""`bets.sweep`: choose settings on earlier events, and report them on later ones."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bets.backtest.performance.judge import Judge
from bets.backtest.performance.losers import check_losers
from bets.backtest.progress import progress
from bets.backtest.replay import Job, judge_of, read_job, run
from bets.backtest.timeline.clock import NEVER, moment, written
from bets.backtest.timeline.history import make_history
from bets.backtest.timeline.scenarios import ScenarioSource
from bets.backtest.workers import run_all
from bets.data.tables.read import Source
from bets.errors import InputError
from bets.markets.tables import Table
from bets.options import flag
from bets.records import Result

# What a bettor can choose, and the costs, which they cannot.
CHOICES = ("kelly", "min_edge", "blend")
COSTS = ("commission", "profit_fee", "fee_rate", "spread")
TRIED = {"kelly": (0.1, 0.25, 0.5), "min_edge": (0.0, 0.05, 0.1)}
"""The values of the choices that are swept by default."""
MOST_SETTINGS = 10_000
_FIGURES = (
    "bets",
    "staked",
    "profit",
    "return_on_capital",
    "expected_roi",
    "realized_roi",
    "realized_roi_low",
    "realized_roi_high",
    "max_drawdown",
)


@dataclass(frozen=True, kw_only=True)
class Sweep(Result):
    """Every setting's results, and those of the settings that the earlier events chose."""

    split: datetime
    earlier_events: int
    later_events: int
    settings: tuple[str, ...]
    """The columns of `grid` that were varied."""
    fees: str
    chosen: pl.DataFrame
    """The rows of `grid` with the best earlier return on capital, for each model and cost."""
    grid: pl.DataFrame
    """model, the settings, chosen, and a replay's figures as earlier_* and later_*."""


class _Half(NamedTuple):
    """What a worker sends back from one replay."""

    models: pl.DataFrame
    fees: str
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Replayer:
    """What each worker holds. It joins each half's tables once, for all settings."""

    halves: list[Job]

    @cached_property
    def judges(self) -> list[Judge]:
        """Both are made for the first task, as loky restarts a worker that grows much after it."""
        return [judge_of(half) for half in self.halves]

    def __call__(self, task: tuple[int, dict[str, Any]]) -> _Half:
        half, setting = task
        job = _with(self.halves[half], setting)
        result = run(job, self.judges[half], lambda *_: nullcontext(lambda _: None))
        return _Half(result.models.select("name", *_FIGURES), result.fees, result.notes)


def sweep(
    forecasts: Source | None = None,
    prices: Source | None = None,
    results: Source | None = None,
    *,
    outcomes: ScenarioSource | None = None,
    model: str | None = None,
    split: str | date | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Sweep:
    """Replay a grid of settings on the events that ended by `split`, and afresh on the rest.

    Options are those of `bets.replay`, where `CHOICES` and `COSTS` may be lists. The work goes to
    `executor`, or to the Dask cluster at the address `scheduler`, or else to this machine's cores.
    """
    if executor is not None and scheduler is not None:
        raise InputError("give an executor or a scheduler, not both")
    job = read_job(forecasts, prices, results, outcomes, model, _single(options))
    values = _grid(options, job)
    halves, time, counts = _halves(job, split)
    grid = [dict(zip(values, each, strict=True)) for each in product(*values.values())]
    # A strategy of the user's may keep state, so it travels with each task and none runs here.
    strategy = {"strategy": job.staking.strategy}
    tasks = [(half, setting | strategy) for setting in grid for half in range(2)]
    with progress("Sweeping", len(tasks)) as tick:
        built_in = not callable(job.staking.strategy)
        done = run_all(_Replayer(halves), tasks, tick, executor, scheduler, here_too=built_in)
    table = _side_by_side(done, grid)
    score, costs = pl.col("earlier_return_on_capital"), [name for name in values if name in COSTS]
    best = (pl.int_range(pl.len()) == score.arg_max()).over("model", *costs).fill_null(False)
    table = table.with_columns(chosen=best)
    chosen = table.filter("chosen").drop("chosen")
    notes = ["Only the chosen rows are a fair test. The best later row is known only in hindsight."]
    if (chosen["earlier_profit"] < 0).any():
        notes.append(
            "Where even the chosen setting lost on the earlier events, not betting was best."
        )
    # Whatever may flatter a replay may flatter the later half of a sweep.
    first = chosen.row(0, named=True) if chosen.height else grid[0]
    notes += done[2 * grid.index({name: first[name] for name in values}) + 1].notes
    return Sweep(
        split=moment(time),
        earlier_events=counts[0],
        later_events=counts[1],
        settings=tuple(values),
        fees=done[-1].fees + (", in the dearest rows" if costs else ""),
        chosen=chosen,
        grid=table,
        notes=tuple(notes),
    )


def _single(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that are not lists to sweep over."""
    return {k: v for k, v in options.items() if k not in (*CHOICES, *COSTS) or np.ndim(v) == 0}


def _grid(options: dict[str, Any], job: Job) -> dict[str, Sequence[float]]:
    """Return the values of each setting that varies."""
    strategy, values = job.staking.strategy, {}
    defaults = {} if callable(strategy) else dict(TRIED)
    if strategy == "flat":
        del defaults["kelly"]
    for name in (*CHOICES, *COSTS):
        given = defaults.get(name) if options.get(name) is None else options[name]
        if given is None or (name not in TRIED and np.ndim(given) == 0):
            continue
        if name in TRIED and name not in defaults:
            raise InputError(f"{flag(name)} has no effect on this strategy")
        values[name] = sorted({float(each) for each in np.atleast_1d(given)})
        if not values[name]:
            raise InputError(f"{flag(name)} has no values")
    if (size := prod(map(len, values.values()))) > MOST_SETTINGS:
        raise InputError(f"the grid has {size:,} settings, and the most is {MOST_SETTINGS:,}")
    return dict(values)


def _with(job: Job, setting: dict[str, Any]) -> Job:
    def changed(record: Any) -> Any:
        return replace(record, **{k: v for k, v in setting.items() if hasattr(record, k)})

    return replace(
        job, staking=changed(job.staking), goal=changed(job.goal), terms=changed(job.terms)
    )


def _halves(job: Job, split: str | date | None) -> tuple[list[Job], int, list[int]]:
    """Part the events by when they ended. Bets on the later ones begin only after the split."""
    history = make_history(job.forecasts, job.prices, job.results, job.clock.timezone)
    check_losers(history)
    start, end = job.clock.span()
    made = pl.col("time").dt.epoch("us")
    forecasts = job.forecasts.frame.filter(made.is_between(start, end))
    ends = np.full(history.event.max() + 1, -NEVER)
    np.maximum.at(ends, history.event, np.where(history.settles < NEVER, history.settles, -NEVER))
    forecast = history.contracts.is_in(forecasts["contract"].implode()).to_numpy()
    finished = ends[np.unique(history.event[forecast])]
    finished = np.sort(finished[finished > -NEVER])
    if not len(finished) or finished[0] == finished[-1]:
        raise InputError(
            "a sweep chooses on earlier events and reports on later ones, so it needs results for "
            "events that end at different times. For one event, compare runs of bets backtest"
        )
    halfway = min(finished[(len(finished) - 1) // 2], finished[finished < finished[-1]][-1])
    time = int(halfway) if split is None else job.clock.read(split, "--split")
    ended = ends[history.event]
    halves, counts = [], []
    for word, within, when in [
        ("earlier", (ended > -NEVER) & (ended <= time), made <= time),
        ("later", ended > time, made > time),
    ]:
        theirs = pl.col("contract").is_in(history.contracts.filter(within).implode())
        own = forecasts.filter(theirs, when)
        if own.is_empty():
            raise InputError(f"a split at {written(time)} leaves no forecast of any {word} event")
        kept = history.contracts.is_in(own["contract"].implode()).to_numpy()
        counts.append(len(np.unique(history.event[kept])))
        halves.append(
            replace(
                job,
                forecasts=replace(job.forecasts, frame=own),
                prices=_only(job.prices, theirs),
                results=job.results and _only(job.results, theirs),
                clock=replace(
                    job.clock,
                    start=None,
                    end=moment(time) if word == "earlier" and time < end else job.clock.end,
                ),
            )
        )
    return halves, time, counts


def _only(table: Table, rows: pl.Expr) -> Table:
    return replace(table, frame=table.frame.filter(rows))


def _side_by_side(done: list[_Half], grid: list[dict[str, float]]) -> pl.DataFrame:
    """Return a row for each model and setting, from each setting's earlier and later half."""
    earlier, later = (
        pl.concat(each.models for each in halves).select(
            pl.col(_FIGURES).name.prefix(prefix),
            model="name",
            place=np.repeat(np.arange(len(grid)), [each.models.height for each in halves]),
        )
        for halves, prefix in ((done[::2], "earlier_"), (done[1::2], "later_"))
    )
    both = earlier.join(later, ["model", "place"], "full", coalesce=True).sort("model", "place")
    settings = (pl.Series(k, [each[k] for each in grid]).gather(both["place"]) for k in grid[0])
    return both.select("model", *settings, pl.exclude("model", "place"))
