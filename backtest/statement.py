"""A log of bets with its prices and results, as the tables that a history is made from."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from os import PathLike
from typing import Any, NamedTuple

import polars as pl

from bets.data.tables.matching import named_like
from bets.data.tables.read import Reading, Source, read_log, read_prices, read_results
from bets.errors import InputError, bad_cell
from bets.markets.chances import is_excess
from bets.markets.names import nothing_in_common
from bets.markets.tables import Table, settled_rows
from bets.markets.venues import VENUES

YOURS = "log"
"""The name of a log's one model, if it has no `model` column."""
_FROM_A_RUN = ("expected_profit", "sold", "sold_cost", "proceeds", "sold_at", "market_ends")
"""What a saved run's bets.csv adds to a log."""
_EXCHANGE = re.compile(r"exchange|\bbetfair[ _]ex|smarkets|matchbook|betdaq", re.IGNORECASE)
_RESULT = ("payout", "refund")
_SAME_RESULT = 1e-6
_SLIVER = 1e-7


class Statement(NamedTuple):
    """`listing` is the log's rows, followed by any other contracts that the results name."""

    log: Table
    listing: Table
    prices: Table | None
    results: Table | None


def read_statement(
    log: Source | Sequence[Source], prices: Source | None, results: Source | None, reading: Reading
) -> Statement:
    """Read the tables, and put the log's own results with the others."""
    quoted = None if prices is None else read_prices(prices, reading)
    bets = named_like(_one_log(log, reading), quoted)
    if bets.frame.is_empty():
        raise InputError(f"{bets.source} has no bets to review. {' '.join(bets.notes)}".strip())
    bets = _with_models(_at_known_venues(bets))
    listing = bets.frame.select(pl.col("^(row|contract|market|event|time)$"))
    ended = _own_results(bets)
    if results is not None:
        given = named_like(named_like(read_results(results, reading), quoted), bets)
        others = given.frame.join(listing, "contract", "anti")
        if others.height == given.frame.height > 0:
            raise nothing_in_common(given, bets, listing["contract"].unique().sort())
        _check_not_over(bets, given)
        # A log has only the contracts that were bet on, but a rival's win settles them too.
        others = others.select(pl.col("^(row|contract|market)$"))
        listing = pl.concat([listing, others], how="diagonal_relaxed")
        if ended and "by_profit" in bets.frame:
            # A result that is stated is surer than one worked out from a profit.
            stated = settled_rows(given.frame)
            ended = replace(ended, frame=ended.frame.join(stated, "contract", "anti"))
        ended = _both(ended, given)
    if ended and (kinds := _kinds_of_market(bets, ended)):
        apart = pl.when(pl.col("market").is_in(kinds)).then("contract").otherwise("market")
        listing = listing.with_columns(market=apart)
        if "market" in ended.frame:
            ended = replace(ended, frame=ended.frame.with_columns(market=apart))
        note = (
            f"{kinds[0]} has several winners and bets on several days, so it is taken for a kind "
            "of market, and each selection pays its own commission. To say which bets share a "
            "market, add an event column."
        )
        bets = replace(bets, notes=(*bets.notes, note))
    return Statement(bets, replace(bets, frame=listing), quoted, ended)


def _check_not_over(log: Table, results: Table) -> None:
    """Refuse to settle a bet by an earlier result, such as that of the same team's last match."""
    if "time" not in log.frame or "time" not in results.frame:
        return
    bought = log.frame.filter(action="buy")
    bought = bought.filter(~pl.col("settled")) if "settled" in bought else bought
    ended = results.frame.select("contract", ended="time", other="row")
    # A bare date stands for the end of its day, so it can be up to a day late.
    late = bought.join(ended, "contract").filter(pl.col("time") > pl.col("ended") + timedelta(1))
    for row, name, other in late.sort("row")["row", "contract", "other"].head(1).rows():
        cause = (
            f"this bet on {name} was placed after its result in {results.source}, row {other}. "
            "If it is on another match, give each its own market in both tables"
        )
        raise bad_cell(log.source, row, "time", cause)


def _kinds_of_market(log: Table, results: Table) -> list[str]:
    """Return the names, such as Match Odds, that a person's log gives to many markets."""
    frame = log.frame
    if log.venue or "time" not in frame or "event" in frame or "market_ends" in frame:
        return []
    won = results.frame.filter(pl.col("payout") > 0).select("contract", "payout")
    won = frame.select("contract", "market").join(won, "contract").unique("contract")
    several = won.group_by("market").agg(pl.sum("payout")).filter(is_excess(pl.col("payout")))
    spans = frame.join(several, "market", "semi").group_by("market")
    days = spans.agg((pl.max("time") - pl.min("time")).dt.total_days())
    return sorted(days.filter(pl.col("time") > 0)["market"])


def _one_log(log: Any, reading: Reading) -> Table:
    """Read a log. Several of a venue's files, such as fills and settlements, make one."""
    if not (isinstance(log, list | tuple) and log and isinstance(log[0], str | PathLike)):
        return read_log(log, reading)
    given = reading.companion
    companions = [given] if isinstance(given, str | PathLike) else given
    found = read_log(log[0], replace(reading, companion=(*log[1:], *companions)))
    if len(log) > 1 and found.venue is None:
        raise InputError(f"only a venue's own files join up: put {log[1]} in {log[0]} as more rows")
    return found


def _at_known_venues(log: Table) -> Table:
    """Take a venue that has no rules here for a bookmaker, unless its name is an exchange's."""
    if "venue" not in log.frame:
        return log
    names = log.frame["venue"].drop_nulls().unique().sort()
    others = [name for name in names if name.partition(":")[0].strip().lower() not in VENUES]
    if not others:
        return log
    kinds = {name: "betfair" if _EXCHANGE.search(name) else "bookmaker" for name in others}
    venue = pl.col("venue").replace({name: f"{kind}:{name}" for name, kind in kinds.items()})
    notes = [
        f"Taken as {words}: {', '.join(named):.200}."
        for kind, words in [
            ("bookmaker", "bookmakers, with no fees but those in the log"),
            ("betfair", "exchanges, with Betfair's rules for commission"),
        ]
        if (named := [name for name in others if kinds[name] == kind])
    ]
    return replace(log, frame=log.frame.with_columns(venue), notes=(*log.notes, *notes))


def _with_models(log: Table) -> Table:
    """Add each row's `model`, and what a saved run says of its bets."""
    frame, extras = log.frame.with_columns(model=pl.lit(YOURS)), log.extras
    if extras is None or "model" not in extras:
        return replace(log, frame=frame)
    saved = all(name in extras for name in _FROM_A_RUN)
    theirs = extras.select("row", pl.col("model").cast(pl.String), *_FROM_A_RUN * saved)
    frame = log.frame.join(theirs, "row", "left", maintain_order="left")
    frame = frame.with_columns(pl.col("model").fill_null(YOURS))
    if not saved:
        return replace(log, frame=frame)
    written = pl.col("sold_at", "market_ends").cast(pl.String)
    frame = frame.with_columns(written.str.to_datetime("%+", time_zone="UTC", time_unit="us"))
    return replace(log, frame=_with_sales(frame) if frame["sold"].sum() else frame)


def _with_sales(frame: pl.DataFrame) -> pl.DataFrame:
    """Part each of a saved run's bets into the units sold, those kept, and the sale.

    An order that was filled at several prices sells its first and cheapest units first.
    """
    quantity, sold, cost = pl.col("quantity"), pl.col("sold").cast(pl.Float64), pl.col("sold_cost")
    partly = (cost > 0) & (quantity * pl.col("price") - cost >= 0.01) & (sold < quantity)
    first = frame.with_columns(
        price=pl.when(partly).then(cost / sold).otherwise("price"),
        quantity=pl.when(partly).then(sold).otherwise(quantity),
    )
    rest = frame.with_columns(fee=0.0, stated_profit=0.0, expected_profit=0.0)
    stake = (quantity * pl.col("price") - _SLIVER).mul(100).ceil() / 100
    kept = rest.filter(partly).with_columns(
        price=(stake - cost) / (quantity - sold), quantity=quantity - sold
    )
    sales = rest.filter(sold > 0).with_columns(
        action=pl.lit("sell"), time="sold_at", price=pl.col("proceeds") / sold, quantity=sold
    )
    return pl.concat(
        [pl.concat([first, kept], how="diagonal_relaxed").sort("row", maintain_order=True), sales],
        how="diagonal_relaxed",
    )


def _own_results(log: Table) -> Table | None:
    """Return the results that the log gives, a row for each contract."""
    frame = log.frame
    if "settled" not in frame:
        return None
    done, payout = pl.col("settled"), pl.col("payout")
    each = frame.group_by("contract").agg(
        pl.col("row", "market").first(),
        pl.col(_RESULT).max(),
        done.any(),
        *([pl.col("settled_at").max().alias("time")] if "settled_at" in frame else []),
    )
    # A log's results are its bets' own. So a winner settles no other bet, and a market's name
    # that several winners share, such as Match Odds, does not make them rivals.
    apart = (~done.all() | is_excess(payout.sum())).over("market")
    each = each.with_columns(winners=pl.when(apart).then(float("inf"))).filter(done)
    return Table(each.drop("settled"), log.source)


def _both(own: Table | None, given: Table) -> Table:
    """Add a log's own results to those given apart, which must agree with them."""
    if own is None:
        return given
    theirs = given.frame
    both = own.frame.join(settled_rows(theirs), "contract", suffix="_given")
    differ = (abs(pl.col(n).fill_null(0) - pl.col(f"{n}_given").fill_null(0)) for n in _RESULT)
    wrong = both.filter(pl.max_horizontal(differ) > _SAME_RESULT).sort("row")
    for row, name, other in wrong["row", "contract", "row_given"].head(1).rows():
        cause = f"{name} has a different result in {given.source}, row {other}"
        raise bad_cell(own.source, row, "result", cause)
    # The given row knows more, such as the close, unless it is still waiting for its result.
    mine = own.frame.drop("winners").with_columns(open=False, blank=False)
    rows = pl.concat([mine, theirs], how="diagonal_relaxed").group_by("contract")
    ending = [*_RESULT, "open", "blank"]
    first, last = pl.col(ending).first(), pl.exclude(ending).drop_nulls().last()
    return replace(given, frame=rows.agg(first, last))
