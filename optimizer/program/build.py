"""A problem as a linear program's rows, for the general solvers.

The first variables are the legs. Later ones stand for amounts that are each the largest of several
sums: commission, and worst losses. A variable held above every one of those sums stands for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.compiled import Records
from bets.markets.desk import Desk
from bets.markets.logic import spread
from bets.optimizer.events.joint import Joint
from bets.optimizer.events.model import Draws, Part
from bets.optimizer.events.product import Product
from bets.optimizer.events.sampled import Sampled
from bets.optimizer.program.drawn import Lines, endings, lines_of
from bets.optimizer.program.linear import Piece, Region, Variables, single_row, stacked
from bets.optimizer.program.problem import CASH, LOSS, MARKET, RISK, TOTAL, USES, Problem, entries


@dataclass(frozen=True)
class Program:
    """The profit, in cushions, is `payoff` × x + its `bound`, as amounts of the worlds' rows."""

    problem: Problem
    worlds: Sampled | Product
    rivals: tuple[Sampled | Product, ...]
    """The same rows under each of several models."""
    large: tuple[tuple[int, Sampled], ...]
    """Each large event, and where its rows begin."""
    region: Region
    payoff: Piece
    gross: Piece
    """The legs' payoffs before any commission, if the objective is not Kelly's."""
    outcomes: Piece
    """The profit before netted commission in each of the problem's outcomes."""
    losses: Ints
    """The variables for the worst loss of each block, where money at risk counts."""
    floors: Ints
    """Those for the worst loss of each event, the large ones last, where there is a floor."""
    budget: float
    """The most that all purchases can come to."""

    @property
    def legs(self) -> Records:
        """The legs, which are the first variables."""
        return self.problem.legs

    @property
    def unit(self) -> float:
        """The cushion, in money."""
        return float(self.problem.summary["unit"][0])

    @property
    def wealth(self) -> float:
        """Cash plus holdings."""
        return float(self.problem.summary["wealth"][0])

    @cached_property
    def outlay(self) -> Floats:
        """The cash that each variable takes."""
        return self.padded(self.legs["outlay"])

    @cached_property
    def idle(self) -> Floats:
        """The variables when nothing is traded."""
        return self.region.complete(np.zeros(len(self.legs)))

    @cached_property
    def tie(self) -> Ints:
        """A number shared by the variables that later ones tie together. The others have -1."""
        pieces = [piece for piece in self.region.pieces if piece.defines is not None]
        ends = [np.array([p.column, p.defines[p.row]]) for p in pieces if p.defines is not None]
        pairs, tie = np.hstack([np.zeros((2, 0), np.intp), *ends]), np.arange(len(self.outlay))
        while (tie[pairs[0]] != tie[pairs[1]]).any():
            np.minimum.at(tie, pairs[1], tie[pairs[0]])
            np.minimum.at(tie, pairs[0], tie[pairs[1]])
        tied = np.bincount(pairs.ravel(), minlength=len(tie)) > 0
        return np.where(tied | (np.arange(len(tie)) >= len(self.legs)), tie, -1)

    def padded(self, by_leg: Floats) -> Floats:
        """Return a figure for each variable, which is 0 past the legs."""
        return np.append(by_leg, np.zeros(len(self.region.lower) - len(by_leg)))

    def exposure(self, x: Floats) -> Floats:
        """Return the profit as an amount of each row of the worlds."""
        return self.payoff.left(x) + self.payoff.bound

    def gains(self) -> Floats:
        """Return each variable's mean profit beyond the interest that it gives up."""
        means = self.payoff.transposed(self.worlds.means, len(self.outlay))
        return means - self.padded(self.legs["carry"]) * (not self.problem.aims["growth"][0])

    def use_of(self, limit: int) -> Floats:
        """Return what each variable takes of `RISK` or of `LOSS`."""
        use = self.padded(self.legs["risk"] * (limit == RISK))
        use[self.losses if limit == RISK else self.floors] = 1
        return use

    def cut(self, *pieces: Piece) -> "Program":
        """Return the program with more limits."""
        return replace(self, region=self.region.adding(*pieces))

    def limited(self) -> "Program":
        """Return the program with its limits on money at risk and on the worst loss."""
        room = self.problem.limits["room"]
        rows = [single_row(self.use_of(at), room[at]) for at in (RISK, LOSS) if room[at] < np.inf]
        return self.cut(*rows)


def make_program(
    desk: Desk,
    problem: Problem,
    joint: Joint,
    draws: Sequence[Draws] = (),
    parts: Sequence[Part] = (),
    sure: bool = False,
) -> Program:
    """Return the program, without its limits on risk: see `Program.limited`.

    With `sure`, each block has a variable for its worst loss, which may be a gain.
    """
    rows, room = problem.rows, problem.limits["room"]
    variables, states = Variables(problem.legs["upper"]), _States.of(joint)
    is_case = (rows["block"] >= 0) & (sure or room[RISK] < np.inf)
    outcomes, net = _outcomes(problem, variables, is_case | (rows["probability"] > 0))
    block = np.unique(rows["block"][is_case], return_inverse=True)[1]
    case_losses = net.picked(np.flatnonzero(is_case)).negated()
    losses = variables.add_largest(case_losses, block, -np.inf if sure else 0.0)

    small, floors = states.profits(problem, net), losses[:0]
    if room[LOSS] < np.inf:
        floors = variables.add_largest(small.negated(), states.event, -np.inf)

    # Row 0 always pays 1. A large event that is alone brings its own.
    first = Piece.empty(0 if len(draws) == 1 and not len(states.event) else 1)
    payoffs, grosses, large = [first, small], [first, states.profits(problem, outcomes)], []
    everything = np.concatenate([problem.legs, problem.holds], dtype=problem.legs.dtype)
    for each in draws:
        lines = lines_of(desk, everything, each)
        scenarios, before, after = _drawn(lines, everything, variables, problem)
        large.append((sum(len(piece.bound) for piece in payoffs), scenarios))
        payoffs, grosses = [*payoffs, after], [*grosses, before]
    if room[LOSS] < np.inf:  # These get rows as scenarios are found to fall through: see `floor`.
        most = np.full(len(draws), 2 / problem.aims["kelly"][0])
        floors = np.append(floors, variables.add(-most, most))

    drawn = [scenarios for _, scenarios in large]
    limits = (*variables.pieces, _limits(problem), *_in_order(problem, outcomes))
    return Program(
        problem,
        states.worlds(states.chances, drawn),
        tuple(states.rival(problem, part, drawn) for part in parts),
        tuple(large),
        Region(variables.lower, variables.upper, limits),
        stacked(payoffs),
        stacked(grosses),
        outcomes,
        losses,
        floors,
        float((desk.cash.sum() + desk.lots["quantity"].sum()) / problem.summary["unit"][0]),
    )


class _States(NamedTuple):
    """The states of the small events. Each links to one outcome of each group of its event."""

    chances: Floats
    event: Ints
    state: Ints
    """For each link, its state,"""
    outcome: Ints
    """and its row of the problem."""

    @classmethod
    def of(cls, joint: Joint) -> "_States":
        state = spread(joint.states["last_link"] - joint.states["first_link"])[0]
        event = spread(np.diff(joint.events["last_state"], prepend=0))[0]
        return cls(joint.states["probability"], event, state, joint.links[: len(state)])

    def profits(self, problem: Problem, outcomes: Piece) -> Piece:
        """Return each state's profit, which is the sum of its outcomes'."""
        priced = outcomes._replace(bound=outcomes.bound - problem.rows["unpriced"])
        links = priced.picked(self.outcome)
        bound = np.bincount(self.state, links.bound, len(self.event)).astype(float)
        return links._replace(row=self.state[links.row], bound=bound)

    def worlds(self, chances: Floats, large: Sequence[Sampled]) -> Sampled | Product:
        """Return these states at some chances, beside some large events."""
        if len(large) == 1 and not len(chances):
            return large[0]
        return Product(np.append(1.0, chances), np.append(0, self.event + 1), tuple(large))

    def rival(self, problem: Problem, part: Part, large: Sequence[Sampled]) -> Sampled | Product:
        """Return the worlds as one of several models has them."""
        own = np.append(part.probabilities, np.nan)[problem.rows["state"][self.outcome]]
        ratio = np.where(np.isnan(own), 1.0, own / problem.rows["probability"][self.outcome])
        chances = self.chances * (np.bincount(self.state, ratio - 1, len(self.event)) + 1)
        picked = [each.pick(own) for each, own in zip(large, part.scenarios, strict=True)]
        return self.worlds(chances, picked)


def _outcomes(problem: Problem, variables: Variables, matters: Bools) -> tuple[Piece, Piece]:
    """Return each outcome's profit before netted commission, and after it where it matters."""
    owner = problem.rows["owner"]
    cells = Piece(*entries(problem), problem.rows["constant"])
    cells = cells.masked(cells.value != 0)
    charges = np.flatnonzero((owner >= 0) & matters[owner])
    owed = variables.add_largest(cells.picked(charges), np.arange(len(charges)), 0.0)
    outcomes = cells.masked(owner[cells.row] < 0)
    return outcomes, outcomes.plus(owner[charges], owed, np.full(len(owed), -1.0))


def _in_order(problem: Problem, outcomes: Piece) -> list[Piece]:
    """Return rows that keep a group's outcomes from worst to best, where `join` relies on it."""
    next_best = problem.rows["better"]
    if not len(ordered := np.flatnonzero(next_best >= 0)):
        return []
    worse, better = outcomes.picked(ordered), outcomes.picked(next_best[ordered])
    between = worse.plus(better.row, better.column, -better.value)
    return [between._replace(bound=better.bound - worse.bound)]


def _limits(problem: Problem) -> Piece:
    """Return the rows for cash, totals, and the limits that several legs share."""
    legs, limits = problem.legs, problem.limits
    uses = problem.uses[: USES * len(legs)]
    shared = (limits["members"] > 1) & (limits["kind"] > CASH) | (limits["kind"] == MARKET)
    every, at = np.arange(len(legs)), np.flatnonzero(shared[uses["limit"]])
    rows = Piece(
        np.concatenate([CASH + legs["pool"], np.full(len(legs), TOTAL), uses["limit"][at]]),
        np.concatenate([every, every, at // USES]),
        np.concatenate([legs["outlay"], legs["staked"], uses["value"][at]]),
        limits["room"],
    )
    spanning = (limits["kind"] == CASH) | (limits["kind"] == TOTAL)
    return rows.picked(np.flatnonzero((shared | spanning) & (limits["room"] < np.inf)))


def _drawn(
    lines: Lines, everything: Records, variables: Variables, problem: Problem
) -> tuple[Sampled, Piece, Piece]:
    """Return a large event's rows, and the payoffs on them before and after netted commission.

    Commission is a fixed sum in each way that a purse ends, so each such ending gets a row.
    """
    trades, held = lines.legs < len(problem.legs), everything["x"].copy()
    held[: len(problem.legs)] = 0
    scenarios, charges, indicators = lines.scenarios, [Piece.empty(0)], []
    for purse, past in enumerate(lines.past):
        own = np.flatnonzero(lines.purse == purse)
        label, example = endings(scenarios, lines.owed_row[own])
        inside = (
            lines.owed[0, own] + lines.owed[1, own] * scenarios.rows(lines.owed_row[own], example).T
        )
        ending, place = np.nonzero(inside * trades[own])
        constant = inside @ held[lines.legs[own]] + past / problem.summary["unit"][0]
        charges.append(Piece(ending, lines.legs[own][place], inside[ending, place], constant))
        indicators.append((label.astype(np.min_scalar_type(len(example))), len(example)))
    sums = stacked(charges)
    owed = variables.add_largest(sums, np.arange(len(sums.bound)), 0.0)
    before = Piece(
        np.append(0 * lines.row[trades], lines.row[trades]),
        np.tile(lines.legs[trades], 2),
        lines.profit[:, trades].ravel(),
        np.append(lines.exposure(held), np.zeros(len(owed))),
    )
    after = before.plus(len(scenarios.place) + np.arange(len(owed)), owed, -np.ones(len(owed)))
    rows = (label == each for label, count in indicators for each in range(count))
    return scenarios.extended(rows), before, after
