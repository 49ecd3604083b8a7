"""What every command returns: a frozen record whose fields are its JSON keys."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

# `field(metadata=LONG, repr=False)` marks a table that is saved with the run but kept out of JSON.
LONG = {"long": True}


@dataclass(frozen=True, kw_only=True)
class Result:
    """A command's answer. Fields are numbers, text, small records or Polars tables."""

    notes: tuple[str, ...] = ()
    """What was assumed or left out, in sentences for the user."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            f.name: plain(getattr(self, f.name)) for f in fields(self) if "long" not in f.metadata
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        """Return every table by name, the long ones too."""
        values = {f.name: getattr(self, f.name) for f in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pl.DataFrame)}

    def _repr_html_(self) -> str:
        """Show the figures, the short tables and the notes in a notebook."""
        from html import escape

        figures, tables = [], []
        for f in fields(self):
            value = getattr(self, f.name)
            if not isinstance(value, pl.DataFrame):
                if f.name != "notes" and value is not None:
                    text = f"{value:,.8g}" if isinstance(value, float) else str(value)
                    figures.append(f"<tr><th>{f.name}</th><td>{escape(text)}</td></tr>")
            elif value.height and "long" not in f.metadata:
                with pl.Config(tbl_rows=40, fmt_str_lengths=80, tbl_hide_column_data_types=True):
                    tables.append(f"<h4>{f.name}</h4>{value._repr_html_()}")
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        # Jupyter takes text between two dollar signs for TeX, except under these classes.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><h3>{type(self).__name__}</h3>'
            f"<table>{''.join(figures)}</table>{''.join(tables)}<ul>{notes}</ul></div>"
        )


@dataclass(frozen=True, kw_only=True)
class Deferred(Result):
    """A result whose tables may be given as functions, each called when it is first read.

    A sweep, or a loop over plans, reads only a few figures.
    """

    if not TYPE_CHECKING:

        def __getattribute__(self, name: str) -> Any:
            value = object.__getattribute__(self, name)
            if isinstance(value, FunctionType | partial) and name in vars(self):
                object.__setattr__(self, name, value := value())
            return value

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in vars(self)}


def later(make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """Mark a table of a `Deferred` that is made only if it is read."""
    return cast(pl.DataFrame, make)


def plain(value: Any) -> Any:
    """Return a value in JSON's own types. JSON has no infinity or NaN, so those become null."""
    if value is None or type(value) in (str, int, bool):  # Most values are cells, so ask first.
        return value
    match value:
        case float():
            return float(value) if math.isfinite(value) else None
        case Result():
            return value.to_dict()
        case pl.DataFrame():
            return plain(value.to_dicts())
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case np.ndarray() | np.generic():
            return plain(value.tolist())
        case date():
            return value.isoformat()
        case Path():
            return str(value)
        case _ if is_dataclass(value):
            return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
    return value
