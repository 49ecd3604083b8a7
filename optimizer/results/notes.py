"""What a user should know about a plan: the limits that bind, and where it falls short."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from bets.optimizer.decide import Decision
from bets.optimizer.events.distribution import Distribution
from bets.optimizer.goal import Goal
from bets.optimizer.inputs.situation import Situation
from bets.optimizer.inputs.wording import few
from bets.optimizer.program.binding import NAMES, binding
from bets.optimizer.program.problem import MARKET
from bets.optimizer.results.orders import table
from bets.optimizer.risk.profit import Prospects
from bets.options import flag

_REACHED = 1e-5  # Of wealth.
_NO_CHANCE = 1e-8
_LAST_PLACE = 1e-4  # Of a worst price, where the venue has no tick.


def objective_notes(situation: Situation) -> tuple[str, ...]:
    """Return what a user should know about how the objective was met."""
    goal, notes = situation.goal, []
    if goal.objective == "kelly" and goal.kelly > 1:
        notes.append("More than full Kelly grows more slowly and risks more: this is over-betting.")
    if goal.hurdle:
        notes.append(
            f"Each bet must beat {goal.hurdle:.2%} on cash. The figures leave that interest out"
            + (", but --target-return counts it." if goal.target_return else ".")
        )
    return tuple(notes)


def safety_notes(decision: Decision, goal: Goal) -> tuple[str, ...]:
    """Say if the holdings break a limit on risk that no trades can restore."""
    if decision.beyond:
        names = ("max_loss", "max_drawdown", "max_cvar", "max_stdev")
        limits = [flag(name) for name in names if getattr(goal, name) is not None]
        limit = " or ".join(["the Kelly fraction"] * (goal.objective == "kelly") + limits)
        return (
            f"The holdings put more at risk than {limit} allows, and no trade on offer brings "
            "them within it. This is the safest plan: risk is cut as far as it goes, whatever "
            "that costs.",
        )
    if decision.past_drawdown:
        return (
            "The holdings break --max-drawdown, and no trade on offer brings them within it. "
            "This is the safest plan.",
        )
    return ()


def risk_change(before: Mapping[str, float], after: Prospects) -> str:
    """Say how the risk of not trading compares with that of a plan."""
    wider = before["stdev"] - after.profit.stdev()
    worse = after.worst - before["worst_case"]
    changes = [each for each in (wider, worse) if abs(each) >= 0.01]
    if not changes:
        return "at the same risk"
    if min(changes) > 0 or max(changes) < 0:
        return "at more risk" if changes[0] > 0 else "at less risk"
    if wider > 0:
        return "with a wider spread of results but a better worst case"
    return "with a narrower spread of results but a worse worst case"


def hedging_notes(orders: pl.DataFrame) -> tuple[str, ...]:
    """Name the orders that are already past their worst price, since that looks like a slip."""
    price, worst = (orders[name].to_numpy() for name in ("price", "worst_price"))
    selling = np.array(orders["action"].to_list(), str) == "sell"
    past = np.flatnonzero(np.where(selling, worst - price, price - worst) > _LAST_PLACE)
    if not len(past):
        return ()
    names = few(list(dict.fromkeys(orders["contract"].gather(past).to_list())))
    return (
        f"These orders only cut the risk of other bets, and have no edge by themselves: {names}.",
    )


def limits_reached(situation: Situation, decision: Decision, ideal: Prospects) -> pl.DataFrame:
    """Return the limits that bind, with the contract or market that each concerns."""
    book, goal, sized, wealth = situation.book, situation.goal, decision.sized, decision.wealth
    reached = [
        (name, None if at is None else int(decision.seating.contracts[at]))
        for name, at in binding(sized.problem, sized.ideal)
    ]
    if goal.objective == "kelly" and (goal.kelly < 1 or situation.account.lots):
        reached += [("money at risk", None)] * (
            ideal.money_at_risk / wealth > goal.kelly - _REACHED
        )
    used: dict[str, Callable[[], float]] = {
        "max_loss": lambda: -ideal.worst,
        "max_stdev": lambda: ideal.profit.stdev() / (1 - max(v.commission for v in book.venues)),
        "max_cvar": lambda: ideal.profit.cvar(goal.cvar_level),
    }
    reached += [
        (flag(name), None)
        for name, amount in used.items()
        if (most := getattr(goal, name)) is not None and amount() / wealth > most - _REACHED
    ]
    if goal.target_return and ideal.mean / wealth < goal.target_return + _REACHED:
        reached.append((flag("target_return"), None))
    if sized.drawdown < 1e-7 and (sized.ideal.any() or situation.account.lots):
        reached.append((flag("max_drawdown"), None))
    rows = [
        {"limit": name}
        | ({} if at is None else {"market": book.markets[at]})
        | ({} if at is None or name == NAMES[MARKET] else {"contract": book.contracts[at]})
        for name, at in dict.fromkeys(reached)
    ]
    return table(rows, "limit", "contract", "market")


def shortfalls(
    situation: Situation,
    decision: Decision,
    chosen: Prospects,
    profit: Distribution,
    options: Mapping[str, Any],
) -> tuple[str, ...]:
    """Say where the orders are not what the options would lead one to expect."""
    goal, lots, notes = situation.goal, situation.account.lots, []
    if goal.objective != "kelly" and options.get("kelly") is not None:
        notes.append(f"--kelly has no effect on --objective {goal.objective}.")
    if goal.target_return and goal.target_return <= goal.hurdle and not situation.account.lots:
        notes.append("Cash alone reaches --target-return, so no bet is needed.")
    spent = -sum(order.cash for order in decision.orders)
    reached = (chosen.mean + goal.hurdle * (situation.account.cash - spent)) / decision.wealth
    if goal.target_return and reached < 0.99 * goal.target_return:
        notes.append(
            f"The venue's order sizes bring the expected return down to {100 * reached:.3g}%."
        )
    if (
        situation.judge is not situation.model
        and (goal.max_loss, goal.max_cvar, goal.max_stdev) != (None,) * 3
    ):
        found = {
            "max_loss": -profit.values.min(),
            "max_cvar": profit.cvar(goal.cvar_level),
            "max_stdev": profit.stdev(),
        }
        notes += [
            f"{flag(name)} holds in the scenarios that chose the stakes, but not in fresh ones. "
            "More --sims narrows the difference, and only the money at risk bounds every loss."
            for name, amount in found.items()
            if getattr(goal, name) is not None
            and amount > getattr(goal, name) * decision.wealth + 0.01
        ]
    if chosen.money_at_risk and profit.weights @ (profit.values < -0.005) < _NO_CHANCE:
        notes.append(
            "The model gives no chance of a loss, but the contracts allow results that it leaves "
            f"out. One of those could lose {chosen.money_at_risk:,.2f}."
        )
    if goal.max_drawdown and chosen.selling_cost >= goal.max_drawdown * decision.wealth:
        notes.append(
            f"Selling costs {chosen.selling_cost:,.2f}, which is past --max-drawdown by itself. "
            "The limit holds for the wealth that is left."
        )
    costs: dict[str, float] = {}
    for lot in lots:
        costs[lot.market] = costs.get(lot.market, 0.0) + lot.quantity * lot.price
    held = {
        "max_market_stake": max(costs.values(), default=0),
        "max_total_stake": sum(costs.values()),
    }
    notes += [
        f"The holdings are already past {flag(name)}. They may stay, but not grow."
        for name, amount in held.items()
        if getattr(goal, name) is not None and amount > getattr(goal, name) + 0.01
    ]
    return tuple(notes)
