"""`bets.frontier`: risk against return, and what each size of stake does."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from bets.errors import InputError
from bets.optimizer.decide import seat_to_solve
from bets.optimizer.inputs.blend import blended
from bets.optimizer.inputs.situation import Outcomes, Quotes, Situation, gather
from bets.optimizer.program.seating import seat
from bets.optimizer.results import holdings
from bets.optimizer.results.efficient import efficient
from bets.optimizer.results.noise import allowing_for_noise
from bets.optimizer.results.notes import objective_notes, safety_notes
from bets.optimizer.results.orders import order_table, table
from bets.optimizer.results.passed_over import interest_notes
from bets.optimizer.results.sizes import Planner, Size
from bets.optimizer.results.supported import doubted, within_record
from bets.optimizer.risk.profit import Prospects, bar_edges
from bets.records import LONG, Result

MOST_POINTS = 1000
EDGE_HALVED = "edge halved"


@dataclass(frozen=True, kw_only=True)
class Frontier(Result):
    """The efficient frontier, and a plan for each fraction of Kelly. Amounts are money."""

    frontier: pl.DataFrame
    """`expected_profit`, `stdev` and `staked` from the safest point up, on the scenarios that chose
    them. A study adds `fresh_expected_profit` and `fresh_stdev`, and the CVaR frontier `cvar`."""
    marks: pl.DataFrame
    """Cash, half Kelly and Kelly by `name`, on the same scenarios, with the frontier's
    `efficient_profit` at the same risk."""
    stake_sizes: pl.DataFrame
    """Each `kelly` fraction's figures. `share_of_best_growth` is against the best row, and counts
    from the growth of not trading where that is below 0. The chances of losing 10, 20 or 30%, of
    halving and of `max_drawdown` are of ever doing so if repeated. `no_orders` says why a size has
    none."""
    kelly: float
    """The fraction to lead with: the one recommended, or else the one asked for. If a record
    supports none, it is the smallest."""
    recommended_kelly: float | None
    """With a record or `max_drawdown`, the size with the most growth that fits. 0 if none does."""
    recommendation: str | None
    """With a record, what to stake and why."""
    trust: float | None
    trust_low: float | None
    trust_high: float | None
    """The record's trust in the model, with its 95% interval."""
    max_drawdown: float | None
    drawdown_chance: float
    objective: str
    wealth: float
    fees: str
    today: str | None
    """The day from which interest was counted, for quotes with no time."""
    before: dict[str, float]
    """The figures if nothing is traded."""
    models: pl.DataFrame
    """Each `kelly` fraction's plan under each `model`, and with the edge halved."""
    orders: pl.DataFrame = field(metadata=LONG, repr=False)
    """Each `kelly` fraction's orders."""
    holdings: pl.DataFrame = field(metadata=LONG, repr=False)
    """If anything was held, each position before and after each `kelly` fraction's orders."""
    distributions: pl.DataFrame = field(metadata=LONG, repr=False)
    """Each `kelly` fraction's `probability` of a profit from `low` up to `high`."""
    frontier_bets: pl.DataFrame = field(metadata=LONG, repr=False)
    """The largest trades at each `point`, a row number of `frontier`."""
    single_bets: pl.DataFrame = field(metadata=LONG, repr=False)
    """The best bets one at a time, each with all the `stake` that the limits allow."""


def frontier(
    outcomes: Outcomes = None, quotes: Quotes = None, *, points: int = 50, **options: Any
) -> Frontier:
    """Return the efficient frontier and a table of stake sizes.

    It takes the tables and options of `optimize`. `objective="cvar"` measures risk by CVaR, and
    `record`, or `max_drawdown` with `drawdown_chance`, asks for the best size that fits.
    """
    if not isinstance(points, Integral) or not 2 <= points <= MOST_POINTS:
        raise InputError(
            f"--points is {points}, but must be a whole number from 2 to {MOST_POINTS:,}"
        )
    situation = allowing_for_noise(within_record(gather(outcomes, quotes, options)))
    goal = situation.goal
    # The frontier covers every choice of these, so none may be made.
    replace(goal, objective="kelly").check_choice()
    book, account = situation.book, situation.account
    chooser = seat_to_solve(book, situation.model, account, situation.discount)
    judge = chooser if situation.judge is situation.model else seat(book, situation.judge, account)
    planner = Planner(situation, chooser, doubted(situation) or [(1.0, judge)])
    sizes, trust = planner.sizes(), situation.trust
    recommended, reason = planner.recommend(sizes)
    # Getting out of bad holdings costs something at every size, which is no fault of the stakes.
    before = holdings.before(judge)
    base = before["expected_log_growth"] if -np.inf < before["expected_log_growth"] < 0 else 0.0
    gains = [size.figures["expected_log_growth"] - base for size in sizes.values()]
    rows = [
        size.figures | {"share_of_best_growth": gain / max(gains) if max(gains) > 0 else None}
        for size, gain in zip(sizes.values(), gains, strict=True)
    ]
    marks = {"half Kelly": sizes[0.5].decision.quantities, "Kelly": sizes[1.0].decision.quantities}
    curve = efficient(situation, chooser, points, marks)
    plans = [size.decision.orders for size in sizes.values()]
    held = [
        {"kelly": kelly} | row
        for kelly, size in sizes.items()
        for row in holdings.changes(situation, size.decision.orders)
    ]
    by_kelly = replace(goal, objective="kelly", max_drawdown=None)
    notes = dict.fromkeys(
        note for size in sizes.values() for note in safety_notes(size.decision, by_kelly)
    )
    if situation.model.parts:
        notes["The efficient frontier gives the models equal weight."] = None
    return Frontier(
        **curve._asdict(),
        stake_sizes=table(rows).cast({"no_orders": pl.String}),
        kelly=recommended or (min(sizes) if trust else float(goal.kelly)),
        recommended_kelly=recommended,
        recommendation=reason,
        trust=trust and trust.share,
        trust_low=trust and trust.low,
        trust_high=trust and trust.high,
        max_drawdown=planner.limit,
        drawdown_chance=goal.drawdown_chance,
        objective="cvar" if goal.objective == "cvar" else "mean-variance",
        wealth=sizes[1.0].decision.wealth,
        fees=situation.fees,
        today=situation.today,
        before=before,
        models=_under_each_model(situation, sizes),
        orders=order_table(situation, plans, kelly=pl.Series(list(sizes))),
        holdings=table(held, "kelly", *holdings.CHANGE_COLUMNS),
        distributions=_distributions(sizes),
        notes=situation.notes
        + tuple(notes)
        + objective_notes(situation)
        + interest_notes(situation, sizes[1.0].decision.orders),
    )


def _distributions(sizes: dict[float, Size]) -> pl.DataFrame:
    """Return each size's bars. Those up to full Kelly share their edges, to be compared."""
    shared = bar_edges([each for k, size in sizes.items() if k <= 1 for each in size.outlook.cases])
    parts = []
    for kelly, size in sizes.items():
        edges = shared if kelly <= 1 else bar_edges(list(size.outlook.cases))
        bars = size.outlook.bars(edges)
        parts.append([np.full(len(bars), kelly), edges[:-1], edges[1:], bars])
    return pl.DataFrame(
        dict(zip(("kelly", "low", "high", "probability"), np.hstack(parts), strict=True))
    )


def _under_each_model(situation: Situation, sizes: dict[float, Size]) -> pl.DataFrame:
    book = situation.book
    held = np.zeros(len(book.contracts), bool)
    held[[book.index[lot.contract] for lot in situation.account.lots]] = True
    for size in sizes.values():
        held[book.offers.contract[size.decision.quantities > 0]] = True
    main, *others = situation.judges
    models = {name: situation.judges[name] for name in others}
    models[EDGE_HALVED] = blended(book, situation.judge, 0.5, held)
    seatings = {name: seat(book, model, situation.account) for name, model in models.items()}
    rows = []
    for kelly, size in sizes.items():
        rows.append({"kelly": kelly, "model": main} | size.outlook.summary())
        for name, seating in seatings.items():
            prospects = Prospects.of(seating, size.decision.quantities)
            rows.append({"kelly": kelly, "model": name} | prospects.summary())
    return table(rows)
