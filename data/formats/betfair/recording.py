"""Playing a stream's lines one at a time, and keeping only the numbers that a backtest needs."""

import struct
from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from bets.data.files.archives import Document
from bets.data.formats.betfair.market import WITHDRAWN, Market, Runner
from bets.data.formats.format import Batch
from bets.errors import InputError

LEVELS = 3
"""How many of the best prices on each side are kept, as on Betfair's own screen."""
MOST_LINE = 16 << 20
BACK, LAY = -1.0, 1.0
"""The signs that put the better odds first."""
_EMPTY = [inf] * LEVELS + [0.0] * LEVELS
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error)
_UNSENT = Raw()
_Levels = list[tuple[float, float]]


class _RunnerChange(Struct, gc=False):
    """Ladders by odds, and by rank. The latter stay unparsed, as they mostly repeat the former."""

    id: int
    hc: float = 0.0
    atb: _Levels | None = None
    atl: _Levels | None = None
    trd: _Levels | None = None
    ltp: float | None = None
    bdatb: Raw = _UNSENT
    bdatl: Raw = _UNSENT
    batb: Raw = _UNSENT
    batl: Raw = _UNSENT


class _MarketChange(Struct, gc=False, rename={"definition": "marketDefinition"}):
    id: str
    img: bool | None = None
    definition: dict[str, Any] | None = None
    rc: list[_RunnerChange] | None = None


class _Message(Struct, gc=False):
    pt: int | None = None
    mc: list[_MarketChange] | None = None


_offer = struct.Struct(f"{2 + 4 * LEVELS}d").pack
_message = Decoder(_Message).decode
_ranks = Decoder(list[tuple[float, float, float]] | None).decode


class _Ladder:
    """One side of a runner's book, best first. `best` is the top levels' odds, then their sizes.

    Odds are multiplied by `sign`, so that lower is better. Empty levels at infinity end the lists.
    """

    __slots__ = ("best", "odds", "ranked", "sign", "sizes")

    def __init__(self, sign: float) -> None:
        self.sign = sign
        self.odds, self.sizes = _EMPTY[:LEVELS], _EMPTY[LEVELS:]
        self.ranked: tuple[dict[float, Any], dict[float, Any]] = ({}, {})
        """By rank: as displayed, with Betfair's virtual bets, and without."""
        self.best = _EMPTY

    def update(self, levels: _Levels) -> bool:
        """Take new sizes, and return whether any is among the best."""
        odds, sizes, matters = self.odds, self.sizes, False
        for price, size in levels:
            signed = self.sign * price
            at = bisect_left(odds, signed)
            if odds[at] != signed:
                if not size:
                    continue
                odds.insert(at, signed)
                sizes.insert(at, size)
            elif size:
                sizes[at] = size
            else:
                del odds[at], sizes[at]
            if at < LEVELS:
                matters = True
        if matters:
            self.best = odds[:LEVELS] + sizes[:LEVELS]
        return matters

    def update_ranks(self, displayed: Raw, plain: Raw) -> None:
        for ladder, sent in zip(self.ranked, (displayed, plain), strict=True):
            for rank, odds, size in (sent and _ranks(sent)) or ():
                if size:
                    ladder[rank] = self.sign * odds, size
                else:
                    ladder.pop(rank, None)
        ladder = self.ranked[0] or self.ranked[1]
        self.best = best = _EMPTY.copy()
        for at, rank in enumerate(sorted(ladder)[:LEVELS]):
            best[at], best[LEVELS + at] = ladder[rank]


@dataclass(slots=True)
class _Book:
    """One runner's state."""

    number: int
    back: _Ladder = field(default_factory=lambda: _Ladder(BACK))
    lay: _Ladder = field(default_factory=lambda: _Ladder(LAY))
    matched: dict[float, float] = field(default_factory=dict)
    """The running total at each odds, in which Betfair counts both sides' stakes."""
    shown: list[float] | None = None
    withdrawn: bool = False
    quoted: bool = False


def _numbers() -> "array[float]":
    return array("d")


@dataclass
class Recording:
    """One market's life in one file. Times are Unix milliseconds, and runners are numbered."""

    market: Market
    in_play: bool
    """Whether to keep what comes after the off."""
    definition: dict[str, Any] = field(default_factory=dict)
    runners: list[Runner] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    """Each runner's number among those of all the files that are read together."""
    offers: "array[float]" = field(default_factory=_numbers)
    """Time, runner, then the `best` of the ladders to back and to lay."""
    last_traded: "array[float]" = field(default_factory=_numbers)
    """Time, runner and odds, for a stream with no ladders."""
    trades: "array[float]" = field(default_factory=_numbers)
    """Time, runner, odds and the backer's stake."""
    withdrawals: list[tuple[int, int]] = field(default_factory=list)
    starting_prices: dict[int, float] = field(default_factory=dict)
    started: int | None = None
    stopped: int | None = None
    ended: int | None = None
    _books: dict[Runner, _Book] = field(default_factory=dict)
    _trading: bool = False
    _paused: int | None = None
    _by_odds: bool = False
    _heard: bool = False

    def apply(self, change: _MarketChange, time: int) -> None:
        """Take one change to the market."""
        if change.img:
            self._forget(change, time)
        if change.definition is not None:
            self._define(change.definition, time)
        books, trading = self._books, self._trading
        # The totals in the first image are the past, and not trades at this moment.
        counts = trading and (self._heard or not change.img)
        for runner in change.rc or ():
            book = books.get((runner.id, runner.hc)) or self._add((runner.id, runner.hc))
            if runner.trd:
                self._match(book, runner.trd, time if counts else None)
            if runner.atb or runner.atl:
                self._by_odds = True
                backs = runner.atb and book.back.update(runner.atb)
                if not ((runner.atl and book.lay.update(runner.atl)) or backs):
                    continue
            elif self._by_odds:
                continue
            elif runner.bdatb or runner.batb or runner.bdatl or runner.batl:
                book.back.update_ranks(runner.bdatb, runner.batb)
                book.lay.update_ranks(runner.bdatl, runner.batl)
            else:
                if trading and runner.ltp and not (self.offers or book.withdrawn):
                    self.last_traded.fromlist([time, book.number, runner.ltp])
                continue
            book.quoted = True
            if trading:
                self._show(book, time)
        if trading and (change.img or change.definition is not None):
            for book in books.values():
                if book.quoted:
                    self._show(book, time)
        self._heard = True

    def finish(self) -> None:
        """Let go of the ladders."""
        self._books.clear()

    def _add(self, runner: Runner) -> _Book:
        book = self._books[runner] = _Book(len(self.runners))
        self.runners.append(runner)
        return book

    def _show(self, book: _Book, time: int) -> None:
        best = book.back.best + book.lay.best
        if best != book.shown and not book.withdrawn:
            book.shown = best
            self.offers.frombytes(_offer(time, book.number, *best))

    def _match(self, book: _Book, totals: _Levels, time: int | None) -> None:
        rises = [(odds, total - book.matched.get(odds, 0.0)) for odds, total in totals]
        book.matched.update(totals)
        # Totals fall only when Betfair restates them, as it does at lower odds after a withdrawal.
        if time is not None and all(rise >= 0 for _, rise in rises):
            for odds, rise in rises:
                if rise:
                    self.trades.fromlist([time, book.number, odds, rise / 2])

    def _forget(self, image: _MarketChange, time: int) -> None:
        """An image replaces all that was known, so a runner that it omits has no price."""
        sent = {(each.id, each.hc) for each in image.rc or ()}
        for runner, book in self._books.items():
            book.back, book.lay = _Ladder(BACK), _Ladder(LAY)
            if self.last_traded and self._trading and runner not in sent:
                self.last_traded.fromlist([time, book.number, 0.0])

    def _define(self, definition: dict[str, Any], time: int) -> None:
        self.definition = definition
        self.market.learn(definition)
        live, status = definition.get("inPlay"), definition.get("status")
        if status == "OPEN" and not live:
            # Betfair sometimes turns a market in play by mistake, and back.
            self.started = None
            self.starting_prices.clear()
        elif live:
            self.started = self.started or time
        self.stopped = None if status == "OPEN" else self.stopped or time
        self.ended = time if status == "CLOSED" else None
        kept = self.in_play or not live
        self._trade(status == "OPEN" and kept, time)
        for each in definition.get("runners") or ():
            runner = (each["id"], each.get("hc", 0))
            book = self._books.get(runner) or self._add(runner)
            gone = each.get("status") in WITHDRAWN
            if gone and not book.withdrawn and kept and status != "CLOSED":
                self.withdrawals.append((time, book.number))
            book.withdrawn, book.shown = gone, None
            # Later definitions cut the starting price to two decimals. It may also be "NaN".
            if not gone and 1 < (odds := float(each.get("bsp") or 0)) < inf:
                self.starting_prices.setdefault(book.number, odds)

    def _trade(self, trading: bool, time: int) -> None:
        """Open or suspend the market. Nothing was on offer during a suspension that has ended."""
        if trading and self._paused is not None:
            for book in self._books.values():
                if book.quoted and not book.withdrawn:
                    self.offers.frombytes(_offer(self._paused, book.number, *_EMPTY, *_EMPTY))
        if trading != self._trading:
            self._trading, self._paused = trading, None if trading else time


def play(document: Document, batch: Batch) -> Iterable[Recording]:
    """Return the markets in a stream, holding one line of it at a time."""
    found: dict[str, Recording] = {}
    every_line, read_line = batch.needs_prices, partial(document.stream.readline, MOST_LINE)
    for place, line in enumerate(iter(read_line, b""), 1):
        # Only a last line can be cut short, and that must not pass unseen.
        if line.isspace() or not (every_line or b"marketDefinition" in line or line[-1:] != b"\n"):
            continue
        try:
            message = _message(line.removeprefix(b"\xef\xbb\xbf"))
            for change in message.mc or ():
                if message.pt is None:
                    raise KeyError("pt")
                if change.id not in found:
                    found[change.id] = Recording(Market(change.id), batch.reading.in_play)
                found[change.id].apply(change, message.pt)
        except _DAMAGE as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise InputError(
                f"{document.name}, line {place}: the stream is damaged or cut short: {cause}"
            ) from None
    for recording in found.values():
        recording.finish()
    return found.values()
