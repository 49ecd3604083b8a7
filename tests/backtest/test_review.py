"""Logs of bets already placed."""

import json
from pathlib import Path

import polars as pl
import pytest
from real_data import dataset_file
from replay_tables import matches, season, table

import bets

LOG = Path(__file__).parents[1] / "cases" / "bet-log" / "log.csv"


def figures(result):
    return result.models.row(0, named=True)


def test_a_log_with_a_half_loss_a_push_and_a_lay(cli):
    result = bets.review(LOG)
    assert result.bets["profit"].to_list() == [17, -10, -5, 0, -25]
    assert result.bets["result"].to_list() == ["won", "lost", "half lost", "void", "lost"]
    worth = 20 * 1.85 / 1.8 + 10 * 1.95 / 2.05 + 10 * 2 / 1.9 + 30 * 1.7 / 1.65 + 35 * (1 - 1 / 3.7)
    assert figures(result)["closing_line_value"] == pytest.approx(worth / 95 - 1)
    (found,) = cli("review", str(LOG), "--json").json["models"]
    assert (found["staked"], found["profit"], found["max_drawdown"]) == (95, -23, None)
    assert "23.00" in cli("review", str(LOG), "--bankroll", "100").out


def test_prices_and_results_given_apart_settle_and_judge_a_log():
    log = table("placed,selection,odds,stake | @1,a,2.5,10 | @1,c,2,10")
    prices = table("time,market,contract,odds | @2,m,a,1.9 | @2,m,b,1.9 | @4,m,a,1.01 | @4,m,b,50")
    results = table("contract,result,close | b,won,@3 | z,lost,@3")
    found = figures(
        bets.review(log, prices, results.vstack(table("contract,result,close | c,,@3")))
    )
    assert (found["profit"], found["open"]) == (-10, 10)
    assert (found["expected_roi"], found["line_coverage"]) == pytest.approx((0.25, 0.5))


def test_a_result_that_contradicts_the_log_is_refused():
    log = table("selection,odds,stake,result | a,2,10,won")
    assert figures(bets.review(log, results=table("contract,result | a,won")))["profit"] == 10
    with pytest.raises(bets.InputError, match="row 2, column result: a has a different result"):
        bets.review(log, results=table("contract,result | a,lost"))


def test_a_market_name_that_many_matches_share_settles_no_other_bet():
    log = table(
        "market,selection,odds,stake,result,venue | 1X2,a,2,10,won,Bet365 | 1X2,b,3,10,won,Bet365"
        " | 1X2,c,2,10,,Bet365"
    )
    found = figures(bets.review(log))
    assert (found["profit"], found["open"]) == (30, 10)


def test_commission_is_the_venues_unless_the_log_states_its_fees():
    log = table("market,selection,odds,stake,result | m,a,3,10,won | m,b,2,10,lost")
    assert figures(bets.review(log, venue="betfair"))["profit"] == 9.5
    stated = log.with_columns(fee=pl.Series([0.2, None]))
    assert figures(bets.review(stated, venue="betfair"))["profit"] == 9.8
    with pytest.raises(bets.InputError, match=r"commission.* has no effect.*states its own fees"):
        bets.review(stated, venue="betfair", commission=0.02)


def test_a_profit_that_the_log_states_is_checked():
    log = table("selection,odds,stake,result,profit | a,3,10,won,20 | b,2,10,won,7.5")
    result = bets.review(log)
    assert (figures(result)["stated_profit"], figures(result)["stated_difference"]) == (27.5, 2.5)
    assert "most of all b: 7.50 there against our 10.00" in result.notes[0]


def test_sales_net_off_and_one_of_what_was_never_bought_is_refused():
    log = "time,contract,side,action,price,quantity | @1,a,yes,buy,0.4,100 | @2,a,yes,sell,0.5,{}"
    found = figures(bets.review(table(log.format(60))))
    assert (found["profit"], found["open"], found["sales"]) == (6, 16, 1)
    with pytest.raises(bets.InputError, match=r"row 3.*sells more of a"):
        bets.review(table(log.format(160)))


@pytest.mark.parametrize(
    ("tables", "options"),
    [
        (matches(1, 150, 40, held=2), {}),
        (season(1, markets=30, hours=200), {"venue": "betfair", "commission": 0.02}),
        (season(2, markets=30, hours=200), {"venue": "kalshi"}),
        (season(3, markets=30, hours=200), {"venue": "predictit"}),
    ],
)
def test_a_replays_own_bets_give_its_figures(cli, tables, options):
    words = [f"--{name}={value}" for name, value in options.items()]
    for name, frame in zip(("forecasts", "prices", "results"), tables, strict=True):
        frame.with_columns(**{"close": "time"} if name == "results" else {}).write_csv(
            f"{name}.csv"
        )
        words.append(f"--{name}={name}.csv")
    replayed = cli("backtest", *words, "--out", "run", "--json").json
    reviewed = bets.review("run/bets.csv", bankroll=10_000).to_dict()
    money = ["name", "bets", "staked", "profit", "fees_paid", "events", "return_on_capital"]
    shares = ["line_coverage", "closing_line_value", "expected_roi", "expected_roi_low"]
    shares += ["realized_roi", "realized_roi_low", "realized_roi_high"]
    for ours, theirs in zip(reviewed["models"], replayed["models"], strict=True):
        assert theirs["bets"] > 20
        assert [ours[n] for n in money] == pytest.approx([theirs[n] for n in money], abs=1e-6)
        assert [ours[n] for n in shares] == pytest.approx([theirs[n] for n in shares], abs=1e-5)
        assert ours["luck"] == pytest.approx(theirs["luck"], abs=1e-3)


def test_betfairs_cleared_orders_give_their_own_total():
    path = dataset_file("formats", "betfair/list_cleared_orders.json")
    found = figures(bets.review(path))
    assert found["profit"] + found["fees_paid"] == pytest.approx(95.49)
    assert (found["stated_profit"], found["stated_difference"]) == (95.49, 0)


def test_kalshis_settlements_give_their_revenue_less_cost_and_fees():
    path = dataset_file("formats", "kalshi/settlements_2026-08.json")
    spent = ("yes_total_cost_dollars", "no_total_cost_dollars", "fee_cost")
    total = sum(
        each["revenue"] / 100 - sum(float(each[name]) for name in spent)
        for each in json.loads(path.read_text())["payload"]["settlements"]
    )
    assert figures(bets.review(path))["profit"] == round(total, 2)


def test_fills_and_settlements_are_read_together(cli):
    fill = {"fill_id": "1", "ticker": "T", "side": "yes", "action": "buy", "count": 10}
    fill |= {"yes_price": 40, "fee_cost": "0.17", "created_time": "2026-01-01T10:00:00Z"}
    paid = {"ticker": "T", "market_result": "yes", "yes_count": 10, "yes_total_cost": 400}
    paid |= {"revenue": 1000, "fee_cost": "0.17", "settled_time": "2026-01-02T10:00:00Z"}
    Path("f.json").write_text(json.dumps({"fills": [fill]}))
    Path("s.json").write_text(json.dumps({"settlements": [paid]}))
    (found,) = cli("review", "f.json", "s.json", "--json").json["models"]
    assert (found["bets"], found["profit"]) == (1, 5.83)
    assert "as more rows" in " ".join(cli("review", LOG, "s.json").err.split())


def test_a_stake_at_awkward_odds_is_the_stake_that_was_logged():
    log = table("selection,odds,stake,result | a,-110,10,lost | b,1/3,10,lost | c,-107,25,lost")
    placed = bets.review(log).bets
    assert placed["stake"].to_list() == [10, 10, 25]
    assert set(placed["bet"]) == {"back"}


@pytest.mark.parametrize(("placed", "line"), [("2024-01-02", 0.5), ("2024-01-02T16:00", None)])
def test_a_bet_with_only_a_date_gets_that_days_line(placed, line):
    log = table(f"placed,selection,odds,stake | {placed},a,2.5,10")
    prices = table("time,market,contract,odds | @2,m,a,1.9 | @2,m,b,1.9")
    results = table("contract,result,close | a,won,2024-01-02T15:00")
    assert bets.review(log, prices, results).bets["closing_price"].item() == line


@pytest.mark.parametrize(("last", "fees", "events"), [("@3", 2, 2), ("@1", 1.5, 1)])
def test_losses_in_other_matches_save_no_commission(last, fees, events):
    rows = f"@1,Match Odds,a,3,10,won | @1,Match Odds,b,3,10,won | {last},Match Odds,c,3,10,lost"
    result = bets.review(
        table(f"placed,market,selection,odds,stake,result | {rows}"), venue="betfair"
    )
    assert result.models["fees_paid", "events"].row(0) == (fees, events)
    assert set(result.bets["market"]) == {"Match Odds"}


UNMOVED = "market,selection,odds,stake,closing_odds,result | m,a,1.9,10,1.9,won"


def test_a_bookmakers_closing_odds_for_one_side_give_no_expected_roi(cli):
    """The odds never moved, so the bet paid the whole margin, and its true ROI is not 0."""
    table(UNMOVED).write_csv("log.csv")
    cli("review", "log.csv", "--out", "run")
    for log in ("log.csv", "run/bets.csv"):
        found = figures(bets.review(log))
        assert (found["expected_roi"], found["luck"], found["line_coverage"]) == (None, None, 0)
        assert found["closing_line_value"] == pytest.approx(0, abs=1e-6)
        assert "margin" in found["no_line"]


@pytest.mark.parametrize(
    ("more", "options", "roi"),
    [
        (" | m,b,1.9,10,1.9,lost", {}, 1.9 / 2 - 1),
        (" | m,b,3,10,2.2,lost", {}, None),
        (
            "",
            {"prices": table("time,market,contract,odds | @1,m,a,1.9 | @1,m,b,1.9 | @2,m,a,1.1")},
            -0.05,
        ),
        ("", {"line": "fair"}, 0),
        ("", {"venue": "betfair"}, -0.05 * 0.9 / 1.9),
    ],
)
def test_the_margin_is_taken_out_where_it_can_be_known(more, options, roi):
    found = figures(bets.review(table(UNMOVED + more), **options))
    assert found["expected_roi"] == pytest.approx(roi, abs=1e-9)


@pytest.mark.parametrize(
    ("venue", "profit"), [("Betfair Exchange", 19), ("Smarkets", 19), ("Betfair Sportsbook", 20)]
)
def test_an_exchange_under_another_name_charges_commission(venue, profit):
    log = table(f"venue,selection,odds,stake,result | {venue},a,3,10,won")
    assert figures(bets.review(log))["profit"] == profit


def test_last_weeks_result_does_not_settle_this_weeks_bet():
    log = table("placed,selection,odds,stake | 2024-01-01,Leeds,2,10 | 2024-01-08,Leeds,2,10")
    results = table("contract,result,time | Leeds,won,2024-01-01T17:00")
    assert figures(bets.review(log.head(1), results=results))["profit"] == 10
    with pytest.raises(bets.InputError, match=r"row 3.*placed after its result"):
        bets.review(log, results=results)


def test_a_stream_gives_the_same_line_without_its_results():
    """Two runners were withdrawn. The rest's starting prices sum to 1.0006, and this was 11."""
    stream = dataset_file("formats", "betfair/stream_basic_1.132153978")
    log = table("placed,selection,odds,stake | 2017-06-14T12:00,Match My Fire (1.132153978),12,10")
    for results in (None, stream):
        line = bets.review(log, stream, results).bets["closing_price"].item()
        assert line == pytest.approx(1 / 11 / 1.0006, abs=1e-5)


def test_a_log_with_profits_and_no_results_is_settled_by_them():
    log = table(
        "selection,side,odds,stake,profit | a,back,3,10,19 | b,back,2,10,-10 | c,lay,4,10,-30"
        " | d,lay,4,10,10 | e,back,2,10,0 | f,back,2,10,-5 | g,back,5,10,7 | h,back,2,10,"
    )
    result = bets.review(log, venue="betfair", commission=0)
    words = ["won", "lost", "lost", "won", "void", "half lost"]
    assert result.bets["result"].to_list()[:6] == words
    assert result.bets["profit"].to_list()[:7] == [20, -10, -30, 10, 0, -5, 7]
    assert figures(result)["open"] == 10
    stated = bets.review(log, results=table("contract,result | g,won | b,lost"))
    assert stated.bets["profit"][6] == 40


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,2,10,-10 | b,2,10,20", "row 3.*more than"), ("a,11,1,10 | b,21,1,20", "stood to win")],
)
def test_profits_that_cannot_be_what_was_made_are_refused(rows, message):
    with pytest.raises(bets.InputError, match=message):
        bets.review(table(f"selection,odds,stake,profit | {rows}"))
