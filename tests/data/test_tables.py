"""What the six tables mean."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bets
from bets.data import inputs
from bets.data.tables.read import (
    Reading,
    read_forecasts,
    read_outcomes,
    read_positions,
    read_prices,
    read_quotes,
    read_results,
    read_table,
)
from bets.errors import InputError

SIDES = ["yes_ask", "no_ask", "yes_bid", "no_bid"]


def test_a_lone_price_has_no_spread(saved):
    table = read_quotes(saved("contract,price\nA,0.7\n"))
    assert table.frame.row(0) == (2, "A", "A", 0.7, 0.3, 0.7, 0.3)
    assert "no spread" in table.notes[0]


def test_back_and_lay_become_prices_and_stakes_become_units(saved):
    frame = read_quotes(saved("contract,back,lay,back_size,lay_size\nA,4,5,10,20\n")).frame
    assert frame.select(SIDES).row(0) == (0.25, 0.8, 0.2, 0.75)
    # Laying a backer's 20 at 5 risks 80, which is 100 units at 0.8.
    assert frame.select(f"{side}_size" for side in SIDES).row(0) == (40, 100, 100, 40)


def test_odds_offer_only_yes(saved):
    frame = read_quotes(saved("contract,odds\nA,3/1\nB,\n")).frame
    assert frame.select(SIDES).rows() == [(0.25, None, None, None), (None,) * 4]


def test_a_last_price_beside_an_empty_ask_is_not_an_offer(saved):
    assert read_quotes(saved("contract,yes_ask,price\nA,,0.5\n")).frame["yes_ask"][0] is None


def test_rows_of_one_table_may_use_different_styles(saved):
    path = saved("contract,venue,yes_ask,odds\nA,kalshi,0.4,\nA,bookmaker:X,,2\n")
    assert read_quotes(path).frame["yes_ask"].to_list() == [0.4, 0.5]


def test_an_empty_side_may_be_written_as_a_venue_does(saved):
    frame = read_quotes(saved("contract,yes_ask,yes_bid\nA,1,0\n")).frame
    assert frame.select(SIDES).row(0) == (None,) * 4


@pytest.mark.parametrize(("style", "ask"), [("cents", 0.6), ("decimal", 1 / 60)])
def test_an_option_says_what_a_price_of_sixty_is(saved, style, ask):
    path = saved("contract,price\nA,60\n")
    assert read_quotes(path, Reading(price_format=style)).frame["yes_ask"][0] == ask


def test_long_odds_on_a_long_shot_are_ordinary(saved):
    assert (
        read_quotes(saved("contract,odds,probability\nA,60,0.03\n")).frame["yes_ask"][0] == 1 / 60
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("contract,price\nA,60", r"row 2, column price: 60 .* --price-format"),
        ("contract,odds\nA,60\nB,40", r"60 could be decimal odds or percent"),
        ("contract,odds,probability\nA,60,0.65", r"60 could be decimal odds or percent"),
        ("contract,price\nA,0.5\n\nB,-0.1", r"row 4, column price: -0.1 is not a price"),
        ("contract,price\nA,1", r"1 is not a price between"),
        ("contract,yes_ask\nA,0", r"0 would be free money"),
        ("contract,Back\nA,0.62", r"row 2, column Back: 0.62 is not decimal odds"),
        ("contract,price\nA,NaN", r"row 2, column price: NaN is not a number"),
        ("contract,price\n,0.5", r"row 2, column contract: the cell is blank"),
        ("contract,price,size\nA,0.5,-1", r"column size: -1 is below 0"),
        ("contracts,price\nA,0.5", r"no contract column .* --columns contract=contracts"),
        ("contract,cost\nA,0.5", r"no price column"),
        ("contract,price,Price\nA,0.5,0.6", r"both name price"),
        ("contract,price\nA,0.5\nB,0.5\nA,0.6", r"rows 2 and 4: A has two different quotes"),
        ("contract,market,price\nA,x,.5\nA,y,.5\nA,,.5", r"row 4, column market: .* several"),
        ("contract,price,size,probability\nA,.5,1,.6\nA,.6,1,.7", r"two values of probability"),
        ("contract,back,lay\nA,2.2,2\nB,3.2,3", r"swapped"),
        ("contract,side,price\nA,yes,.3\nB,No,.4", r"row 3, column side: .* cannot be for No"),
        ("market,contract,odds\nx,A,2\n,B,2\ny,C,2\n,D,2", r"row 3, column market: .* blank"),
        ("event,contract,odds\nx,Home,2\ny,Home,2", r"Home is in several .* market=event$"),
        ("event,market,contract,odds\nx,Win,A,2\ny,Win,B,2", r"Win is in .* market=event\+market"),
        ("contract,price\n", r"has no rows"),
        ("\n \n", r"is empty"),
    ],
)
def test_bad_quotes_are_refused_with_their_place(saved, content, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_quotes(saved(content))


def test_levels_share_a_probability_and_a_repeated_row_adds_no_depth(saved):
    path = saved("contract,yes_ask,size,probability\nA,.5,10,\nA,.6,5,.7\nA,.6,5,.7\n")
    frame = read_quotes(path).frame
    assert frame.select("yes_ask_size", "probability").rows() == [(10, 0.7), (5, 0.7)]


def test_a_market_spelt_in_two_cases_is_one_market(saved):
    path = saved("contract,market,price\nA,Winner,.5\nB,winner ,.5\nC,,.5\n")
    assert read_quotes(path).frame["market"].to_list() == ["Winner", "Winner", "C"]


def test_quotes_through_time_give_the_newest(saved):
    table = read_quotes(saved("time,contract,price\n2020-01-02,A,.6\n2020-01-01,A,.5\n"))
    assert table.frame["yes_ask"].to_list() == [0.6]


def test_wide_and_long_tables_agree(saved):
    wide = saved("Date,A,B,Notes\n2020-01-01,.5,.4,x\n2020-01-02,,.3,\n", "wide.csv")
    long = "timestamp,contract,{}\n2020-01-02,B,.3\n2020-01-01,B,.4\n2020-01-01,A,.5\n"
    for read, value in [(read_prices, "price"), (read_forecasts, "probability")]:
        one, other = (
            read(path).frame.drop("row").sort("time", "contract")
            for path in (wide, saved(long.format(value)))
        )
        assert one.height == 3
        assert one.equals(other.select(one.columns))


def test_a_long_table_under_other_headings_is_not_taken_for_a_wide_one(saved):
    path = saved("when,Runner,Chance\n2020-01-01,A,.5\n")
    with pytest.raises(InputError, match="no contract column"):
        read_forecasts(path, Reading(columns="time=when"))
    for columns in [
        "time=when,contract=runner,probability=Chance",
        ["when=time", "Runner=contract,Chance=probability"],
        {"time": "when", "contract": "Runner", "probability": "Chance", "odds": "SP"},
    ]:
        frame = read_forecasts(path, Reading(columns=columns)).frame
        assert frame.select("contract", "probability").row(0) == ("A", 0.5)


def test_columns_can_give_one_of_our_names_another_meaning(saved):
    path = saved("contract,price\nA,4\n")
    assert read_quotes(path, Reading(columns="odds=price")).frame["yes_ask"][0] == 0.25


def test_two_columns_can_be_joined_as_one(saved):
    path = saved("Market,Contract,odds\n1.10,Draw,3\n1.20,Draw,4\n")
    frame = read_quotes(path, Reading(columns="contract=market+contract")).frame
    assert frame.select("contract", "market").rows() == [
        ("1.10 Draw", "1.10"),
        ("1.20 Draw", "1.20"),
    ]


def test_the_index_that_pandas_saves(saved):
    for text in (",A\n2020-01-01,.5\n", "Unnamed: 0,date,A\n7,2020-01-01,.5\n"):
        frame = read_forecasts(saved(text)).frame
        assert frame.select(pl.col("time").dt.day(), "contract").rows() == [(1, "A")]


def test_a_date_and_a_clock_in_two_columns(saved):
    path = saved("date,time,contract,price\n13/01/2020,14:30,A,.5\n")
    assert read_prices(path).frame["time"][0] == datetime(2020, 1, 13, 14, 30, tzinfo=UTC)


def test_forecasts_that_contradict_each_other_are_refused(saved):
    rows = "time,model,A\n2020-01-01,x,.5\n2020-01-01,y,.6\n2020-01-01,x,{}\n"
    assert read_forecasts(saved(rows.format(0.5))).frame.height == 2
    with pytest.raises(InputError, match=r"rows 2 and 4: A at 2020-01-01 .* two different"):
        read_forecasts(saved(rows.format(0.7)))


def test_a_time_is_needed_unless_the_caller_waives_it(saved):
    path = saved("contract,probability,price\nA,.5,.5\n")
    for read in (read_forecasts, read_prices):
        assert read(path, timed=False).frame.height == 1
        with pytest.raises(InputError, match="no time column"):
            read(path)


def test_results(saved):
    path = saved("contract,result\nA,Won\nB,LOST\nC,void\nD,50%\nE,\nF,1\nG,pending\nA,won\n")
    rows = read_results(path).frame.select("contract", "payout", "open").rows()
    ended = [("A", 1), ("B", 0), ("C", None), ("D", 0.5), ("F", 1)]
    assert rows == [(*each, None) for each in ended] + [("E", None, True), ("G", None, True)]


@pytest.mark.parametrize("rows", ["A,2", "A,maybe", "A,won\nA,lost", "A,NaN", "A,2nd"])
def test_bad_results_are_refused(saved, rows):
    with pytest.raises(InputError, match=r"rows? 2"):
        read_results(saved(f"contract,result\n{rows}\n"))


def test_positions_come_oldest_first(saved):
    rows = "contract,side,quantity,price,date\nA,LAY,5,40¢,2020-02-01\nB,Yes,7,.5,2020-01-01\n"
    frame = read_positions(saved(rows)).frame
    assert frame.drop("row").rows() == [("B", "yes", 7, 0.5), ("A", "no", 5, 0.4)]
    assert read_positions(saved("contract,side,quantity,price\n")).frame.is_empty()


@pytest.mark.parametrize("row", ["A,long,1,.5", "A,yes,-1,.5", "A,yes,1,", "A,yes,1,2.5"])
def test_bad_positions_are_refused(saved, row):
    with pytest.raises(InputError, match="row 2"):
        read_positions(saved(f"contract,side,quantity,price\n{row}\n"))


def test_outcomes_keep_their_names_and_kinds(saved):
    rows = "My model\n\n, TX ,Dem_EV,share,top,WEIGHT\n0,TRUE,300,62%,PA,1\n1,no,200,5%,N,3\n"
    table = read_outcomes(saved(rows))
    assert table.frame.to_dict(as_series=False) == {
        "TX": [True, False],
        "Dem_EV": [300, 200],
        "share": [0.62, 0.05],
        "top": ["PA", "N"],
        "weight": [1, 3],
    }
    assert table.frame["TX"].dtype == pl.Boolean
    assert table.first_row == 4


@pytest.mark.parametrize("weights", [[1, None], [1, np.nan], [1, -1], [0, 0]])
def test_bad_weights_are_refused(weights):
    frame = pl.DataFrame({"A": [True, False], "weight": pl.Series(weights, dtype=pl.Float64)})
    with pytest.raises(InputError, match="weight"):
        read_outcomes(frame)


def test_clean_outcomes_are_not_copied():
    frame = pl.DataFrame({"A": [True, False], "x": [0.5, 1.5]})
    assert read_outcomes(frame).frame is frame


def test_a_pandas_frame_reads_as_its_file_does(saved):
    path = saved("time,contract,price\n2020-01-01,007,0.5\n2020-01-02,B,\n")
    frame = pd.read_csv(path, parse_dates=["time"], dtype={"contract": "string"})
    for each in (frame, frame.set_index("time"), frame.convert_dtypes()):
        assert read_prices(each).frame.equals(read_prices(path).frame)
    aware = frame.assign(time=frame["time"].dt.tz_localize("Europe/Paris"))
    assert read_prices(aware).frame["time"][0] == datetime(2019, 12, 31, 23, tzinfo=UTC)


def test_pandas_scenarios_of_one_kind():
    for values in ([[True, False], [True, True]], [[0.5, np.nan], [1.0, 2.0]]):
        frame = read_outcomes(pd.DataFrame(values, columns=["A", 7])).frame
        assert frame.to_dict(as_series=False) == {
            "A": [values[0][0], values[1][0]],
            "7": [False if values[0][0] is True else None, values[1][1]],
        }


def test_single_precision_prices_stay_on_their_tick():
    frame = pl.DataFrame({"contract": ["A"], "yes_ask": pl.Series([0.62], dtype=pl.Float32)})
    assert read_quotes(frame).frame["yes_ask"][0] == 0.62


def test_any_other_table(saved):
    path = saved('Region,Mean,Note\n007,"3,5",a\n')
    frame = read_table(
        path, "regions", {"region": "text"}, {"mean": "number", "sd": "number"}
    ).frame
    assert frame.to_dicts() == [{"row": 2, "region": "007", "mean": 3.5, "Note": "a"}]


def test_opened_files_are_recorded(saved):
    one, other = saved("contract,price\nA,.5\n"), saved("A\n1\n", "outcomes.csv")
    with inputs.recording() as outer:
        read_quotes(one)
        with inputs.recording() as inner:
            read_outcomes(other)
    assert (list(outer), list(inner)) == ([one, other], [other])


@pytest.mark.parametrize(
    "option", [{"timezone": "Mars"}, {"encoding": "x"}, {"columns": "x"}, {"date_order": "dmy"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(InputError, match=f"^{next(iter(option))} "):
        bets.convert("quotes.csv", **option)


def test_a_spread_beside_the_last_price_is_charged(saved):
    frame = read_quotes(saved("contract,Price,Bid,Ask\nA,0.41,0.38,0.45")).frame
    assert frame.select("yes_bid", "yes_ask", "no_ask").row(0) == (0.38, 0.45, None)


def test_a_contradiction_is_found_in_a_long_table():
    frame = pl.select(contract=(pl.int_range(250_001) % 250_000).cast(pl.String), price=0.5)
    frame[-1, "price"] = 0.6
    with pytest.raises(InputError, match="rows 2 and 250002: 0 has two different quotes"):
        read_quotes(frame)


def test_an_exchanges_empty_side_may_be_zero(saved):
    frame = read_quotes(saved("contract,back,lay\nA,evens,0\nB,0,4\n")).frame
    assert frame.select("yes_ask", "no_ask").rows() == [(0.5, None), (None, 0.75)]


def test_cents_meant_for_another_table_do_not_shrink_prices_in_dollars(saved):
    cents = Reading(price_format="cents")
    with pytest.raises(InputError, match="every price is under a hundredth"):
        read_quotes(saved("contract,price\nA,0.45\nB,0.6\n"), cents)
    long_shot = read_quotes(saved("contract,yes_ask,no_ask\nA,0.5,99.7\n"), cents)
    assert long_shot.frame["yes_ask"][0] == 0.005


@pytest.mark.parametrize(("heading", "odds_on"), [("Probability", "90%"), ("weights", "0.9")])
def test_scenarios_with_their_own_chances_are_not_equally_likely(saved, heading, odds_on):
    outcomes = saved(f"A,{heading}\n1,{odds_on}\n0,0.1\n")
    quotes = pl.DataFrame({"contract": ["A"], "price": [0.5]})
    assert bets.optimize(outcomes, quotes, bankroll=100, kelly=1).staked == pytest.approx(80, 1e-3)
    assert "weight" not in read_outcomes(saved("A,probability\n1,0.9\n0,0.8\n")).frame


def test_a_missing_column_names_the_likely_heading(saved):
    with pytest.raises(InputError, match=r"--columns 'odds=Odds \(decimal\)'"):
        read_quotes(saved("contract,Odds (decimal)\nA,2.2\n"))


@pytest.mark.parametrize("second", ["2", "2nd"])
def test_a_finishing_place_is_no_result(saved, second):
    with pytest.raises(InputError, match=f"row 3, column result: {second} is not won, lost"):
        read_results(saved(f"contract,result\nA,1\nB,{second}\n"))


def test_a_wide_tables_columns_may_each_have_their_own_style_and_errors(saved):
    text = "time,A,B,C (%)\n2024-03-01,0.4,3/2,40\n2024-03-02,,4/1,20"
    assert read_prices(saved(text)).frame["row", "contract", "yes_ask"].rows() == [
        (2, "A", 0.4),
        (2, "B", 0.4),
        (3, "B", 0.2),
        (2, "C (%)", 0.4),
        (3, "C (%)", 0.2),
    ]
    with pytest.raises(InputError, match="row 3, column B: 7 is not a probability"):
        read_forecasts(saved("time,A,B\n2024-03-01,0.4,0.5\n2024-03-02,0.3,7"))
