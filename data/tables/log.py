"""Bets already placed, from a plain table."""

from dataclasses import replace

import numpy as np
import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Layout, Sheet
from bets.data.cells.text import required, spellings, words
from bets.data.cells.times import TIMES, moments, time_of
from bets.data.tables.lines import LINE_ALIASES
from bets.data.tables.names import NAMES, identities, label, may_recur
from bets.data.tables.profits import results_by_profit
from bets.data.tables.results import results_in
from bets.data.tables.views import chances_of
from bets.errors import bad_cell
from bets.markets.tables import Table

_BET = ("side", "action", "price", "odds", "quantity", "stake", "venue", "result")
_RECORD = (
    "fee",
    "closing_odds",
    "closing_price",
    "probability",
    "fair_odds",
    "settled_at",
    "profit",
)
LOG = Layout(
    "log",
    [*NAMES, *TIMES, *_BET, *_RECORD],
    aliases=LINE_ALIASES | {"selection": "contract", "placed": "time", "forecast": "probability"},
    needs=[("contract",), ("odds", "price"), ("stake", "quantity")],
)
POSITIONS = replace(
    LOG,
    name="positions",
    known=[*NAMES, *TIMES, *_BET],
    may_be_empty=True,
    needs=[("contract",), ("price", "odds"), ("quantity", "stake")],
)
_SIDES = dict.fromkeys(["yes", "y", "back", "true", "buy", "sell"], "yes")
_SIDES |= dict.fromkeys(["no", "n", "lay", "false"], "no")
_ACTIONS = {"buy": "buy", "bought": "buy", "sell": "sell", "sold": "sell"}
_CONTRACT, _SETTLED = pl.col("contract"), pl.col("settled")
_BOUGHT = pl.col("action") == "buy"
_RESULT = ("payout", "refund", "settled")

Columns = dict[str, pl.Series]


def log_of(sheet: Sheet, holdings: bool = False) -> Table:
    """Return a sheet's bets, oldest first. For `holdings`, their names stay those of quotes."""
    spelled, side, action = _sides(sheet)
    yes = side == "yes"
    price = _price(sheet, spelled, yes)
    if "quantity" in sheet or "stake" not in sheet:
        size = sheet["quantity" if "quantity" in sheet or holdings else "stake"]
        quantity = required(sheet, cells.amount(sheet, size))
    else:
        # A layer's stake is the backer's, who pays for Yes.
        stake = required(sheet, cells.amount(sheet, sheet["stake"]))
        quantity = (stake / (1 - price).zip_with(spelled == "lay", price)).round(9)
    columns = {"row": sheet.lines(), **identities(sheet, by_event=not holdings)}
    columns |= {"side": side, "action": action, "price": price, "quantity": quantity}
    if sheet.frame.height and (time := time_of(sheet)) is not None:
        columns["time"] = time
    if "venue" in sheet:
        columns["venue"] = label(sheet, sheet["venue"])
    columns |= _record(sheet, spelled, yes)
    frame = pl.DataFrame(columns | _results(sheet, columns, yes)).filter(pl.col("quantity") > 0)
    if "settled" in frame.columns:
        frame = _sales_settled(frame)
        frame = _one_result_each(frame, sheet) if may_recur(sheet) and not holdings else frame
    if "time" in frame.columns:
        frame = frame.sort("time", maintain_order=True, nulls_last=True)
    return replace(sheet.table(frame), by_odds="odds" in sheet, extras=cells.extras(sheet))


def _sides(sheet: Sheet) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Return each row's word for its side, whether that is `yes` or `no`, and `buy` or `sell`."""
    if "side" in sheet:
        seen, place = spellings(sheet, sheet["side"])
    else:
        seen, place = ["back"], np.zeros(sheet.frame.height, np.intp)
        if "side" not in sheet.ignored and sheet.frame.height:
            _refuse_hidden_side(sheet)
            sheet.note(f"{sheet.source} has no side column, so every bet is a back, or Yes.")
    meant = [(word, _SIDES.get(word or ""), _ACTIONS.get(word or "", "buy")) for word in seen]
    kinds = dict.fromkeys(["spelled", "side", "action"], pl.String)
    spelled, side, action = pl.DataFrame(meant, kinds, orient="row")[place]
    if side.has_nulls():
        required(sheet, spelled.alias(sheet.headings["side"]))
        sheet.refuse(side.is_null(), sheet["side"], "{} is not yes or no (or back or lay)")
    if "action" in sheet:
        written = words(sheet, sheet["action"])
        stated = written.replace_strict(_ACTIONS, default=None, return_dtype=pl.String)
        with sheet.optional("action"):
            sheet.refuse(
                stated.is_null() & written.is_not_null(), sheet["action"], "{} is not buy or sell"
            )
        action = stated.fill_null(action)
    return spelled, side, action


def _refuse_hidden_side(sheet: Sheet) -> None:
    """Refuse to take every bet for a back while another column may say that some are not."""
    for heading in sheet.others():
        column = sheet.frame[heading]
        if column.dtype == pl.String:
            seen = words(sheet, column.alias("").unique()).drop_nulls()
            if seen.is_in(list(_SIDES)).all() and seen.is_in(["no", "lay", "sell"]).any():
                raise sheet.error(
                    f"there is no side column, but {heading} looks like one. If it is, pass "
                    f"{sheet.columns_with('side', heading)}. If every bet is a back, pass side="
                )


def _price(sheet: Sheet, spelled: pl.Series, yes: pl.Series) -> pl.Series:
    """Return what a unit of each bet's side cost."""
    if "price" not in sheet and ("odds" in sheet or sheet.layout.name == "log"):
        chance = 1 / required(sheet, cells.odds(sheet, sheet["odds"]))
        return (1 - chance).zip_with(spelled == "lay", chance)
    written = sheet["price"]
    if cells.holds_odds(sheet, written):
        sheet.note(
            f"The odds in {sheet.source} are read as those of Yes, and any quantity as units that "
            "pay 1: the backer's stake times the decimal odds."
        )
        chance = 1 / required(sheet, cells.odds(sheet, written))
        return chance.zip_with(yes, 1 - chance)
    price = required(sheet, cells.price_paid(sheet, written).alias(written.name))
    sheet.refuse((price == 0) | (price == 1), written, "{} is not between 0 and 1")
    return price


def _record(sheet: Sheet, spelled: pl.Series, yes: pl.Series) -> Columns:
    """Return what else is known of each bet, with its closing price turned to that of Yes."""
    columns: Columns = {}
    for name, heading in [("fee", "fee"), ("stated_profit", "profit")]:
        if heading in sheet:
            with sheet.optional(heading):
                columns[name] = cells.number(sheet, sheet[heading])
    if "closing_price" in sheet:
        written = sheet["closing_price"]
        if cells.holds_odds(sheet, written):
            columns["closing_price"] = 1 / cells.odds(sheet, written)
        else:
            own = cells.price_paid(sheet, written)
            columns["closing_price"] = own.zip_with(yes, 1 - own)
    elif "closing_odds" in sheet:
        chance = 1 / cells.odds(
            sheet, sheet["closing_odds"], exchange=sheet.reading.price_format != "american"
        )
        columns["closing_price"] = chance.zip_with(yes | (spelled == "lay"), 1 - chance)
    if (forecast := chances_of(sheet)) is not None:
        columns["probability"] = forecast
    if "settled_at" in sheet:
        columns["settled_at"] = moments(sheet, sheet["settled_at"])
    return {name: values for name, values in columns.items() if values.count()}


def _results(sheet: Sheet, bets: Columns, yes: pl.Series) -> Columns:
    """Return the result of Yes, from each bet's own `result` or else from its profit."""
    if "result" in sheet and sheet.frame.height:
        with sheet.optional("result"):
            ended, still_open = results_in(sheet, sheet["result"])
        own = {"payout": ended["payout"], "refund": ended["refund"], "settled": ~still_open}
    elif "stated_profit" in bets:
        own = results_by_profit(sheet, pl.DataFrame(bets)).to_dict()
        own["by_profit"] = own["settled"]
    else:
        return {}
    won = own["payout"]
    return own | {"payout": won.zip_with(yes, (1 - won - own["refund"]).round(14))}


def _sales_settled(frame: pl.DataFrame) -> pl.DataFrame:
    """Give a sale the result of its contract, which people write only beside what they bought."""
    if not (frame["action"] == "sell").any():
        return frame
    return frame.with_columns(
        pl.when(_BOUGHT | _SETTLED)
        .then(name)
        .otherwise(pl.coalesce(pl.col(name).filter(_BOUGHT).last().over("contract"), name))
        for name in _RESULT
    )


def _one_result_each(frame: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Tell apart the bets that share a name, such as Draw, but ended differently.

    They are told by their day, and failing that by their row.
    """
    # One number for each result: refunds count for more than any payout, and an open bet is -1.
    ending = (
        pl.when(_SETTLED).then(pl.col("payout").fill_null(0) + 4 * pl.col("refund")).otherwise(-1)
    )
    frame = frame.with_columns(ending=ending)
    mixed = pl.col("ending").min().over("contract") < pl.col("ending").max().over("contract")
    suffixes = [pl.col("time").dt.date().cast(pl.String)] if "time" in frame.columns else []
    for suffix in [*suffixes, "row " + pl.col("row").cast(pl.String)]:
        several = frame.select(mixed).to_series()
        if not several.any():
            break
        for row, name in frame.filter(several & ~_BOUGHT)["row", "contract"].head(1).rows():
            cause = (
                f"{name} has several results, so it is not clear which was sold. Give each a market"
            )
            raise bad_cell(sheet.source, row, sheet.headings["contract"], cause)
        sheet.note(
            f"Bets in {sheet.source} that share a name but not a result are taken to be on "
            f"different events, such as those on {frame.filter(several)['contract'][0]}."
        )
        # Its rivals go with it, or a market would be left with two winners.
        apart = pl.col("market").is_in(frame["market"].filter(several).implode())
        frame = frame.with_columns(
            pl.when(apart).then(pl.col(name) + (" (" + suffix + ")").fill_null("")).otherwise(name)
            for name in ("contract", "market")
        )
    return frame.drop("ending")
