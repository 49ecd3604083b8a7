"""Telling which contracts of two tables are the same bet, however each table writes them."""

from dataclasses import replace

import polars as pl

from bets.data.cells.text import distinct
from bets.data.tables.lines import FAMILY
from bets.data.tables.names import JOINT
from bets.errors import bad_cell
from bets.markets.names import folded, spelt_like
from bets.markets.tables import Table

_CONTRACT, _MARKET, _KEY = pl.col("contract"), pl.col("market"), pl.col("key")
_NAMES = ("contract", "market", "event")


def named_like(table: Table, quotes: Table | None) -> Table:
    """Return a table whose contracts, markets, events and venues are named as in the quotes.

    A name may be spelt another way, recur in one table and not in the other, or be in each but
    for another market.
    """
    if quotes is None or table.frame.is_empty() or quotes.frame.is_empty():
        return table
    frame, known = table.frame, quotes.frame
    shared = {*frame.columns} & {*known.columns}
    if "id" in shared:
        frame = _named_by_id(frame, known, [name for name in _NAMES if name in shared])
    for name in shared & {"event", "venue"}:
        frame = frame.with_columns(spelt_like(frame[name], known[name]))
    keys = [name for name in ("contract", "market") if name in shared]
    if not all(frame[key].equals(known[key]) for key in keys):
        found = frame[keys].hash_rows().is_in(known[keys].hash_rows().unique().implode())
        if not found.all():
            strays = frame[keys].filter(~found)
            new = strays.join(_renames(table, strays, quotes), keys, "left", maintain_order="left")
            at = (~found).arg_true()
            frame = frame.with_columns(
                frame[key].clone().scatter(at, new[f"new {key}"]) for key in keys
            )
    return replace(table, frame=frame)


def _named_by_id(frame: pl.DataFrame, known: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Take the quotes' names for the venue's own ids, which are all that some accounts give."""
    # An id that stands for several contracts is the user's own numbering, and no venue's.
    listed = distinct(known["id", *names]).unique("id", keep="none")
    theirs = frame.select("id").join(listed, "id", "left", maintain_order="left")
    return frame.with_columns(theirs[name].fill_null(frame[name]) for name in names)


def _renames(table: Table, strays: pl.DataFrame, quotes: Table) -> pl.DataFrame:
    """Return the `new contract` and `new market` of names that the quotes lack as written."""
    every = _contracts(quotes.frame)
    # Names of one bet end alike, so a few strays need be compared with only a few quotes.
    ours = _listed(_contracts(strays))
    theirs = _listed(every.filter(_endings(every).is_in(_endings(ours).implode())))
    _refuse_unplaced(table, ours, theirs, quotes.source)
    same = theirs.drop_nulls("place") if ours["place"].count() else theirs.clear()
    same = same.unique(["short", "place"], keep="none")
    same = same.select("short", "place", placed="contract", home="market")
    spelt = theirs.group_by("key").agg(spelt=_CONTRACT.min())
    ours = ours.join(same, ["short", "place"], "left").join(spelt, "key", "left")
    # A venue's names, and those written in full, mean one bet whatever its market is called here.
    loose = theirs.filter(pl.col("place").is_not_null(), pl.col("short") == _KEY)
    namesake = ours["place"].is_not_null() & ours["placed"].is_null() & (quotes.venue is None)
    if namesake.any():
        namesake &= ours["key"].is_in(loose["key"].implode())
    if (namesakes := ours.filter(namesake)).height:
        places = _listed(_contracts(table.frame))["place"]
        if not places.is_in(_listed(every)["place"].implode()).any():
            _refuse_namesakes(table, namesakes, loose, quotes.source)
    in_full = FAMILY + JOINT + _CONTRACT
    contract = pl.when(namesake).then(in_full).otherwise(pl.coalesce("placed", "spelt", "contract"))
    new = [contract.alias("new contract")]
    if "market" in strays:
        respelt = pl.coalesce("home", spelt_like(ours["market"], every["market"]))
        market = pl.when(_MARKET == _CONTRACT).then(contract).otherwise(respelt)
        new.append(market.alias("new market"))
    return ours.select(*strays.columns, *new)


def _contracts(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a table's contracts, once each, with their markets and folded as their `key`."""
    names = distinct(frame.select("contract", market="market" if "market" in frame else "contract"))
    return names.with_columns(key=folded(names["contract"]))


def _endings(contracts: pl.DataFrame) -> pl.Series:
    """Return folded names without any market that is written before them."""
    keys = contracts["key"]
    in_full = keys.str.contains(JOINT, literal=True).any()
    return keys.str.split(JOINT).list.last() if in_full else keys


def _listed(names: pl.DataFrame) -> pl.DataFrame:
    """Return each contract with what it is matched on, all folded.

    `short` is its `key` without its market, and `place` is its market, if any.
    """
    placed = names["market"].set(names["market"].eq_missing(names["contract"]), None)
    names = names.with_columns(place=folded(placed.to_frame().select(FAMILY).to_series()))
    return names.with_columns(short=_KEY.str.strip_prefix(pl.col("place").fill_null("") + JOINT))


def _refuse_unplaced(table: Table, ours: pl.DataFrame, theirs: pl.DataFrame, source: str) -> None:
    """Refuse rows with no market, if their name is quoted only beside one."""
    if theirs["short"].equals(theirs["key"]):
        return
    short = theirs.filter(~pl.col("short").is_in(_KEY.implode()))
    unplaced = ours.filter(pl.col("place").is_null(), _KEY.is_in(short["short"].implode()))
    if unplaced.is_empty():
        return
    rows = table.frame.select("row", "contract").join(unplaced, "contract").sort("row")
    row, name, key = rows["row", "contract", "key"].row(0)
    cause = (
        f"{name} could be in any of the markets of {source}. Give it a `market`, or write it "
        f"in full, as in {short.filter(short=key)['contract'].min()!r}"
    )
    raise bad_cell(table.source, row, "contract", cause)


def _refuse_namesakes(table: Table, ours: pl.DataFrame, theirs: pl.DataFrame, source: str) -> None:
    """With no market in common, a name in both tables may or may not be the same bet."""
    name, market, key = ours["contract", "market", "key"].sort("contract").row(0)
    cause = (
        f"{name} is in {market!r} here, but in {theirs.filter(key=key)['market'][0]!r} "
        f"in {source}. If they are the same bet, name the markets alike or drop this column"
    )
    raise bad_cell(table.source, table.frame.filter(contract=name)["row"][0], "market", cause)
