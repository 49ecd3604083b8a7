"""Marks for the functions that Numba compiles. Numba itself loads when the first one is called.

A `shared` function is plain Python to plain code and machine code to compiled code, so a rule is
written once. A `compiled` function always runs as machine code, which is kept on disk.
With NUMBA_DISABLE_JIT=1 both run as Python, for a debugger.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any
"""One row of `Records`, or any object with the same attributes."""
Records = Any
"""An array with a dtype from `record`."""


def record(**fields: type | tuple[type, int]) -> np.dtype[Any]:
    """Return the dtype of an array whose rows have these attributes."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def shared(function: Function) -> Function:
    """Let compiled code call a function. It may not make or return an array.

    In return it counts no references, which is most of the cost of a call.
    """
    vars(function)["_source"] = function
    return function


def compiled(function: Function) -> Function:
    """Run a function as machine code. Each new mix of argument types compiles it again."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return _machine_code(call)(*arguments)

    vars(call)["_source"] = function
    return cast(Function, call)


@functools.cache
def _machine_code(marked: Any) -> Any:
    from bets.toolchain import machine_code

    return machine_code(marked)
