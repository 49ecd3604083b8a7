"""Results that list only the winners."""

import polars as pl
import pytest
from replay_tables import at, table

import bets

FLAT = {"strategy": "flat", "stake": 10}
PICKS = table("time,contract,probability,odds | @1,a,0.6,2 | @2,b,0.6,2 | @3,c,0.6,2")
FORECASTS, PRICES = PICKS.drop("odds"), PICKS.drop("probability")
WINNERS = table("contract,result | a,won | c,won")


@pytest.mark.parametrize(
    "judge",
    [
        lambda: bets.replay(FORECASTS, PRICES, WINNERS, **FLAT),
        lambda: bets.sweep(FORECASTS, PRICES, WINNERS, **FLAT),
        lambda: bets.score(FORECASTS, PRICES, WINNERS),
        lambda: bets.score(FORECASTS, results=WINNERS),
        lambda: bets.review(PRICES.with_columns(stake=10), results=WINNERS),
    ],
)
def test_winners_are_not_counted_without_the_losers(judge):
    with pytest.raises(bets.InputError, match=r"only winners.* 1 of the contracts.* such as b\."):
        judge()


@pytest.mark.parametrize(
    ("results", "profit", "still_open"),
    [
        (table("contract,result | a,won | b,lost | c,won"), 10, 0),
        (WINNERS.with_columns(winners=1), 20, 10),
        (WINNERS.head(1), 10, 20),
        (table("contract,result | a,won | b,open | c,won"), 20, 10),
        (table("contract,result | a,won | b, | c,lost | next week,"), 0, 10),
        (table("market,contract,result | m,a,won | m,b, | n,c,won"), 10, 0),
    ],
)
def test_results_that_leave_no_doubt(results, profit, still_open):
    result = bets.replay(FORECASTS, PRICES, results, **FLAT)
    assert result.models["profit", "open"].row(0) == (profit, still_open)


def test_one_match_may_be_put_off_but_not_half_of_them():
    rows = [(at(24 * day), f"m{day}", f"{side}{day}", 2.0) for day in range(10) for side in "ha"]
    prices = pl.DataFrame(rows, ["time", "market", "contract", "odds"], orient="row")
    forecasts = prices[::2].select("time", "contract", probability=0.6)
    won = forecasts.select("contract", result=pl.lit("won"))
    assert bets.replay(forecasts, prices, won[1:], **FLAT).models["open"].item() == 10
    with pytest.raises(bets.InputError, match=r"only winners.* 5 of the contracts"):
        bets.replay(forecasts, prices, won[1::2], **FLAT)


def test_a_runner_that_the_prices_withdraw_has_not_lost():
    prices = table(
        "time,market,contract,odds,withdrawn | @1,m,a,2,false | @1,m,b,4,false | @1,m,c,4,false"
        " | @2,m,c,,true"
    )
    forecasts = table("time,contract,probability | @1,c,0.4")
    result = bets.replay(forecasts, prices, table("contract,result,time | a,won,@3"), **FLAT)
    assert result.bets["result", "profit"].rows() == [("void", 0)]


@pytest.mark.parametrize("close", [{}, {"close": pl.lit("2024-01-04")}])
def test_blanks_beside_nothing_but_winners_may_be_losers(close):
    results = table("contract,result | a,won | b, | c,won").with_columns(**close)
    with pytest.raises(bets.InputError, match=r"only winners.*write open"):
        bets.replay(FORECASTS, PRICES, results, **FLAT)
