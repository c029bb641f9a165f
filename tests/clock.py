"""A clock that only the timed programs move, so that no verdict rests on this machine's speed.

It is the size of the file that TEST_CLOCK names: a program takes a millisecond for each byte that it appends.
"""

import itertools
import os

VARIABLE = "TEST_CLOCK"


def reader():
    """Stands in for `time.perf_counter`. Each reading takes a microsecond, so that nothing takes no time."""
    path, readings = os.environ[VARIABLE], itertools.count()
    return lambda: os.path.getsize(path) / 1e3 + next(readings) / 1e6


def command(milliseconds):
    return f"sh -c 'printf %{milliseconds}s >> \"${VARIABLE}\"'"


def statement(milliseconds):
    """In C, with stdio.h and stdlib.h."""
    return f'fprintf(fopen(getenv("{VARIABLE}"), "a"), "%{milliseconds}s", "");'
