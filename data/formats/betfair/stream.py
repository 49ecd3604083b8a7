"""Betfair's historical and recorded streams: a line of JSON for each change to a market."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from bets.arrays import Floats
from bets.data.formats.betfair.market import catalogued, offers
from bets.data.formats.betfair.recording import BACK, LAY, LEVELS, Recording, play
from bets.data.formats.betfair.results import settle
from bets.data.formats.format import (
    QUOTE_COLUMNS,
    TIME,
    Batch,
    Format,
    Found,
    Piece,
    Row,
    moment,
    stack,
    traded,
    two_sided,
)

_MICROSECOND = 0.001
"""In a stream's milliseconds. A starting price is timed this long before the off."""
_SAME_SIZE = {"no_bid_size": "yes_ask_size", "no_ask_size": "yes_bid_size"}
_NUMBERS_AT_ONCE = 1 << 19
_LABELS = {n: QUOTE_COLUMNS[n] for n in ("contract", "market", "event", "id", "winners", "cover")}


def _read(pieces: list[Piece], batch: Batch) -> Found:
    known = catalogued(batch)
    recordings: list[Recording] = []
    for piece in pieces:
        recording, definition = piece.value, piece.value.definition
        # An archive holds a market twice: in its own file and in its event's.
        market = known.setdefault(recording.market.id, recording.market)
        if market is not recording.market:
            market.learn_names(recording.market.names)
            titles = market.name or recording.market.name, market.event or recording.market.event
            market.learn(definition)
            recording.market, (market.name, market.event) = market, titles
        if not definition:
            batch.needs.append("Record the stream with EX_MARKET_DEF, which says when it is open.")
        elif definition.get("marketType") == "EACH_WAY" or definition.get("bettingType") == "LINE":
            batch.note("Each-way and line markets are left out: they are not bets on yes or no.")
        else:
            recordings.append(recording)
            market.note_if_unnamed(batch)
            if recording.started:
                batch.leaves_in_play()
    if rates := sorted({each.definition.get("marketBaseRate") or 0 for each in recordings} - {0}):
        listed = ", ".join(f"{rate:g}%" for rate in rates)
        batch.note(f"The file's base rate is {listed}, which may not be yours: see --commission.")
    results = [row for each in recordings for row in _results(each, batch)]
    if not (batch.needs_prices and recordings):
        return Found(results=results)
    named = _number_runners(recordings)
    quotes, trades = map(stack, zip(*map(_prices, _in_parts(recordings)), strict=True))
    trades = trades.with_columns(contract=named["contract"][trades["runner"]])
    if quotes.height:
        # Names are added last, because joining the parts would copy them.
        runner = _joined_up(quotes).drop_in_place("runner")
        used = [cells for cells in named if cells.count() and cells.name in _LABELS]
        quotes = quotes.hstack(pl.DataFrame(used)[runner])
        if batch.reading.in_play:
            started = (named["off"] * 1000).cast(TIME)[runner]
            quotes = quotes.with_columns(is_line=pl.col("time") < started)
    return Found(quotes, results, trades)


def _number_runners(recordings: list[Recording]) -> pl.DataFrame:
    """Return each runner's labels and its market's `off`, and give recordings their `numbers`."""
    places: dict[str, int] = {}
    labels: list[Row] = []
    for each in recordings:
        off: Row = {"off": each.started}
        own = [each.market.labels(runner) | off for runner in each.runners]
        for row in own:
            if places.setdefault(row["id"], len(places)) == len(labels):
                labels.append(row)
        each.numbers = [places[row["id"]] for row in own]
    return pl.DataFrame(labels, _LABELS | {"off": pl.Int64})


def _joined_up(quotes: pl.DataFrame) -> pl.DataFrame:
    """Join each column's parts in turn. Polars would later copy all the columns at once."""
    for place, name in enumerate(quotes.columns):
        cells = quotes[_SAME_SIZE[name]].alias(name) if name in _SAME_SIZE else quotes[name]
        quotes.replace_column(place, cells.rechunk())
    return quotes


def _in_parts(recordings: list[Recording]) -> Iterator[list[Recording]]:
    """Yield a few whole markets at a time, and then free them, so that copies stay small."""
    markets: dict[str, list[Recording]] = {}
    for each in recordings:
        markets.setdefault(each.market.id, []).append(each)
    part: list[Recording] = []
    size = 0
    for left, own in zip(range(len(markets), 0, -1), markets.values(), strict=True):
        part += own
        size += sum(len(each.offers) + len(each.last_traded) for each in own)
        if size > _NUMBERS_AT_ONCE or left == 1:
            yield part
            for each in part:
                each.offers, each.last_traded = array("d"), array("d")
            part, size = [], 0


def _prices(recordings: list[Recording]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the quotes and the trades of some markets, each in order of time."""
    numbers = [np.array(each.numbers, int) for each in recordings]

    def gathered(rows_of: Callable[[Recording], Any], width: int, keys: int = 2) -> Floats:
        """Return every market's rows, of which the last stands where the first `keys` repeat."""
        parts = [np.asarray(rows_of(each), float).reshape(-1, width) for each in recordings]
        runners = [own[part[:, 1].astype(int)] for own, part in zip(numbers, parts, strict=True)]
        rows: Floats = np.concatenate(parts)
        rows[:, 1] = np.concatenate(runners)
        order = np.lexsort(rows[:, :keys].T[::-1])
        changes = [np.diff(rows[:, at][order], append=np.inf) != 0 for at in range(keys)]
        return rows.take(order[np.any(changes, axis=0)], axis=0)

    gone = _frame(gathered(lambda each: each.withdrawals, 2))
    parts = [_levels(gathered(lambda each: each.offers, 2 + 4 * LEVELS))]
    price = 1 / pl.col("odds")
    for rows, prices in [
        (gathered(lambda each: () if each.offers else each.last_traded, 3), traded(price)),
        (
            gathered(lambda each: list(_starting_prices(each)), 3),
            two_sided(price, price) | {"starting_price": True},
        ),
    ]:
        if len(rows):
            parts.append(_frame(rows, "odds").select("time", "runner", **prices))
    if gone.height:
        # A runner's withdrawal replaces any price of the same moment.
        parts = [each.join(gone, gone.columns, "anti", maintain_order="left") for each in parts]
        parts.append(gone.with_columns(withdrawn=True))
    parts = [each for each in parts if each.height]
    trades = _frame(gathered(lambda each: each.trades, 4, keys=4), "odds", "stake")
    trades = trades.select("time", "runner", price=price, size=pl.col("stake") * pl.col("odds"))
    quotes = stack(parts)
    return quotes.sort("time", maintain_order=True) if len(parts) > 1 else quotes, trades


def _frame(rows: Floats, *names: str) -> pl.DataFrame:
    """Return rows that start with a time and a runner. A zero in the other columns is a blank."""
    time = pl.Series("time", np.rint(rows[:, 0] * 1000).astype(np.int64)).cast(TIME)
    rest = (_blanked(name, rows[:, at]) for at, name in enumerate(names, 2))
    return pl.DataFrame([time, pl.Series("runner", rows[:, 1].astype(np.uint32)), *rest])


def _blanked(name: str, values: Floats) -> pl.Series:
    return pl.Series(name, np.where(values == 0, np.nan, values), nan_to_null=True)


def _levels(books: Floats) -> pl.DataFrame:
    """Return a row for each level of each book."""
    sides = books[:, 2:].reshape(-1, 2, 2, LEVELS)
    # The top level stays even when it is empty, to say that the offers are gone.
    filled = (sides[:, 0, 1] != 0) | (sides[:, 1, 1] != 0) | (np.arange(LEVELS) == 0)
    row, level = np.nonzero(filled)
    # Each level's odds to back, among all the numbers. Its size and its lay follow at even steps.
    at, numbers = row * books.shape[1] + 2 + level, books.ravel()
    back, back_size, lay, lay_size = (numbers[at + part * LEVELS] for part in range(4))
    back = pl.Series(np.where(back_size, BACK * back, np.nan), nan_to_null=True)
    lay = pl.Series(np.where(lay_size, LAY * lay, np.nan), nan_to_null=True)
    prices = offers(back, pl.Series(back_size), lay, pl.Series(lay_size))
    return _frame(books[:, :2][row]).hstack([cells.alias(name) for name, cells in prices.items()])


def _starting_prices(recording: Recording) -> Iterator[tuple[float, int, float]]:
    if off := recording.started or recording.stopped:
        for runner, odds in recording.starting_prices.items():
            yield off - _MICROSECOND, runner, odds


def _results(recording: Recording, batch: Batch) -> list[Row]:
    definition = recording.definition
    if recording.ended is None:
        return []
    off = moment(recording.started or recording.stopped)
    close = moment(recording.stopped) if recording.in_play else off
    settled = moment(definition.get("settledTime") or recording.ended)
    times = {"time": max(filter(None, [settled, close])), "close": close}
    runners = {(each["id"], each.get("hc", 0)): each for each in definition.get("runners", ())}
    rows: list[Row] = [row | times for row in settle(recording.market, runners, batch)]
    for row in rows:
        if row.get("removed") and off and recording.started:
            # However late a runner is withdrawn, bets struck in running are not cut.
            row["removed"] = min(row["removed"], off)
    return rows


FORMATS = [
    Format(
        "betfair-stream",
        "betfair",
        _read,
        keys=[{"pt", "mc"}],
        stream=play,
        whole_field=True,
        stands="until changed",
    ),
]
