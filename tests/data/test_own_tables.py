"""People's own tables: several books, forecasts apart, logs, one table, a row for each match."""

import re
import shlex
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bets
from bets.data.reading import Reading
from bets.data.tables.read import (
    is_one_table,
    read_forecasts,
    read_log,
    read_positions,
    read_prices,
    read_quotes,
    read_results,
    read_together,
)
from bets.errors import InputError

MATCHES = """date,venue,home,away,home_chance,home_odds,away_odds,winner
2026-03-05,Riverside,Storm,Eels,0.74,1.25,4,Storm
2026-03-06,Harbour,Warriors,Roosters,0.46,2.5,1.6,roosters
2026-03-27,Riverside,Storm,Eels,0.50,1.6,2.5,
"""
BY_MATCH = (
    "contract=home/away,odds=home_odds/away_odds,probability=home_chance,winner=winner,venue="
)


def rows(table, *names):
    return table.frame.select(names).rows()


def test_several_tables_are_one_book(saved):
    one = saved("market,contract,odds,venue,probability\nA v B,Draw,4,bookmaker:X,0.3", "a.csv")
    other = saved("market,contract,back,venue\na v b,draw,5,betfair\nC v D,Draw,2,betfair", "b.csv")
    book = read_quotes([one, other, one])
    assert rows(book, "contract", "market", "venue", "yes_ask", "probability") == [
        ("A v B: Draw", "A v B", "bookmaker:X", 0.25, 0.3),
        ("A v B: Draw", "A v B", "betfair", 0.2, 0.3),
        ("C v D: Draw", "C v D", "betfair", 0.5, None),
    ]
    assert str(book.bad_cell(2, "back", "why")) == f"{other}, row 3, column back: why"


def test_a_venue_keeps_its_name_in_a_book(saved):
    market = {
        "ticker": "K-1",
        "event_ticker": "K",
        "status": "active",
        "yes_bid": 49,
        "yes_ask": 50,
    }
    book = read_quotes([saved({"markets": [market]}), [{"contract": "Rain", "yes_ask": 0.3}]])
    assert rows(book, "contract", "venue") == [("K-1", "kalshi"), ("Rain", None)]


@pytest.mark.parametrize(
    ("second", "message"),
    [("A,0.6,10,0.7", "two different quotes"), ("A,0.5,10,0.8", "two values of probability")],
)
def test_tables_that_contradict_each_other_are_refused(saved, second, message):
    head = "contract,yes_ask,size,probability\n"
    files = [saved(head + "A,0.5,10,0.7", "a.csv"), saved(head + second, "b.csv")]
    with pytest.raises(InputError, match=rf"a\.csv, row 2, and .*b\.csv, row 2: A has {message}"):
        read_quotes(files)


def test_the_newer_of_two_snapshots_is_used(saved):
    texts = [f"time,contract,yes_ask,size\n2024-03-01 {hour}:00,A,0.{hour},5" for hour in (12, 11)]
    assert rows(
        read_quotes([saved(text, f"{n}.csv") for n, text in enumerate(texts)]), "yes_ask"
    ) == [(0.12,)]


def test_each_contract_takes_its_newest_forecast(saved):
    quotes = saved("contract,odds,cover\nLeeds,2,h - a\nHull,4,a - h\nDerby,3,", "quotes.csv")
    text = """time,contract,fair_odds,rule,market
2024-03-02,leeds,2,,M
2024-03-01,leeds,5,,M
2024-03-01,Hull,,a > h,M
2024-03-01,Derbby,2,,N"""
    book = read_quotes(quotes, forecasts=saved(text, "mine.csv"))
    assert rows(book, "contract", "market", "probability", "rule", "cover") == [
        ("Leeds", "M", 0.5, None, "h - a"),
        ("Hull", "M", None, "a > h", None),
        ("Derby", "Derby", None, None, None),
    ]
    assert re.search(r"Row 5 of .* 'Derbby'.* Did you mean 'Derby'", book.notes[-1])
    assert "mine.csv, row 4, column rule" in str(book.bad_cell(1, "rule", "why"))


@pytest.mark.parametrize(
    ("forecasts", "message"),
    [
        ({"contract": "Leds", "probability": 0.5}, "no contract in common.*'Leeds'"),
        ({"contract": "Leeds", "model": ["a", "b"], "probability": 0.5}, "several models"),
    ],
)
def test_forecasts_that_cannot_be_joined(forecasts, message):
    with pytest.raises(InputError, match=message):
        read_quotes({"contract": "Leeds", "odds": 2.0}, forecasts=forecasts)


def test_a_log_is_turned_to_units_and_to_yes(saved):
    text = """placed,selection,side,odds,stake,closing_odds,result,tipster
2026-06-16,France -0.25,back,2.00,10,1.6,half lost,Me
2026-06-15,Draw,lay,4,10,5,half won,Me
2026-06-17,Rain,no,4,10,5,won,Me
2026-06-18,Spain 0,back,1.25,20,,push,Me
2026-06-19,Italy,back,2,5,,,Me"""
    log = read_log(saved(text))
    assert rows(
        log, "side", "price", "quantity", "closing_price", "payout", "refund", "settled"
    ) == [
        ("no", 0.75, 40, 0.2, 0, 0.5, True),
        ("yes", 0.5, 20, 0.625, 0, 0.5, True),
        ("no", 0.25, 40, 0.8, 0, 0, True),
        ("yes", 0.8, 25, None, None, 1, True),
        ("yes", 0.5, 10, None, None, 0, False),
    ]
    assert log.extras.columns == ["row", "tipster"]
    assert rows(read_positions(saved(text)), "contract", "quantity") == [("Italy", 10)]


def test_bets_that_share_a_name_keep_their_own_results(saved):
    text = "placed,selection,odds,stake,result\n2026-06-15,Draw,3,1,won\n2026-06-16,Draw,3,1,lost"
    assert read_log(saved(text)).frame["contract"].to_list() == [
        "Draw (2026-06-15)",
        "Draw (2026-06-16)",
    ]
    log = read_log(saved(text + "\n2026-06-16,Draw,3,1,won"))
    assert log.frame["contract"].n_unique() == 3 and rows(log, "payout") == [(1,), (0,), (1,)]
    text = "event,market,selection,odds,stake\nA v B,Match Odds,Draw,3,1\nC v D,Match Odds,Draw,3,1"
    assert rows(read_log(saved(text)), "market") == [("A v B Match Odds",), ("C v D Match Odds",)]


def test_a_side_under_another_heading_is_not_taken_for_a_back(saved):
    with pytest.raises(InputError, match="--columns side=Type"):
        read_log(saved("selection,Type,odds,stake\nA,Back,3,1\nB,Lay,3,1"))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from("AB"), st.integers(-9, 9).filter(bool)), min_size=1, max_size=8
    )
)
def test_sales_come_off_the_oldest_units(trades):
    units, log = {"A": [], "B": []}, []
    for place, (name, size) in enumerate(trades, 1):
        size = max(size, -len(units[name]))
        units[name] = units[name] + [place / 10] * size if size > 0 else units[name][-size:]
        action = "buy" if size > 0 else "sell"
        log.append(
            {
                "contract": name,
                "side": "yes",
                "action": action,
                "quantity": abs(size),
                "price": place / 10,
            }
        )
    held = {"A": [], "B": []}
    for name, quantity, price in rows(read_positions(log), "contract", "quantity", "price"):
        held[name] += [price] * int(quantity)
    assert held == units


def test_more_sold_than_bought_is_refused(saved):
    trades = "contract,action,side,quantity,price\nA,buy,yes,10,.5\nA,Sell,yes,14,.6\n"
    with pytest.raises(InputError, match=r"row 3.* 14 of A .* only 10 bought"):
        read_positions(saved(trades))


def test_a_row_for_each_match(saved):
    forecasts, prices, results = read_together(saved(MATCHES), Reading(columns=BY_MATCH))
    first = "Storm v Eels 2026-03-05"
    assert rows(prices, "row", "contract", "market", "yes_ask")[:3] == [
        (2, f"{first}: Storm", first, 0.8),
        (2, f"{first}: Eels", first, 0.25),
        (3, "Warriors", "Warriors v Roosters", 0.4),
    ]
    assert "venue" not in prices.frame and prices.extras is None
    assert forecasts.frame["probability"].to_list() == [0.74, 0.26, 0.46, 0.54, 0.5, 0.5]
    assert results.frame["payout"].to_list() == [1, 0, 0, 1, None, None]
    assert results.frame["open"].sum() == 2 and "time" not in results.frame
    apart = read_results(saved(MATCHES), Reading(columns=BY_MATCH))
    assert rows(apart, "contract", "payout") == rows(results, "contract", "payout")


def test_three_sides_and_the_letter_of_the_winner(saved):
    text = "Date,HomeTeam,AwayTeam,H,D,A,pH,FTR\n2026-03-05,Leeds,Hull,2,4,5,0.5,D"
    columns = "contract=HomeTeam/draw/AwayTeam,odds=H/D/A,probability=pH,winner=FTR"
    forecasts, prices, results = read_together(saved(text), Reading(columns=columns))
    assert rows(prices, "contract", "yes_ask") == [("Leeds", 0.5), ("Draw", 0.25), ("Hull", 0.2)]
    assert rows(forecasts, "contract", "probability") == [("Leeds", 0.5)]
    assert rows(results, "market", "payout") == [("Leeds v Hull", won) for won in (0, 1, 0)]


def test_a_lone_line_push_and_result_are_the_first_sides(saved):
    text = (
        "date,a,b,line,oa,ob,probability,push,result\n2026-03-05,Leeds,Hull,-1,2,2,0.5,0.1,half won"
    )
    forecasts, _, results = read_together(saved(text), Reading(columns="contract=a/b,odds=oa/ob"))
    assert rows(forecasts, "contract", "probability") == [("Leeds -1", 0.5), ("Hull +1", 0.4)]
    assert rows(results, "payout", "refund") == [(0.5, 0.5), (0, 0.5)]


@pytest.mark.parametrize(
    ("winner", "message"), [("Draw", "Write void"), ("Strom", "not one of the sides")]
)
def test_a_winner_that_is_neither_side_is_refused(saved, winner, message):
    with pytest.raises(InputError, match=f"row 2, column winner: {winner} .*{message}"):
        read_together(saved(MATCHES.replace("4,Storm", f"4,{winner}")), Reading(columns=BY_MATCH))


def test_a_winners_name_as_the_result(saved):
    text = "market,contract,winner\nR1,A,B\nR1,B,\nR2,C,void\nR3,D,\nR4,E,Outsider"
    results = read_results(saved(text))
    assert rows(results, "contract", "payout")[:4] == [("A", 0), ("B", 1), ("C", None), ("E", 0)]
    assert rows(results, "contract", "open")[4:] == [("D", True)]
    assert "Outsider" in results.notes[0]
    assert rows(read_results(saved("market,winner\nR1,B\nR2,")), "contract", "payout") == [("B", 1)]
    assert rows(read_results(saved("contract,winner\nA,0\nB,1")), "payout") == [(0,), (1,)]
    with pytest.raises(InputError, match="not quite this row's contract"):
        read_results(saved("market,contract,winner\nR1,Leeds,Leeds United"))


def test_ratings_with_non_runners_and_an_abandoned_race(saved):
    text = """OFF,RACE,RUNNER,RATED,WIN_BSP,WON,TRACK
2026-02-01 14:00:00,1,A,2,2.5,1.0,Ayr
2026-02-01 14:00:00,1,B,4,1.6,0.0,Ayr
2026-02-01 14:00:00,1,C,4,,-1.0,Ayr
,2,D,2,,,Ayr"""
    columns = (
        "time=OFF,close=OFF,market=RACE,contract=RUNNER,fair_odds=RATED,back=WIN_BSP,result=WON"
    )
    forecasts, prices, results = read_together(saved(text), Reading(columns=columns))
    assert rows(forecasts, "probability") == [(0.5,), (0.25,), (0.25,)]
    assert rows(prices, "yes_ask", "starting_price", "withdrawn") == [
        (0.4, True, False),
        (0.625, True, False),
        (None, True, True),
    ]
    assert results.frame["close"].to_list() == prices.frame["time"].to_list()
    assert prices.extras.columns == ["row", "TRACK"]


def test_a_name_given_twice_serves_two_tables_but_not_one(saved):
    reading = Reading(columns="time=a,time=b")
    for heading in "ab":
        assert read_prices(saved(f"{heading},contract,odds\n2024-03-01,A,2"), reading).frame.height
    with pytest.raises(InputError, match="gives time twice, as a and as b"):
        read_prices(saved("a,b,contract,odds\n2024-03-01,2024-03-02,A,2"), reading)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("A,40,42,58,60\nB,0,100,0,100\nC,0,0,100,100", {"price_format": "cents"}),
        ("A,.40,.42,.58,.60\nB,0,100,0,100\nC,0,0,1,1", {}),
    ],
)
def test_an_empty_book_saved_as_0_and_100(saved, cells, options):
    quotes = read_quotes(
        saved(f"contract,yes_bid,yes_ask,no_bid,no_ask\n{cells}"), Reading(**options)
    )
    assert rows(quotes, "yes_bid", "yes_ask", "no_bid", "no_ask") == [
        (0.4, 0.42, 0.58, 0.6),
        *[(None,) * 4] * 2,
    ]


@pytest.mark.parametrize(
    ("read", "text", "passed"),
    [
        (read_quotes, "Race,Horse,Best Odds\n2:30,A,3.5", ""),
        (read_quotes, "Race,Horse,Best Odds\n2:30,A,3.5", "contract=Hrose,odds=Best Odds"),
        (read_forecasts, "GameDate,Team,WinProb\n2024-03-01,A,0.5", ""),
        (read_log, "Pick,Decimal odds,Amount\nA,2.5,10", ""),
        (read_together, MATCHES, ""),
    ],
)
def test_the_columns_that_a_message_shows_do_work(saved, read, text, passed):
    with pytest.raises(InputError, match="can be read with --columns") as caught:
        read(saved(text), Reading(columns=passed or ()))
    (columns,) = shlex.split(str(caught.value).rpartition("--columns")[2])
    assert columns != passed and ("venue=" in columns) == (text == MATCHES)
    read(saved(text), Reading(columns=columns))


def test_a_message_says_what_is_missing_and_never_what_was_passed(saved):
    with pytest.raises(
        InputError, match=r"Nothing in it looks like odds.*contract=Horse,odds=HEADING"
    ):
        read_quotes(saved("Horse,Colour\nA,bay"))
    for text, option in [
        ("yes_ask\nA,150", {"price_format": "cents"}),
        ("odds,probability\nA,2.1,0.5\nB,2,150", {"percent": True}),
    ]:
        with pytest.raises(InputError, match=r"from 0 to 100$"):
            read_quotes(saved(f"contract,{text}"), Reading(**option))


def test_rows_and_dicts_of_arrays_read_as_a_frame_does():
    times = [datetime(2024, 3, 1, hour, tzinfo=UTC) for hour in (9, 10)]
    columns = {"time": times, "contract": ["A", "B"], "odds": [2, 2.5], "volume": [7.0, None]}
    clean = read_prices(pl.DataFrame(columns, strict=False)).frame
    listed = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    arrays = {name: np.array(values) for name, values in columns.items()}
    arrays |= {
        "volume": np.array([7, np.nan]),
        "time": np.array(["2024-03-01T09", "2024-03-01T10"], "M8[h]"),
    }
    tuples = [namedtuple("Row", columns)(**row) for row in listed]
    del listed[1]["volume"]
    for source in (columns, listed, arrays, tuples):
        assert read_prices(source).frame.equals(clean)
    day = read_prices({"date": date(2024, 3, 1), "contract": "A", "odds": 2}).frame["time"][0]
    assert day.hour == 23


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"contract": ["A", "B"], "odds": [2]}, "odds has 1 values, but contract has 2"),
        ([("A", 2)], "row 2: each row must be a dict"),
        ({"contract": {"A": 1}}, "must be a list of values"),
        ([], "no rows"),
        (7, "not int"),
    ],
)
def test_values_that_are_no_table_are_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_prices(source)


def test_no_rows_are_no_holdings():
    assert read_positions([]).frame.is_empty()


def test_a_wide_table_may_have_a_contract_called_winner():
    prices = read_prices({"time": "2024-03-01", "Winner": 0.3, "Point": 0.4})
    assert sorted(rows(prices, "contract", "yes_ask")) == [("Point", 0.4), ("Winner", 0.3)]


def test_a_near_match_is_found_far_down_a_long_book():
    quotes = {"contract": [*(f"Runner {n}" for n in range(30_000)), "Galileo Gold"], "odds": 2.0}
    forecasts = {"contract": ["Runner 1", "Gallileo Gold"], "probability": 0.5}
    assert read_quotes(quotes, forecasts=forecasts).notes[-1].endswith("mean 'Galileo Gold'?")


@pytest.mark.parametrize(
    ("flag", "cell", "ask"), [("starting_price", 4, 0.25), ("last_traded", 0.3, 0.3)]
)
def test_prices_under_the_name_of_their_kind(flag, cell, ask):
    table = {"time": "2024-03-01", "contract": ["A"], "Mine": cell}
    reading = Reading(columns=f"{flag}=Mine")
    assert rows(read_prices(table, reading), "yes_ask", flag) == [(ask, True)]
    with pytest.raises(InputError, match="Mine holds prices, and a row has only one"):
        read_prices(table | {"odds": 5.0}, reading)


def test_one_table_is_told_from_several():
    row, columns = {"goals": 1}, {"goals": [1, 2], "weight": np.ones(2)}
    frame = pl.DataFrame(columns)
    assert all(map(is_one_table, ["a.csv", frame, [row, row], columns, columns | {"event": "A"}]))
    several = [["a.csv", frame], [columns, columns], [[row], [row]], {"mine": "a.csv"}]
    assert not any(map(is_one_table, [*several, {"a": frame, "b": columns, "c": [row]}]))


def test_a_parsed_reply_is_judged_as_its_file_would_be():
    held = read_positions({"market_positions": [], "event_positions": [], "cursor": ""})
    assert held.frame.is_empty() and "nothing is held" in held.notes[0]
    with pytest.raises(InputError, match="quotes is an empty reply"):
        read_quotes({"markets": [], "cursor": ""})
    market = {"ticker": "A", "event_ticker": "E", "status": "active", "yes_ask": 40, "yes_bid": 38}
    assert "Pages are missing" in read_quotes({"markets": [market], "cursor": "next"}).notes[0]


def test_a_reading_option_with_no_effect_is_named(saved):
    file = saved("Horse,odds,Going\nA,2.5,soft")
    columns = "contract=Horse,ground=Going,odds=SP"
    notes = bets.convert(file, columns=columns, sheet="Monday", companion=file).notes
    assert [note.partition(" had no effect")[0] for note in notes] == [
        "ground=Going in --columns",
        "odds=SP in --columns",
        "--sheet",
        "--companion",
    ]
    assert bets.convert(file, columns="Horse=contract,venue=").notes == ()


def weekly(*results):
    days = [date(2026, 1, 1) + timedelta(weeks=week) for week in range(len(results))]
    return {"date": days, "contract": "Leeds", "odds": 3.0, "probability": 0.5, "result": results}


def test_a_name_with_different_results_is_a_new_bet_each_day():
    result = bets.replay(table=weekly("won", "lost", "won", None), strategy="flat", stake=10)
    assert result.bets["contract", "result"].rows()[2:] == [
        ("Leeds (2026-01-15)", "won"),
        ("Leeds (2026-01-22)", "open"),
    ]
    assert result.models["profit", "open"].row(0) == (30, 10)


@pytest.mark.parametrize("second", ["won", None])
def test_a_name_that_may_be_one_bet_or_two_is_refused_with_both_ways_out(second):
    with pytest.raises(InputError, match=r"row 3.*Leeds has a result on an earlier day") as error:
        read_together(weekly("won", second))
    ways = re.findall(r"--columns ([\w=+,]+)", str(error.value))
    prices = (read_together(weekly("won", second), Reading(columns=way))[1] for way in ways)
    assert [each.frame["contract"].n_unique() for each in prices] == [2, 1]


@pytest.mark.parametrize("results", [["won"] * 12, [None, None, "won"]])
def test_a_history_of_one_contract_stays_one(results):
    assert rows(read_together(weekly(*results))[2], "contract") == [("Leeds",)]


def test_a_name_that_recurs_within_a_day_is_told_by_its_time():
    times = ["2026-01-01 14:00", "2026-01-01 14:30", "2026-01-02 14:00"]
    prices = read_together(weekly("won", "lost", "won") | {"date": times})[1]
    ends = ["01 14:00", "01 14:30", "02"]
    assert prices.frame["contract"].to_list() == [f"Leeds (2026-01-{end})" for end in ends]
