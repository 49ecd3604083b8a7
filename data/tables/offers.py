"""The four prices of a quote and their sizes, from asks and bids, back and lay, odds or a price."""

from typing import Any

import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Sheet
from bets.data.cells.text import words
from bets.data.tables.layouts import STYLES
from bets.markets.odds import ODDS_OR_PERCENT, look_like_percents
from bets.markets.tables import PRICE_COLUMNS

SIZES = tuple(f"{name}_size" for name in PRICE_COLUMNS)
_UNBELIEVABLE = 8
"""Expected return on a stake of 1 that shows odds to be something else."""

Columns = dict[str, pl.Series]


def offers_of(sheet: Sheet, history: bool) -> Columns:
    """Return the four prices, and sizes for those that have them."""
    if "side" in sheet:
        cause = (
            "a row is read as prices for Yes, so it cannot be for {}. Put that price under "
            "no_ask or lay, on its contract's row, and drop this column"
        )
        against = words(sheet, sheet["side"]).is_in(["no", "n", "lay", "sell", "bid"])
        if not any(name in sheet for name in ("no_ask", "no_bid", "yes_bid", "lay")):
            sheet.refuse(against, sheet["side"], cause)
    for heading in {sheet.headings[name] for name in STYLES if sheet.is_lone(name)}:
        # A match's one price is that of its first side.
        sheet.frame = sheet.frame.with_columns(sheet.frame[heading].set(sheet.side() > 0, None))
    styles = []
    if any(name in sheet for name in PRICE_COLUMNS):
        styles.append(_asks_and_bids(sheet))
    if "back" in sheet or "lay" in sheet:
        styles.append(_back_and_lay(sheet))
    if "odds" in sheet:
        odds = cells.odds(sheet, sheet["odds"])
        _refuse_percents(sheet, odds)
        styles.append(_backing(sheet, "odds", odds))
    if not styles:
        if "price" not in sheet:
            odds_like = any("odds" in name.lower() for name in sheet.others())
            name, rest = ("odds", "price") if odds_like else ("price", "odds")
            raise sheet.missing(name, f" (nor yes_ask, no_ask, back, lay or {rest})")
        styles.append(_lone(sheet, sheet["price"], history))
    offers = styles[0]
    for other in styles[1:]:
        # A table of several venues may use another style on other rows.
        taken = pl.DataFrame({name: offers[name] for name in PRICE_COLUMNS if name in offers})
        free = taken.select(pl.all_horizontal(pl.all().is_null())).to_series()
        for name, values in other.items():
            offers[name] = values.zip_with(free, offers.get(name, _nothing(sheet)))
    _check_spread(sheet, offers)
    return _complete(sheet, offers)


def lone_offers(sheet: Sheet, written: pl.Series) -> Columns:
    """Return the four prices of contracts' cells in a wide table."""
    return _complete(sheet, _lone(sheet, written, history=True))


def _complete(sheet: Sheet, offers: Columns) -> Columns:
    nothing = _nothing(sheet)
    names = PRICE_COLUMNS + SIZES * any(name in offers for name in SIZES)
    return {name: offers.get(name, nothing) for name in names}


def _nothing(sheet: Sheet) -> pl.Series:
    return sheet.all_of(None, pl.Float64)


def _size(sheet: Sheet, name: str) -> pl.Series | None:
    found = next((each for each in (f"{name}_size", "size") if each in sheet), None)
    return None if found is None else cells.amount(sheet, sheet[found])


def _asks_and_bids(sheet: Sheet) -> Columns:
    given = {name: _ask_or_bid(sheet, sheet[name]) for name in PRICE_COLUMNS if name in sheet}
    offers = {}
    for name, values in given.items():
        low, high = cells.span(values)
        if low == 0 or high == 1:
            # Venues write an empty side as a bid of 0 or an ask of 1. Some write the other
            # extreme, which cannot be a real price where the row has a bid and an ask.
            side, kind = name.split("_")
            free, other = (0, f"{side}_bid") if kind == "ask" else (1, f"{side}_ask")
            alone = given.get(other, _nothing(sheet)).is_null()
            cause = "{} would be free money. Leave the cell blank if nothing is on offer"
            sheet.refuse((values == free) & alone, sheet[name], cause)
            values = values.replace([0, 1], None)
        offers[name] = values
        if (size := _size(sheet, name)) is not None:
            offers[f"{name}_size"] = size
    return offers


def _ask_or_bid(sheet: Sheet, written: pl.Series) -> pl.Series:
    if (
        not sheet.reading.price_format
        and (values := cells.bare_numbers(sheet, written)) is not None
    ):
        # Among prices in dollars an empty side may still be saved as 100.
        if cells.span(values)[1] == 100 and cells.span(values.filter(values < 100))[1] <= 1:
            return cells.price(sheet, values.replace(100, 1))
        written = values
    return cells.price(sheet, written)


def _backing(sheet: Sheet, name: str, odds: pl.Series, side: str = "yes_ask") -> Columns:
    """Return odds as a price of Yes. Their size is a backer's stake: units are stake × odds."""
    size = _size(sheet, name)
    return {side: 1 / odds} | ({} if size is None else {f"{side}_size": size * odds})


def _back_and_lay(sheet: Sheet) -> Columns:
    offers: Columns = {}
    for name, side, mirror in [("back", "yes_ask", "no_bid"), ("lay", "yes_bid", "no_ask")]:
        if name in sheet:
            offers |= _backing(sheet, name, cells.odds(sheet, sheet[name], exchange=True), side)
            offers[mirror] = 1 - offers[side]
            if f"{side}_size" in offers:
                offers[f"{mirror}_size"] = offers[f"{side}_size"]
    return offers


def _lone(sheet: Sheet, written: pl.Series, history: bool) -> Columns:
    if cells.holds_odds(sheet, written):
        return _backing(sheet, "price", cells.odds(sheet, written))
    yes = cells.price(sheet, written)
    low, high = cells.span(yes)
    if low == 0 or high == 1:
        certain = (yes == 0) | (yes == 1)
        if not history:
            cause = "{} is not a price between 0 and 1. Leave it blank if nothing is on offer"
            sheet.refuse(certain, written, cause)
        sheet.note(f"Prices of 0 and 1 in {sheet.source} count as not on offer.")
        yes = yes.set(certain.fill_null(False), None)
    sheet.note(
        f"{sheet.source} gives one price for each contract, so there is no spread: "
        "Yes trades at that price and No at one minus it."
    )
    no = (1 - yes).round(14)
    offers = {"yes_ask": yes, "no_ask": no, "yes_bid": yes, "no_bid": no}
    size = _size(sheet, "price")
    return offers | ({} if size is None else dict.fromkeys(SIZES, size))


def _check_spread(sheet: Sheet, offers: Columns) -> None:
    """A bid above its ask is a sure profit, and a table full of them has its columns swapped."""
    for side in ("yes", "no"):
        ask, bid = offers.get(f"{side}_ask"), offers.get(f"{side}_bid")
        if ask is None or bid is None or ask is bid or not (crossed := bid > ask).any():
            continue
        row = sheet.line(crossed.arg_true()[0])
        what = "back odds above the lay" if "lay" in sheet else f"{side}_bid above {side}_ask"
        if crossed.sum() > (bid < ask).sum():
            raise sheet.error(
                f"most rows, such as row {row}, have {what}, which is free money. Are the two "
                "columns swapped? Back and ask are the prices at which you can buy"
            )
        sheet.note(f"{sheet.source} has {what} in {crossed.sum():,} rows, first in row {row}.")


def _refuse_percents(sheet: Sheet, odds: pl.Series) -> None:
    """Refuse a column such as 60, 40, which is as likely to be chances in percent as odds."""
    high = cells.span(odds)[1]
    if sheet.reading.price_format or high >= 100 or high < 20:
        return
    if sheet["odds"].dtype == pl.String and sheet["odds"].str.contains(r"[^\d\s.,]").any():
        return
    suspect = look_like_percents(odds.to_numpy())
    if "probability" in sheet:
        returns = odds * cells.probability(sheet, sheet["probability"])
        typical: Any = returns.quantile(0.5, "lower")
        suspect = (typical or 0) > _UNBELIEVABLE
    if suspect:
        sheet.refuse(odds == high, sheet["odds"], f"{{}} {ODDS_OR_PERCENT}")
