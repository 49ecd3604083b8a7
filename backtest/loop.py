"""The compiled walk along a timeline. It stops for whatever needs Python, and then goes on."""

from bets.backtest.desks import Script, lay_out, note_outcome, write_orders
from bets.backtest.strategies.staking import FLAT, KELLY
from bets.backtest.timeline.events import (
    CALL_OFF,
    CHARGE,
    CLOSE,
    DECISION,
    NON_RUNNER,
    PAY_IN,
    RESULT,
)
from bets.compiled import Records, compiled
from bets.markets.desk import Desk
from bets.markets.ledger import Ledger, enter, has_room
from bets.markets.matching import Blotter, match
from bets.markets.settlement import charge, reduce, settle
from bets.markets.waiting import lapse, meet
from bets.optimizer.solve.kernel import solve_small

DONE, PAUSED, FULL, ASKS, OVERFLOW = range(5)
"""Why the loop stopped: at the end, to show progress, for room, for a strategy, or at `RICHEST`."""
RICHEST = 1e150
DECISIONS_AT_ONCE = 500


@compiled
def advance(ledger: Ledger, blotter: Blotter, script: Script, desk: Desk, aims: Records) -> int:
    """Go on from where the script stands, and return why it stopped."""
    run, decisions = script.run[0], 0
    while run.event < len(script.events):
        event = script.events[run.event]
        time, kind, contract = event.time, event.kind, event.contract
        # An event adds at most a row for each level, for each order, or for each side at a venue.
        levels = script.news[event.end - 1].end - script.news[event.first].first if event.end else 0
        if not has_room(ledger, levels + run.orders + 2 * len(ledger.terms)):
            return FULL
        if kind == DECISION:
            if ledger.pools[0].cents > 100 * RICHEST:
                return OVERFLOW
            if not run.sized:
                if decisions == DECISIONS_AT_ONCE:
                    return PAUSED
                lay_out(ledger, blotter, script, desk, event)
                contracts, offers = desk.contracts[: run.contracts], desk.offers[: run.offers]
                lots = desk.lots[: run.lots]
                filled = Desk(desk.terms, desk.cash, contracts, offers, lots, desk.tables)
                solved = run.sizing == KELLY and solve_small(filled, aims)[2]
                if run.sizing != FLAT and not solved:
                    return ASKS
            first, run.sized, decisions = run.orders, False, decisions + 1
            write_orders(blotter, script, desk, time)
            match(ledger, blotter, script.levels, first, run.orders, run.cap)
            note_outcome(ledger, blotter, script, first)
        elif kind == RESULT:
            settle(ledger, time, contract, event.share, event["size"])
        elif kind == CHARGE:
            charge(ledger, time, contract)
        elif kind == PAY_IN:
            enter(ledger, time, contract, event.account, event["size"], 0.0)
        elif kind in (CALL_OFF, CLOSE):
            lapse(ledger, blotter, contract, event.rule)
        elif kind == NON_RUNNER:
            reduce(ledger, time, contract, event.account, event.rule, event.share)
        else:
            meet(
                ledger,
                blotter,
                time,
                contract,
                event.account,
                event.rule,
                event.share,
                event["size"],
            )
        run.event += 1
    return DONE
