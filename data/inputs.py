"""What a command has read: its files, the options that it used, and the names that it checked."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from os import PathLike
from pathlib import Path
from typing import Any

from bets.errors import InputError

_OPEN: ContextVar[tuple[dict[Path, None], ...]] = ContextVar("recordings", default=())
_HEEDED: ContextVar[tuple[set[object], ...]] = ContextVar("heeded", default=())
_WORKED: ContextVar[dict[object, list[Any]] | None] = ContextVar("worked", default=None)


@contextmanager
def recording() -> Iterator[dict[Path, None]]:
    """Yield the absolute paths of the input files opened inside the block, in order, as keys."""
    paths: dict[Path, None] = {}
    token = _OPEN.set((*_OPEN.get(), paths))
    try:
        yield paths
    finally:
        _OPEN.reset(token)


def record(path: str | PathLike[str]) -> None:
    """Note that an input file is being read."""
    for paths in _OPEN.get():
        paths[Path(path).resolve()] = None


def read_saved(path: Path) -> Any:
    """Return the JSON that a run saved."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON") from None


@contextmanager
def heeding() -> Iterator[set[object]]:
    """Yield the reading options, and the pairs in `--columns`, that have an effect in the block."""
    heeded: set[object] = set()
    token, worked = _HEEDED.set((*_HEEDED.get(), heeded)), _WORKED.set({})
    try:
        yield heeded
    finally:
        _HEEDED.reset(token)
        _WORKED.reset(worked)


def worked_out(work: object) -> list[Any]:
    """Return the running command's list of what some work has found, to search and to add to.

    A command's tables often hold the same names, which then need be looked at only once.
    """
    found = _WORKED.get()
    return [] if found is None else found.setdefault(work, [])


def heed(option: object) -> None:
    """Note that a reading option has had an effect, or that a note has said why it had none."""
    for heeded in _HEEDED.get():
        heeded.add(option)
