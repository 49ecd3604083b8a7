"""Replays of real data, against published and independently computed figures."""

from datetime import UTC, datetime

import polars as pl
import pytest
from real_data import dataset_file, need
from replay_tables import trades

import bets

# On Clinton, on Trump, what each would pay, expected ROI and cash, from Page's spreadsheet.
PUBLISHED = {
    "nyt": (11_796, 1, 15_476.33, 4.35, 0.0496, 403),
    "538-polls-only": (44_573, 25_130, 56_077.86, 85_626.61, -0.1107, 2_697),
    "538-polls-plus": (13_942, 56_093, 17_378.94, 226_369.17, -0.1550, 2_365),
    "538-now-cast": (50_246, 20_806, 63_757.62, 69_857.50, -0.0855, 1_348),
    "predictwise": (68_747, 2_973, 91_128.89, 10_969.79, 0.0471, 480),
}


def by_name(result):
    return {row["name"]: row for row in result.models.to_dicts()}


@pytest.fixture(scope="module")
def ours():
    need("us-2016")
    return bets.replay("2016")


def test_2016_as_published(cli):
    need("us-2016")
    found = cli("backtest", "2016", "--as-published", "--json").json
    assert [model["name"] for model in found["models"]] == list(PUBLISHED)
    for model, (clinton, trump, *pays, expected, cash) in zip(
        found["models"], PUBLISHED.values(), strict=True
    ):
        assert model["staked_on"] == {"Clinton": clinton, "Trump": trump}
        assert (model["staked"], model["cash"]) == (clinton + trump, cash)
        assert [(1 + roi) * model["staked"] for roi in model["roi_if"].values()] == pytest.approx(
            pays, abs=0.25
        )
        assert model["expected_roi"] == pytest.approx(expected, abs=5e-5)
    assert "backwards" in cli("backtest", "2016", "--as-published").out
    assert cli("backtest", "2016", "--as-published", "--kelly", "1").code == 2


@pytest.mark.parametrize(
    ("model", "clinton", "trump", "expected"),
    [
        ("538-polls-only", -0.3425, 0.6221, -0.1496),
        ("538-polls-plus", -0.7888, 2.2830, -0.1745),
        ("538-now-cast", -0.2148, 0.3181, -0.1082),
    ],
)
def test_2016_in_time_order(ours, model, clinton, trump, expected):
    row = ours.steps.filter(step="time order", model=model).row(0, named=True)
    assert (row["realized_roi"], row["expected_roi"]) == pytest.approx((trump, expected), abs=5e-5)
    assert (row["expected_roi"] - 0.2 * row["realized_roi"]) / 0.8 == pytest.approx(
        clinton, abs=5e-5
    )


def test_2016_on_equal_terms(ours):
    clinton, trump = 1 / 1.21 + 1 / 1.22, 1 / 5.6 + 1 / 5.8
    closing = clinton / (clinton + trump)
    for model in by_name(ours).values():
        assert model["staked"] + model["cash"] == pytest.approx(12_300)
        if_clinton, if_trump = model["roi_if"].values()
        assert model["expected_roi"] == pytest.approx(
            closing * if_clinton + (1 - closing) * if_trump
        )
        assert model["realized_roi"] == pytest.approx(if_trump, abs=1e-5)
    assert trades(ours).select("kind", "side").unique().rows() == [("buy", "yes")]
    assert (
        ours.steps.filter(step="known holdings")
        .sort("model")["staked"]
        .equals(ours.models["staked"])
    )


def test_2016_steps_follow_the_options(ours):
    result = bets.replay("2016", model="nyt", kelly=0.25, commission=0.02, delay="1d")
    steps = {row["step"]: row for row in result.steps.to_dicts()}
    usual = {row["step"]: row for row in ours.steps.filter(model="nyt").to_dicts()}
    assert list(steps)[-3:] == ["stake size", "known holdings", "your options"]
    assert steps["real prices"] == usual["real prices"]
    assert steps["commission"]["expected_roi"] > usual["commission"]["expected_roi"]
    assert steps["known holdings"]["staked"] < 0.6 * usual["known holdings"]["staked"]
    assert steps["your options"]["staked"] == result.models["staked"][0]


def test_the_articles_loop_and_the_engine_agree_on_the_rolling_rule(ours):
    rolling = by_name(bets.replay("2016", strategy="rolling", model="538-now-cast"))["538-now-cast"]
    step = ours.steps.filter(step="equal money", model="538-now-cast").row(0, named=True)
    # The article rounds to dollars and does not scale its probabilities to 1.
    assert rolling["staked"] == pytest.approx(step["staked"], rel=0.01)
    assert rolling["expected_roi"] == pytest.approx(step["expected_roi"], abs=0.005)


@pytest.mark.parametrize(
    ("options", "count", "won", "profit"),
    [
        ({}, 6_572, 1_899, -499.67),
        ({"odds": "pinnacle-closing"}, 6_792, 1_929, -531.67),
        ({"odds": "bet365"}, 5_368, 1_512, -564.78),
        ({"odds": "bet365", "model": "pinnacle"}, 1_290, 263, -78.48),
    ],
)
def test_football_at_level_stakes(options, count, won, profit):
    need("sports")
    result = bets.replay("football", strategy="flat", stake=1, **options)
    assert result.models.select("bets", "profit").row(0) == (count, profit)
    assert result.ledger.filter(pl.col("amount") > 0, kind="settlement").height == won


def test_racing_at_the_starting_price():
    runners = pl.read_csv(dataset_file("sports", "betfair_uk_ie_model_2026-02.csv"))
    runners = runners.filter(pl.col("WIN_RESULT").is_in([0.0, 1.0])).select(
        time="RACETIME",
        market=pl.col("WIN_MARKET_ID").cast(pl.String),
        contract=pl.format("{} {}", "WIN_MARKET_ID", "SELECTION_ID"),
        probability=1 / pl.col("RATED_PRICE"),
        odds="WIN_BSP",
        result="WIN_RESULT",
    )
    tables = [
        runners.select("time", "market", "contract", name)
        for name in ("probability", "odds", "result")
    ]
    # With the non-runners' rows dropped, some races' ratings fall far short of 1.
    result = bets.replay(*tables, strategy="flat", stake=1, vouch=list(runners["market"].unique()))
    # The file marks both halves of a dead heat as winners, and those races are skipped.
    sound = runners.filter(pl.col("result").sum().over("market") <= 1)
    liked = sound.filter(pl.col("probability") * pl.col("odds") > 1 + 1e-9)
    profit = (liked["result"] * liked["odds"] - 1).sum()
    found = result.models.select("bets", "profit").row(0)
    assert found == pytest.approx((liked.height, profit), abs=0.5)

    # The same bets with commission, which `flat` would count in choosing them.
    def before_fees(now):
        liked = set(trades(result).filter(time=now.time)["contract"])
        return [bets.Bet(name, stake=1) for name in liked]

    charged = bets.replay(*tables, strategy=before_fees, commission=0.05)
    # Commission is rounded to the cent in each of some 200 winning markets.
    net = liked.group_by("market").agg((pl.col("result") * pl.col("odds") - 1).sum())["result"]
    due = 0.05 * net.clip(0).sum()
    assert charged.models["profit"][0] == pytest.approx(found[1] - due, abs=0.25)


def test_2020_uses_a_forecast_only_once_it_was_made():
    need("us-2020")
    from bets.studies.us2020.history import score

    tables = score()
    made = tables["forecasts"].filter(contract="PA Dem").sort("time")
    assert made.filter(model="538")["time"][0] == datetime(2020, 8, 17, 0, 17, 2, tzinfo=UTC)
    assert made.filter(model="economist")["time"][-1].date().isoformat() == "2020-10-29"
    won = tables["results"].filter("result")["contract"]
    assert (len(won), "GA Dem" in won, "ME2 Rep" in won) == (56, True, True)
    result = bets.replay("2020", start="2020-10-26")
    assert result.models["events"].to_list() == [1, 1]
    assert trades(result)["time"].dt.hour().unique().to_list() == [5]


def test_2020_portfolio_keeps_within_the_cap():
    need("us-2020")
    result = bets.replay("2020", strategy="portfolio", start="2020-10-28", sims=2_000)
    first = trades(result).filter(pl.col("time") == pl.min("time"))
    assert first.height > 5
    assert first["amount"].min() >= -850


def test_2024():
    need("us-2024")
    need("us-2020")
    result = bets.replay("2024", strategy="flat", stake=10)
    paid = result.ledger.filter(kind="settlement", side="yes", price=1.0)["contract"]
    assert "PA Rep" in paid
    assert "PA Dem" not in paid
    assert result.models.select("events", "fees_paid").row(0) == (1, 0)
    assert trades(result)["time"].min() == datetime(2024, 8, 7, tzinfo=UTC)
    # Rhode Island stood near 0.98 all autumn, but for two stray days.
    island = trades(result).filter(contract="RI Dem", side="yes")
    assert not island.is_empty() and island["price"].min() > 0.8
