"""Trust in a score. Each forecast meets the quote that a replay would have bet on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from bets.arrays import Floats, Ints
from bets.backtest.performance.line import Line, closing_line, venue_lines
from bets.backtest.timeline.clock import NEVER
from bets.backtest.timeline.groups import greatest, run_starts
from bets.backtest.timeline.history import History
from bets.backtest.timeline.quotes import UNTIMED
from bets.backtest.trust.estimate import COLUMNS, Learning, learn
from bets.backtest.trust.views import STALE, views_of
from bets.frames import from_rows
from bets.markets.chances import scale_to_one


class Said(NamedTuple):
    """One model's forecasts that came in time to count."""

    name: str
    row: Ints
    """Places in the table of forecasts."""
    contract: Ints
    time: Ints
    chance: Floats
    """Given that there is no refund."""


def trust_of(models: Sequence[Said], history: History, until: Ints) -> dict[str, dict[str, Any]]:
    """Return each model's figures of trust. `until` is each contract's last time that counts."""
    if not models or not history.priced.any():
        return {}
    line = None
    if np.ptp(history.price_rows.time):  # Prices of one moment cannot have moved.
        line = closing_line(history, venue_lines(history))
        line = line._replace(time=np.where(line.time <= until, line.time, -NEVER))
    rows = history.price_rows
    counts = rows.offered & (rows.time <= until[rows.contract])
    last = greatest(rows.time[counts], history.market[rows.contract[counts]], len(history.markets))
    last = np.maximum(last, UNTIMED)[history.market]
    return {said.name: _learn(history, line, until, last, said).figures() for said in models}


def without_trust(models: pl.DataFrame) -> pl.DataFrame:
    """Add the columns of trust, blank. A log of bets leaves out what was forecast and not bet."""
    return models.hstack(from_rows([dict.fromkeys(COLUMNS)] * models.height, COLUMNS))


def _learn(history: History, line: Line | None, until: Ints, last: Ints, said: Said) -> Learning:
    """Learn from one model. `last` is the time of the last quote in each contract's market."""
    order = np.lexsort((said.time, said.contract))
    order = order[(said.chance == said.chance)[order]]
    made, contract, chance = said.time[order], said.contract[order], said.chance[order]
    # A forecast with no later quote, or no time, is held against the last quote, as in its score.
    quotes, time, timed = history.quotes, last[contract], np.flatnonzero(made > UNTIMED)
    quote = quotes.first_from(contract[timed], made[timed])
    timed, quoted = timed[quote >= 0], quotes.time(quote[quote >= 0])
    time[timed] = np.where(quoted <= until[contract[timed]], quoted, time[timed])
    # Beating a price that was long out of date when the forecast was made shows nothing.
    fresh = (time == UNTIMED) | (time >= made - STALE) | history.prices.quotes_stand
    newest = np.flatnonzero(np.roll(run_starts(contract, time), -1) & fresh)
    newest = newest[np.argsort(time[newest], kind="stable")]
    views = views_of(history, quotes, time[newest], contract[newest], chance[newest])
    return learn(views._replace(model=scale_to_one(views.model, views.book)), history, line)
