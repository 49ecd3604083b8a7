"""Linear limits on a set of variables, gathered piece by piece and kept as triplets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bets.arrays import Bools, Floats, Ints
from bets.compiled import compiled
from bets.markets.logic import spread

ROUNDING_ERROR = 1e-12
"""A limit that is passed by no more than this still holds."""


class Piece(NamedTuple):
    """Rows of a sparse matrix. As limits, the sum of value × x[column] is at most its bound."""

    row: Ints
    column: Ints
    value: Floats
    bound: Floats
    defines: Ints | None = None
    """The variable that each row holds up, if these rows define variables."""

    @classmethod
    def empty(cls, rows: int) -> "Piece":
        """Return some rows of zeros."""
        return cls(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0), np.zeros(rows))

    def masked(self, kept: Bools) -> "Piece":
        """Return the same rows with only some of the entries."""
        return Piece(self.row[kept], self.column[kept], self.value[kept], self.bound)

    def picked(self, rows: Ints) -> "Piece":
        """Return some rows, in this order, repeats included."""
        if not len(rows):
            return Piece.empty(0)
        counts = np.bincount(self.row, minlength=len(self.bound))
        row, place = spread(counts[rows])
        at = self.row.argsort(kind="stable")[(counts.cumsum() - counts)[rows][row] + place]
        return Piece(row, self.column[at], self.value[at], self.bound[rows])

    def negated(self) -> "Piece":
        """Return minus each sum and each bound."""
        return self._replace(value=-self.value, bound=-self.bound)

    def plus(self, row: Ints, column: Ints, value: Floats) -> "Piece":
        """Return the same rows with more entries."""
        row, column = np.append(self.row, row), np.append(self.column, column)
        return Piece(row, column, np.append(self.value, value), self.bound)

    def left(self, x: Floats) -> Floats:
        """Return each row's sum."""
        return _product(self.row, self.column, self.value, x, len(self.bound))

    def transposed(self, amounts: Floats, size: int) -> Floats:
        """Return each of so many variables' sum, over these amounts of the rows."""
        return _product(self.column, self.row, self.value, amounts, size)

    def dense(self, columns: Ints, size: int) -> tuple[Ints, Floats]:
        """Return the rows that touch some of the variables, and their matrix on those."""
        touched, row, column, value = self._on(columns, size)
        matrix = np.bincount(row * len(columns) + column, value, len(touched) * len(columns))
        return touched, matrix.astype(float).reshape(len(touched), len(columns))

    def sparse(self, columns: Ints, size: int) -> tuple[Ints, Any]:
        """Return the same with a sparse matrix."""
        from scipy.sparse import csr_array

        touched, row, column, value = self._on(columns, size)
        return touched, csr_array((value, (row, column)), shape=(len(touched), len(columns)))

    def _on(self, columns: Ints, size: int) -> tuple[Ints, Ints, Ints, Floats]:
        place, touched = np.full(size, -1), np.zeros(len(self.bound), bool)
        place[columns] = np.arange(len(columns))
        inside = np.flatnonzero(place[self.column] >= 0)
        touched[self.row[inside]] = True
        row = (touched.cumsum() - 1)[self.row[inside]]
        return np.flatnonzero(touched), row, place[self.column[inside]], self.value[inside]


def _product(row: Ints, column: Ints, value: Floats, x: Floats, size: int) -> Floats:
    # One layout for each array, so that the loop is compiled once.
    same = np.ascontiguousarray
    sums = np.zeros(size)
    _add_products(
        same(row, np.intp), same(column, np.intp), same(value, float), same(x, float), sums
    )
    return sums


@compiled
def _add_products(row: Ints, column: Ints, value: Floats, x: Floats, sums: Floats) -> None:
    for at in range(len(row)):
        sums[row[at]] += value[at] * x[column[at]]


def single_row(values: Floats, bound: float) -> Piece:
    """Return one row over the first variables."""
    column = np.flatnonzero(values)
    return Piece(np.zeros_like(column), column, values[column], np.array([bound]))


def stacked(pieces: Sequence[Piece]) -> Piece:
    """Return some pieces as one, each below the last."""
    starts = np.cumsum([0, *(len(piece.bound) for piece in pieces)])
    return Piece(
        np.concatenate([piece.row + start for piece, start in zip(pieces, starts, strict=False)]),
        np.concatenate([piece.column for piece in pieces]),
        np.concatenate([piece.value for piece in pieces]),
        np.concatenate([piece.bound for piece in pieces]),
    )


def defining(sums: Piece, variables: Ints) -> Piece:
    """Return rows that hold each of these variables above a sum plus its `bound`."""
    rows = sums.plus(np.arange(len(variables)), variables, np.full(len(variables), -1.0))
    return rows._replace(bound=-sums.bound, defines=variables)


class Variables:
    """Variables and the rows that define them, as they are added."""

    def __init__(self, upper: Floats) -> None:
        self.lower, self.upper = np.zeros(len(upper)), upper.copy()
        self.pieces: list[Piece] = []

    def add(self, lower: Floats, upper: Floats) -> Ints:
        """Add variables with these bounds, and return their numbers."""
        self.lower, self.upper = np.append(self.lower, lower), np.append(self.upper, upper)
        return np.arange(len(self.lower) - len(lower), len(self.lower))

    def add_largest(self, sums: Piece, owner: Ints, floor: float) -> Ints:
        """Add variables, each at least the floor and every sum that it owns, with its `bound`."""
        if not len(owner):
            return owner
        ends = sums.value * self.lower[sums.column], sums.value * self.upper[sums.column]
        low, high = np.full((2, owner.max() + 1), floor)
        for limit, end in ((low, np.minimum(*ends)), (high, np.maximum(*ends))):
            np.maximum.at(limit, owner, np.bincount(sums.row, end, len(owner)) + sums.bound)
        added = self.add(low, high)
        self.pieces.append(defining(sums, added[owner]))
        return added


@dataclass(frozen=True)
class Region:
    """Where the variables may lie. Every bound is finite, so that a gap can be proven."""

    lower: Floats
    upper: Floats
    pieces: tuple[Piece, ...] = field(repr=False)

    @cached_property
    def rows(self) -> Piece:
        """All the pieces as one."""
        return stacked(self.pieces)

    def adding(self, *pieces: Piece) -> "Region":
        """Return the region cut by more rows."""
        return Region(self.lower, self.upper, self.pieces + pieces)

    def slack(self, x: Floats) -> Floats:
        """Return the room left in each row."""
        return self.rows.bound - self.rows.left(x)

    def charge(self, duals: Floats) -> Floats:
        """Return what the rows charge each variable at these duals."""
        return self.rows.transposed(duals, len(self.lower))

    def complete(self, trades: Floats) -> Floats:
        """Return all variables given the first ones: each later one as low as its rows allow."""
        x = self.lower.copy()
        x[: len(trades)] = trades
        for piece in self.pieces:
            if piece.defines is not None:
                np.maximum.at(x, piece.defines, piece.left(x) + x[piece.defines] - piece.bound)
        return x
