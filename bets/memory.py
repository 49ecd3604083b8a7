"""Keeping freed memory for the next array, where glibc would return it to the system at once.

Memory that comes back from the system is paged in afresh, which can cost more than the arithmetic.
"""

import ctypes
import os
import platform
from functools import cache

_LARGEST_KEPT = 31 << 20
"""Just under the largest block that glibc will agree to keep."""
_FREED_KEPT, _LARGEST_BY_DEFAULT = 256 << 20, 128 << 10
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
"""Settings of `mallopt`: how much freed memory is kept, and the largest block of it."""


@cache
def expect_arrays() -> None:
    """Free one large, untouched block. glibc then keeps up to twice that much for reuse."""
    bytes(_LARGEST_KEPT)


def override_trimming(busy: bool) -> None:
    """While `busy`, set aside the MALLOC_TRIM_THRESHOLD_ with which Dask starts its workers.

    That setting stops glibc from adapting, and makes a replay take half as long again.
    """
    usual = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if usual.isdecimal() and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, _FREED_KEPT if busy else int(usual))
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT if busy else _LARGEST_BY_DEFAULT)
