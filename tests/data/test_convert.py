"""`bets data convert`, and venue files taken straight by the other commands."""

import json

import polars as pl
import pytest
from real_data import dataset_file

import bets
from bets.data.export import write_csv
from bets.data.tables.read import read_quotes

CONTRACTS = [
    {"id": 1, "name": "=SUM(A1)", "bestBuyYesCost": 0.5, "bestBuyNoCost": 0.52},
    {"id": 2, "name": "[red]x\x1b[2J", "bestBuyYesCost": 0.52, "bestBuyNoCost": 0.5},
]
MARKETS = {"markets": [{"id": 9, "name": "Who?", "contracts": CONTRACTS}]}


def test_convert_says_what_it_understood_and_keeps_names_as_text(saved, cli, tmp_path):
    path = saved(MARKETS)
    shown = cli("data", "convert", path, "--out", "tables")
    assert shown.out.startswith("Read as predictit-markets: 2 quotes and 0 results")
    assert r"[red]x\x1b[2J" in shown.out
    assert "\n'=SUM(A1) (9)," in (tmp_path / "tables/template.csv").read_text()
    back = read_quotes(tmp_path / "tables/quotes.csv").frame
    assert back["contract"].equals(read_quotes(path).frame["contract"])
    answer = cli("data", "convert", path, "--json").json
    assert (answer["format"], answer["quotes"], answer["results"]) == ("predictit-markets", 2, 0)


def test_a_filled_template_is_a_quotes_table_that_keeps_its_venue(saved, tmp_path):
    template = bets.convert(saved(MARKETS)).template
    write_csv(template.with_columns(probability=pl.Series([0.6, 0.4])), tmp_path / "mine.csv")
    frame = read_quotes(tmp_path / "mine.csv").frame
    assert frame.select("venue", "probability").rows() == [("predictit", 0.6), ("predictit", 0.4)]
    assert "rule" not in frame.columns


def test_a_file_that_needs_another_leaves_no_run(saved, cli, tmp_path):
    done = cli("data", "convert", saved({"orderbook": {"yes": [[40, 1]], "no": []}}))
    assert (done.code, done.out) == (2, "")
    assert "--companion" in done.err
    assert not (tmp_path / "runs").exists()


def test_a_users_own_table_converts_too(saved):
    path = saved("Horse;SP;Result\nA;5/2;Won\nB;2,5;lost\n")
    converted = bets.convert(path, columns="contract=Horse,odds=SP")
    assert converted.format == "plain"
    assert converted.quotes_table["yes_ask"].to_list() == [1 / 3.5, 0.4]
    assert converted.results_table["result"].to_list() == ["won", "lost"]


def test_a_real_stream_and_a_forecast_settle_as_by_hand(saved, cli):
    path = dataset_file("formats", "betfair/stream_basic_1.132153978")
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    # The winner's first trade from 06:00, an hour before the first of two withdrawals.
    odds = next(
        runner["ltp"]
        for line in lines
        for runner in line["mc"][0].get("rc", [])
        if line["pt"] >= 1_497_420_000_000 and runner["id"] == 12115648
    )
    forecast = "time,contract,probability\n2017-06-14 06:00,Brother Mcgonagall (1.132153978),0.9\n"
    files = ["--forecasts", saved(forecast), "--prices", path, "--results", path]
    (model,) = cli("backtest", *files, "--strategy", "flat", "--stake", 100, "--json").json[
        "models"
    ]
    odds -= 0.05  # Only the last trade is known, so the bet gets one tick less.
    reduced = round(round(odds * (1 - 0.0714), 2) * (1 - 0.0555), 2)
    assert (model["bets"], model["staked"], model["open"]) == (1, 100, 0)
    assert model["profit"] == pytest.approx(0.95 * 100 * (reduced - 1), abs=0.011)


def test_an_event_with_runners_that_nobody_traded_settles():
    path = dataset_file("formats", "betfair/stream_basic_event_football.bz2")
    quotes = bets.convert(path).quotes_table.filter(
        pl.col("market").str.contains(r": Match Odds \(")
    )
    draw = quotes.filter(pl.col("contract").str.starts_with("The Draw")).sort("time").head(1)
    forecast = draw.select("time", "contract", probability=0.9)
    result = bets.replay(forecast, path, path, strategy="flat", stake=100)
    odds = 1 / draw["yes_ask"][0] - 0.1  # One tick under the last trade.
    assert result.models["profit"][0] == pytest.approx(95 * (odds - 1), abs=0.011)


def test_a_full_ladder_stream_backtests_as_its_converted_tables_do(tmp_path):
    path = dataset_file("formats", "betfair/stream_pro_1.197931750")
    converted = bets.convert(path)
    forecasts = converted.forecasts_template.with_columns(probability=1 / 6)
    for name in ("quotes", "results"):
        write_csv(converted.tables()[name], tmp_path / f"{name}.csv")
    direct = bets.replay(forecasts, path, path, bankroll=200)
    written = bets.replay(
        forecasts, tmp_path / "quotes.csv", tmp_path / "results.csv", bankroll=200
    )
    assert direct.ledger.equals(written.ledger)
    assert "settlement" in direct.ledger["kind"]
    assert direct.models["open"][0] == 0


def test_results_that_are_still_open_convert_as_they_came(saved):
    converted = bets.convert(saved("contract,result\nA,won\nB,\nC,pending\nD,void"))
    assert converted.results == 2
    assert converted.results_table.rows() == [
        ("A", "won"),
        ("D", "void"),
        ("B", None),
        ("C", "open"),
    ]
