"""Files, the command line and what is refused."""

import pytest
from replay_tables import table

import bets

FORECASTS = "time,contract,probability | @1,Arsenal,0.6"
PRICES = "time,contract,price | @1,Arsenal,0.5 | @2,Arsenal,0.55"


def write(**tables):
    for name, text in tables.items():
        table(text).write_csv(f"{name}.csv")
    return [each for name in tables for each in (f"--{name}", f"{name}.csv")]


def test_the_command_prints_json_and_a_table(cli):
    won = "contract,result,close | Arsenal,won,@3"
    files = write(forecasts=FORECASTS, prices=PRICES, results=won)
    (model,) = cli("backtest", *files, "--json").json["models"]
    expected = {
        "bets": 1,
        "staked": 1000,
        "cash": 9000,
        "profit": 1000,
        "expected_roi": 0.1,
        "realized_roi": 1,
    }
    assert {name: model[name] for name in expected} == pytest.approx(expected, abs=0.011)
    assert model["roi_if"] == pytest.approx({"Arsenal": 1, "none of these": -1})
    shown = cli("backtest", *files).out
    assert "no fees" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_wide_files_give_what_long_ones_do():
    long = bets.replay(
        table("time,contract,probability | @1,a,0.6 | @1,b,0.2 | @2,a,0.7"),
        table("time,contract,price | @1,a,0.5 | @1,b,0.3 | @2,a,0.6"),
    )
    wide = bets.replay(
        table("date,a,b | @1,0.6,0.2 | @2,0.7,"), table("timestamp,a,b | @1,0.5,0.3 | @2,0.6,")
    )
    assert long.ledger.height > 2
    assert wide.ledger.equals(long.ledger)


@pytest.mark.parametrize(
    ("tables", "options", "words"),
    [
        ({"prices": PRICES + " | @1,Arsenal,0.51"}, [], ["prices.csv", "rows 2 and 4"]),
        ({"results": "contract,result | Arsenl,won"}, [], ["results.csv, row 2", "'Arsenal'"]),
        (
            {"forecasts": "time,contract,probability | @1,arsenal fc,0.6"},
            [],
            ["in common", "'Arsenal'"],
        ),
        (
            {
                "forecasts": FORECASTS + " | @1,Spurs,0.6",
                "prices": "time,contract,market,price | @1,Arsenal,m,0.5 | @1,Spurs,m,0.5",
            },
            [],
            ["forecasts.csv, rows 2, 3", "sum to 1.2"],
        ),
        ({}, ["--strategy", "martingale"], ["--strategy is 'martingale'", "rolling"]),
        ({}, ["--strategy", "flat"], ["--stake"]),
        ({}, ["--drawdown-chance", "0.2"], ["needs --max-drawdown"]),
        ({}, ["--maker-rate", "0.01"], ["needs --order rest"]),
        ({}, ["--volume-share", "0.5"], ["prices.csv has no `volume`"]),
        ({}, ["--stake", "5"], ["--strategy flat"]),
        ({}, ["--strategy", "portfolio"], ["--outcomes"]),
        ({}, ["--strategy", "flat", "--stake", "5", "--kelly", "1"], ["--kelly has no effect"]),
        ({}, ["--min-edge", "5"], ["5% is 0.05"]),
        ({}, ["--deposit", "1", "--end", "9999-12-31"], ["over 100 years"]),
        (
            {
                "forecasts": "time,market,contract,probability | @1,Cup,Arsenal,0.9",
                "prices": "time,market,contract,price | @1,League,Arsenal,0.5",
            },
            [],
            ["forecasts.csv, row 2", "'Cup'", "'League'"],
        ),
        ({}, ["--every", "fortnight"], ["--every"]),
        ({}, ["--delay", "-5m"], ["--delay"]),
        ({}, ["--start", "soon"], ["--start"]),
        ({}, ["--start", "2030-01-01"], ["no forecast"]),
        ({}, ["--bankroll", "0"], ["nothing to bet with"]),
        ({}, ["--deposit", "nan"], ["--deposit"]),
        ({}, ["--model", "other"], ["unknown model"]),
        ({}, ["--as-published"], ["--as-published"]),
        ({}, ["--scheduler", "tcp://127.0.0.1:8786"], ["bets sweep"]),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, tables, options, words):
    done = cli("backtest", *write(**{"forecasts": FORECASTS, "prices": PRICES} | tables), *options)
    assert done.code == 2
    assert all(word in done.err for word in words), done.err
    assert not (tmp_path / "runs").exists()


def test_a_replay_with_no_usable_quote_succeeds(cli):
    files = write(
        forecasts=FORECASTS, prices=PRICES, results="contract,result,close | Arsenal,won,@1"
    )
    assert cli("backtest", *files).out.startswith("No bets were made.")


@pytest.mark.parametrize("wanted", [[("Arsenal", 5)], 5, bets.Bet("Spurs", stake=5)])
def test_a_strategy_must_return_bets_on_known_contracts(wanted):
    with pytest.raises(bets.InputError, match="2024-01-01 12:00 UTC"):
        bets.replay(table(FORECASTS), table(PRICES), strategy=lambda _: wanted)


def test_a_name_that_recurs_in_one_table_is_matched_by_its_market():
    prices = table("time,market,contract,odds | @1,m,Home,2 | @2,n,Home,3 | @2,n,Draw,4")
    forecasts = table("time,market,contract,probability | @2,n,Home,0.6")
    results = table("market,contract,result | n,Home,won | n,Draw,lost")
    result = bets.replay(forecasts, prices, results, strategy="flat", stake=10)
    assert result.models["profit"][0] == 20


def test_a_lays_forecast_leaves_out_the_push():
    forecasts = table("time,contract,probability,push | @1,Under,0.37,0.08")
    result = bets.replay(forecasts, table("time,contract,back,lay | @1,Under,1.98,2"))
    assert result.bets.select("side", "forecast").rows() == [("no", 0.55)]


@pytest.mark.parametrize(("venue", "bought"), [(None, []), ("polymarket", ["no"])])
def test_a_bid_offers_no_only_on_an_exchange_and_the_notes_say_so(venue, bought):
    forecasts = table("time,contract,probability | @1,Rain,0.2")
    result = bets.replay(forecasts, table("time,contract,bid,ask | @1,Rain,0.44,0.46"), venue=venue)
    assert result.bets["side"].to_list() == bought
    assert any("Only Yes can be bought" in note for note in result.notes) == (not bought)


def test_a_bad_scenario_is_found_by_its_file_and_time(cli):
    files = write(outcomes="time,Arsenal | @1,1 | @1,0 | @2,1 | @2,7", prices=PRICES)
    assert "outcomes.csv, among the scenarios of 2024-01-02 12:00 UTC, row 2" in (
        cli("backtest", *files).err
    )


def test_the_demo_needs_no_data(cli):
    found = cli("backtest", "demo", "--json").json
    assert all(model["bets"] for model in found["models"])
    assert "illustrative" in found["notes"][0]
    assert cli("score", "demo").code == 0


def noted(result, words):
    return any(words in note for note in result.notes)


def test_a_misspelt_forecast_is_named():
    result = bets.replay(table(FORECASTS + " | @2,Arsenl,0.7"), table(PRICES))
    assert noted(result, "such as 'Arsenl'. Did you mean 'Arsenal'?")


def test_a_place_markets_closing_line_sums_to_its_places():
    prices = table("time,market,contract,price | @1,m,a,0.8 | @1,m,b,0.7 | @1,m,c,0.5")
    results = table("contract,result,close | a,won,@2 | b,lost,@2 | c,won,@2")
    result = bets.replay(table("time,contract,probability | @1,a,0.7"), prices, results)
    # A lay at the closing price has no edge. Scaled to 1, it would seem to triple its money.
    assert result.models.select("bets", "expected_roi").row(0) == pytest.approx((1, 0))
    assert not noted(result, "fewer winners")


def test_results_that_may_list_only_winners_are_named():
    forecasts = table("time,contract,probability | @1,a,0.6 | @1,b,0.4")
    prices = table("time,market,contract,price | @1,m,a,0.5 | @2,n,b,0.3")
    assert noted(bets.replay(forecasts, prices, table("contract,result | a,won")), "have no losers")
