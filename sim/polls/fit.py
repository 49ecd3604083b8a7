"""Weighted least squares on SciPy, and the columns of a table as its predictors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import linalg

from bets.arrays import Floats, Ints
from bets.data.cells.sheet import key
from bets.errors import InputError
from bets.markets.tables import Table
from bets.sim.checks import require

MOST_TERMS = 200
_SINGULAR = 1e-9

Groups = Sequence[Ints]
"""The rows of each group. Groups of one size are stacked, so that they are solved together."""


@dataclass(frozen=True)
class Fit:
    """A fitted line. Residuals and the basis are scaled by the square root of each weight."""

    coefficients: Floats
    residuals: Floats
    basis: Floats
    """Orthonormal columns that span the predictors."""
    inverse: Floats
    """Turns coordinates in the basis into coefficients."""

    @property
    def variance(self) -> float:
        """The residual variance of a row of weight 1."""
        return float(self.residuals @ self.residuals) / (len(self.basis) - len(self.inverse))

    @property
    def leverage(self) -> Floats:
        return np.asarray((self.basis**2).sum(axis=1))

    def standard_errors(self, rows: Floats) -> Floats:
        """Return the standard error of each row's combination of the coefficients."""
        return np.asarray(np.sqrt(self.variance * ((rows @ self.inverse) ** 2).sum(axis=1)))

    def clustered_errors(self, groups: Groups) -> Floats:
        """Return standard errors that let the rows of a group miss together."""
        scores = np.vstack(
            [(self.residuals[rows, None].mT @ self.basis[rows])[:, 0] for rows in groups]
        )
        (count, terms), clusters = self.basis.shape, len(scores)
        small_sample = clusters / (clusters - 1) * (count - 1) / (count - terms)
        return np.asarray(np.sqrt(small_sample * ((scores @ self.inverse.T) ** 2).sum(axis=0)))

    def held_out(self, groups: Groups | None = None) -> Floats:
        """Return the residuals of each row, or each group, under a fit that leaves it out.

        They are NaN where the other rows cannot fix every coefficient.
        """
        if groups is None:
            rest = 1 - self.leverage
            return self.residuals / np.where(rest > _SINGULAR, rest, np.nan)
        missed = np.full_like(self.residuals, np.nan)
        for rows in groups:
            own, residuals = self.basis[rows], self.residuals[rows, None]
            # Woodbury's identity gives the same answer from a system of either size.
            if own.shape[1] <= own.shape[2]:
                missed[rows, None] = _solve_rest(own @ own.mT, residuals)
            else:
                missed[rows, None] = residuals + own @ _solve_rest(own.mT @ own, own.mT @ residuals)
        return missed


def _solve_rest(gram: Floats, right: Floats) -> Floats:
    """Solve (I - gram) x = right for a stack of symmetric matrices, with NaN where singular."""
    values, vectors = np.linalg.eigh(np.eye(gram.shape[1]) - gram)
    values[values[:, 0] <= _SINGULAR] = np.nan
    return np.asarray(vectors @ (vectors.mT @ right / values[..., None]))


def fit(design: Floats, target: Floats, weights: Floats, terms: Sequence[str], source: str) -> Fit:
    """Fit by weighted least squares, or say which of the named terms cannot be told apart."""
    if len(target) <= len(terms):
        raise InputError(
            f"{source} has {len(target)} usable rows, too few to fit {len(terms)} coefficients"
        )
    root = np.sqrt(weights)
    scaled = design * root[:, None]
    lengths = np.linalg.norm(scaled, axis=0)
    lengths[lengths == 0] = 1
    basis, triangle = linalg.qr(scaled / lengths, mode="economic", overwrite_a=True)
    if (idle := linalg.null_space(triangle, rcond=1e-9)).size:
        tied = [term for term, part in zip(terms, abs(idle).max(1), strict=True) if part > 1e-7]
        named = [term for term in tied if term != terms[0]]
        cause = "never varies: drop it" if len(named) == 1 else "are collinear: drop one"
        raise InputError(f"{source}: among the rows fitted, {', '.join(named)} {cause}")
    inverse = linalg.solve_triangular(triangle, np.eye(len(terms))) / lengths[:, None]
    coordinates = basis.T @ (target * root)
    return Fit(inverse @ coordinates, target * root - basis @ coordinates, basis, inverse)


def names_in(predictors: str | Sequence[str]) -> list[str]:
    """Return column names given as a list, or as text with commas."""
    listed = predictors.split(",") if isinstance(predictors, str) else predictors
    return [str(name).strip() for name in listed if str(name).strip()]


def heading(table: Table, name: str) -> str:
    """Return the table's own spelling of a column's name."""
    columns = [column for column in table.frame.columns if column != "row"]
    for column in columns:
        if key(column) == key(name):
            return column
    raise InputError(f"{table.source} has no column {name} among {', '.join(columns[:30])}")


def design_of(table: Table, predictors: Sequence[str]) -> tuple[Floats, list[str]]:
    """Return the intercept and predictors, with NaN for a blank, and the name of each.

    A column of text gives a 0 or 1 column for each of its values but the first.
    """
    columns, terms = [np.ones(table.frame.height)], ["intercept"]
    for name in (heading(table, predictor) for predictor in predictors):
        values = table.frame[name]
        if values.dtype == pl.Boolean or values.dtype.is_numeric():
            columns.append(values.cast(pl.Float64).to_numpy())
            require(table, name, ~pl.Series(np.isinf(columns[-1])), "is not a finite number")
            terms.append(name)
            continue
        values = values.cast(pl.String)
        numeric = values.cast(pl.Float64, strict=False).is_not_null()
        if numeric.any():
            require(table, name, numeric | values.is_null(), "is not a number, as other rows are")
        levels = values.drop_nulls().unique().sort()
        if len(terms) + len(levels) > MOST_TERMS:
            raise InputError(f"{table.source}: {name} has {len(levels):,} values, too many to fit")
        for level in levels[1:] if len(levels) > 1 else levels:
            columns.append((values == level).cast(pl.Float64).to_numpy())
            terms.append(f"{name}={level}")
    if len(terms) > MOST_TERMS:
        raise InputError(f"a regression takes at most {MOST_TERMS} terms")
    return np.column_stack(columns), terms
