"""Small random books, and plain cvxpy statements of each objective to check answers against.

Nothing here uses the optimizer's code. Stakes are money, and every scenario is written out.
"""

import contextlib
import itertools
import math
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import polars as pl

CASH = 1e8  # So large that rounding to cents is lost in the noise.


@dataclass
class Case:
    wins: np.ndarray  # (scenarios, contracts)
    weights: np.ndarray
    markets: list[str]
    yes_ask: np.ndarray
    no_ask: np.ndarray
    listed: bool  # Whether the model is given as a list of probabilities.
    held: list[tuple[int, str, float, float]] = field(default_factory=list)

    @property
    def names(self):
        return [f"c{index}" for index in range(len(self.markets))]

    def tables(self):
        quotes = pl.DataFrame(
            {
                "contract": self.names,
                "market": self.markets,
                "yes_ask": self.yes_ask,
                "no_ask": self.no_ask,
            }
        ).with_columns(
            yes_bid=(1 - pl.col("no_ask")).round(9), no_bid=(1 - pl.col("yes_ask")).round(9)
        )
        tables = {"quotes": quotes, "bankroll": CASH, "vouch": sorted(set(self.markets))}
        if self.listed:
            tables["quotes"] = quotes.with_columns(
                probability=(self.weights @ self.wins).clip(0, 1)
            )
        else:
            tables["outcomes"] = pl.DataFrame(self.wins, self.names, orient="row").with_columns(
                weight=self.weights
            )
        if self.held:
            rows = [(self.names[index], *rest) for index, *rest in self.held]
            tables["positions"] = pl.DataFrame(
                rows, ["contract", "side", "quantity", "price"], orient="row"
            )
        return tables


def random_case(seed, listed=False, holdings=False, spread=True):
    """Return races with an unlisted runner and single contracts, some of them degenerate."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice([1, 1, 2, 3], rng.integers(2, 5 if listed else 7))
    if listed:
        chances = [0.97 * rng.dirichlet(np.full(size + 1, 3.0))[:size] for size in sizes]
        results = np.array(list(itertools.product(*(range(size + 1) for size in sizes))))
        weights = np.prod(
            [np.append(c, 1 - c.sum())[r] for c, r in zip(chances, results.T, strict=True)], axis=0
        )
    else:
        draws = rng.normal(size=(120, 1)) + rng.normal(size=(120, len(sizes)))
        edges = [np.sort(rng.normal(size=size)) for size in sizes]
        results = np.array(
            [edge.searchsorted(draw) for edge, draw in zip(edges, draws.T, strict=True)]
        ).T
        weights = rng.dirichlet(np.full(120, 5.0))
    wins = np.hstack([results[:, [m]] == np.arange(size) for m, size in enumerate(sizes)])
    markets = [f"m{m}" for m, size in enumerate(sizes) for _ in range(size)]
    if not listed and seed % 2:
        odd = [wins[:, 0], ~wins[:, 0], wins[:, 0] | True, wins[:, 0] & False]
        wins, markets = (
            np.column_stack([wins, *odd]),
            [*markets, "twin", "opposite", "always", "never"],
        )
    mid = np.clip(weights @ wins + rng.normal(0, 0.07, len(markets)), 0.05, 0.95).round(2)
    if "twin" in markets:
        mid[-4] = mid[0]
    half = rng.choice([0, 0.01, 0.02], len(markets)) * spread
    case = Case(wins, weights, markets, (mid + half).round(2), (1 - mid + half).round(2), listed)
    for index in rng.choice(len(markets), 2, replace=False) if holdings else ():
        side = str(rng.choice(["yes", "no"]))
        case.held.append(
            (int(index), side, float(rng.integers(1, 15) * CASH / 100), rng.integers(20, 80) / 100)
        )
    return case


class Statement:
    """A case's profit in each scenario as a cvxpy expression, over wealth."""

    def __init__(
        self,
        case,
        commission=0.0,
        profit_fee=0.0,
        fee_rate=0.0,
        max_stake=None,
        max_market_stake=None,
        max_total_stake=None,
    ):
        self.case, size = case, len(case.markets)
        self.ask = np.array([case.yes_ask, case.no_ask])
        self.bid, mid = 1 - self.ask[::-1], (self.ask + 1 - self.ask[::-1]) / 2
        self.held, self.paid = np.zeros((2, 2, size))
        for index, side, quantity, price in case.held:
            self.held[int(side == "no"), index], self.paid[int(side == "no"), index] = (
                quantity,
                price,
            )
        self.wealth = CASH + (self.held * mid).sum()
        self.held /= self.wealth
        self.trades = cp.Variable(4 * size, nonneg=True)
        self.buy, self.sell = (
            self.trades[at : at + 2 * size].reshape((2, size), order="C") for at in (0, 2 * size)
        )
        self.commission, self.profit_fee = commission, profit_fee
        self.sold_for = self.bid - profit_fee * np.maximum(self.bid - self.paid, 0)
        self.fees = fee_rate * np.vstack([self.ask * (1 - self.ask), self.bid * (1 - self.bid)])
        self.one_off = cp.sum(cp.multiply(mid - self.sold_for + self.fees[2:], self.sell))
        self.unrealized = self.held * (mid - self.paid)
        stakes = cp.multiply(self.ask, self.buy)
        self.spent = (np.vstack([self.ask, -self.sold_for]) + self.fees).ravel() @ self.trades
        self.limits = [self.sell <= self.held, self.spent <= CASH / self.wealth]
        self.members = [
            np.flatnonzero(np.array(case.markets) == m) for m in dict.fromkeys(case.markets)
        ]
        staked = (
            stakes + self.paid * self.held - cp.multiply(np.minimum(self.paid, self.bid), self.sell)
        )
        cost = self.held * self.paid
        if max_stake is not None:
            self.limits.append(stakes <= np.maximum(max_stake / self.wealth - cost, 0))
        if max_market_stake is not None:
            self.limits += [
                cp.sum(staked[:, m]) <= max(max_market_stake / self.wealth, cost[:, m].sum())
                for m in self.members
            ]
        if max_total_stake is not None:
            self.limits.append(cp.sum(staked) <= max(max_total_stake / self.wealth, cost.sum()))

    def market_profit(self, members, wins, commission=True):
        # As one matrix times all the trades, since cvxpy is slow on many small expressions.
        own = np.isin(np.arange(self.ask.shape[1]), members)
        won = np.zeros((len(wins), *self.ask.shape), bool)
        won[:, 0, members], won[:, 1, members] = wins, 1 - wins
        bought, held = (
            own * np.where(won, (1 - self.profit_fee) * (1 - price), -price)
            for price in (self.ask, self.paid)
        )
        sold = own * (self.sold_for - self.paid) - held
        gross = np.hstack([bought, sold]).reshape(len(wins), -1) @ self.trades
        gross += (held * self.held).sum(axis=(1, 2))
        net = gross
        if commission and self.commission:
            net = cp.minimum(gross, (1 - self.commission) * gross)
        return net - (own * self.fees).ravel() @ self.trades - (own * self.unrealized).sum()

    def profit(self, wins=None, commission=True):
        wins = self.case.wins if wins is None else wins
        return sum(self.market_profit(m, 1 * wins[:, m], commission) for m in self.members)

    def at_risk(self):
        ends = (self.market_profit(m, np.eye(len(m) + 1, len(m))) for m in self.members)
        return sum(cp.pos(-cp.min(profit)) for profit in ends)

    def growth(self, kelly, hurdle=0.0, wins=None, weights=None):
        interest = hurdle * (CASH / self.wealth - self.spent - (1 - kelly))
        weights = self.case.weights if weights is None else weights
        return weights @ cp.log(kelly + self.profit(wins) + interest)

    def paid_once(self):
        """Return the spread on sales, and the commission on what holdings have gained so far."""
        gains = [self.unrealized[:, members].sum() for members in self.members]
        return self.one_off + self.commission * np.maximum(gains, 0).sum()

    def drawdown(self, loss, chance, paid=0.0):
        power = math.log(chance) / math.log((1 - loss) / (1 - paid))
        growth = 1 + self.profit() + self.paid_once()
        return cp.log_sum_exp(np.log(self.case.weights) - power * cp.log(growth)) <= 0

    def mean(self):
        return self.case.weights @ self.profit()

    def stdev(self):
        profit = self.profit(commission=False)
        return cp.norm(cp.multiply(np.sqrt(self.case.weights), profit - self.case.weights @ profit))

    def best(self, aim, *limits):
        problem = cp.Problem(cp.Maximize(aim), [*self.limits, *limits])
        for step in (0.99, 0.8, 0.5):  # Exponential cones sometimes stall at full steps.
            with contextlib.suppress(cp.SolverError):
                problem.solve(
                    "CLARABEL",
                    tol_gap_abs=1e-10,
                    tol_gap_rel=1e-10,
                    tol_feas=1e-10,
                    max_step_fraction=step,
                    max_iter=500,
                )
            if problem.status == "optimal":
                break
        if problem.status != "optimal":
            problem.solve("SCS", eps=1e-10, max_iters=200_000)
        assert problem.status == "optimal"
        return problem.value

    def place(self, orders):
        """Set the variables to a plan's orders, and check that they keep the limits."""
        units = {"buy": np.zeros(self.buy.shape), "sell": np.zeros(self.buy.shape)}
        for order in orders.iter_rows(named=True):
            at = int(order["side"] == "no"), self.case.names.index(order["contract"])
            units[order["action"]][at] += order["quantity"] / self.wealth
        self.trades.value = np.append(units["buy"], units["sell"])
        assert all(np.max(limit.violation()) < 1e-11 for limit in self.limits)

    def cvar(self, level):
        """Return CVaR as an expression with its own threshold variable."""
        threshold = cp.Variable()
        return threshold + self.case.weights @ cp.pos(-self.profit() - threshold) / (1 - level)

    def measured_cvar(self, level):
        loss = -self.profit().value
        return min(
            edge + self.case.weights @ np.maximum(loss - edge, 0) / (1 - level) for edge in loss
        )
