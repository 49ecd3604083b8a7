"""A user's tables and options, gathered into what the optimizer works on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from bets.arrays import Bools, Floats
from bets.data.tables.matching import named_like
from bets.data.tables.read import (
    Reading,
    Source,
    is_one_table,
    read_outcomes,
    read_positions,
    read_quotes,
)
from bets.errors import InputError
from bets.markets.account import Account
from bets.markets.book import Book, make_book, one_sided, venues_of
from bets.markets.names import folded, near_matches
from bets.markets.tables import Table
from bets.markets.trust import Trust
from bets.markets.venues import VENUES, Terms, Venue
from bets.optimizer.events.model import Model
from bets.optimizer.goal import Goal
from bets.optimizer.inputs.cash import funded, waiting
from bets.optimizer.inputs.holdings import Held, hold
from bets.optimizer.inputs.listing import Listing, listing_of
from bets.optimizer.inputs.models import Models, Simulation, build
from bets.optimizer.inputs.plausible import Market, costs_after_fees
from bets.optimizer.inputs.record import with_record
from bets.optimizer.inputs.setup import Setup
from bets.optimizer.inputs.wording import few
from bets.options import sort_options

Outcomes = Source | Sequence[Source] | Mapping[str, Source] | None
Quotes = Source | Sequence[Source] | None


@dataclass(frozen=True)
class Situation:
    """One book, one account, and the models that choose and judge the stakes."""

    book: Book
    account: Account
    goal: Goal
    setup: Setup
    trust: Trust | None
    """What the model has earned, if it has a record."""
    quotes: Table
    listing: Listing
    """What the tables say of each of the book's contracts."""
    model: Model
    """What the stakes are chosen on."""
    judges: Mapping[str, Model]
    """What the stakes are judged on, the main model first."""
    remodel: Callable[[Setup], Models]
    """Builds the models again under other options, such as another `blend`."""
    labels: Mapping[str, Mapping[tuple[str, str], str]]
    """The `title` and the `id` of each contract at each venue, by their names, where given."""
    simulations: tuple[Simulation, ...]
    """The tables of outcomes behind the main judge."""
    assumed: Bools
    """Contracts whose cases rest on more than logic, and so prove no arbitrage with their group:
    those only seen to exclude each other, and markets scaled up to leave no other winner."""
    discount: Floats
    """For each contract, what 1 paid at its settlement is worth today."""
    interest: float
    """The yearly rate behind `discount`, or 0 if it does not come from dates of settlement."""
    today: str | None
    """The day from which that interest runs, if the quotes have no time."""
    unquoted: tuple[dict[str, Any], ...]
    """The rows of the positions that are left out, as they have settled or are not quoted."""
    notes: tuple[str, ...]

    @property
    def judge(self) -> Model:
        """The model behind the headline figures."""
        return next(iter(self.judges.values()))

    def in_odds(self, venue: Venue) -> bool:
        """Say whether the user thinks of this venue's prices as odds."""
        plain = venue.name == "none" and not (venue.fee_rate or venue.quantity_step)
        return venue.by_odds or (plain and self.quotes.by_odds)

    @property
    def fees(self) -> str:
        """Which fees and caps apply."""
        terms = dict.fromkeys(venue.describe() for venue in self.book.venues)
        return ". ".join(list(terms)[:6]) + (
            f". And {len(terms) - 6} more" if len(terms) > 6 else ""
        )


def gather(outcomes: Outcomes, quotes: Quotes, options: Mapping[str, Any]) -> Situation:
    """Read the tables, check them against each other, and build the models."""
    setup, goal, terms, reading = sort_options(options, Setup, Goal, Terms, Reading)
    setup, trust, about_trust = with_record(setup, options)
    goal.check_chance(options)
    if setup.cash is not None and options.get("bankroll") is not None:
        raise InputError("--cash gives the money at each venue in place of --bankroll: pass one")
    if quotes is None:
        raise InputError("--quotes is missing: give a table of contracts and prices, or a study")
    table = read_quotes(quotes, reading, forecasts=setup.forecasts)
    tables = {
        name: read_outcomes(source, reading) for name, source in _named(outcomes, setup).items()
    }
    held = Held(make_book(table, terms))
    if setup.positions is not None:
        positions = named_like(read_positions(setup.positions, reading), table)
        held = hold(held.book, table, positions, terms, tables.values())
    book = held.book
    account, about_cash = funded(book, held.lots, setup)
    if account.cash == 0 and not account.lots:
        option = "--bankroll" if setup.cash is None else "--cash"
        raise InputError(f"{option} is 0 and nothing is held, so there is nothing to bet with")
    wait = waiting(book, table, setup, options)
    notes = [*table.notes, *(note for each in tables.values() for note in each.notes)]
    notes += [*held.notes, *about_cash, *wait.notes, *one_sided(table, terms)]

    listing = listing_of(table, book)
    plain = ~_marked(book, table, "from_venue") & (table.venue is None)
    market = Market(np.array(book.best()), costs_after_fees(book), _vouched(listing, setup), plain)
    withdrawn = _marked(book, table, "withdrawn")
    remodel = partial(build, listing, market, withdrawn, tables, goal=goal, reading=reading)
    models = remodel(setup)
    model = models.chooser
    notes += models.notes
    if not model.priced.any():
        raise InputError(
            f"{table.source}: no contract can be priced. Each needs a `rule`, or a column of its "
            "name in the outcomes, or with no outcomes a `probability`"
        )
    if names := [book.contracts[each] for each in np.flatnonzero(~model.priced)]:
        notes.append(f"Unpriced by the model, and so never traded: {few(names)}.")
    if any(not model.priced[book.index[lot.contract]] for lot in account.lots):
        notes.append(
            "Unpriced holdings keep their present value in the figures, and count as at risk."
        )
    for venue in {venue.name: venue for venue in book.venues}.values():
        usual = VENUES[venue.name].max_stake if venue.name in VENUES else None
        if usual and usual < (venue.max_stake or 0):
            notes.append(f"--max-stake is above {venue.name}'s usual cap of {usual:,g}.")
    notes.append(about_trust)
    return Situation(
        book=book,
        account=account,
        goal=goal,
        setup=setup,
        trust=trust,
        quotes=table,
        listing=listing,
        model=model,
        judges=models.judges,
        remodel=remodel,
        labels=_labels(table, terms),
        simulations=models.simulations,
        assumed=models.assumed,
        discount=wait.discount,
        interest=wait.interest,
        today=wait.today,
        unquoted=held.unquoted,
        notes=tuple(notes),
    )


def _labels(quotes: Table, terms: Terms) -> dict[str, dict[tuple[str, str], str]]:
    frame = quotes.frame
    if not (columns := [name for name in ("title", "id") if name in frame.columns]):
        return {}
    venues, number = venues_of(quotes, terms)
    names = [venues[each].name for each in number.tolist()]
    keys = list(zip(frame["contract"].to_list(), names, strict=True))
    return {
        name: {key: text for key, text in zip(keys, frame[name].to_list(), strict=True) if text}
        for name in columns
    }


def _vouched(listing: Listing, setup: Setup) -> Bools:
    """Say which contracts are in markets that the user or a study vouches for."""
    vouched = np.full(len(listing), setup.study_markets)
    for name in [setup.vouch] if isinstance(setup.vouch, str) else setup.vouch:
        known = [listing.frame["market"], listing.scope, listing.frame["contract"]]
        meant = folded(pl.Series([name]))[0]
        named = np.any([folded(each) == meant for each in known], axis=0)
        if not named.any():
            near = near_matches(name, known[0].unique(maintain_order=True))
            raise InputError(f"--vouch names no market of {listing.source}: {name!r}. {near}")
        vouched |= np.isin(listing.market, listing.market[named])
    return vouched


def _marked(book: Book, quotes: Table, column: str) -> Bools:
    """Say which contracts have a row in which a flag is true."""
    marked = np.zeros(len(book.contracts), bool)
    if column in quotes.frame.columns:
        names = quotes.frame["contract"].filter(quotes.frame[column])
        marked[[book.index[name] for name in names.to_list()]] = True
    return marked


def _named(outcomes: Outcomes, setup: Setup) -> dict[str, Any]:
    if outcomes is not None and is_one_table(outcomes):
        return {setup.model_name: outcomes}
    if outcomes is None or isinstance(outcomes, Mapping):
        return dict(outcomes or {})
    sources = list(outcomes) if isinstance(outcomes, list | tuple) else [outcomes]
    if len(sources) == 1:
        return {setup.model_name: sources[0]}
    names = [Path(each).stem if isinstance(each, str | Path) else "" for each in sources]
    if len(set(names)) < len(names) or not all(names):
        names = [f"{name or 'model'} {place}" for place, name in enumerate(names, 1)]
    return dict(zip(names, sources, strict=True))
