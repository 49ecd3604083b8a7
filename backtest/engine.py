"""One model's replay: run the compiled loop, and serve it whenever it stops."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bets.arrays import Bools
from bets.backtest import loop
from bets.backtest.desks import RUN, SEAT, Script
from bets.backtest.entries import Entries, entries_of
from bets.backtest.fills import place
from bets.backtest.strategies.staking import FLAT, OWN, Strategy, Turn
from bets.backtest.timeline.clock import written
from bets.backtest.timeline.doubts import SOUND
from bets.backtest.timeline.events import DECISION, Funds, make_timeline
from bets.backtest.timeline.offers import Market
from bets.backtest.timeline.schedule import Schedule
from bets.compiled import Records
from bets.errors import InputError, SolveError
from bets.markets.desk import CONTRACT, LOT, OFFER, Desk, terms_of
from bets.markets.ledger import Ledger, enlarged, open_ledger, rows_of, with_room
from bets.markets.matching import STYLES, TAKE, Blotter, open_blotter
from bets.markets.venues import Venue
from bets.markets.waiting import waiting_orders
from bets.optimizer.program.problem import aims_of


class Played(NamedTuple):
    """What one model did."""

    schedule: Schedule
    """With every reason in `skipped`."""
    ledger: Entries
    orders: Records


def play(
    schedule: Schedule,
    market: Market,
    funds: Funds,
    strategy: Strategy,
    tick: Callable[[int], None],
) -> Played:
    """Replay one model, calling `tick` with how much more of its news has been heard."""
    own, takers = strategy.sizing == OWN, schedule.venues
    venues = takers + tuple(venue.for_makers() for venue in takers) * own
    terms, style = terms_of(venues), STYLES.index(market.staking.order)
    styles = market.styles if own else (style,) * (style != TAKE)
    script = _script(
        schedule, market, strategy, make_timeline(schedule, market, funds, terms, styles)
    )
    run, count = script.run[0], len(market.history.market)
    room = len(script.events) + 2 * len(script.news)
    ledger = open_ledger(terms, market.history.market, np.zeros(1), room)
    blotter = open_blotter(count, schedule.levels["stock"].max(initial=0) + 1, room, room)
    parts = np.zeros(count, CONTRACT), np.zeros(len(script.sources), OFFER), np.zeros(room, LOT)
    desk, heard, unquoted = Desk(terms, np.zeros(1), *parts, schedule.tables), 0, 0
    aims = aims_of(strategy.goal)
    while (status := loop.advance(ledger, blotter, script, desk, aims)) != loop.DONE:
        if status == loop.OVERFLOW:
            raise InputError(
                "the bankroll grew past 1e150. Do the forecasts already know the results?"
            )
        if status == loop.FULL:
            ledger, blotter, desk = _with_room(ledger, blotter, desk, len(ledger.rows) + 1)
        elif status == loop.ASKS:
            turn = _turn(schedule.model, script, desk, ledger, blotter, venues)
            try:
                bets = strategy.ask(turn)
            except SolveError as error:
                raise SolveError(f"{schedule.model} at {written(turn.time)}: {error}") from None
            if bets:
                need = run.orders + len(bets) * (run.offers + 1)
                ledger, blotter, desk = _with_room(ledger, blotter, desk, need)
                unquoted += place(bets, turn, ledger, blotter, script, market)
            run.sized = True
        tick(run.heard - heard)
        heard = run.heard
    tick(len(script.news) - heard)
    orders, rows = blotter.orders[: run.orders], rows_of(ledger)
    skipped = schedule.skipped | _unplaced(script.news, orders, strategy, unquoted)
    used = venues if rows["venue"].max(initial=0) >= len(takers) else takers
    entries = entries_of(rows, orders, script.news, blotter.quotes)
    return Played(replace(schedule, skipped=skipped, venues=used), entries, orders)


def _script(schedule: Schedule, market: Market, strategy: Strategy, events: Records) -> Script:
    quotes, news, count = market.quotes, schedule.news, len(market.history.market)
    run, seats = np.zeros(1, RUN), np.zeros(count, SEAT)
    for name in ("sizing", "whole", "joint", "stake", "min_edge", "cap"):
        run[name] = getattr(strategy, name)
    run["clock"], run["discount"] = len(quotes.clock), 1 / (1 + strategy.goal.hurdle)
    seats["quote"] = np.searchsorted(quotes.key, np.arange(count) * len(quotes.clock))
    decisions = events.compress(events["kind"] == DECISION)
    offers = (news["end"][decisions["end"] - 1] - news["first"][decisions["first"]]).max(initial=0)
    # Compiled code takes a read-only array for another type, and would be compiled again.
    key, bid, ask = (np.require(a, None, ["C", "W"]) for a in (quotes.key, quotes.bid, quotes.ask))
    shown, sources = np.zeros(count, np.intp), np.zeros(offers, np.intp)
    return Script(run, events, news, schedule.levels, key, bid, ask, seats, shown, sources)  # type: ignore[arg-type]


def _with_room(
    ledger: Ledger, blotter: Blotter, desk: Desk, more: int
) -> tuple[Ledger, Blotter, Desk]:
    """Make room for more rows. There are never more lots than rows, nor more orders."""
    larger = with_room(ledger, more)
    if larger is ledger:
        return ledger, blotter, desk
    orders, quotes, lots = (
        enlarged(each, len(larger.rows)) for each in (blotter.orders, blotter.quotes, desk.lots)
    )
    return larger, blotter._replace(orders=orders, quotes=quotes), desk._replace(lots=lots)


def _turn(
    model: str,
    script: Script,
    desk: Desk,
    ledger: Ledger,
    blotter: Blotter,
    venues: tuple[Venue, ...],
) -> Turn:
    run = script.run[0]
    shown = script.shown[: run.contracts]
    news = script.news[shown]
    filled = desk._replace(
        contracts=desk.contracts[: run.contracts],
        offers=desk.offers[: run.offers],
        lots=desk.lots[: run.lots],
    )
    time, tied = int(script.events[run.event].time), float(ledger.pools["tied"].sum() / 100)
    waiting = blotter.orders[waiting_orders(blotter, news["contract"])]
    made = int(news["made"].max(initial=0))
    return Turn(
        time, model, made, filled, news["contract"], script.news, shown, venues, tied, waiting
    )


def _unplaced(news: Records, orders: Records, strategy: Strategy, unquoted: int) -> dict[str, int]:
    """Count the forecasts that had an edge and led to no bet, and the orders that got nothing."""
    forecast = news["forecast"].copy()
    count = forecast.max(initial=0) + 1

    def among(which: Bools) -> Bools:
        return np.bincount(forecast[which], minlength=count) > 0

    missed = news["wanted"] & ~among(news["placed"])[forecast]
    broke = among(missed & news["broke"]).sum()
    refused, edgeless = among(missed).sum() - broke, 0
    # Kelly may pass because it holds enough, and most forecasts have no edge. Both are worth
    # counting only to explain a replay with no bets.
    if idle := strategy.sizing != OWN and not news["placed"].any():
        edgeless = among(news["acted"] & (news["doubt"] == SOUND)).sum() - refused - broke
    least = "above --min-edge" if strategy.min_edge else "after fees"
    waited = (orders["quantity"] > 0) & (orders["placed"] == orders["quantity"])
    counts = {
        "no free cash": broke,
        f"no edge {least}": edgeless,
        "under the venue's minimum or over its cap": refused * (strategy.sizing == FLAT),
        "an edge, but a stake under the venue's minimum or past a limit": (
            refused * (idle and strategy.sizing != FLAT)
        ),
        "your order's contract had no quote then": unquoted,
        "your order could not be filled": (strategy.sizing == OWN) * (orders["placed"] == 0).sum(),
        "the order waited and was never matched": (waited & (orders["filled"] == 0)).sum(),
    }
    return {reason: int(count) for reason, count in counts.items() if count}
