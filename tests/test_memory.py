import os
import platform
import subprocess
import sys

import pytest

CODE = """
import resource
from bets.memory import expect_arrays

def page_faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(10):
        [b"x" * size for size in [200_000] * 20]
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

before = page_faults()
expect_arrays()
print(before, page_faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the behaviour is glibc's")
def test_freed_memory_is_reused_once_arrays_are_expected():
    usual = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    printed = subprocess.check_output([sys.executable, "-c", CODE], env=usual)
    before, after = map(int, printed.split())
    assert 5 * after < before
