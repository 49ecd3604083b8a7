"""Seats simulated from the odds on each, moving together while each keeps its probabilities.

Parties take turns, smallest first. At its turn a party takes a seat that is still free if a normal
draw falls below a threshold, set so that it wins with just its probability. The largest party gets
what is left. A party's draws share a national and a state term, which ties its seats together.
Draws for different parties are independent, which keeps every seat's probabilities exact.
"""

from dataclasses import dataclass, fields
from statistics import NormalDist

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bets.arrays import Floats, Ints
from bets.data.tables.read import read_table
from bets.errors import InputError, bad_cell
from bets.markets.fair import INCOMPLETE, NO_PRICE, PARTIAL, THIN, USABLE, fair_prices
from bets.markets.tables import Table
from bets.sim.checks import require
from bets.sim.correction import Correction
from bets.sim.implied import counted, numbered
from bets.sim.seats.parliament import (
    Parliament,
    Winners,
    check_parties,
    noise,
    read_parliament,
    with_holders,
)
from bets.sim.settings import Settings
from bets.sim.simulation import Summary

# Errors of 2 points nationally, 1.25 by state and 3.25 by seat split the variance about this way.
NATIONAL, STATE = 0.25, 0.1

_CAUSES = {
    NO_PRICE: "every price in {seat} is suspended or blank",
    THIN: "the prices in {seat} sum to {total:.2f}, a book too thin to mean anything",
    INCOMPLETE: "{seat} lacks the price of a contender, since the rest sum to {total:.2f}",
    PARTIAL: "{seat} lacks a contender, since its prices sum to {total:.2f}",
}


@dataclass(frozen=True)
class SeatOdds:
    """A parliament in which each seat has known probabilities."""

    name: str
    parliament: Parliament
    """With the smallest party first."""
    chances: Floats
    """(seats, parties); each row sums to 1."""
    state_of: Ints
    national: float
    """The share of each draw's variance that is common to all seats."""
    state: float
    """The further share that is common to a state's seats."""
    notes: tuple[str, ...]

    def draw(self, sims: int, rng: np.random.Generator) -> pl.DataFrame:
        """Return a row for each simulated election."""
        winners = self.parliament.blank(sims)
        states, alone = self.state_of.max() + 1, max(1 - self.national - self.state, 0) ** 0.5
        default, turns = self._turns()
        for part, size in self.parliament.chunks(sims):
            won = np.repeat(default[:, None], size, axis=1)
            # Earlier turns have the first claim, so they are written last.
            for party, seats, threshold in reversed(turns):
                shared = self.state**0.5 * rng.standard_normal((states, size), dtype=np.float32)
                shared += self.national**0.5 * rng.standard_normal(size, dtype=np.float32)
                drawn = noise(rng, len(seats), size, alone)
                drawn += shared[self.state_of[seats]]
                held = won[seats]
                won[seats] = held - (drawn < threshold[:, None]) * (held - np.uint8(party))
            winners[:, part] = won
        return self.parliament.scenarios(winners)

    def summarize(self, scenarios: pl.DataFrame) -> Summary:
        """Say what those elections mean."""
        return self.parliament.summary(self.name, scenarios, self.by_seat(), self.notes, {})

    def by_seat(self) -> pl.DataFrame:
        """Return `region`, `party` and `probability` wherever a party has a chance."""
        seat, party = np.nonzero(self.chances)
        return pl.DataFrame(
            {
                "region": pl.Series(self.parliament.seats).gather(seat),
                "party": pl.Series(self.parliament.parties).gather(party),
                "probability": self.chances[seat, party],
            }
        )

    def _turns(self) -> tuple[Winners, list[tuple[int, Ints, NDArray[np.float32]]]]:
        """Return who gets each seat if nobody takes it, and each party's seats and thresholds."""
        left = np.cumsum(self.chances[:, ::-1], axis=1)[:, ::-1]
        last = np.count_nonzero(left, axis=1) - 1
        turns = []
        for party, chance in enumerate(self.chances.T):
            seats = np.flatnonzero((chance > 0) & (party < last))
            given_free = np.minimum(chance[seats] / left[seats, party], 1 - 1e-16)
            threshold = [*map(NormalDist().inv_cdf, given_free.tolist())]
            turns.append((party, seats, np.array(threshold, dtype=np.float32)))
        return last.astype(np.uint8), [turn for turn in turns if len(turn[1])]


def load(settings: Settings) -> SeatOdds:
    """Return the model that a `seat-odds` file describes."""
    table = read_table(
        settings.table("odds"),
        "odds",
        columns={"seat": "name", "party": "name"},
        optional={"odds": "odds", "state": "name", "candidate": "text", "held_by": "text"},
        reading=settings.reading(),
    )
    table = with_holders(table)
    _check(table)
    given = {f.name: settings.value(f.name) for f in fields(Correction) if settings.has(f.name)}
    correction = Correction(**given)
    seat, first = numbered(table.frame, ["seat"])
    parties, chances, notes = _chances(table, seat, correction)
    seats = table.frame[first]
    has_states = "state" in seats.columns
    national = settings.number("national_correlation", NATIONAL, 0, 1)
    state = settings.number("state_correlation", min(STATE, 1 - national), 0, 1 - national + 1e-12)
    independent = settings.value("independent", False)
    if not isinstance(independent, bool):
        raise settings.error("independent", "must be true or false, with no quotes")
    national, state = national * (not independent), state * (has_states and not independent)
    return SeatOdds(
        name=settings.text("name", "Seats from odds"),
        parliament=read_parliament(settings, seats["seat"].to_list(), parties),
        chances=chances,
        state_of=numbered(seats, ["state"])[0] if has_states else np.zeros_like(first),
        national=national,
        state=min(state, 1 - national),
        notes=(*table.notes, correction.describe(), *notes, _dependence(national, state)),
    )


def _check(table: Table) -> None:
    columns = table.frame.columns
    if "odds" not in columns:
        raise InputError(f"{table.source} has no column odds: name yours with --columns odds=NAME")
    require(table, "state", pl.col("state").is_not_null(), "is not a state")
    entry = pl.struct(name for name in ("seat", "party", "candidate") if name in columns)
    cause = "is listed twice for this seat: if it has two candidates, add a `candidate` column"
    require(table, "party", entry.is_first_distinct(), cause)
    for name in ("state", "held_by"):
        if name in columns and table.frame[name].count():
            same = pl.col(name) == pl.col(name).drop_nulls().first().over("seat")
            require(table, name, same, "differs from an earlier row for this seat")


def _chances(
    table: Table, seat: Ints, correction: Correction
) -> tuple[list[str], Floats, list[str]]:
    """Return the parties that have a chance, smallest first, and their chances in each seat."""
    frame = table.frame
    price = 1 / frame["odds"].to_numpy()
    books = fair_prices(np.full(len(price), np.nan), price, seat, max_margin=correction.max_margin)
    held, party_name = frame["held_by"].is_not_null().to_numpy(), frame["party"]
    holder_row = np.full(seat.max() + 1, -1)
    holder_row[seat[held]] = np.flatnonzero(held)
    free = holder_row[seat] < 0
    for row in np.flatnonzero(free & (books.status[seat] != USABLE))[:1].tolist():
        total = np.nansum(price[seat == seat[row]])
        cause = _CAUSES[books.status[seat[row]]].format(seat=frame["seat"][row], total=total)
        advice = ": mend its odds, or name its winner in a `held_by` column"
        raise bad_cell(table.source, frame["row"][row], "odds", cause + advice)
    if held.any():
        party_name = party_name.zip_with(pl.Series(free), frame["held_by"][holder_row[seat]])
    party, first = numbered(party_name.to_frame(), ["party"])
    check_parties(len(first))
    chances = np.zeros((seat.max() + 1, len(first)))
    np.add.at(
        chances, (seat, party), np.where(free, np.fmax(correction.probabilities(books), 0), 1)
    )
    chances /= chances.sum(axis=1, keepdims=True)
    order = np.argsort(chances.sum(axis=0), kind="stable")
    notes = []
    if blank := np.count_nonzero(free & np.isnan(price)):
        notes.append(f"No chance is given to {counted(blank, 'candidate')} with no price.")
    if known := np.count_nonzero(holder_row >= 0):
        notes.append(f"The winner is taken as known in {counted(known, 'seat')}.")
    return party_name.gather(first[order]).to_list(), chances[:, order], notes


def _dependence(national: float, state: float) -> str:
    if not national + state:
        return "Seats are drawn independently, which understates the chance of a landslide."
    within = f" and {national + state:.2g} within a state" if state else ""
    return (
        f"A party's seats move together, with an assumed correlation of {national:.2g} "
        f"nationally{within}. Each seat keeps its own probabilities."
    )
