"""The names of contracts, markets and models, which tie a table's rows together."""

import polars as pl

from bets.data.cells.sheet import Sheet
from bets.data.cells.text import as_text, distinct, once_each, required, text, words
from bets.data.inputs import worked_out
from bets.data.tables.lines import line_markets, lines_of, with_lines
from bets.data.tables.repeats import has_repeats
from bets.errors import bad_cell
from bets.markets.names import UNTIDY, tidied

NAMES = ("contract", "market", "event", "line")
"""The columns that say which contract a row is about."""
_CONTRACT, _MARKET = pl.col("contract"), pl.col("market")
JOINT = ": "
IN_FULL = _MARKET + JOINT + _CONTRACT


def identities(sheet: Sheet, *, by_event: bool = False) -> dict[str, pl.Series]:
    """Return each row's `contract` and `market`, and its `event` if any row has one.

    A contract with no market is one of its own. A name that recurs in several markets, as Draw
    does, becomes `market: Draw`. Each line is a market of its own, and the lines share an event.
    With `by_event`, a market whose name recurs in several events is told apart by them.
    """
    if "names" not in sheet.parsed:
        sheet.parsed["names"] = _identities(sheet, by_event)
    return dict(sheet.parsed["names"])


def _identities(sheet: Sheet, by_event: bool) -> dict[str, pl.Series]:
    names = {"contract": required(sheet, label(sheet, sheet["contract"]))}
    names |= {name: label(sheet, sheet[name]) for name in ("market", "event") if name in sheet}
    if "event" in names:
        _one_event_each(sheet, names, by_event)
    lined = None
    if (line := lines_of(sheet)) is not None:
        lined = once_each(pl.DataFrame({"contract": names["contract"], "line": line}), with_lines)
        names["contract"] = lined["contract"]
    if "market" in names:
        _refuse_merged_cells(sheet, names["market"])
        if may_recur(sheet) or names["market"].has_nulls():
            frame = one_market_each(pl.DataFrame({"row": sheet.lines()} | names), sheet)
            names |= {"contract": frame["contract"], "market": frame["market"]}
    else:
        names["market"] = names["contract"]
    if lined is not None:
        own = names["market"] == names["contract"]
        family = lined["side"].zip_with(own, names["market"])
        lined = lined.drop("contract").with_columns(market=family, own=own)
        placed = once_each(lined, line_markets)
        names["market"] = names["market"].zip_with(own, placed["market"])
        event = placed["event"]
        names["event"] = names["event"].fill_null(event) if "event" in names else event
    if "event" in names and not names["event"].count():
        del names["event"]
    return names


def label(sheet: Sheet, written: pl.Series) -> pl.Series:
    """Return names, with one spelling for those that differ only in case, accents or spaces."""
    names = written if written.dtype == pl.String else as_text(sheet, written)
    seen = names if _is_clean(names) else distinct(names.to_frame()).to_series()
    if not _is_clean(seen):
        untidy = seen.str.contains(f"{UNTIDY}|^'|^$").any()
        spellings = text(sheet, tidied(seen)) if untidy else seen
        keys = spellings.str.to_lowercase()
        if has_repeats(keys.to_frame("key"), ["key"]):
            rows = seen.replace_strict(*names.value_counts(name=f"{names.name} rows"))
            spellings = _commonest(sheet, spellings.alias(written.name), keys, rows)
        if spellings is not seen:
            changed = spellings.ne_missing(seen)
            return names.replace(seen.filter(changed), spellings.filter(changed))
        worked_out(label).append(seen)
    if len(seen) == len(names):
        sheet.unrepeated.add(written.name)
    return names


def _is_clean(names: pl.Series) -> bool:
    return any(map(names.equals, worked_out(label)))


def may_recur(sheet: Sheet) -> bool:
    """Return whether two rows may be about one contract, once their `identities` are read."""
    return "line" in sheet or sheet.headings.get("contract") not in sheet.unrepeated


def _commonest(sheet: Sheet, spellings: pl.Series, keys: pl.Series, rows: pl.Series) -> pl.Series:
    """Return each key's spelling with the most rows, so that one slip renames nothing."""
    keyed = pl.DataFrame({"key": keys, "name": spellings, "rows": rows})
    commonest = pl.col("name").filter(pl.col("rows") == pl.col("rows").max()).min()
    chosen = keyed.select(commonest.over("key")).to_series()
    if example := chosen.filter(chosen != spellings).min():
        sheet.note(
            f"Names under {spellings.name} in {sheet.source} that differ only in case are one, "
            f"such as {example!r}."
        )
    return chosen


def one_market_each(frame: pl.DataFrame, sheet: Sheet) -> pl.DataFrame:
    """Write in full the names that recur in several markets, and fill in the markets left blank."""
    placed = not frame["market"].has_nulls()
    pairs = distinct(frame["contract", "market"]).drop_nulls()
    if placed and not has_repeats(pairs, ["contract"]):
        return frame
    recurring = pairs["contract"].value_counts(name="markets").filter(pl.col("markets") > 1)
    recurs = frame["contract"].is_in(recurring["contract"].implode())
    if not placed:
        for row, name in frame.filter(recurs, _MARKET.is_null())["row", "contract"].head(1).rows():
            cause = f"the cell is blank, but there is a {name} in several markets"
            raise bad_cell(sheet.source, row, sheet.headings["market"], cause)
        known = _MARKET.drop_nulls().first().over("contract")
        frame = frame.with_columns(_MARKET.fill_null(known).fill_null(_CONTRACT))
    return frame.with_columns(contract=pl.when(recurs).then(IN_FULL).otherwise(_CONTRACT))


def _one_event_each(sheet: Sheet, names: dict[str, pl.Series], by_event: bool) -> None:
    """Refuse a name such as Match Odds that only the event tells apart, or else add the event."""
    named = names["market" if "market" in names else "contract"]
    pairs = distinct(pl.DataFrame({"name": named, "event": names["event"]})).drop_nulls()
    if not has_repeats(pairs, ["name"]):
        return
    pairs = distinct(pairs.with_columns(words(sheet, pairs["event"]))).drop_nulls()
    joined = "+".join(sheet.headings[name] for name in ("event", "market") if name in sheet)
    cause = (
        "{} is in several events. If it is another bet in each, pass "
        f"{sheet.columns_with('market', joined, alone=False)}"
    )
    recurring = pairs.filter(pl.col("name").is_duplicated())["name"]
    recurs = named.is_in(recurring.implode())
    if not by_event:
        sheet.refuse(recurs, named, cause)
    elif "market" in names:
        names["market"] = (names["event"] + " " + named).fill_null(named).zip_with(recurs, named)
    else:
        # Bets on one event need not exclude each other, so each stays a market of its own.
        in_full = (names["event"] + JOINT + named).fill_null(named)
        names["contract"] = in_full.zip_with(recurs, named)


def _refuse_merged_cells(sheet: Sheet, market: pl.Series) -> None:
    """A market named only over its first row would leave rivals looking independent."""
    if market.has_nulls() and market[0] is not None and market.drop_nulls().is_unique().all():
        under = market.is_not_null().shift(fill_value=False)
        if (under & market.is_null()).sum() == market.count():
            cause = (
                "the cell is blank, as under every market's name. Name the market on each of its "
                "rows, or on none for a contract that stands alone"
            )
            sheet.refuse(under, sheet["market"], cause)
