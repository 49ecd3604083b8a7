"""Totals and handicaps: a line is part of what a contract is."""

import numpy as np
import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.numbers import as_floats
from bets.data.cells.sheet import Sheet
from bets.frames import named
from bets.markets.names import numbered

LINE_ALIASES = {"point": "line", "handicap": "line"}
FAMILY = pl.col("market").str.replace(r" \[(?:[^\[\]]+ )?[-+]?[\d.]+\]$", "")
"""A market's name without what a line adds, as in `Total [47.5]` or `Spread [Away +7.5]`."""
_LINE, _SIDE, _MARKET = pl.col("line"), pl.col("side"), pl.col("market")
_TOTAL = r"(?i)\b(?:over|under)\b|^(?:o|u|yes|no)$"
_DRAW = r"(?i)\b(?:draw|tie)\b|^x$"
_OWN_LINE = r"(?:^|\s)\(?([-+]?\d+(?:\.\d+)?)\)?(?:\s[^\d]*)?$"
_SPLIT = r"^\s*([-+]?)([\d.]+)\s*(?:/|&|, )\s*([-+]?)([\d.]+)\s*$"


def lines_of(sheet: Sheet) -> pl.Series | None:
    """Return each row's line, which is null for none and for 0, or None if no row has one."""
    if "line" not in sheet or cells.holds_truths(sheet, sheet["line"]):
        # In a race card, `handicap` says whether the race is one.
        return None
    written = sheet["line"]
    with sheet.optional("line"):
        if written.dtype != pl.String or as_floats(sheet, written) is not None:
            line = cells.number(sheet, written)
        else:
            split = _quarter_lines(written)
            written = written.str.replace(r"(?i)^\s*(?:pk|pick|pick'?em|level)\s*$", "0")
            line = cells.number(sheet, written.set(split.is_not_null(), None)).fill_null(split)
    if sheet.is_lone("line"):
        # A match's one handicap is the first side's, while a total is the same for both.
        away = (sheet.side() == len(sheet.sides) - 1) & ~sheet["contract"].str.contains(_TOTAL)
        line = (-line).zip_with(away, line)
    # Exchanges write a handicap of 0 on every runner that has none.
    line = line.replace(0, None)
    return line if line.count() else None


def _quarter_lines(written: pl.Series) -> pl.Series:
    """Return the middle of lines written as two, such as -0.5/1 or 2, 2.5, and null for others."""
    first_sign, first, second_sign, second = written.str.extract_groups(_SPLIT).struct.unnest()
    low, high = first.cast(pl.Float64, strict=False), second.cast(pl.Float64, strict=False)
    sign = 1 - 2 * ((first_sign == "-") | (second_sign == "-")).cast(pl.Float64)
    return (sign * (low + high) / 2).set(((high - low).abs() != 0.5).fill_null(True), None)


def with_lines(frame: pl.DataFrame) -> pl.DataFrame:
    """Return each `contract` named with its `line`, and its `side`, which is its name without.

    `size` is the line as text with no sign, and a side may be a `total` or a `draw`.
    """
    name, own, total = pl.col("contract"), pl.col("own"), pl.col("total")
    frame = frame.with_columns(
        own=name.str.extract(_OWN_LINE).cast(pl.Float64),
        total=name.str.contains(_TOTAL),
        size=_LINE.abs().cast(pl.String).str.strip_suffix(".0"),
    )
    has_it = own.abs() == _LINE.abs()
    return frame.select(
        _LINE,
        "size",
        contract=pl.when(has_it & (total | (own == _LINE)) | _LINE.is_null())
        .then(name)
        .otherwise(pl.concat_str(name, pl.lit(" "), _sign(_LINE, total), "size")),
        side=pl.when(has_it).then(name).str.replace(_OWN_LINE, "").fill_null(name),
    ).with_columns(total=_SIDE.str.contains(_TOTAL), draw=_SIDE.str.contains(_DRAW))


def line_markets(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the `market` of each row's line, and the `event` that a market's lines share.

    The rows are those of `with_lines`, with their `market`. The opposite side of a handicap
    shares its market. A row that is a market of its `own` has its side there, and is no rival.
    """
    line, total, draw, own = (frame[n].to_numpy() for n in ("line", "total", "draw", "own"))
    market, (sides, side) = numbered(frame["market"])[1], numbered(frame["side"])
    lined = line == line
    team = lined & ~total & ~draw & ~own
    # Home -7.5 and Away +7.5 are one line when both are seen from the same team.
    first = np.full(len(frame), len(sides))
    np.minimum.at(first, market[team], side[team])
    seen = np.where(team, np.where(first[market] == side, line, -line), np.nan)
    if draw.any():
        # Venues differ on whose line a draw carries, so it joins only where there is no doubt.
        sizes = np.unique(abs(line), return_inverse=True)[1]
        alike = np.unique(sizes * len(frame) + market, return_inverse=True)[1]
        low, high = np.full((2, len(frame)), np.nan)
        np.fmin.at(low, alike, seen)
        np.fmax.at(high, alike, seen)
        seen = np.where(draw & ~total & (low == high)[alike], low[alike], seen)
    placed = seen == seen
    frame = frame.with_columns(
        whose=named(sides + " ", np.where(placed, first[market], side), ~total),
        seen=np.where(placed, seen, line),
        shared=np.bincount(market, lined)[market] > 0,
    )
    whose, sign = pl.col("whose").fill_null(""), _sign(pl.col("seen"), pl.col("total"))
    return frame.select(
        market=pl.format("{} [{}{}{}]", _MARKET, whose, sign, "size").fill_null(_MARKET),
        event=pl.when("shared").then(_MARKET),
    )


def _sign(line: pl.Expr, total: pl.Expr) -> pl.Expr:
    """Return the sign before a line. A total has no plus."""
    return pl.when(line < 0).then(pl.lit("-")).when(total).then(pl.lit("")).otherwise(pl.lit("+"))
