"""Numbers, prices and times as people write them."""

import math
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bets.data.tables.read import Reading, read_moment, read_prices, read_quotes, read_table
from bets.errors import InputError


def read(kind, *written, heading="x", **options):
    frame = pl.DataFrame({heading: written})
    return read_table(frame, "t", {}, {"x": kind}, Reading(**options)).frame["x"].to_list()


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("0,62", 0.62),
        ("62%", 0.62),
        ("62,5 %", 0.625),
        ("$0.62", 0.62),
        ("0,62 €", 0.62),
        ("62¢", 0.62),
        ("62c", 0.62),
        (" .62 ", 0.62),
        ("6.2E-01", 0.62),
        ("1,250.50", 1250.5),
        ("1.250,50", 1250.5),
        ("1 250 000,5", 1250000.5),
        ("1'250", 1250),
        ("1,250,000", 1250000),
        ("(3.5)", -3.5),
        ("−3.5", -3.5),
        ("-$3.50", -3.5),
        ("n/a", None),
    ],
)
def test_numbers(written, value):
    assert read("number", written) == [value]


def test_thousands_are_told_from_decimals_by_the_rest_of_the_table(saved):
    assert read("number", "1,250", "0,5") == [1.25, 0.5]
    assert read("number", "1,250", "0.5") == [1250, 0.5]
    assert read("number", "1.250", "0,5") == [1250, 0.5]
    assert read_table(saved("x;y\n1.250;0,5\n"), "t", {"x": "number"}).frame["x"][0] == 1250
    for written in ("1.250", "1,250"):
        path = saved(f"x;y\n{written};a\n")
        with pytest.raises(InputError, match=rf"row 2, column x: {written} .* --decimal-mark"):
            read_table(path, "t", {"x": "number"})
    assert read("number", "1,250", decimal_mark="comma") == [1.25]
    assert read("number", "1,250", decimal_mark="point") == [1250]


def test_sixty_is_no_probability_until_something_says_percent():
    with pytest.raises(InputError, match=r"row 3, column x: 60 is not a probability.*--percent"):
        read("probability", 0.4, 60.0)
    assert read("probability", "60", "0.5", "7%", percent=True) == [0.6, 0.005, 0.07]
    assert read("probability", 60, 1, heading="X (%)") == [0.6, 0.01]


def test_percent_is_obeyed_in_a_column_of_long_shots():
    assert read("probability", 0.5, 0.2, percent=True) == [0.005, 0.002]


def test_a_percent_heading_over_fractions_is_ambiguous():
    with pytest.raises(InputError, match=r"0\.5 could be.*--percent"):
        read("probability", 0.5, 0.2, heading="x %")


def test_points_keep_their_scale():
    assert read("points", "3.5%", "-2", "7 %") == [3.5, -2, 7]


def test_odds_with_three_decimals_are_not_taken_for_thousands():
    assert read("odds", "1,909", "2,5") == [1.909, 2.5]
    assert read("odds", "1,000", "2.5") == [1000, 2.5]
    with pytest.raises(InputError, match=r"1,909 could be.*--decimal-mark"):
        read("odds", "1,909", "2.5")


def test_odds_take_a_decimal_comma_and_blanks():
    assert read("odds", "2,5", "5/2", "SUS", "+150") == [2.5, 3.5, None, 2.5]


@pytest.mark.parametrize(
    "written",
    [
        "2020-11-13 18:30",
        "2020-11-13T18:30:00Z",
        "2020-11-13T18:30:00.000+00:00",
        "2020-11-13 13:30:00 -0500",
        "2020-11-14T00:00+05:30",
        "2020-11-13 19:30:00+01",
        "2020/11/13 18:30",
        "20201113T183000Z",
        "13/11/2020 18:30",
        "11/13/20 6:30 PM",
        "13.11.2020 18.30",
        "13-Nov-20 18:30",
        "13Nov2020 18:30",
        "18:30 13/11/2020",
        "Fri Nov 13 18:30:00 UTC 2020",
        "Friday, November 13th, 2020 at 6:30 p.m.",
        "Fri, 13 Nov 2020 18:30:00 GMT",
        "11/13/2020 01:30:00 PM (ET)",
        "Nov 13, 2020 10:30am PST",
        "2020-11-13 19:30 Europe/Paris",
        "2020-11-13 19:30 GMT+1",
        "Tues 13th of November 2020, 18h30 utc",
        "1605292200",
        "1605292200000",
        "44148.7708333333",
    ],
)
def test_spellings_of_one_moment(written):
    assert read("time", written) == [utc(2020, 11, 13, 18, 30)]


@pytest.mark.parametrize("day", ["2020-11-13", "13 Nov 2020", 20201113, 44148, date(2020, 11, 13)])
def test_a_bare_date_ends_its_day_in_the_zone(day):
    assert read("time", day, timezone="America/New_York") == [utc(2020, 11, 14, 4, 59, 59, 999_999)]
    assert read("date", day, timezone="America/New_York") == [date(2020, 11, 13)]


def test_noon_and_midnight_on_a_twelve_hour_clock():
    times = read("time", "13/1/2020 12:05 AM", "13/1/2020 12:05 PM")
    assert times == [utc(2020, 1, 13, 0, 5), utc(2020, 1, 13, 12, 5)]


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(InputError, match=r"row 3, column x: 03/04/2020 .* --date-order"):
        read("date", "01/01/2020", "03/04/2020")
    assert read("date", "03/04/2020", date_order="month-first") == [date(2020, 3, 4)]
    assert read("date", "03/04/2020", "13/04/2020")[0] == date(2020, 4, 3)
    with pytest.raises(InputError, match="04/13/2020 is not a date"):
        read("date", "13/04/2020", "04/13/2020")


def test_a_stray_date_is_not_read_as_year_three():
    assert read("date", "2020-01-01", "13-04-20") == [date(2020, 1, 1), date(2020, 4, 13)]


def test_clock_changes():
    york = {"timezone": "America/New_York"}
    around = read("time", "2020-11-01 00:30", "2020-11-01 02:30", **york)
    assert around[1] - around[0] == timedelta(hours=3)
    with pytest.raises(InputError, match=r"happened twice.*--repeated-hour"):
        read("time", "2020-11-01 01:30", **york)
    assert read("time", "2020-11-01 01:30", repeated_hour="first", **york)[0].hour == 5
    assert read("time", "2020-11-01 01:30", repeated_hour="second", **york)[0].hour == 6
    with pytest.raises(InputError, match="never happened"):
        read("time", "2020-03-08 02:30", **york)


@pytest.mark.parametrize(
    "wrong",
    [
        "2020-02-30",
        "2020-01-01 25:00",
        "soon",
        "12",
        "5/2",
        "Nov 2020",
        "2020-01-01 10",
        "2020-01-01 10:00 IST",
        "nan",
    ],
)
def test_what_is_no_time_is_refused(wrong):
    with pytest.raises(InputError, match=f"row 2, column x: .*{wrong}"):
        read("time", wrong)


def test_an_option_is_read_as_a_cell_is():
    assert read_moment("2022-01-30", "--end") == utc(2022, 1, 30, 23, 59, 59, 999_999)
    york = Reading(timezone="America/New_York")
    for start in ("30 Jan 2022", date(2022, 1, 30), "2022-01-30 00:00", utc(2022, 1, 30, 5)):
        assert read_moment(start, "--start", york, day_starts=True) == utc(2022, 1, 30, 5)
    with pytest.raises(InputError, match=r"^--end: later is not a date"):
        read_moment("later", "--end")


SPELLINGS = ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%d %B %Y %H:%M:%S"]
MOMENTS = st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)).map(
    lambda moment: moment.replace(microsecond=0, fold=0)
)


@given(MOMENTS, st.sampled_from(SPELLINGS), st.integers(-48, 56))
def test_a_written_time_reads_back(clock, spelling, quarters):
    moment = clock.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert read("time", moment.strftime(spelling + " %z"), date_order="day-first") == [moment]


@given(MOMENTS, st.sampled_from(["Europe/London", "Australia/Sydney", "America/Sao_Paulo"]))
def test_a_day_ends_just_before_the_next_begins(clock, zone):
    (end,) = read("time", clock.date().isoformat(), timezone=zone)
    assert end.astimezone(ZoneInfo(zone)).date() == clock.date()
    assert (end + timedelta(microseconds=1)).astimezone(ZoneInfo(zone)).date() > clock.date()


TIME_BITS = "2020 03 4 13 31 99 0000 - / . : T Z + pm Nov ET UTC a/b 1e9 ٣"
PRICE_BITS = "0 1 5 62 150 000 . , % ¢ $ / + - e ( ) evens nan inf 1e999 ٣"


def scribbles(bits):
    cell = st.lists(st.sampled_from([*bits.split(), " "]), max_size=9).map("".join) | st.text(
        max_size=12
    )
    return st.lists(cell, min_size=1, max_size=2)


@settings(max_examples=150)
@given(scribbles(TIME_BITS), st.sampled_from(["UTC", "Europe/London"]))
def test_any_text_gives_a_time_or_our_error(written, zone):
    try:
        times = read("time", *written, timezone=zone)
    except InputError:
        return
    assert all(each is None or 1899 <= each.year <= 2201 for each in times)


@settings(max_examples=150)
@given(scribbles(PRICE_BITS), st.sampled_from(["price", "odds", "back", "yes_ask"]))
def test_any_text_gives_a_price_or_our_error(written, column):
    frame = pl.DataFrame({"contract": ["a", "b"][: len(written)], column: written})
    try:
        asks = read_quotes(frame).frame["yes_ask"]
    except InputError:
        return
    assert all(ask is None or (0 < ask < 1 and math.isfinite(ask)) for ask in asks)


def test_a_whole_number_among_fractions_could_be_one():
    with pytest.raises(InputError, match=r"row 3.* 10 could be decimal or fractional"):
        read("odds", "5/2", "10")
    assert read("odds", "5/2", "10", price_format="fractional") == [3.5, 11]
    assert read("odds", "5/2", "10", "1.5", "NR") == [3.5, 10, 1.5, None]


def test_a_fraction_that_became_a_day_count_is_not_long_odds():
    second_of_may = (date(2024, 5, 2) - date(1899, 12, 30)).days
    with pytest.raises(InputError, match="45414 could be the day count"):
        read("odds", 2.5, float(second_of_may))
    assert read("odds", 2.5, 50_001.0) == [2.5, 50_001]


def test_counts_and_dollars_have_no_third_decimal():
    assert read("count", "1,500", "1.200", "800") == [1500, 1200, 800]
    assert read("number", "$50,000", "$900") == [50_000, 900]


def test_a_short_year_that_may_come_first_is_not_guessed():
    with pytest.raises(InputError, match="24-03-05 could be year first"):
        read("date", "24-03-05", "24-03-06")
    assert read("date", "24-03-05", "24-03-06", date_order="day-first")[0] == date(2005, 3, 24)
    assert read("date", "31-12-23", "01-01-24") == [date(2023, 12, 31), date(2024, 1, 1)]


@pytest.mark.parametrize(("name", "wrong"), [("odds", "5/x"), ("time", "31 Feb 2024")])
def test_a_fault_in_a_long_column_of_few_spellings_is_placed(name, wrong):
    frame = pl.select(contract=pl.int_range(1500), odds=pl.lit("6/4"), time=pl.lit("5 Nov 2024"))
    assert set(read_prices(frame).frame["yes_ask"]) == {0.4}
    with pytest.raises(InputError, match=f"row 1302, column {name}: {wrong}"):
        read_prices(frame.with_columns(frame[name].clone().scatter([1300, 1400], wrong)))
