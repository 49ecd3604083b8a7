"""`bets.replay`: forecasts against past prices, in time order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bets.backtest.engine import Played, play
from bets.backtest.entries import BUY
from bets.backtest.matched import with_matched
from bets.backtest.performance.judge import Judge, Judging
from bets.backtest.performance.notes import unmatched
from bets.backtest.performance.record import Bettor, Said
from bets.backtest.progress import progress
from bets.backtest.result import SKIPPED, Backtest
from bets.backtest.strategies.built_in import make_strategy
from bets.backtest.strategies.moment import own_strategy
from bets.backtest.strategies.staking import ASKED, Staking, Strategy, is_plain
from bets.backtest.timeline.clock import NEVER, Clock, ticks
from bets.backtest.timeline.events import Funds
from bets.backtest.timeline.history import make_history
from bets.backtest.timeline.offers import Market
from bets.backtest.timeline.said import said_by
from bets.backtest.timeline.scenarios import Scenarios, ScenarioSource, read_scenarios
from bets.backtest.timeline.schedule import Schedule, make_schedules, set_aside
from bets.backtest.trust.replayed import Learners
from bets.data.tables.matching import named_like
from bets.data.tables.read import (
    Reading,
    Source,
    read_forecasts,
    read_prices,
    read_results,
    read_trades,
    tables_given,
)
from bets.errors import InputError
from bets.markets.book import one_sided
from bets.markets.matching import TAKE
from bets.markets.money import cents
from bets.markets.tables import Table
from bets.markets.venues import Terms
from bets.markets.venues.venue import ASSUMED_SPREAD
from bets.optimizer.events.model import Model
from bets.optimizer.goal import Goal
from bets.options import sort_options
from bets.sim.implied import counted


@dataclass(frozen=True)
class Job:
    """A replay's tables, read and checked, and its options."""

    forecasts: Table
    prices: Table
    results: Table | None
    scenarios: Scenarios | None
    staking: Staking
    goal: Goal
    clock: Clock
    terms: Terms
    judging: Judging
    trades: Table | None = None


def replay(
    forecasts: Source | None = None,
    prices: Source | None = None,
    results: Source | None = None,
    *,
    outcomes: ScenarioSource | None = None,
    model: str | None = None,
    **options: Any,
) -> Backtest:
    """Bet each model's forecasts at past prices, and settle them as the results came.

    `strategy` is "kelly", "rolling", "flat" (with `stake`), "portfolio" (with `outcomes`, the
    scenarios of each time), or a function from a `bets.Moment` to a list of `bets.Bet`. Other
    options are those of `bets backtest`. `model` picks one model.
    """
    job = read_job(forecasts, prices, results, outcomes, model, options)
    return run(job, judge_of(job))


def read_job(
    forecasts: Source | None,
    prices: Source | None,
    results: Source | None,
    outcomes: ScenarioSource | None,
    model: str | None,
    options: dict[str, Any],
) -> Job:
    """Check the options and read the tables."""
    options = dict(options)
    trades, table = options.pop("trades", None), options.pop("table", None)
    if outcomes is not None and options.get("strategy") is None:
        options = options | {"strategy": "portfolio"}
    staking, goal, clock, terms, judging, reading = sort_options(
        options, Staking, Goal, Clock, Terms, Judging, Reading
    )
    forecasts, prices, results = tables_given(table, (forecasts, prices, results), reading)
    if callable(staking.strategy) and staking.order != "take":
        raise InputError("your own strategy chooses how to order, with Bet(rest=, starting_price=)")
    may_rest = staking.order == "rest" or callable(staking.strategy)
    if trades is not None and not may_rest:
        raise InputError("--trades fill resting orders, so they need --order rest")
    if terms.maker_rate is not None and not may_rest:
        raise InputError("--maker-rate is the fee on resting orders, so it needs --order rest")
    goal.check_chance(options)
    if staking.order == "sp" and clock.length("stand"):
        raise InputError("--stand has no effect with --order sp: a forecast waits for the off")
    if callable(staking.strategy) and (staking.stake or staking.min_edge or not is_plain(goal)):
        raise InputError("your own strategy chooses its stakes and limits, apart from max_stake")
    sizes_itself = staking.strategy == "flat" or callable(staking.strategy)
    if sizes_itself and options.get("kelly") is not None:
        raise InputError("--kelly has no effect on this strategy")
    if outcomes is not None and staking.strategy != "portfolio":
        raise InputError("--outcomes is for --strategy portfolio: the others take --forecasts")
    if outcomes is None and staking.strategy == "portfolio":
        raise InputError("--strategy portfolio needs --outcomes: scenarios with a time column")
    if outcomes is not None and forecasts is not None:
        raise InputError("give --forecasts or --outcomes, not both: scenarios are the forecasts")
    if prices is None or (forecasts is None and outcomes is None):
        raise InputError(
            "give --forecasts and --prices, or --table, or a study, as in: bets backtest demo"
        )
    quoted, scenarios = read_prices(prices, reading), None
    if options.get("volume_share") is not None and "volume" not in quoted.frame:
        raise InputError(f"--volume-share has no effect: {quoted.source} has no `volume` column")
    if outcomes is not None:
        scenarios = read_scenarios(outcomes, quoted, clock, reading)
        made = scenarios.forecasts
    elif forecasts is not None:
        made = named_like(read_forecasts(forecasts, reading), quoted)
    if model is not None:
        if model not in (names := made.frame["model"].unique().sort().to_list()):
            raise InputError(f"unknown model {model!r}: choose from {', '.join(names[:20])}")
        made = replace(made, frame=made.frame.filter(model=model))
    settled = None if results is None else read_results(results, reading)
    settled = settled and named_like(settled, quoted)
    settled = settled and named_like(settled, made)
    traded = None if trades is None else named_like(read_trades(trades, reading), quoted)
    return Job(made, quoted, settled, scenarios, staking, goal, clock, terms, judging, traded)


def judge_of(job: Job) -> Judge:
    """Join a job's tables. No setting of the stakes or the fees bears on this."""
    history = make_history(job.forecasts, job.prices, job.results, job.clock.timezone)
    return Judge(history, job.forecasts, job.judging)


def run(job: Job, judge: Judge, watch: Callable[..., Any] = progress) -> Backtest:
    """Replay every model of a job."""
    history = judge.history
    learners = Learners(history, judge.lines, job.staking.blend)
    market = Market(history, job.terms, job.staking, job.trades)
    strategy, said = _strategy(job, market, learners)
    schedules = make_schedules(job.forecasts, said, market, job.clock, strategy)
    schedules = [
        replace(each, tables=learners.enrol(each.model, each.news, market.quotes, each.tables))
        for each in schedules
    ]
    funds = _funds(job, schedules)
    with watch("Replaying", sum(len(each.news) for each in schedules)) as tick:
        played = [play(each, market, funds, strategy, tick) for each in schedules]
    schedules, ledgers = [each.schedule for each in played], [each.ledger for each in played]
    for each in schedules:  # Scenarios that are made when they are due are doubted only then.
        each.skipped.update(set_aside(each.news, history, job.forecasts))

    venues = dict.fromkeys(venue for each in schedules if len(each.news) for venue in each.venues)
    venues = venues or dict.fromkeys(schedules[0].venues)
    bettors = [
        Bettor(
            s.model,
            ledger,
            s.venues,
            Said(s.known.made, s.known.contract, said.probabilities[s.known.row]),
        )
        for s, ledger in zip(schedules, ledgers, strict=True)
    ]
    fields = learners.added_to(judge.fields(bettors, job.staking.spread or 0))
    skipped = [(each.model, *count) for each in schedules for count in each.skipped.items()]
    tables = (job.forecasts, job.prices, job.results)
    notes = [*_assumed(market, played), *fields["notes"], *unmatched(history)]
    if any(each.orders["quantity"].any() for each in played):
        fields["models"], waited = with_matched(fields["models"], played, judge)
        notes = waited + notes
    notes += [note for table in tables if table for note in table.notes]
    notes += one_sided(job.prices, job.terms)
    fees = sorted({venue.describe() for venue in venues})
    if spread := job.staking.spread:
        fees.append(f"a spread of {spread:g} added to each quote")
    if spread or (spread is None and "last_traded" in job.prices.frame):
        notes = [note for note in notes if "there is no spread" not in note]
    fields["notes"] = tuple(dict.fromkeys(notes))
    return Backtest(
        **fields,
        strategy=strategy.words + learners.words,
        fees="; ".join(fees),
        skipped=pl.DataFrame(skipped, SKIPPED, orient="row"),
    )


def _strategy(job: Job, market: Market, learners: Learners) -> tuple[Strategy, Model]:
    """Return the staking rule, and what each row of the forecasts says."""
    staking, scenarios, history = job.staking, job.scenarios, market.history
    if callable(staking.strategy):
        own = own_strategy(staking.strategy, job.forecasts, history, job.clock, job.goal.max_stake)
        return own, said_by(job.forecasts, history, ladders=False)
    strategy = make_strategy(staking, job.goal)
    if scenarios is None:
        return strategy, said_by(job.forecasts, history, ladders=strategy.joint)
    place = job.forecasts.frame["place"].to_numpy()
    said = Model(scenarios.model.contracts.take(place), scenarios.model.tables)
    if scenarios.sets or scenarios.model.draws:
        from bets.backtest.strategies.portfolio import Portfolio  # Slow to import.

        limits = job.goal, staking.min_edge
        ask = Portfolio(scenarios, place, said.probabilities, *limits, learners, market.vouched)
        strategy = strategy._replace(sizing=ASKED, ask=ask)
    return strategy, said


def _assumed(market: Market, played: list[Played]) -> Iterator[str]:
    """Yield notes on what the replay had to take for granted."""
    doubtful, spread = 0, False
    for _, ledger, orders in played:
        quote, order = ledger.quote[ledger.kind == BUY], ledger.order[ledger.kind == BUY]
        taken = orders["style"][order] == TAKE
        # An order that waited was filled at a real price, unless it was chosen knowing that price.
        unreal = (market.flag("indicative", quote) & taken) | market.flag("starting_price", quote)
        doubtful += len(np.unique(order[unreal]))
        spread |= bool((market.flag("last_traded", quote) & taken).any())
    if doubtful:
        yield (
            f"{counted(doubtful, 'bet')} filled at prices that nobody could have taken then, such "
            "as starting or last traded prices. Those figures may flatter."
        )
    if spread and market.staking.spread is None:
        yield (
            "Last traded prices were given a spread: a tick each side on an odds ladder, and "
            f"{ASSUMED_SPREAD:g} elsewhere. --spread sets another."
        )
    if any(each.schedule.scaled for each in played):
        yield "Where a market's probabilities summed to within 0.015 of 1, they were scaled to 1."


def _funds(job: Job, schedules: list[Schedule]) -> Funds:
    """Deposits run from the first forecast's day to the last forecast's or bet's, for all alike."""
    start, end = job.clock.span()
    made = ticks(job.forecasts.frame["time"])
    made = made[(made >= start) & (made <= end)]
    if not len(made):
        raise InputError(f"{job.forecasts.source} has no forecast between --start and --end")
    first = int(made.min()) if start == -NEVER else start
    if end == NEVER:
        acted = (each.news["time"][each.news["acted"]] for each in schedules)
        end = max(int(made.max()), *(int(each.max(initial=first)) for each in acted))
    days = job.clock.days(first, end) if job.staking.deposit else made[:0]
    amount = np.append(job.staking.bankroll, np.full(len(days), job.staking.deposit))
    return Funds(np.append(first, days)[amount > 0], cents(amount[amount > 0]))
