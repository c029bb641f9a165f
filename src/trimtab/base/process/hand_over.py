"""Starts a program on Linux so that its peak memory is its own. The caller must be a subreaper."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

# Linux counts the memory of the process that forked a program in that program's peak, so a child of
# Python would never show less than Python's own. A tiny shell forks it instead, and is killed, which
# hands the grandchild to us to wait for. The grandchild waits for a line, so that all this is off the
# clock. The workload's words are passed as arguments; no shell interprets them.
_HAND_OVER = """(
  read -r TRIMTAB_PID TRIMTAB_REST </proc/self/stat; echo "$TRIMTAB_PID"
  read -r TRIMTAB_REST || exit
  exec <"$1" >"$2" 2>"$3"; shift 3; exec "$@"
); :"""

_PR_SET_CHILD_SUBREAPER = 36
_PR_GET_CHILD_SUBREAPER = 37


class HandedOver(NamedTuple):
    pid: int
    session: int
    start: Callable[[], object]


@contextmanager
def handing_over(
    argv: Sequence[str], streams: Sequence[str], cwd: str, env: Mapping[str, str]
) -> Iterator[HandedOver]:
    """`streams` are the paths of its standard input, output and error."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _HAND_OVER, "sh", *streams, *argv],
        cwd=cwd,
        env=env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as outer:
        assert outer.stdin is not None
        assert outer.stdout is not None
        pid, line = int(outer.stdout.readline()), outer.stdin.fileno()
        outer.kill()
        outer.wait()
        yield HandedOver(pid, outer.pid, lambda: os.write(line, b"\n"))


def set_subreaper(wanted: bool) -> bool:
    """A subreaper becomes the parent of its descendants' orphans. Says whether this process was one."""
    if sys.platform != "linux":
        return False
    libc, before = ctypes.CDLL(None, use_errno=True), ctypes.c_int(0)
    calls = {_PR_GET_CHILD_SUBREAPER: ctypes.addressof(before), _PR_SET_CHILD_SUBREAPER: int(wanted)}
    for option, value in calls.items():
        if libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) != 0:
            raise OSError(ctypes.get_errno(), "prctl failed")
    return bool(before.value)
