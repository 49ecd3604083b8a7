"""The market's probabilities: the one rule for `odds`, `score`, `--blend` and the closing line.

A book is the prices of one market's rivals, at one venue and time. Each contract starts at its mid
price, or at the one price that it has. A book that covers the whole market is then scaled to its
number of winners. If that would take a price past its own bid or ask, every contract is instead
put the same share of the way across its own spread, so a thin one takes what firm rivals leave.
"""

from dataclasses import dataclass

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.markets.chances import is_whole, sums
from bets.markets.margin import remove_margin

STATUS = ("usable", "partial", "no price", "too thin", "incomplete")
USABLE, PARTIAL, NO_PRICE, THIN, INCOMPLETE = range(len(STATUS))

MAX_MARGIN = 0.4
"""A book with a wider margin, or wider spreads in all, is too thin to mean anything."""
SHORT = 0.8
"""Odds with no other side that sum to less than this leave room for an unlisted outcome."""
COVERED = 0.95
"""With some prices missing, the others must reach this, or a contender is among the missing."""
WIDE = 0.15
"""A chance that the bids and asks cannot pin down to within this is not firm."""
LAST_TICK = 0.01
"""On an exchange, a price this near 0 or 1 has no room for another side."""
PRICE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Books:
    """Prices grouped into books. The first four arrays are by contract, and the rest by book."""

    book: Ints
    price: Floats
    """The ask. With no ask it is the bid, as for a favourite bid up to the last tick."""
    chance: Floats
    """The best estimate, however poor the book. NaN with no price."""
    firm: Bools
    """Whether `chance` has no margin left in it and is pinned down, as a closing line must be."""
    whole: Bools
    """Whether the prices cover every way that the market can end."""
    rest: Floats
    """The price of No, where that completes a book of one contract. Otherwise NaN."""
    margin: Floats
    """How far the prices sum above the winners, for each winner. NaN where that is not known."""
    status: Ints
    """A place in `STATUS`."""
    winners: Floats

    @property
    def usable(self) -> Bools:
        """Say which books can be read as a forecast of their market."""
        return self.status <= PARTIAL

    def probabilities(self, method: str = "basic") -> Floats:
        """Return each contract's probability: NaN if it has no price or its book is not usable."""
        chance = np.where(self.usable[self.book], self.chance, np.nan)
        if method != "basic":
            # The other methods are accounts of how a margin was added to the asks.
            bent = (self.status == USABLE) & (self.winners == 1)
            rows, rests = np.flatnonzero(bent[self.book]), np.flatnonzero(bent & (self.rest > 0))
            prices = np.append(self.price[rows], self.rest[rests])
            chance[rows] = remove_margin(prices, np.append(self.book[rows], rests), method)[
                : len(rows)
            ]
        return chance


def fair_prices(
    bid: Floats,
    ask: Floats,
    book: Ints,
    winners: Floats | float = 1.0,
    *,
    whole: Bools | bool = False,
    listed: Ints | None = None,
    exchange: Bools | bool = False,
    max_margin: float = MAX_MARGIN,
) -> Books:
    """Judge books, given each contract's best bid and ask for Yes, with NaN for none.

    The other arguments have one value, or one for each book. `whole` vouches that no outcome is
    unlisted. `listed` counts the contracts, if some have no row. `exchange` says that the venue
    shows bids, so that a missing bid means that nobody wants the contract.
    """
    listed = np.bincount(book) if listed is None else listed
    count, lone = len(listed), listed == 1
    winners = np.full(count, winners, dtype=float)
    has_bid, has_ask = bid == bid, ask == ask
    price = np.where(has_ask, ask, bid)
    offered = has_bid | has_ask
    priced, total = np.bincount(book, offered, count), sums(price, book, count)
    cover, missing = total / winners, priced < listed
    with_bids = (np.bincount(book, has_bid, count) > 0) | (lone & exchange)
    # Mids can stand as they are, but odds with no other side are nearly always meant as a whole.
    enough = np.where(with_bids, is_whole(cover), cover >= np.where(missing, COVERED, SHORT))
    whole = (priced > winners) & (enough | (whole & ~missing))

    chance = price / np.where(whole, cover, 1.0)[book]
    firm = (whole & ~missing & (cover >= COVERED) & (cover - 1 <= max_margin))[book]
    rest, spread = np.full(count, np.nan), total * exchange
    if with_bids.any():
        rows = np.flatnonzero(with_bids[book] & offered)
        chance[rows], firm[rows], spreads = _between(
            bid[rows], ask[rows], book[rows], winners, whole
        )
        spread = np.where(with_bids, spreads, spread)
        rows = np.flatnonzero(lone[book] & has_bid)
        rest[book[rows]] = 1 - bid[rows]

    paired = rest == rest
    margin = np.where(paired, total + rest, cover) - 1
    thin = np.maximum(margin, spread / winners) > max_margin + PRICE_TOLERANCE
    status = np.where(whole | paired, USABLE, PARTIAL)
    status[missing & ~whole & ((priced < 2) | (cover < COVERED))] = INCOMPLETE
    status[thin], status[priced == 0] = THIN, NO_PRICE
    margin[(status != USABLE) & (status != THIN)] = np.nan
    chance = np.minimum(chance, 1)
    return Books(book, price, chance, firm, whole | paired, rest, margin, status, winners)


def _between(
    bid: Floats, ask: Floats, book: Ints, winners: Floats, whole: Bools
) -> tuple[Floats, Bools, Floats]:
    """Return the chances in books that show bids, which are firm, and each book's spreads."""
    count, scaled = len(whole), whole[book]
    low, high = np.fmax(bid, 0), np.fmin(ask, 1)
    mid = (np.fmin(bid, ask) + np.fmax(bid, ask)) / 2
    lows, highs, mids = (np.bincount(book, each, count).astype(float) for each in (low, high, mid))
    target = np.where(whole, winners, mids)
    chance = mid * target[book] / mids[book]
    strays = (chance < low - PRICE_TOLERANCE) | (chance > high + PRICE_TOLERANCE)
    # Where the bids sum to too much or the asks to too little, no answer respects them all.
    across = whole & (np.bincount(book, strays, count) > 0) & (lows <= target) & (target <= highs)
    share = (target - lows) / np.maximum(highs - lows, PRICE_TOLERANCE)
    chance = np.where(across[book], low + share[book] * (high - low), chance)
    # In a whole book, the rivals' prices bound a contract's chance too.
    least = np.where(scaled, np.maximum(low, (target - highs)[book] + high), low)
    most = np.where(scaled, np.minimum(high, (target - lows)[book] + low), high)
    widest = np.where(scaled | ((bid == bid) & (ask == ask)), WIDE, LAST_TICK)
    return chance, most - least <= widest + PRICE_TOLERANCE, highs - lows
