"""One book from several tables of quotes, with the forecasts that are kept apart from them."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from bets.data.tables.lines import FAMILY
from bets.data.tables.matching import named_like
from bets.data.tables.names import JOINT
from bets.data.tables.quotes import SIZES, newest
from bets.errors import InputError
from bets.markets.names import near_matches, nothing_in_common, spelt_like
from bets.markets.tables import FLAG_COLUMNS, VIEW_COLUMNS, Table

MOST_LISTED = 10
"""Unmatched forecasts that are named. The rest are counted."""
_CONTRACT, _MARKET = pl.col("contract"), pl.col("market")


def one_book(tables: Sequence[Table]) -> Table:
    """Return the quotes of several tables as if they had been one. Each row keeps its `source`."""
    frame = pl.DataFrame()
    for place, table in enumerate(tables):
        part = table.frame.with_columns(source=pl.lit(table.source), part=place)
        if table.venue:
            own = pl.col("venue") if "venue" in part.columns else pl.lit(None, pl.String)
            part = part.with_columns(venue=own.fill_null(table.venue))
        part = part.with_columns(
            short=_CONTRACT.str.strip_prefix(FAMILY + JOINT),
            market=pl.when(_MARKET != _CONTRACT).then(_MARKET),
            from_venue=table.venue is not None,
        ).with_columns(in_full=pl.col("short") != _CONTRACT)
        for name in {"short", "market", "event", "venue"} & {*part.columns} & {*frame.columns}:
            part = part.with_columns(spelt_like(part[name], frame[name]))
        frame = pl.concat([frame, part], how="diagonal_relaxed")
    flags = {name: usual for name, usual in FLAG_COLUMNS.items() if name in frame.columns}
    frame = frame.with_columns(pl.col(name).fill_null(usual) for name, usual in flags.items())
    book = Table(
        _one_name_each(frame),
        " + ".join(dict.fromkeys(table.source for table in tables)),
        tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        by_odds=all(table.by_odds for table in tables),
        quotes_stand=any(table.quotes_stand for table in tables),
    )
    book = newest(replace(book, frame=_agreed(book.frame)))
    return replace(book, frame=_one_source_each(book.frame).drop("part"))


def _one_name_each(frame: pl.DataFrame) -> pl.DataFrame:
    """Give each contract one name and one market, whichever tables it is in."""
    frame = frame.with_columns(family=FAMILY)
    # A venue's name means one bet whatever its market is called, but Draw is a bet in each market.
    recurs = pl.col("family").drop_nulls().n_unique().over("short") > 1
    recurs &= ~(pl.col("from_venue") & ~pl.col("in_full")).any().over("short")
    for row in frame.filter(recurs, _MARKET.is_null()).head(1).to_dicts():
        raise InputError(
            f"{row['source']}, row {row['row']}: there is a {row['contract']} in several markets "
            "of the other quotes, so give it a `market`"
        )
    in_full = recurs | pl.col("in_full").any().over("short", "family")
    short = pl.col("short")
    frame = frame.with_columns(
        contract=pl.when(in_full).then(pl.col("family") + JOINT + short).otherwise(short)
    )
    market = _MARKET.min().over("contract").fill_null(_CONTRACT)
    frame = frame.with_columns(market=market).drop("short", "family", "in_full")
    if "event" in frame.columns:
        frame = frame.with_columns(pl.col("event").drop_nulls().first().over("market"))
    return frame


def _agreed(frame: pl.DataFrame) -> pl.DataFrame:
    """Give a contract the view that any of the tables has of it. Two that differ are an error."""
    for name in VIEW_COLUMNS:
        if name in frame.columns:
            _refuse_two(frame.drop_nulls(name), ["contract"], [name], f"two values of {name}")
            view = pl.col(name)
            frame = frame.with_columns(view.fill_null(view.drop_nulls().first().over("contract")))
    return frame


def _one_source_each(frame: pl.DataFrame) -> pl.DataFrame:
    """Take a contract's book at a venue from one table, since two copies are not twice the size."""
    keys = [name for name in ("contract", "venue") if name in frame.columns]
    offers = [name for name in frame.columns if name.endswith(("_ask", "_bid")) or name in SIZES]
    frame = frame.with_columns(levels=pl.struct(offers).hash().sum().over(*keys, "part"))
    what = "two different quotes. Keep one, or give each a venue, or a time to tell the newer"
    _refuse_two(frame, keys, ["levels"], what)
    return frame.filter(pl.col("part") == pl.col("part").min().over(keys)).drop("levels")


def _refuse_two(frame: pl.DataFrame, keys: Sequence[str], values: list[str], what: str) -> None:
    """Raise if two tables differ on `values` for the same keys."""
    each = frame.unique([*keys, "part"], keep="first", maintain_order=True)
    each = each.unique([*keys, *values], keep="first", maintain_order=True)
    clashing = each.filter(pl.struct(keys).is_duplicated())
    if clashing.height:
        pair = clashing.join(
            clashing.head(1), keys, "semi", nulls_equal=True, maintain_order="left"
        )
        one, other = pair.head(2).to_dicts()
        raise InputError(
            f"{one['source']}, row {one['row']}, and {other['source']}, row {other['row']}: "
            f"{one['contract']} has {what}"
        )


def with_forecasts(quotes: Table, forecasts: Table) -> Table:
    """Return quotes with each contract's newest forecast in place of any view of their own."""
    if forecasts.frame["model"].n_unique() > 1:
        models = forecasts.frame["model"].unique().sort()
        raise InputError(
            f"{forecasts.source} has forecasts by several models ({', '.join(models.head(5))}), "
            "and a plan is made on one: keep its rows alone"
        )
    said = named_like(forecasts, quotes).frame
    if said["contract"].n_unique() < said.height:
        said = said.sort("time", maintain_order=True) if "time" in said else said
        said = said.unique("contract", keep="last", maintain_order=True)
    names = quotes.frame["contract"]
    quoted = said["contract"].is_in(names.implode())
    if not quoted.any():
        raise nothing_in_common(forecasts, quotes, names.unique(maintain_order=True))
    notes = [*quotes.notes, *forecasts.notes]
    if not quoted.all():
        notes += _unmatched(said.filter(~quoted), forecasts, quotes)
    given = [name for name in (*VIEW_COLUMNS, "market", "event") if name in said.columns]
    said = said.select(
        "contract", *(pl.col(name).alias(f"said {name}") for name in given), view_row="row"
    )
    frame = quotes.frame.join(said, "contract", "left", maintain_order="left")
    both = "probability" in frame.columns and "probability" in given
    if both and (frame["probability"] != frame["said probability"]).any():
        notes.append(f"The probabilities in {forecasts.source} replace those in {quotes.source}.")
    frame = _replaced(frame, given).drop(f"said {name}" for name in given)
    return replace(
        quotes, frame=frame, notes=tuple(dict.fromkeys(notes)), view_source=forecasts.source
    )


def _replaced(frame: pl.DataFrame, given: list[str]) -> pl.DataFrame:
    """Return quotes with what the forecasts say, in the columns `said ...`, over their own."""

    def either(name: str, said: pl.Expr) -> pl.Expr:
        return (said.fill_null(pl.col(name)) if name in frame.columns else said).alias(name)

    if "market" in given:
        alone = _MARKET == _CONTRACT
        frame = frame.with_columns(
            market=pl.when(alone).then(pl.coalesce("said market", "market")).otherwise(_MARKET)
        )
    if rules := [f"said {name}" for name in ("rule", "cover") if name in given]:
        # A rule takes the place of a cover too, and a cover that of a rule.
        unruled = pl.all_horizontal(pl.col(rules).is_null())
        frame = frame.with_columns(
            pl.when(unruled).then(name) for name in ("rule", "cover") if name in frame.columns
        )
    own = [
        either(name, pl.col(f"said {name}"))
        for name in given
        if name not in ("market", "event", "winners")
    ]
    shared = [
        either(name, pl.col(f"said {name}").max().over("market"))
        for name in ("event", "winners")
        if name in given
    ]
    return frame.with_columns(*own, *shared)


def _unmatched(strays: pl.DataFrame, forecasts: Table, quotes: Table) -> list[str]:
    names = quotes.frame["contract"].unique(maintain_order=True)
    listed = [
        f"Row {row} of {forecasts.source} has {name!r}, which is not in {quotes.source}. "
        + near_matches(name, names)
        for row, name in strays.sort("row")["row", "contract"].head(MOST_LISTED).rows()
    ]
    more = strays.height - len(listed)
    return listed + [f"{more:,} more forecasts in {forecasts.source} match no quote."] * bool(more)
