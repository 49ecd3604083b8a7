"""Results given as the winner's name."""

import numpy as np
import polars as pl

from bets.data.cells.sheet import Sheet
from bets.data.cells.text import as_text, first_rows
from bets.data.tables.names import label
from bets.markets.names import folded
from bets.markets.tables import RESULT_WORDS

OPEN_WORDS = ["open", "pending", "unsettled", "tbd"]
_NO_WINNER = [word for word, (_, refund) in RESULT_WORDS.items() if refund == 1]
_NO_WINNER += ["abandoned", "postponed", "no result", "no contest"]
_BLANK = ["", "-", "–", "—", "n/a", "#n/a", *OPEN_WORDS]
_DRAWS = ["draw", "drawn", "tie", "tied", "x", "d"]
_NAME, _WINNER, _WON = pl.col("name"), pl.col("winner"), pl.col("won")


def results_by_winner(sheet: Sheet, market: pl.Series) -> pl.Series:
    """Return won, lost, void or a blank for each row, from the name in its `winner` column."""
    written = sheet["winner"]
    name, winner = folded(label(sheet, sheet["contract"])), folded(as_text(sheet, written))
    # Numbers group faster than names.
    number = first_rows(market.to_frame())[1]
    rows = pl.DataFrame({"name": name, "winner": winner.replace(_BLANK, None), "market": number})
    # The winner may be named on only one row of its market.
    if rows["winner"].has_nulls():
        rows = rows.with_columns(_WINNER.fill_null(_WINNER.first(ignore_nulls=True).over("market")))
    rows = rows.with_columns(won=_NAME == _WINNER)

    def unwon() -> pl.Series:
        return pl.Series(np.bincount(number, rows["won"].fill_null(False))[number] == 0)

    if sheet.sides:
        # Results files also write the side that won: home, or just H.
        sides = folded(pl.Series(sheet.sides))
        side = sides.gather(sheet.side())
        by_side = (side == _WINNER) | (_WINNER.is_in(_DRAWS) & side.is_in(_DRAWS))
        if sides.str.head(1).is_unique().all():
            by_side |= side.str.head(1) == _WINNER
        rows = rows.with_columns(won=_WON | (by_side & unwon()))
    rows = rows.with_columns(
        void=_WINNER.is_in(_NO_WINNER) & ~_WON,
        stray=~_WINNER.is_in(_NO_WINNER) & unwon(),
    )
    if rows["stray"].any():
        _check_strays(sheet, rows)
    word = pl.when("void").then(pl.lit("void")).when(_WON).then(pl.lit("won"))
    return rows.select(word.when(~_WON).then(pl.lit("lost"))).to_series().alias(written.name)


def _check_strays(sheet: Sheet, rows: pl.DataFrame) -> None:
    """A winner that is none of its market's contracts makes losers of them all, so be sure."""
    written, stray = sheet["winner"], rows["stray"] & sheet["winner"].is_not_null()
    if sheet.sides:
        cause = (
            "{} is not one of the sides. Write void if the stakes came back, or list the draw as "
            "a side, as in contract=home/draw/away,odds=home_odds//away_odds"
        )
        sheet.refuse(stray & rows["winner"].is_in(_DRAWS), written, cause)
        sheet.refuse(stray, written, "{} is not one of the sides in its row")
    name, winner = (" " + each.str.replace_all(r"\W+", " ") + " " for each in (_NAME, _WINNER))
    alike = winner.str.contains(name, literal=True) | name.str.contains(winner, literal=True)
    cause = "{} is not quite this row's contract. Spell it alike, or give each row a result"
    sheet.refuse(stray & rows.select(alike).to_series(), written, cause)
    if not rows["won"].any() and rows["market"].n_unique() > 2:
        sheet.refuse(stray, written, "{} is none of the contracts, and nor is any other winner")
    sheet.note(
        f"Markets in {sheet.source} whose winner is none of their contracts are lost by all: "
        f"{rows.filter(stray)['market'].n_unique():,}, such as that of {written.filter(stray)[0]}."
    )
