"""Margin removal, bias fits, scoring and seat models."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from penaltyblog.implied import calculate_implied
from penaltyblog.metrics import multiclass_brier_score
from scipy.optimize import minimize_scalar
from scipy.special import log_expit, logit

import bets
from benchmarks.timing import Row, process, timed

# The peer's name for each method, and how many markets. Its slowest two take 20 s for 100,000.
PEER_METHODS = {
    "basic": ("multiplicative", 100_000),
    "power": ("power", 100_000),
    "shin": ("shin", 10_000),
    "odds-ratio": ("odds_ratio", 10_000),
}
BETS = [sys.executable, "-m", "bets"]


def rows(seed):
    rng = np.random.default_rng(seed)
    yield from margins(rng)
    yield from fits(rng)
    yield from scores(rng)
    yield from seats_from_odds(rng)
    yield from seats_from_swings(rng)
    yield from commands(rng)


def matches(markets, rng):
    """Return the odds, a model's chances and the results of three-way markets, a row each."""
    truth = 0.85 * rng.dirichlet([3, 2, 3], markets) + 0.05
    odds = (1 / (truth * rng.uniform(1.02, 1.08, (markets, 1)))).round(3)
    model = truth * rng.uniform(0.8, 1.2, truth.shape)
    won = np.eye(3)[(1.2 * np.log(truth) + rng.gumbel(size=truth.shape)).argmax(axis=1)]
    return odds, model / model.sum(axis=1, keepdims=True), won


def tables(odds, model, won):
    """Return the same as forecasts, prices and results."""
    number = pl.int_range(odds.size)
    names = pl.select(contract=pl.format("c{}", number), market=pl.format("m{}", number // 3))
    return (
        names.with_columns(probability=model.ravel()),
        names.with_columns(odds=odds.ravel()),
        names.select("contract", result=won.ravel()),
    )


def margins(rng):
    for method, (theirs, markets) in PEER_METHODS.items():
        odds, *rest = matches(markets, rng)
        quotes, lists = tables(odds, *rest)[1], odds.tolist()

        def loop(theirs=theirs, lists=lists):
            return [calculate_implied(each, method=theirs).probabilities for each in lists]

        peer, expected = timed(loop, most=2, patience=2)
        for form, prices in [("an array", odds), ("a table", quotes)]:
            seconds, found = timed(lambda p=prices, m=method: bets.odds(p, method=m))
            np.testing.assert_allclose(found.probabilities.reshape(-1, 3), expected, atol=1e-7)
            job = f"Margin, {method}, {markets:,} markets in {form}"
            yield Row(job, seconds, "penaltyblog in a loop", peer, 20)
    peer, expected = timed(lambda: calculate_implied(lists[0], method="shin").probabilities, 200)
    seconds, found = timed(lambda: bets.odds(lists[0], method="shin"), 200)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-7)
    yield Row("Margin, shin, one market", seconds, "penaltyblog", peer)


def plain_fit(prices, results):
    """Fit the exponent and the slope to all the markets, and to five folds of them."""
    frame = prices.merge(results, on="contract")
    price = 1 / frame["odds"]
    chances = (price / price.groupby(frame["market"]).transform("sum")).to_numpy().reshape(-1, 3)
    winners = frame["result"].to_numpy().reshape(-1, 3)
    fold = np.arange(len(chances)) % 5
    for left_out in range(6):
        p, y = chances[fold != left_out], winners[fold != left_out]
        signed = (2 * y - 1) * logit(p)
        losses = [
            lambda k, p=p, y=y: -np.log((y * p**k).sum(1) / (p**k).sum(1)).sum(),
            lambda b, signed=signed: -log_expit(b * signed).sum(),
        ]
        fitted = [minimize_scalar(loss, bounds=(0.1, 10)).x for loss in losses]
    return fitted


def fits(rng):
    for markets in (1_000, 100_000):
        _, *given = tables(*matches(markets, rng))
        frames = [pd.DataFrame(each.to_dict(as_series=False)) for each in given]
        plain, expected = timed(lambda f=frames: plain_fit(*f), patience=1)
        seconds, found = timed(lambda g=given: bets.fit_bias(*g), patience=1)
        np.testing.assert_allclose([found.exponent, found.slope], expected, atol=1e-4)
        yield Row(f"Bias fit, {markets:,} markets", seconds, "pandas and SciPy", plain, 2)


def plain_score(forecasts, prices, results):
    """Return both Brier scores, and an interval from resampling markets 1,000 times."""
    frame = forecasts.merge(prices, on=["contract", "market"]).merge(results, on="contract")
    price = 1 / frame["odds"]
    implied = price / price.groupby(frame["market"]).transform("sum")
    won = frame["result"].to_numpy().reshape(-1, 3)
    said = [each.to_numpy().reshape(-1, 3).copy() for each in (frame["probability"], implied)]
    briers = [multiclass_brier_score(each, won.argmax(axis=1)) for each in said]
    gap = ((said[0] - won) ** 2 - (said[1] - won) ** 2).sum(axis=1)
    rng = np.random.default_rng(0)
    means = [rng.choice(gap, len(gap)).mean() for _ in range(1_000)]
    return briers, np.quantile(means, [0.025, 0.975])


def scores(rng):
    times = {}
    for markets in (1_000, 10_000, 100_000):
        given = tables(*matches(markets, rng))
        frames = [pd.DataFrame(each.to_dict(as_series=False)) for each in given]
        plain, (briers, interval) = timed(lambda f=frames: plain_score(*f), patience=1)
        times[markets], found = timed(lambda g=given: bets.score(*g), patience=1)
        pair = found.comparisons.row(0, named=True)
        np.testing.assert_allclose([pair["brier"], pair["against_brier"]], briers, atol=1e-9)
        ends = [pair["brier_low"], pair["brier_high"]]
        np.testing.assert_allclose(ends, interval, atol=0.15 * np.ptp(interval))
        job, peer = f"Score, {markets:,} markets", "pandas and penaltyblog"
        yield Row(job, times[markets], peer, plain, 2)
        seconds, _ = timed(lambda g=given: bets.score(*g).tables(), patience=1)
        yield Row(f"{job}, with every table read", seconds, peer, plain)
    yield Row("Score, 100,000 markets", times[100_000], "a tenth as many", times[10_000], 1 / 12)


def seats_from_odds(rng):
    chances = 0.96 * rng.dirichlet([4, 4, 0.5, 0.5], 151) + 0.01
    seat, party = np.divmod(np.arange(chances.size), 4)
    odds = pl.DataFrame(
        {"seat": seat, "party": party, "state": seat % 8, "odds": 1 / chances.ravel()}
    )
    model = {"kind": "seat-odds", "odds": odds}

    def plain(sims):
        winners = np.array([rng.choice(4, sims, p=each) for each in chances])
        return [(winners == each).sum(axis=0).mean() for each in range(4)]

    for sims in (20_000, 200_000):
        baseline, expected = timed(lambda n=sims: plain(n), patience=1)
        seconds, found = timed(lambda n=sims: bets.simulate(model, sims=n), patience=1)
        np.testing.assert_allclose(found.totals.sort("party")["mean"], expected, atol=0.8)
        job = f"Seats from odds, correlated, {sims:,} × 151"
        yield Row(job, seconds, "NumPy, independent seats", baseline)


def seats_from_swings(rng):
    share, state = rng.uniform(30, 70, 151), np.arange(151) % 8
    voters, last = rng.uniform(1, 10, 8), rng.uniform(45, 55, 8)
    poll, weight = last + rng.normal(0, 2, 8), voters / voters.sum()
    model = {
        "kind": "seat-swings",
        "party": "blue",
        "rival": "red",
        "vote": 49,
        "seats": pl.DataFrame({"seat": np.arange(151), "share": share, "state": state}),
        "states": pl.DataFrame(
            {"state": np.arange(8), "voters": voters, "last": last, "poll": poll}
        ),
    }

    def plain(sims):
        swing = 49 * rng.dirichlet(weight * poll * 500, sims) / weight - last
        error = rng.normal(0, 2, (sims, 1)) + rng.normal(0, 2.5, (sims, 151))
        return (share + swing[:, state] + error >= 50).sum(axis=1).mean()

    for sims in (20_000, 200_000):
        baseline, expected = timed(lambda n=sims: plain(n), patience=1)
        seconds, found = timed(lambda n=sims: bets.simulate(model, sims=n), patience=1)
        np.testing.assert_allclose(found.scenarios["blue_seats"].mean(), expected, atol=0.4)
        yield Row(f"Seats from swings, {sims:,} × 151", seconds, "vectorized NumPy", baseline)


def commands(rng):
    code = "from penaltyblog.implied import calculate_implied as f; f([4.2, 3.7, 1.95], 'shin')"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def once(*command):
            return process(command, folder)

        seconds, megabytes = once(*BETS, "odds", "4.2", "3.7", "1.95", "--method", "shin")
        peer = once(sys.executable, "-c", code)[0]
        yield Row("`bets odds`, one market", seconds, "penaltyblog script", peer, 2, megabytes)
        times = {}
        for markets in (10_000, 100_000):
            for kind, table in zip("fpr", tables(*matches(markets, rng)), strict=True):
                table.write_csv(folder / f"{kind}.csv")
            files = ["--forecasts", "f.csv", "--prices", "p.csv", "--results", "r.csv"]
            times["score", markets] = once(*BETS, "score", *files)
            times["odds", markets] = once(*BETS, "odds", "--quotes", "p.csv")
        for command in ("odds", "score"):
            (seconds, megabytes), (tenth, memory) = (times[command, n] for n in (100_000, 10_000))
            job = f"`bets {command}`, 100,000 markets"
            yield Row(job, seconds, "a tenth as many", tenth, 1 / 12, megabytes, 12 * memory)
