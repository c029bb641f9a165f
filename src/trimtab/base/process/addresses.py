"""Turns off address randomisation for the programs that this thread starts."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ASK = 0xFFFFFFFF
_NO_RANDOMIZE = 0x0040000  # see personality(2)


def _personality(value: int) -> int:
    return int(ctypes.CDLL(None).personality(ctypes.c_ulong(value))) if sys.platform == "linux" else -1


@contextmanager
def fixed_addresses(wanted: bool) -> Iterator[bool]:
    """Says whether it took effect: a container may forbid it."""
    before = _personality(_ASK) if wanted else -1
    fixed = before != -1 and _personality(before | _NO_RANDOMIZE) != -1
    try:
        yield fixed
    finally:
        if fixed:
            _personality(before)
