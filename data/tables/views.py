"""The columns that hold a user's view of a contract, in quotes and in forecasts."""

import math
from collections.abc import Iterable
from functools import reduce
from operator import or_

import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.numbers import as_floats
from bets.data.cells.sheet import Sheet, key
from bets.data.cells.text import text, words
from bets.markets.chances import ROUNDING
from bets.markets.tables import PRICE_COLUMNS, VIEW_COLUMNS, WITHDRAWN_WORDS

VIEW_HEADINGS = (*VIEW_COLUMNS, "fair_odds")
CHANCES = ("probability", "fair_odds", "push")
_SHORTEST_ODDS = 1.01
_NEVER_ODDS = (*PRICE_COLUMNS, "probability")
_WITHDRAWN = rf"(?i)^\s*(?:{'|'.join(WITHDRAWN_WORDS)})\s*$"


def views_of(sheet: Sheet) -> dict[str, pl.Series]:
    """Return the `VIEW_COLUMNS` that a sheet has."""
    views = {name: text(sheet, sheet[name]) for name in ("rule", "cover") if name in sheet}
    if len(views) == 2:
        both = views["rule"].is_not_null() & views["cover"].is_not_null()
        sheet.refuse(both, sheet["cover"], "{} is beside a rule: give one or the other")
    if (chance := chances_of(sheet)) is not None:
        views["probability"] = chance
    if "push" in sheet:
        with sheet.optional("push"):
            views["push"] = cells.probability(sheet, sheet["push"])
        if chance is not None and (sheet.is_lone("probability") or sheet.is_lone("fair_odds")):
            rest = (chance - views["push"].fill_null(0)).round(14)
            chance = views["probability"] = chance.zip_with(sheet.side() == 0, rest.clip(0))
        if chance is not None:
            cause = "{} and the probability of a win add up to more than 1"
            sheet.refuse(chance + views["push"] > 1 + ROUNDING, sheet["push"], cause)
    if "winners" in sheet:
        views["winners"] = winners_of(sheet)
    return views


def chances_of(sheet: Sheet) -> pl.Series | None:
    """Return each row's `probability`, or else the one that its `fair_odds` state."""
    chance = None
    if "probability" in sheet:
        _refuse_odds(sheet, sheet["probability"])
        chance = cells.probability(sheet, sheet["probability"])
        chance = (
            sheet.mirrored("probability", chance, (1 - chance).round(14)) if sheet.sides else chance
        )
    if "fair_odds" not in sheet:
        return chance
    written = sheet["fair_odds"]
    if chance is not None:
        if not chance.has_nulls() and not sheet.chosen("fair_odds"):
            # A sheet often works out the odds from the chance, to fewer figures.
            return chance
        if sheet.chosen("fair_odds") and not sheet.chosen("probability"):
            chance = None
    fair = 1 / cells.odds(sheet, written, exchange=sheet.reading.price_format != "american")
    fair = sheet.mirrored("fair_odds", fair, 1 - fair)
    return fair if chance is None else chance.fill_null(fair)


def marked_withdrawn(sheet: Sheet, names: Iterable[str]) -> pl.Series | None:
    """Blank the cells of some columns that mark a non-runner, and return which rows had one."""
    marks = []
    for heading in {sheet.headings[name] for name in names if name in sheet}:
        written = sheet.frame[heading]
        if written.dtype != pl.String:
            continue
        if (plain := as_floats(sheet, written)) is not None:
            # Keep the numbers, unless they would lose the sign that makes +150 American odds.
            if key(heading) in _NEVER_ODDS or not written.str.starts_with("+").any():
                sheet.frame = sheet.frame.with_columns(plain)
        elif written.unique().str.contains(_WITHDRAWN).any():
            gone = written.str.contains(_WITHDRAWN).fill_null(False)
            sheet.frame = sheet.frame.with_columns(written.set(gone, None))
            marks.append(gone)
    return reduce(or_, marks) if marks else None


def winners_of(sheet: Sheet) -> pl.Series:
    """Return how many of each row's market win, which is infinite for `any`."""
    written = sheet["winners"]
    with sheet.optional("winners"):
        spelled = words(sheet, written)
        count = spelled.replace("any", "inf").cast(pl.Float64, strict=False)
        sound = (count >= 1) & ((count == count.floor()) | (count == math.inf)) & ~count.is_nan()
        wrong = spelled.is_not_null() & ~sound.fill_null(False)
        sheet.refuse(wrong, written, "{} is not a number of winners, or any")
    return count


def _refuse_odds(sheet: Sheet, written: pl.Series) -> None:
    """Refuse a model's prices under `probability`: read as percent, 2.0 would be a 2% chance."""
    values = cells.bare_numbers(sheet, written)
    if values is None or not values.count() or cells.span(values)[0] < _SHORTEST_ODDS:
        return
    advice = f"If they are your fair odds, pass {sheet.columns_with('fair_odds', written.name)}"
    if not sheet.reading.percent and "%" not in written.name:
        cause = (
            "{} is not a probability from 0 to 1. Write it with a % sign, or pass --percent if "
            f"the column is in percent. {advice}"
        )
        sheet.refuse(values > 1, written, cause)
    # Odds are told from percents by their markets, whose chances add up to about 1.
    keys = [sheet[name] for name in ("market", "event", "time", "model") if name in sheet]
    rows = pl.DataFrame([each.alias(str(at)) for at, each in enumerate([values, *keys])])
    value = pl.col("0")
    if "contract" in sheet:
        rows = rows.filter(
            rows.with_columns(name=sheet["contract"]).hash_rows().is_first_distinct()
        )
    books = rows.drop_nulls("0").group_by(rows.columns[1:] or pl.lit(0))
    sums = books.agg(n=pl.len(), odds=(1 / value).sum(), percent=value.sum() / 100).filter(
        pl.col("n") > 1
    )
    as_odds = sums["odds"].is_between(0.9, 1.1) & ~sums["percent"].is_between(0.9, 1.1)
    named_so = any(word in key(written.name).split("_") for word in ("odds", "price"))
    if 2 * as_odds.sum() > sums.height or (named_so and cells.span(values)[1] > 100):
        cause = f"{{}} and its rivals add up as odds do, not as percentages. {advice}"
        sheet.refuse(values.is_not_null(), written, cause)
