"""Each objective and limit against its textbook statement, judged on the orders as rounded."""

import os

import cvxpy as cp
import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import binom
from textbook import CASH, Statement, random_case

import bets
from bets.optimizer import sizing
from bets.optimizer.program import floor
from bets.optimizer.solve import cvar_listed as tails
from bets.optimizer.solve import newton

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
SEEDS = range(int(os.environ.get("BETS_TEST_SEEDS", "4")))
TERMS = {
    "free": {},
    "profit fee and cap": {"profit_fee": 0.1, "max_stake": 0.06 * CASH},
    "commission": {"commission": 0.05},
    "trade fee and totals": {
        "fee_rate": 0.07,
        "max_market_stake": 0.12 * CASH,
        "max_total_stake": 0.25 * CASH,
    },
    "every fee": {"commission": 0.05, "profit_fee": 0.1, "fee_rate": 0.02},
}


def set_up(seed, terms=None, **shape):
    shape = {"listed": seed % 4 == 2, "holdings": seed % 3 == 0} | shape
    case = random_case(seed, **shape)
    terms = list(TERMS.values())[seed % len(TERMS)] if terms is None else terms
    return Statement(case, **terms), case.tables() | terms


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize("kelly", [1.0, 0.3])
def test_kelly(seed, terms, kelly):
    plain, inputs = set_up(seed, TERMS[terms])
    best = plain.best(plain.growth(kelly), plain.at_risk() <= kelly)
    plan = bets.optimize(**inputs, kelly=kelly)
    plain.place(plan.orders)
    assert plain.growth(kelly).value == pytest.approx(best, abs=1e-7)
    assert plan.optimality_gap < 1e-7
    assert plain.at_risk().value <= kelly + 1e-11
    assert plan.money_at_risk == pytest.approx(plain.at_risk().value * plain.wealth, abs=0.2)
    assert plan.expected_profit == pytest.approx(plain.mean().value * plain.wealth, abs=0.2)
    assert plan.expected_log_growth == pytest.approx(plain.growth(1).value, abs=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_hurdle(seed):
    plain, inputs = set_up(seed)
    best = plain.best(plain.growth(0.5, 0.04), plain.at_risk() <= 0.5)
    plain.place(bets.optimize(**inputs, hurdle=0.04).orders)
    assert plain.growth(0.5, 0.04).value == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("listed", "kelly", "loss"), [(False, 1, 0.3), (True, 0.6, 0.2)])
def test_drawdown_limit(seed, listed, kelly, loss, monkeypatch):
    if listed:  # The kernel must do it alone, or a replay would be a hundred times as slow.
        monkeypatch.delattr(sizing, "size_generally")
    plain, inputs = set_up(seed, listed=listed, holdings=seed % 4 != 2)
    plan = bets.optimize(**inputs, kelly=kelly, max_drawdown=loss)
    plain.place(plan.orders)
    growth, paid = plain.growth(kelly).value, max(plain.paid_once().value, 0)
    assert plain.drawdown(loss, 0.1, paid).violation() < 1e-8
    # A little more is set aside for closing the holdings than that turns out to cost.
    least, most = (
        plain.best(plain.growth(kelly), plain.at_risk() <= kelly, plain.drawdown(loss, 0.1, each))
        for each in (1.1 * paid, paid)
    )
    assert least - 1e-6 < growth < most + 1e-6
    assert plan.optimality_gap < 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_the_sparse_steps_of_long_lists(seed, monkeypatch):
    monkeypatch.setattr(newton, "_MOST_DENSE", 0)
    monkeypatch.setattr(sizing, "solve_small", lambda *_: (None, None, False))
    plain, inputs = set_up(seed, listed=True, holdings=False)
    for options, limits in ({}, []), ({"max_drawdown": 0.3}, [plain.drawdown(0.3, 0.1)]):
        best = plain.best(plain.growth(0.8), plain.at_risk() <= 0.8, *limits)
        plain.place(bets.optimize(**inputs, kelly=0.8, **options).orders)
        assert plain.growth(0.8).value == pytest.approx(best, abs=1e-6)
    plain, inputs = set_up(seed, {}, listed=True)
    curve = bets.frontier(**inputs, points=4).frontier / plain.wealth
    for mean, least in curve.select("expected_profit", "stdev").rows()[1:-1]:
        assert least == pytest.approx(-plain.best(-plain.stdev(), plain.mean() >= mean), abs=2e-6)


def test_hundreds_of_like_matches_get_the_binomial_stake():
    count, chance = 400, 0.5132
    quotes = pl.DataFrame(
        {
            "market": np.arange(count).repeat(2).astype(str),
            "contract": np.arange(2 * count).astype(str),
            "probability": [chance, 1 - chance] * count,
            "odds": [2.0, 1.9] * count,
        }
    )
    wins = np.arange(count + 1)
    weights, profit = binom.pmf(wins, count, chance), 0.95 * wins - (count - wins)
    best = brentq(lambda stake: weights @ (profit / (1 + stake * profit)), 0, 0.999 / count)
    plan = bets.optimize(quotes=quotes, bankroll=CASH, kelly=1, commission=0.05)
    assert plan.orders["stake"].to_list() == pytest.approx([best * CASH] * count, rel=1e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_floor_on_the_worst_case(seed):
    plain, inputs = set_up(seed)
    best = plain.best(plain.growth(1), plain.at_risk() <= 1, plain.profit() >= -0.08)
    plan = bets.optimize(**inputs, kelly=1, max_loss=0.08)
    plain.place(plan.orders)
    assert plain.growth(1).value == pytest.approx(best, abs=1e-6)
    assert plan.worst_case >= -0.08 * plain.wealth - 1e-6


@pytest.mark.parametrize("seed", SEEDS)
def test_a_frontier_keeps_the_floor(seed, monkeypatch):
    monkeypatch.setattr(floor, "_BATCH", 3)
    plain, inputs = set_up(seed, {"profit_fee": 0.1}, listed=False)
    curve = bets.frontier(**inputs, max_loss=0.08, points=4).frontier / plain.wealth
    limit = plain.profit() >= -0.08
    assert curve["expected_profit"][-1] == pytest.approx(plain.best(plain.mean(), limit), abs=1e-8)
    for mean, least in curve.select("expected_profit", "stdev").rows()[1:-1]:
        best = -plain.best(-plain.stdev(), plain.mean() >= mean, limit)
        assert least == pytest.approx(best, abs=2e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_worst_of_several_models(seed):
    plain, inputs = set_up(seed, listed=False)
    rng = np.random.default_rng(seed)
    views = [plain.case.weights, *rng.dirichlet(np.full(120, 2.0), 2)]
    aim = cp.minimum(*(plain.growth(0.5, weights=view) for view in views))
    best = plain.best(aim, plain.at_risk() <= 0.5)
    inputs["outcomes"] = [inputs["outcomes"].with_columns(weight=pl.Series(view)) for view in views]
    plan = bets.optimize(**inputs)
    plain.place(plan.orders)
    assert aim.value == pytest.approx(best, abs=1e-7)
    profits = [view @ plain.profit().value * plain.wealth for view in views]
    assert plan.models["expected_profit"].to_list() == pytest.approx(profits, abs=0.2)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("choice", ["risk_aversion", "target_return", "max_stdev"])
def test_mean_variance(seed, choice):
    plain, inputs = set_up(seed)
    value, aim, limits = {
        "risk_aversion": (2.0, plain.mean() - 2 * cp.square(plain.stdev()), []),
        "target_return": (
            goal := max(plain.best(plain.mean()), 0) / 2,
            -plain.stdev(),
            [plain.mean() >= goal],
        ),
        "max_stdev": (0.1, plain.mean(), [plain.stdev() <= 0.1]),
    }[choice]
    if choice == "target_return" and not goal:
        pytest.skip("no positive return is within reach")
    best = plain.best(aim, *limits)
    plan = bets.optimize(**inputs, objective="mean-variance", **{choice: value})
    plain.place(plan.orders)
    assert aim.value == pytest.approx(best, abs=2e-6)
    assert all(limit.violation() < 1e-6 for limit in limits)
    assert plan.optimality_gap < 1e-5
    after = plain.profit().value * plain.wealth
    assert plan.stdev == pytest.approx(
        np.sqrt(np.cov(after, aweights=plain.case.weights, bias=True)), abs=0.2
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("choice", ["risk_aversion", "target_return", "max_cvar"])
def test_mean_cvar(seed, choice):
    plain, inputs = set_up(seed)
    mean, cvar, goal = plain.mean(), plain.cvar(0.9), max(plain.best(plain.mean()), 0) / 2
    if choice == "target_return" and not goal:
        pytest.skip("no positive return is within reach")
    value, best, score = {
        "risk_aversion": (0.1, lambda: plain.best(mean - 0.1 * cvar), lambda m, c: m - 0.1 * c),
        "target_return": (goal, lambda: plain.best(-cvar, mean >= goal), lambda m, c: -c),
        "max_cvar": (0.1, lambda: plain.best(mean, cvar <= 0.1), lambda m, c: m),
    }[choice]
    best = best()
    plan = bets.optimize(**inputs, objective="cvar", cvar_level=0.9, **{choice: value})
    plain.place(plan.orders)
    assert score(mean.value, plain.measured_cvar(0.9)) == pytest.approx(best, abs=2e-6)
    assert plan.cvar == pytest.approx(plain.measured_cvar(0.9) * plain.wealth, abs=0.2)
    assert choice != "max_cvar" or plain.measured_cvar(0.9) <= 0.1 + 1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_the_shared_column_of_long_tails(seed, monkeypatch):
    monkeypatch.setattr(tails, "_MOST_AT_ONCE", 50)
    monkeypatch.setattr(tails, "_BAND", 0.5)
    plain, inputs = set_up(seed, listed=False)
    best = plain.best(plain.mean(), plain.cvar(0.7) <= 0.1)
    plain.place(bets.optimize(**inputs, objective="cvar", cvar_level=0.7, max_cvar=0.1).orders)
    assert plain.mean().value == pytest.approx(best, abs=2e-6)
    assert plain.measured_cvar(0.7) <= 0.1 + 1e-9


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("objective", ["mean-variance", "cvar"])
def test_frontier(seed, objective):
    plain, inputs = set_up(seed, {"profit_fee": 0.1, "max_stake": 0.3 * CASH})
    result = bets.frontier(**inputs, objective=objective, cvar_level=0.9, points=5)
    curve = result.frontier / plain.wealth
    assert curve["expected_profit"][-1] == pytest.approx(plain.best(plain.mean()), abs=1e-8)
    assert result.objective == objective
    assert plain.case.held or (curve["staked"][0], curve["stdev"][0]) == (0, 0)
    name, risk = ("cvar", plain.cvar(0.9)) if objective == "cvar" else ("stdev", plain.stdev())
    for mean, least in curve.select("expected_profit", name).rows()[1:-1]:
        assert least == pytest.approx(-plain.best(-risk, plain.mean() >= mean), abs=2e-6)
    for mark in result.marks.to_dicts()[1:]:
        best = plain.best(plain.mean(), risk <= mark[name] / plain.wealth) * plain.wealth
        assert (
            mark["expected_profit"] - 1e-5 * CASH <= mark["efficient_profit"] <= best + 1e-5 * CASH
        )
    assert result.stake_sizes["staked"].max() <= CASH + sum(each[2] for each in plain.case.held)
