"""Results, from a plain table."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Layout, Sheet
from bets.data.cells.text import spellings, words
from bets.data.cells.times import TIMES, moments, time_of
from bets.data.tables.layouts import ENDINGS, PRICE_ALIASES, STYLES, times_of_prices
from bets.data.tables.lines import LINE_ALIASES
from bets.data.tables.names import NAMES, identities, may_recur
from bets.data.tables.repeats import once
from bets.data.tables.views import winners_of
from bets.data.tables.winners import OPEN_WORDS, results_by_winner
from bets.markets.tables import RESULT_WORDS, WITHDRAWN_WORDS, Table

_OPTIONAL = {
    "close": moments,
    "reduction_factor": cells.fraction,
    "removed": moments,
    "place": cells.boolean,
}
RESULTS = Layout(
    "results",
    [*NAMES, *ENDINGS, "refund", "withdrawn", "winners", *_OPTIONAL, *TIMES],
    may_be_empty=True,
    aliases=LINE_ALIASES | PRICE_ALIASES,
    beside=STYLES,
    needs=[("contract",), ("result", "winner", "payout")],
)
_BINARY = {0, 1, None}
_SHARES = RESULT_WORDS | {"1": RESULT_WORDS["won"], "0": RESULT_WORDS["lost"]}
_MINUS_ONE = re.compile(r"^-1(?:[.,]0+)?$")


def results_of(sheet: Sheet) -> Table:
    """Return a row for each contract in a sheet, settled or still `open`."""
    priced = any(name in sheet for name in STYLES)
    if priced:
        times_of_prices(sheet)
    ended, still_open = endings_of(sheet)
    if "refund" in sheet:
        with sheet.optional("refund"):
            stated = cells.fraction(sheet, sheet["refund"]).fill_null(0)
            over = ended["payout"] + stated > 1
            sheet.refuse(over, sheet["refund"], "{} and the payout add up to more than 1")
        ended["refund"] = stated.zip_with(stated > 0, ended["refund"])
        ended["payout"] = ended["payout"].set(ended["refund"] == 1, None)
    if "withdrawn" in sheet and cells.holds_truths(sheet, sheet["withdrawn"], digits=True):
        gone = cells.boolean(sheet, sheet["withdrawn"]).fill_null(False)
        ended["withdrawn"] = ended.get("withdrawn", gone) | gone
        ended["payout"], ended["refund"] = (
            ended["payout"].set(gone, None),
            ended["refund"].set(gone, 1),
        )
        still_open &= ~gone
    columns = {"row": sheet.lines(), **identities(sheet), **ended}
    if "winners" in sheet and (winners := winners_of(sheet)).count():
        columns["winners"] = winners
    # Beside a price, the time is the price's.
    if not priced and (time := time_of(sheet)) is not None:
        columns["time"] = time
    for name, parse in _OPTIONAL.items():
        # In a table of racing results, `place` is more often the finishing position.
        if name in sheet and (name != "place" or "reduction_factor" in sheet):
            columns[name] = parse(sheet, sheet[name])
    if "market" not in sheet:
        del columns["market"]
    every = pl.DataFrame(columns)
    frame = every.filter(~still_open) if still_open.any() else every
    if may_recur(sheet):
        frame = once(frame, ["contract"], sheet.source, "two different results")
    if still_open.any():
        blank = words(sheet, sheet[_ending(sheet)].filter(still_open)).is_null()
        waiting = every.filter(still_open).with_columns(blank=blank)
        if may_recur(sheet):
            waiting = waiting.join(frame, "contract", "anti")
            order = ["close", "row"] if "close" in waiting else ["row"]
            waiting = waiting.sort(order, nulls_last=True).unique(
                "contract", keep="first", maintain_order=True
            )
        kept = pl.col("^(row|contract|market|event|close|winners|blank)$")
        frame = pl.concat([frame, waiting.select(kept, refund=0.0, open=True)], how="diagonal")
    return sheet.table(frame)


def _ending(sheet: Sheet) -> str:
    """Return our name for the column that holds a sheet's results."""
    given = [name for name in ENDINGS if name in sheet] or ["result"]
    return next(filter(sheet.chosen, given), given[0])


def endings_of(sheet: Sheet) -> tuple[dict[str, pl.Series], pl.Series]:
    """Return `results_in` whichever column holds a sheet's results, or its winners' names."""
    name = _ending(sheet)
    written = sheet[name]
    if name == "winner" and "contract" not in sheet and "market" in sheet:
        # A list of winners alone: their rivals are found among the prices.
        sheet.keep(words(sheet, written).is_not_null())
        sheet.headings["contract"] = written.name
    if name == "winner" and not _holds_results(sheet, written):
        return results_in(sheet, results_by_winner(sheet, identities(sheet)["market"]))
    ended, still_open = results_in(sheet, written)
    if sheet.is_lone(name):
        if len(sheet.sides) > 2:
            raise sheet.error(
                f"one column cannot give the results of three sides: if it names the winner, "
                f"pass {sheet.columns_with('winner', written.name)}"
            )
        opposite = (1 - ended["payout"] - ended["refund"]).round(14)
        ended["payout"] = sheet.mirrored(name, ended["payout"], opposite)
    return ended, still_open


def _holds_results(sheet: Sheet, written: pl.Series) -> bool:
    """Return whether a column headed `winner` says yes or no of each row, and names nobody."""
    if not cells.holds_truths(sheet, written, digits=True):
        return False
    contracts = words(sheet, sheet["contract"].unique())
    return not words(sheet, written.unique()).is_in(contracts.implode()).all()


def results_in(sheet: Sheet, given: pl.Series) -> tuple[dict[str, pl.Series], pl.Series]:
    """Return a column's `payout`, `refund` and any `withdrawn`, and which rows are still open."""
    if given.dtype == pl.Boolean or (given.dtype.is_numeric() and {*given.unique()} <= _BINARY):
        return {"payout": given.cast(pl.Float64), "refund": sheet.all_of(0.0)}, given.is_null()
    # A long column has only a few different results, so each is read once.
    written, place = spellings(sheet, given)

    def rows(test: Callable[[str], object]) -> pl.Series:
        return pl.Series(np.array([bool(each and test(each)) for each in written], bool)[place])

    if any(each and _MINUS_ONE.fullmatch(each) for each in written):
        _check_minus_one(sheet, given, rows(_MINUS_ONE.fullmatch))
        written = [each and _MINUS_ONE.sub(WITHDRAWN_WORDS[0], each) for each in written]
    written = [None if each in OPEN_WORDS else each for each in written]
    shares = [_SHARES.get(each or "", (np.nan, 0.0)) for each in written]
    win, refund = np.reshape(shares, (-1, 2)).T
    payout = pl.Series(np.where(refund < 1, win, np.nan)[place], nan_to_null=True)
    if (numeric := rows(lambda each: each not in _SHARES)).any():
        cause = "{} is not won, lost, void, push, half won, half lost or a payout from 0 to 1"
        sheet.refuse(numeric & rows(_is_no_payout), given, cause)
        payout = payout.fill_null(cells.fraction(sheet, given.set(~numeric, None)))
    columns = {"payout": payout, "refund": pl.Series(refund[place])}
    if not {*written}.isdisjoint(WITHDRAWN_WORDS):
        columns["withdrawn"] = rows(WITHDRAWN_WORDS.__contains__)
    return columns, ~rows(bool)


def _is_no_payout(word: str) -> bool:
    """Return whether a word has no digit, or is a finishing position or a number out of range."""
    try:
        return not 0 <= float(word) <= 1
    except ValueError:
        return re.search(r"^\D*$|\d(?:st|nd|rd|th)$", word) is not None


def _check_minus_one(sheet: Sheet, given: pl.Series, marked: pl.Series) -> None:
    """Racing files write a non-runner as -1, but other people write a loss so, and a push as 0."""
    zeros = words(sheet, given).str.contains(r"^0(?:[.,]0+)?$").sum()
    prices = [words(sheet, sheet[name].filter(marked)) for name in STYLES if name in sheet]
    unpriced = bool(prices) and all(2 * each.null_count() > len(each) for each in prices)
    if not zeros or not (unpriced or zeros > marked.sum()):
        sheet.refuse(marked, given, "{} could be a loss or a non-runner: write lost or NR")
    sheet.note(f"A result of -1 in {sheet.source} is read as a non-runner, and 0 as a loss.")
