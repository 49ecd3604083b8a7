"""One table that holds forecasts, prices and results."""

from dataclasses import replace

import polars as pl

from bets.data.cells import values as cells
from bets.data.cells.sheet import Sheet, columns_option
from bets.data.cells.text import first_rows
from bets.data.cells.times import TIMES
from bets.data.tables.forecasts import FORECASTS, forecasts_of
from bets.data.tables.layouts import ENDINGS, times_of_prices
from bets.data.tables.names import identities, may_recur
from bets.data.tables.quotes import PRICES, quotes_of
from bets.data.tables.results import RESULTS, endings_of, results_of
from bets.data.tables.views import CHANCES
from bets.markets.tables import PRICE_COLUMNS, Table

TOGETHER = replace(
    PRICES,
    name="table",
    known={*FORECASTS.known, *PRICES.known, *RESULTS.known},
    needs=[*PRICES.needs, FORECASTS.needs[-1], RESULTS.needs[-1]],
)
_PLACED = ("market", "event", "close")
"""Columns that say which bet a name stands for."""
_CHANGING = 0.05
"""If a name's result changes this often from one row to the next, it is no slip of the keyboard."""
_ENOUGH = 10
"""Repeats of a result that would hardly all agree by chance."""


def tables_of(sheet: Sheet) -> tuple[Table, Table, Table | None]:
    """Return a sheet's forecasts, prices and results. `--columns result=` says that it has none."""
    if "contract" not in sheet:
        raise sheet.missing("contract")
    ended = any(name in sheet for name in ENDINGS)
    if ended and not any(name in sheet for name in _PLACED):
        _part_namesakes(sheet)
    # Several models may each have a view beside one price.
    views = {name: sheet.headings[name] for name in CHANCES if name in sheet}
    priced = replace(
        sheet,
        headings={name: heading for name, heading in sheet.headings.items() if name not in views},
    )
    prices = quotes_of(priced, history=True, timed=True)
    sheet = replace(priced, headings=priced.headings | views)
    forecasts = replace(forecasts_of(sheet, timed=True), extras=None)
    prices = replace(prices, extras=cells.extras(sheet))
    if "result" in sheet.ignored and not ended:
        return forecasts, prices, None
    results = results_of(sheet)
    return forecasts, _non_runners_marked(prices, results), results


def _part_namesakes(sheet: Sheet) -> None:
    """Settle whether a name that recurs is one contract through time, or a new bet each time."""
    time, names = times_of_prices(sheet), identities(sheet)
    if time is None or not may_recur(sheet):
        return
    ended, still_open = endings_of(sheet)
    ending = (ended["payout"].fill_null(0) + 4 * ended["refund"]).set(still_open, None)
    local = time.dt.convert_time_zone(sheet.reading.timezone)
    firsts, number = first_rows(names["contract"].to_frame())  # Numbers sort faster than names.
    rows = pl.DataFrame({"name": number, "time": local, "day": local.dt.date(), "ending": ending})
    name, when, day, result = map(pl.col, rows.columns)
    # Only a row that follows a result is in doubt.
    again = (name == name.shift()) & (when > when.shift()) & result.shift().is_not_null()
    steps = (
        rows.with_row_index()
        .sort("name", "time")
        .select("index", again=again, changed=result != result.shift(), later=day.diff())
        .filter("again")
    )
    if steps["changed"].sum() > _CHANGING * steps.height:
        mixed = (result.min() < result.max()).over(name, day)
        clock = pl.when(mixed).then(when).dt.to_string(" %H:%M").fill_null("")
        dated = pl.when((when.min() < when.max()).over(name)).then(pl.format(" ({}{})", day, clock))
        own = names["contract"] + rows.select(dated.fill_null("")).to_series()
        sheet.parsed["names"] = {"contract": own, "market": own}
        sheet.note(
            f"Names recur in {sheet.source} with different results, so each day's is a bet of its "
            f"own, such as {own[int(steps['index'][0])]}."
        )
    elif steps.height < _ENOUGH or rows.height < 2 * len(firsts):
        heading = sheet.headings["contract"]
        timing = next((sheet.headings[each] for each in reversed(TIMES) if each in sheet), "DATE")
        same = [*sheet.reading.renames(), ("contract", heading), ("market", heading)]
        cause = (
            "{} has a result on an earlier day. If this is a new bet, pass "
            f"{sheet.columns_with('contract', f'{heading}+{timing}')}. If it is a later price of "
            f"the same bet, pass {columns_option(dict.fromkeys(same))}"
        )
        later = steps.filter(pl.col("later").dt.total_days() > 0)["index"]
        wrong = pl.repeat(False, rows.height, eager=True).scatter(later, True)
        sheet.refuse(wrong, sheet["contract"], cause)


def _non_runners_marked(prices: Table, results: Table) -> Table:
    """Mark the non-runners that had no price beside their rivals': they were out by then."""
    if "withdrawn" not in results.frame.columns:
        return prices
    gone = pl.col("contract").is_in(results.frame.filter("withdrawn")["contract"].implode())
    gone &= pl.all_horizontal(pl.col(PRICE_COLUMNS).is_null())
    if "withdrawn" in prices.frame.columns:
        gone |= pl.col("withdrawn")
    return replace(prices, frame=prices.frame.with_columns(withdrawn=gone))
