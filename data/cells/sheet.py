"""A table as it was handed to us, before its cells mean anything."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import polars as pl

from bets.data.cells.headings import UNNAMED, Layout, headings, key, match, unit
from bets.data.reading import Reading
from bets.errors import InputError, bad_cell
from bets.markets.tables import Table

__all__ = ["UNNAMED", "Layout", "MissingColumnError", "Sheet", "headings", "key", "unit"]


class MissingColumnError(InputError):
    """A table lacks a column. `cause` says so without any advice."""

    name = cause = ""


def columns_option(pairs: Iterable[tuple[str, str]]) -> str:
    """Return a `--columns` that can be pasted into a shell."""
    return "--columns " + shlex.quote(",".join(f"{ours}={theirs}" for ours, theirs in pairs))


@dataclass
class Sheet:
    """Cells under trimmed headings, with each row's place in the source."""

    frame: pl.DataFrame
    source: str
    reading: Reading
    rows: pl.Series | int = 2
    """The line of each row, or of the first if the rest follow it."""
    separator: str | None = None
    """What separates the cells of a text file."""
    notes: list[str] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    """The heading of each column that we know, by our name for it."""
    ignored: set[str] = field(default_factory=set)
    """Our names that `--columns` gives to no column, as `venue=` does."""

    layout: Layout = field(default_factory=lambda: Layout("table"))
    sides: list[str] = field(default_factory=list)
    """The sides of a table that had a row for each match, and now has one for each in turn."""
    as_loaded: "Sheet | None" = None
    """The sheet before `--columns` was applied."""
    unrepeated: set[str] = field(default_factory=set)
    """The headings under which all names are known to differ."""
    parsed: dict[str, Any] = field(default_factory=dict)
    """What has been read already, where one sheet is read as several tables."""

    def match(self, layout: Layout) -> None:
        """Find the columns that a layout knows, by `--columns` and then by their headings."""
        self.layout, self.headings, self.ignored, self.parsed = layout, {}, set(), {}
        self.unrepeated = set()
        match(self, layout)

    def side(self) -> pl.Series:
        """Return each row's place among the `sides`."""
        return pl.int_range(self.frame.height, eager=True) % len(self.sides)

    def is_lone(self, name: str) -> bool:
        """Return whether a match has one such column, and not one for each of its `sides`."""
        if not self.sides or self.as_loaded is None:
            return False
        return self.headings.get(name) in self.as_loaded.frame.columns

    def mirrored(self, name: str, values: pl.Series, opposite: pl.Series) -> pl.Series:
        """Give a lone column's values to the first side, and their opposite to the last of two."""
        if not self.is_lone(name):
            return values
        side = self.side()
        values = values.zip_with(side == 0, opposite)
        return values if len(self.sides) == 2 else values.set(side > 0, None)

    def __contains__(self, name: str) -> bool:
        return name in self.headings

    def __getitem__(self, name: str) -> pl.Series:
        """Return a column by our name for it. The series keeps the user's heading."""
        if name not in self.headings:
            raise self.missing(name)
        return self.frame.get_column(self.headings[name])

    def chosen(self, name: str) -> bool:
        """Return whether `--columns` says which column this is."""
        return any(key(ours) == name for ours, _ in self.reading.renames())

    def columns_with(self, name: str, heading: str, *, alone: bool = True) -> str:
        """Return the `--columns` passed, changed to give a heading to `name`, or to it `alone`."""
        pairs = [
            (ours, theirs)
            for ours, theirs in self.reading.renames()
            if key(ours) != name and not (alone and heading and key(theirs) == key(heading))
        ]
        return columns_option([*pairs, (name, heading)])

    @contextmanager
    def optional(self, name: str) -> Iterator[None]:
        """Add to any error the way to ignore a column, whose heading may mean something else."""
        try:
            yield
        except InputError as error:
            if self.chosen(name):
                raise
            advice = f"If the column means something else, pass {self.columns_with(name, '')}"
            raise InputError(f"{error}. {advice}") from None

    def keep(self, rows: pl.Series) -> None:
        """Leave only some rows, each with its line."""
        self.rows, self.frame = self.lines().filter(rows), self.frame.filter(rows)
        self.parsed = {}

    def others(self) -> list[str]:
        """Return the headings of the named columns that the layout does not know."""
        taken = set(self.headings.values())
        return [h for h in self.frame.columns if h not in taken and not h.startswith(UNNAMED)]

    def lines(self) -> pl.Series:
        """Return each row's line in the source."""
        if isinstance(self.rows, pl.Series):
            return self.rows
        return pl.int_range(self.rows, self.rows + self.frame.height, eager=True).alias("row")

    def all_of(self, value: Any, kind: Any = None) -> pl.Series:
        """Return a column with one value in every row."""
        return pl.Series([value], dtype=kind).new_from_index(0, self.frame.height)

    def line(self, index: int) -> int:
        """Return one row's line in the source."""
        return self.rows + index if isinstance(self.rows, int) else int(self.rows[index])

    def note(self, text: str) -> None:
        """Tell the user what was assumed, once."""
        if text not in self.notes:
            self.notes.append(text)

    def error(self, cause: str) -> InputError:
        """Return an error about the whole table."""
        return InputError(f"{self.source}: {cause}")

    def listed(self) -> str:
        """Return the headings as they were written, for a message."""
        columns = (self.as_loaded or self).frame.columns
        return ", ".join(each[:40] for each in columns[:20]) + ", ..." * (len(columns) > 20)

    def missing(self, name: str, hint: str = "") -> InputError:
        """Return the error for a column that is not there."""
        others = self.others()[:200]
        near = [each for each in others if name in key(each)] or get_close_matches(name, others, 1)
        cause = f"{self.source}: no {name} column{hint} among {self.listed()}"
        advice = self.columns_with(name, near[0] if near else "HEADING")
        error = MissingColumnError(f"{cause}. If it has another name, pass {advice}")
        error.name, error.cause = name, cause
        return error

    def refuse(self, wrong: pl.Series, cells: pl.Series, cause: str) -> None:
        """Raise for the first cell that is wrong. Its value takes the place of {} in `cause`."""
        if wrong.any():
            index = wrong.arg_true()[0]
            value = cells[index]
            shown = (
                f"{value:.10g}".replace("nan", "NaN") if isinstance(value, float) else str(value)
            )
            shown = shown[:60] + "..." * (len(shown) > 60)
            raise bad_cell(self.source, self.line(index), cells.name, cause.replace("{}", shown))

    def table(self, frame: pl.DataFrame) -> Table:
        """Return the clean frame with what was assumed on the way to it."""
        first = self.line(0) if self.frame.height else 2
        return Table(frame, self.source, tuple(self.notes), first_row=first)
