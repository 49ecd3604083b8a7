"""The columns for events, lines, refunds and trades, and names that are spelt two ways."""

import math
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bets.data.reading import Reading
from bets.data.tables.matching import named_like
from bets.data.tables.outcomes import check_unused
from bets.data.tables.read import (
    read_forecasts,
    read_outcomes,
    read_positions,
    read_prices,
    read_quotes,
    read_results,
    read_trades,
)
from bets.errors import InputError
from bets.markets.names import spelt_like, two_spellings

RATED = "market,contract,rated,back\nR1,A,2.0,2.2\nR1,B,4.0,3.6\nR1,C,4.0,3.8\n"


def rows(table, *names):
    return table.frame.select(names).rows()


def test_each_total_is_a_market_of_its_own_in_one_event(saved):
    text = """market,contract,point,venue,odds,probability
G1 total,Over,47.5,bookmaker:A,+115,0.45
G1 total,Under,47.5,bookmaker:A,-135,0.55
G1 total,Over,44.5,bookmaker:B,-135,
G1 total,Under,44.5,bookmaker:B,+115,"""
    assert rows(read_quotes(saved(text)), "contract", "market", "event", "probability") == [
        ("Over 47.5", "G1 total [47.5]", "G1 total", 0.45),
        ("Under 47.5", "G1 total [47.5]", "G1 total", 0.55),
        ("Over 44.5", "G1 total [44.5]", "G1 total", None),
        ("Under 44.5", "G1 total [44.5]", "G1 total", None),
    ]


def test_only_the_opposite_handicap_joins_a_line(saved):
    text = (
        "market,contract,handicap,odds\nS,Home,-7.5,2\nS,Away,+7.5,2\nS,Home,7.5,2\nS,Away,-7.5,2"
    )
    text += "\nS,Home,PK,2\nS,Away,0,2\nS,Home -1,-1,2\nS,Draw,-1,4\nS,Away,1,2\nS,Home,-0.5/1,2"
    markets = read_quotes(saved(text)).frame.group_by("market", maintain_order=True).agg("contract")
    assert markets["contract"].to_list() == [
        ["Home -7.5", "Away +7.5"],
        ["Home +7.5", "Away -7.5"],
        ["Home", "Away"],
        ["Home -1", "Draw -1", "Away +1"],
        ["Home -0.75"],
    ]


def test_a_line_names_a_contract_alike_in_every_table(saved):
    head, row = "time,market,contract,line,", "\n2024-03-01,S,Home,-7.5,"
    tables = [
        read_forecasts(saved(f"{head}probability{row}0.5")),
        read_results(saved(f"{head}result{row}won")),
        read_positions(saved(f"{head}side,quantity,price{row}yes,1,0.5")),
        read_trades(saved(f"{head}price,size{row}0.5,1")),
    ]
    assert [rows(each, "contract") for each in tables] == [[("Home -7.5",)]] * 4


def test_a_handicap_of_zero_or_yes_is_no_line(saved):
    for value in ("0.0", "Yes"):
        frame = read_quotes(saved(f"market,contract,handicap,odds\nR,A,{value},2")).frame
        assert frame.select("contract", "market").row(0) == ("A", "R") and "event" not in frame


def test_fair_odds_become_chances(saved):
    quotes = read_quotes(saved(RATED), Reading(columns="fair_odds=rated"))
    assert quotes.frame["probability"].to_list() == [0.5, 0.25, 0.25]
    assert "fair_odds" not in quotes.frame
    forecasts = read_forecasts(saved("time,contract,fair_odds\n2024-03-01,A,+300"))
    assert rows(forecasts, "probability") == [(0.25,)]


@pytest.mark.parametrize("percent", [True, False])
def test_odds_under_probability_are_refused(saved, percent):
    with pytest.raises(InputError, match="--columns fair_odds=rated"):
        read_quotes(saved(RATED), Reading(columns="probability=rated", percent=percent))


def test_real_percentages_are_not_taken_for_odds(saved):
    text = "market,contract,probability,back\nR,A,96,1.1\nR,B,2,30\nR,C,2,30"
    quotes = read_quotes(saved(text), Reading(percent=True))
    assert quotes.frame["probability"].to_list() == [0.96, 0.02, 0.02]


def test_the_optional_columns_of_quotes(saved):
    text = """contract,market,odds,probability,push,winners,cover,settles,volume,last_traded,league
A,M,2,0.5,10%,any,h - a,2027-01-06 12:00,"1,200.5",2.1,EPL
B,N,NR,NR,,3,,,,3.2,EPL"""
    quotes = read_quotes(saved(text))
    assert rows(quotes, "push", "winners", "cover", "volume", "withdrawn", "yes_ask") == [
        (0.1, math.inf, "h - a", 1200.5, False, 0.5),
        (None, 3, None, None, True, None),
    ]
    assert str(quotes.frame["settles"][0]) == "2027-01-06 12:00:00+00:00"
    assert quotes.extras.rows() == [(2, 2.1, "EPL"), (3, 3.2, "EPL")]


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("probability,push", "0.7,0.4", "add up to more than 1"),
        ("winners", "1.5", "not a number of winners"),
        ("winners", "0", "not a number of winners"),
        ("rule,cover", "h > a,h - a", "one or the other"),
        ("volume", "lots", "--columns volume=$"),
        ("line", "ML", "--columns line=$"),
    ],
)
def test_bad_optional_cells(saved, columns, cells, message):
    with pytest.raises(InputError, match=f"row 2.*{message}"):
        read_quotes(saved(f"contract,odds,{columns}\nA,2,{cells}"))


def test_results_that_refund(saved):
    text = "contract,result\nA,Half Won\nB,half-lost\nC,push\nD,NR\nE,won\nF,0.5\nG,\nH,lost"
    assert rows(read_results(saved(text)), "contract", "payout", "refund", "withdrawn") == [
        ("A", 0.5, 0.5, False),
        ("B", 0, 0.5, False),
        ("C", None, 1, False),
        ("D", None, 1, True),
        ("E", 1, 0, False),
        ("F", 0.5, 0, False),
        ("H", 0, 0, False),
        ("G", None, 0, None),
    ]


def test_minus_one_is_a_non_runner_only_where_it_cannot_be_a_loss(saved):
    race = read_results(saved("contract,back,result\nA,2,1.0\nB,2,0.0\nC,,-1.0"))
    assert rows(race, "payout", "withdrawn") == [(1, False), (0, False), (None, True)]
    for results in ("A,1\nB,-1", "A,1\nB,-1\nC,0\nD,-1"):
        with pytest.raises(InputError, match="could be a loss or a non-runner"):
            read_results(saved(f"contract,result\n{results}"))


def test_outcomes_are_weighted_within_each_event(saved):
    text = "Match,h,prob,bet\nA v B,0,0.4,push\na v b,1,0.6,won\nC v D,0,0.5,lost\nC v D,1,0.5,lost"
    outcomes = read_outcomes(saved(text), Reading(columns="event=Match"))
    assert rows(outcomes, "event", "weight", "bet")[:2] == [
        ("A v B", 0.4, "push"),
        ("A v B", 0.6, "won"),
    ]
    with pytest.raises(InputError, match="every weight of B is 0"):
        read_outcomes(saved("event,h,weight\nA,0,1\nB,0,0"))


def test_an_unused_column_that_looks_like_a_weight_is_refused(saved):
    path = saved("winner,count\nD,9000\nR,1000")
    with pytest.raises(InputError, match="--columns weight=count"):
        check_unused(read_outcomes(path), {"winner"})
    check_unused(read_outcomes(path), {"winner", "count"})
    check_unused(read_outcomes(path, Reading(columns={"weight": ""})), {"winner"})
    check_unused(read_outcomes(saved("n,winner,votes\n1,D,300\n2,R,200\n3,D,280")), {"winner"})
    weighted = read_outcomes(saved("winner,count\nD,9\nR,1"), Reading(columns="weight=count"))
    assert rows(weighted, "weight") == [(9,), (1,)]


def test_trades_beside_odds_are_stakes(saved):
    text = "time,contract,odds,size\n2024-03-01 10:00,A,4,10\n2024-03-01 10:00,A,4,10"
    assert rows(read_trades(saved(text)), "price", "size") == [(0.25, 40)] * 2


SPELLINGS = [
    "Atlético Madrid",
    "atlético madrid",
    "Atle\u0301tico\u00a0Madrid",
    " ATLÉTICO  MADRID\u200b",
]


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(SPELLINGS), min_size=4, max_size=4))
def test_spellings_of_a_name_are_one_name(names):
    times = ["2024-03-01", "2024-03-02"]
    frame = pl.DataFrame({"time": times, "contract": names[:2], "market": names[2:], "odds": 2.0})
    prices = read_prices(frame).frame
    assert prices["contract"].n_unique() == prices["market"].n_unique() == 1
    assert prices["contract"][0].lower() == "atlético madrid"
    others = spelt_like(pl.Series([*SPELLINGS, "Atletico Madrid"]), prices["contract"])
    assert others.to_list() == [prices["contract"][0]] * 4 + ["Atletico Madrid"]


def test_two_spellings_are_found():
    assert two_spellings(pl.Series(["Biden", "Trump", "biden", "Biden"])) == ("Biden", "biden")
    assert two_spellings(pl.Series(["Biden", "Trump", None, "Biden"])) is None


def test_names_match_across_tables_whatever_their_spelling(saved):
    text = "market,contract,odds\nLeeds v Hull,Leeds,2\nLeeds v Hull,Draw,3\nA v B,Draw,3"
    quotes = read_quotes(saved(text))
    text = "market,contract,result\nleeds\u00a0v hull,LEEDS,won\nleeds v hull,draw,lost"
    assert rows(named_like(read_results(saved(text)), quotes), "contract", "market") == [
        ("Leeds", "Leeds v Hull"),
        ("Leeds v Hull: Draw", "Leeds v Hull"),
    ]
    bare = read_results(saved("contract,result\nleeds,won\na v b: draw,lost\nYork,lost"))
    assert rows(named_like(bare, quotes), "contract") == [("Leeds",), ("A v B: Draw",), ("York",)]


def test_one_side_of_a_handicap_finds_its_market(saved):
    text = "market,contract,line,odds\nS,Home,-7.5,2\nS,Away,7.5,2\nT,Home,-7.5,2\nT,Away,7.5,2"
    quotes = read_quotes(saved(text))
    for text in (
        "market,contract,line,result\nS,Home,-7.5,won",
        "market,contract,result\nS,Home -7.5,won",
    ):
        results = named_like(read_results(saved(text)), quotes)
        assert rows(results, "contract", "market") == [("S: Home -7.5", "S [Away +7.5]")]


def test_a_quote_left_behind_by_its_market_is_not_on_offer(saved):
    text = """time,market,contract,probability,odds
2024-01-01 10:00,M,Leeds,0.5,4.0
2024-03-01 10:00,M,Hull,0.3,4.0
2024-02-29 10:00,M,Draw,0.2,4.0
2024-01-01 10:00,N,Rain,0.5,4.0"""
    quotes = read_quotes(saved(text))
    assert rows(quotes, "probability", "yes_ask") == [
        (0.5, None),
        (0.3, 0.25),
        (0.2, 0.25),
        (0.5, 0.25),
    ]
    assert "such as Leeds" in quotes.notes[-1]
    standing = read_quotes(replace(read_prices(saved(text)), quotes_stand=True))
    assert standing.frame["yes_ask"].to_list() == [0.25] * 4


def test_results_may_be_only_a_header(saved):
    assert read_results(saved("contract,result,close\n")).frame.is_empty()


def test_a_long_history_of_lines_is_named_as_its_first_moment_is():
    book = pl.DataFrame(
        {"market": "M", "contract": ["Home", "Away", "Draw"], "line": [-1, 1, -1], "odds": 3.0}
    )
    history = pl.select(time=pl.int_range(400) + 1_700_000_000).join(book, how="cross")
    names = read_prices(history).frame["contract", "market", "event"]
    assert set(names.rows()) == {
        (name, "M [Away +1]", "M") for name in ("Home -1", "Away +1", "Draw -1")
    }
