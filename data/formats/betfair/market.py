"""What Betfair's files share: the names of a market, its event, its runners and their lines."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

from bets.data.formats.format import Batch, Row, cover, moment, two_sided

Runner = tuple[int, float]
"""A selection and its handicap, since one selection has many lines in a handicap market."""
WITHDRAWN = ("REMOVED", "REMOVED_VACANT")
_RACING = ("7", "4339")
"""The event types of horses and greyhounds."""
_QUANTITIES = {"ASIAN_HANDICAP": "margin", "ALT_TOTAL_GOALS": "total"}


@dataclass
class Market:
    """What is known of a market, from whichever files speak of it."""

    id: str
    name: str | None = None
    kind: str | None = None
    event: str | None = None
    event_id: str | None = None
    sport: str | None = None
    start: str | None = None
    winners: int | None = None
    """How many runners it pays on. Betfair writes 0 for any number."""
    names: dict[int, str] = field(default_factory=dict)
    shared_names: set[str] = field(default_factory=set)
    opposite: dict[Runner, Runner] = field(default_factory=dict)
    """The other side of each line, if the market is two sides at one or more lines."""
    first: int | None = None
    """The selection that is listed first, which is the home side of a handicap."""

    def learn(self, definition: Mapping[str, Any]) -> None:
        """Take what a stream's market definition says."""
        self.name = definition.get("name", self.name)
        self.kind = definition.get("marketType", self.kind)
        self.event = definition.get("eventName", self.event)
        self.event_id = definition.get("eventId", self.event_id)
        self.sport = definition.get("eventTypeId", self.sport)
        self.start = definition.get("marketTime", self.start)
        runners = definition.get("runners") or ()
        self.learn_names({each["id"]: each["name"] for each in runners if each.get("name")})
        listed = ((each["id"], each.get("hc", 0)) for each in runners)
        self.learn_field(listed, definition.get("numberOfWinners"))

    def learn_names(self, names: Mapping[int, str]) -> None:
        """Name the selections that have no name yet."""
        self.names = {selection: name.strip() for selection, name in names.items()} | self.names
        self.shared_names = {name for name, n in Counter(self.names.values()).items() if n > 1}

    def learn_field(self, runners: Iterable[Runner], winners: int | None) -> None:
        """Take the number of winners, and pair the two sides of each line."""
        self.winners = self.winners if winners is None else winners
        listed = list(runners)
        sides = list(dict.fromkeys(selection for selection, _ in listed))
        if len(sides) == 2 and any(line for _, line in listed):
            # Over 2.5 faces Under 2.5, but Home -1 faces Away +1.
            sign = 1 if all(line > 0 for _, line in listed) else -1
            pairs = {(side, line): (sum(sides) - side, sign * line) for side, line in listed}
            if {*pairs.values()} == {*pairs}:
                self.opposite, self.first = pairs, sides[0]

    def labels(self, runner: Runner) -> Row:
        """Return what names a runner's rows. No other market's runner has its `contract`."""
        selection, line = runner
        name = self.names.get(selection, str(selection))
        if name in self.shared_names:
            name += f" #{selection}"
        title = ": ".join(filter(None, [self.event, self.name]))
        winners = None if self.winners is None else float(self.winners or inf)
        row: Row = {"winners": winners}
        if runner in self.opposite:
            row = {"winners": 1.0, "cover": self._cover(runner)}
            if len(self.opposite) > 2:
                _, own = runner if selection == self.first else self.opposite[runner]
                title = f"{title} {own + 0:+g}".strip()
        return row | {
            "contract": f"{name}{f' {line:+g}' if line else ''} ({self.id})",
            "market": f"{title} ({self.id})" if title else self.id,
            "event": self._event(),
            "id": f"{self.id}/{selection}{f'/{line:g}' if line else ''}",
        }

    def _event(self) -> str | None:
        # Betfair's event is the whole meeting, whose races do not move together.
        if self.event_id and str(self.sport) in _RACING and self.start:
            return f"{self.event_id} {moment(self.start):%H:%M}"
        return self.event_id or (self.id if len(self.opposite) > 2 else None)

    def _cover(self, runner: Runner) -> str | None:
        selection, line = runner
        # A match has handicaps on corners, sets and more, each of which is another quantity.
        quantity = _QUANTITIES.get(self.kind or "", f"value_{self.id.rpartition('.')[2]}")
        if not (line > 0 and self.opposite[runner][1] == line):
            return cover(quantity, 1 if selection == self.first else -1, line)
        name = self.names.get(selection, "").lower()
        sign = name.startswith("over") - name.startswith("under")
        return cover(quantity, sign, -sign * line) if sign else None

    def note_if_unnamed(self, batch: Batch) -> None:
        """Say how to get the runners' names, if no file has given them."""
        if not self.names:
            batch.note(
                "Runners go by their selection ids, since their names are only in the market "
                "catalogue. Pass the listMarketCatalogue reply for these markets as --companion."
            )


def catalogued(batch: Batch) -> dict[str, Market]:
    """Return the markets in a batch's catalogues, by id."""
    found = {}
    for piece in batch.of("betfair-catalogue"):
        entry = piece.value
        event, described = entry.get("event") or {}, entry.get("description") or {}
        market = found[entry["marketId"]] = Market(
            entry["marketId"],
            entry["marketName"],
            described.get("marketType"),
            event.get("name"),
            event.get("id"),
            (entry.get("eventType") or {}).get("id"),
            entry.get("marketStartTime") or described.get("marketTime"),
        )
        runners = entry.get("runners") or ()
        market.learn_names({each["selectionId"]: each["runnerName"] for each in runners})
        market.learn_field(((r["selectionId"], r.get("handicap") or 0) for r in runners), None)
    return found


def offers(back: Any, back_size: Any, lay: Any, lay_size: Any) -> Row:
    """Return odds and backers' stakes as prices and units. Takes columns or expressions."""
    return two_sided(1 / back, 1 / lay, back * back_size, lay * lay_size)
