"""`bets.optimize`: orders to place, and what they stand to make."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from bets.errors import InputError
from bets.markets.account import Account
from bets.markets.money import cents
from bets.optimizer.inputs.situation import Outcomes, Quotes, Situation, gather
from bets.optimizer.inputs.views import by_winner
from bets.optimizer.program.seating import seat
from bets.optimizer.results import holdings, notes
from bets.optimizer.results.noise import planned
from bets.optimizer.results.orders import frame, order_table, table, traded
from bets.optimizer.results.passed_over import interest_notes, nearest, no_orders
from bets.optimizer.results.stability import stability
from bets.optimizer.results.supported import doubted, within_record
from bets.optimizer.risk.covariance import covariance
from bets.optimizer.risk.doubt import Outlook
from bets.optimizer.risk.profit import Prospects, bar_edges
from bets.records import LONG, Deferred, later

MOST_CORRELATED = 16
CHARTED_SCENARIOS = 50_000
MOST_RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class Plan(Deferred):
    """Orders, and the figures of everything held once they are filled.

    Profit is the change from `wealth`, after fees.
    """

    orders: pl.DataFrame
    """`stake` is paid for a purchase or received for a sale, and `fee` comes on top. Past
    `worst_price` the bet has no edge. Orders placed at odds also have `bet` (back or lay), `odds`,
    `worst_odds` and `backers_stake`, and a venue's own file adds its `title` and `id`."""
    no_orders: str | None
    """Why there are none."""
    venues: pl.DataFrame
    """The totals at each `venue`, with its `cash` and `cash_left` if it has its own."""
    nearest: pl.DataFrame
    """If nothing is bought, the bets nearest to an edge, with the `worst_price` that they need."""
    objective: str
    kelly: float | None
    wealth: float
    """Cash plus holdings at mid price, before the orders."""
    staked: float
    sold: float
    cash_left: float
    fees_paid: float
    selling_cost: float
    """What the sales give up against mid prices, fees included."""
    money_at_risk: float
    """Each event's worst loss over the cases that its rules allow, summed."""
    beyond_limit: bool
    """Whether holdings break the Kelly fraction or a limit on risk even after the orders."""
    before: dict[str, float]
    """The figures if nothing is traded."""
    risk_change: str | None
    """How the risk of not trading compares with the plan's, as a clause."""
    expected_profit_without_orders: float
    expected_profit: float
    stdev: float
    expected_log_growth: float
    probability_of_loss: float
    probability_of_halving: float
    worst_case: float
    """The lowest profit in any scenario."""
    cvar: float
    """The mean loss over the worst 1 − `cvar_level` of the scenarios."""
    cvar_level: float
    withdrawal_fee: float
    """The fee on taking the expected profit out. No other figure includes it."""
    optimality_gap: float
    rounding_cost: float
    """The growth given up to order sizes that the venue takes. Below full Kelly, rounding up
    adds growth, and this is then negative."""
    fees: str
    today: str | None
    """The day from which interest was counted, for quotes with no time."""
    limits: pl.DataFrame
    """The limits that bind: `limit`, and the `contract` or `market` that it concerns."""
    unpriced: tuple[str, ...]
    models: pl.DataFrame
    """The plan's figures under each `model`."""
    winners: pl.DataFrame
    """Its figures given each `winner`, with that winner's `probability`."""
    stability: pl.DataFrame | None
    """With `resamples`, each stake's `low` (5%), `high` (95%) and the share of draws `chosen`."""
    positions: pl.DataFrame = field(metadata=LONG, repr=False)
    """What is held afterwards, as a table of positions."""
    holdings: pl.DataFrame = field(metadata=LONG, repr=False)
    """If anything was held, each position's quantity and cost before and after the orders."""
    contracts: pl.DataFrame = field(metadata=LONG, repr=False)
    """The model's `probability` against the best `bid` and `ask` for Yes."""
    distribution: pl.DataFrame = field(metadata=LONG, repr=False)
    """The `probability` of a profit from `low` up to `high`. The end bars include the tails."""
    correlations: pl.DataFrame = field(metadata=LONG, repr=False)
    """The `correlation` of each `first` and `second` of the largest bets held."""


def optimize(
    outcomes: Outcomes = None, quotes: Quotes = None, *, resamples: int = 0, **options: Any
) -> Plan:
    """Return the orders that best serve an objective.

    Give `outcomes` and `quotes`, or `quotes` with a `probability` column, or a study's name. The
    options are those of `bets optimize --help`, such as `bankroll`, `kelly`, `positions`, `venue`,
    `profit_fee`, `max_stake` and `objective`.
    """
    if not 0 <= resamples <= MOST_RESAMPLES:
        raise InputError(f"--resamples is {resamples}, but must be from 0 to {MOST_RESAMPLES:,}")
    situation, decision, chosen = planned(within_record(gather(outcomes, quotes, options)))
    book, goal, judge, account = situation.book, situation.goal, situation.judge, situation.account
    orders, quantities = decision.orders, decision.quantities
    after, placed = account.after(orders), order_table(situation, [orders])
    ideal = Prospects.of(decision.seating, decision.ideal, placed=False)
    prospects = {
        name: chosen
        if model is situation.model
        else Prospects.of(seat(book, model, account), quantities)
        for name, model in situation.judges.items()
    }
    summaries = [{"model": name} | each.summary() for name, each in prospects.items()]
    main = next(iter(prospects.values()))
    outlook = Outlook.of(judges, quantities) if (judges := doubted(situation)) else main
    winners = [
        {"winner": name, "probability": chance}
        | Prospects.of(seat(book, given, account), quantities).summary()
        for name, chance, given in by_winner(situation)
    ]
    kept = min((lot.venue.withdrawn(max(main.mean, 0)) for lot in after.lots), default=0.0)
    figures = {name: value for name, value in summaries[0].items() if name != "model"}
    before = holdings.before(
        seat(book, judge, account)
        if account.lots and judge is not situation.model
        else decision.seating
    )
    return Plan(
        orders=placed,
        no_orders=no_orders(situation, decision),
        venues=holdings.venue_totals(situation, orders, after),
        nearest=nearest(situation, orders),
        objective=goal.objective,
        kelly=goal.kelly if goal.objective == "kelly" else None,
        wealth=decision.wealth,
        staked=traded(orders),
        sold=traded(orders, "sell"),
        cash_left=after.cash,
        fees_paid=float(cents(sum(order.fee for order in orders))),
        selling_cost=float(cents(chosen.selling_cost)),
        money_at_risk=chosen.money_at_risk,
        beyond_limit=decision.beyond or decision.past_drawdown,
        before=before,
        risk_change=notes.risk_change(before, main) if account.lots and orders else None,
        expected_profit_without_orders=before["expected_profit"],
        **figures,  # type: ignore[arg-type]
        probability_of_halving=outlook.drawdowns([0.5])[0],
        cvar=main.profit.cvar(goal.cvar_level),
        cvar_level=goal.cvar_level,
        withdrawal_fee=float(cents(cents(max(main.mean, 0.0)) - kept)),
        optimality_gap=decision.sized.gap,
        rounding_cost=ideal.growth - chosen.growth,
        fees=situation.fees,
        today=situation.today,
        limits=notes.limits_reached(situation, decision, ideal),
        unpriced=tuple(book.contracts[each] for each in np.flatnonzero(~situation.model.priced)),
        models=table(summaries),
        winners=table(winners, "winner", "probability", "expected_profit"),
        stability=stability(situation, decision, resamples) if resamples else None,
        positions=later(lambda: holdings.positions(situation, after)),
        holdings=later(
            lambda: table(holdings.changes(situation, orders), *holdings.CHANGE_COLUMNS)
        ),
        contracts=later(lambda: _contracts(situation)),
        distribution=later(lambda: _distribution(main)),
        correlations=later(lambda: _correlations(situation, after)),
        notes=situation.notes
        + notes.safety_notes(decision, situation.goal)
        + notes.objective_notes(situation)
        + interest_notes(situation, orders)
        + notes.hedging_notes(placed)
        + notes.shortfalls(situation, decision, chosen, main.profit, options),
    )


def _contracts(situation: Situation) -> pl.DataFrame:
    book, chances = situation.book, situation.judge.probabilities
    bid, ask = book.best()
    return frame({"contract": [*book.contracts], "probability": chances, "bid": bid, "ask": ask})


def _distribution(prospects: Prospects) -> pl.DataFrame:
    edges = bar_edges([prospects])
    return frame({"low": edges[:-1], "high": edges[1:], "probability": prospects.bars(edges)})


def _correlations(situation: Situation, after: Account) -> pl.DataFrame:
    book, model, costs = situation.book, situation.judge, Counter[tuple[str, str]]()
    uncertain = ((model.probabilities > 0) & (model.probabilities < 1)).tolist()
    for lot in after.lots:
        if uncertain[book.index[lot.contract]]:
            costs[lot.contract, lot.side] += round(100 * lot.quantity * lot.price)
    held = [key for key, _ in costs.most_common(MOST_CORRELATED)]
    members = np.array([book.index[contract] for contract, _ in held], dtype=np.intp)
    matrix = covariance(model, members, CHARTED_SCENARIOS)
    signs = [1 if side == "yes" else -1 for _, side in held]
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1e-15)) * signs
    names = [f"{contract}: {side}" for contract, side in held]
    return frame(
        {
            "first": [name for name in names for _ in names],
            "second": names * len(names),
            "correlation": (matrix / np.outer(scale, scale)).clip(-1, 1).ravel(),
        }
    )
