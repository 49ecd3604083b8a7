"""How a bet is named and sized in words, in tables, headlines and hovers alike.

A bet slip that takes odds asks for the backer's stake, even for a lay. So that is "the stake"
here, and what a lay puts at risk is its liability.
"""

from collections.abc import Mapping
from typing import Any

import polars as pl

from bets.data.tables.names import JOINT
from bets.report.words import Column, money, number

AT_ODDS = {"yes": "back", "no": "lay"}
_AFTER_MARKET = (JOINT, " ")
"""A contract whose name starts with its market's, and then one of these, needs no more said."""


def odds(value: float) -> str:
    return number(round(value, 3))


def units(value: float) -> str:
    return number(round(value, 2))


def full_name(row: Mapping[str, Any], key: str = "contract") -> str:
    """Name a row's contract with its market. A pair's `key` is first or second."""
    contract, market = row[key], row.get("market" if key == "contract" else f"{key}_market")
    named = market in (None, contract) or (
        contract.startswith(market) and contract.startswith(_AFTER_MARKET, len(market))
    )
    return str(contract) if named else f"{market}{JOINT}{contract}"


def bet_word(row: Mapping[str, Any], key: str = "contract") -> str:
    """Return back or lay where a bet is placed at odds, and otherwise "Yes on" or "No on"."""
    start = "" if key == "contract" else f"{key}_"
    if bet := row.get(f"{start}bet"):
        return str(bet)
    return "sell " * (row.get("action") == "sell") + f"{row[f'{start}side'].title()} on"


def bet_name(row: Mapping[str, Any], key: str = "contract") -> str:
    return f"{bet_word(row, key)} {full_name(row, key)}"


def bet_amount(row: Mapping[str, Any], start: str = "") -> str:
    """Write a bet's size, leading with the number to type."""
    stake, bet = money(row[f"{start}stake"]), row.get(f"{start}bet")
    if not bet:
        return stake
    risked = f" (liability {stake})" * (bet == "lay" and row.get("action") != "sell")
    return f"{money(row[f'{start}backers_stake'])} at {odds(row[f'{start}odds'])}{risked}"


def names(bets: pl.DataFrame) -> dict[str, Column]:
    """Return the columns that say which contract a row is about."""
    place, name = (pl.col(key).cast(pl.String) for key in ("market", "contract"))
    named = pl.any_horizontal((name + " ").str.starts_with(place + each) for each in _AFTER_MARKET)
    market, contract = {}, {"contract": Column("Contract")}
    if not bets.select(named.all()).item():
        market = {"market": Column("Market")}
    if "title" not in bets.columns or not (bets["title"] != bets["contract"]).any():
        short = Column("Contract", value=name.str.strip_prefix(place + JOINT))
        return market | {"contract": short} if market else contract
    # A title names the market too, and a terminal has no room for both.
    spare = not bets["title"].has_nulls()
    market = {name: column._replace(page_only=spare) for name, column in market.items()}
    return contract | {"title": Column("Title")} | market


def side_column(bets: pl.DataFrame, heading: str = "Bet") -> dict[str, Column]:
    word = pl.coalesce("bet", "side") if "bet" in bets.columns else None
    return {"side": Column(heading, value=word)}
