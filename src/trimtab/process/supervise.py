"""Ends everything that a command started, when it is done, hangs or is interrupted."""

import os
import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_MARK = "TRIMTAB_RUN"
_GRACE_SECONDS = 2.0

_child_seconds = 0.0


def child_seconds() -> float:
    """How long this process has waited for the programs that it started."""
    return _child_seconds


def marked_processes(name: str, value: str) -> list[int]:
    """The descendants that have this variable in their environment, the oldest first."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.environ().get(name) == value:
                found.append((process.create_time(), process.pid))
    return [pid for _, pid in sorted(found)]


class Family:
    """The processes that descend from one command.

    A process group is not enough: Ninja gives each compiler its own, and a daemon leaves the session.
    So members are known by their session or by a mark that they inherit in the environment.
    """

    def __init__(self) -> None:
        self.mark = {_MARK: secrets.token_hex(8)}
        self.session: int | None = None
        self.timed_out = False
        self._older = set(psutil.pids())

    def _members(self) -> list[psutil.Process]:
        found = []
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                in_session = sys.platform != "win32" and os.getsid(pid) == self.session
                ours = in_session or process.environ().get(_MARK) == self.mark[_MARK]
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def outlasts(self, seconds: float) -> bool:
        """Waits for the members to finish, and says whether any is left."""
        deadline = time.monotonic() + seconds
        while self._members():
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.02)
        return False

    def end(self) -> None:
        # SIGTERM comes first so that a build tool can delete its half-written files.
        for stop in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
            members = self._members()
            for member in members:
                with suppress(psutil.Error):
                    stop(member)
            if not members or not self.outlasts(_GRACE_SECONDS):
                return

    @contextmanager
    def waiting(self, timeout: float | None) -> Iterator[None]:
        """Surrounds a blocking wait, which the timeout cuts short by ending the family."""
        global _child_seconds

        def expire() -> None:
            self.timed_out = True
            self.end()

        self.timed_out = False
        timer = threading.Timer(min(timeout or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        started = time.perf_counter()
        try:
            yield
        finally:
            _child_seconds += time.perf_counter() - started
            timer.cancel()
            timer.join()
