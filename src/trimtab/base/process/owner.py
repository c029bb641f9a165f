"""Marks the programs that this process starts, so that they can be ended even after it is killed."""

import atexit
import os
import subprocess
import sys
from functools import cache

OWNER = "TRIMTAB_OWNER"

# Its input ends when this process does. Until then it has loaded nothing, and it uses no CPU.
_WATCHDOG = """import sys
sys.stdin.buffer.read()
from trimtab.base.process.supervise import end_orphans
end_orphans(sys.argv[1])"""


def own_mark() -> str:
    return _mark_of(os.getpid())


def start_watchdog() -> None:
    """Once. If this process is killed, the watchdog ends all that bears its mark."""
    _watch(own_mark())


@cache
def _mark_of(pid: int) -> str:
    return f"{pid}-{os.urandom(8).hex()}"


@cache
def _watch(mark: str) -> None:
    watchdog = subprocess.Popen(
        [sys.executable, "-P", "-c", _WATCHDOG, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # so that a signal to this process's group spares it
    )
    atexit.register(_dismiss, watchdog)


def _dismiss(watchdog: "subprocess.Popen[bytes]") -> None:
    with watchdog:
        watchdog.kill()
