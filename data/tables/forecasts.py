"""Forecasts, from a long or a wide table."""

from dataclasses import replace

import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Layout, Sheet
from bets.data.cells.text import required
from bets.data.cells.times import TIMES
from bets.data.tables.layouts import ENDINGS, PRICE_ALIASES, STYLES, times_of_prices
from bets.data.tables.lines import LINE_ALIASES
from bets.data.tables.names import NAMES, identities, label, may_recur
from bets.data.tables.repeats import once
from bets.data.tables.views import CHANCES, VIEW_HEADINGS, marked_withdrawn, views_of
from bets.data.tables.wide import lengthened
from bets.markets.tables import Table

FORECASTS = Layout(
    "forecasts",
    [*NAMES, "model", *VIEW_HEADINGS, *TIMES],
    aliases=LINE_ALIASES | PRICE_ALIASES,
    beside=(*STYLES, *ENDINGS, "close"),
    needs=[("contract",), ("probability", "fair_odds")],
)


def forecasts_of(sheet: Sheet, timed: bool, rules: bool = False) -> Table:
    """Return a sheet's forecasts.

    Unless `timed`, they need have no time. With `rules`, a rule or a cover is a forecast too.
    """
    time = times_of_prices(sheet)
    if time is None and timed:
        raise sheet.missing("time")
    columns = {"row": sheet.lines()}
    if time is not None:
        columns["time"] = required(sheet, time)
    if "model" in sheet:
        columns["model"] = required(sheet, label(sheet, sheet["model"]))
    else:
        columns["model"] = sheet.all_of("model")
    extras = None
    if "contract" in sheet or "probability" in sheet or "fair_odds" in sheet or time is None:
        marked_withdrawn(sheet, CHANCES)
        names, views = identities(sheet), views_of(sheet)
        wanted = ("probability", "rule", "cover") if rules else ("probability",)
        if not (given := [name for name in wanted if name in views]):
            raise sheet.missing("probability")
        filled = {name: values for name, values in views.items() if values.count()}
        frame, extras = pl.DataFrame(columns | names | filled), cells.extras(sheet)
        if not (given := [name for name in given if name in filled]):
            raise sheet.error("every probability is blank")
        if all(views[name].has_nulls() for name in given):
            frame = frame.filter(pl.any_horizontal(pl.col(given).is_not_null()))
        if frame.height < sheet.frame.height:
            sheet.note(f"Rows with no probability in {sheet.source} are left out.")
    else:
        frame = lengthened(sheet, pl.DataFrame(columns), _chances)
        if frame.is_empty():
            raise sheet.error("every probability is blank")
    if "market" not in sheet:
        frame.drop_in_place("market")
    keys = [name for name in ("time", "model", "contract") if name in frame.columns]
    if may_recur(sheet):
        frame = once(frame, keys, sheet.source, "two different probabilities")
    return replace(sheet.table(frame), extras=extras)


def _chances(sheet: Sheet, written: pl.Series) -> dict[str, pl.Series]:
    return {"probability": cells.probability(sheet, written)}
