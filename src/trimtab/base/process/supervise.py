"""Ends everything that a command started, when it is done, hangs or is interrupted."""

import os
import secrets
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from trimtab.base.process.owner import OWNER, own_mark, start_watchdog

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
        start_watchdog()
        self.mark = {_MARK: secrets.token_hex(8), OWNER: own_mark()}
        self.session: int | None = None
        self.timed_out = False
        self._older = set(psutil.pids())

    def _members(self) -> list[psutil.Process]:
        found = []
        for pid in set(psutil.pids()) - self._older:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                in_session = self.session is not None and _session_of(pid) == self.session
                ours = in_session or process.environ().get(_MARK) == self.mark[_MARK]
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def outlasts(self, seconds: float) -> bool:
        """Waits for the members to finish, and says whether any is left."""
        return _outlast(self._members, seconds)

    def end(self) -> None:
        _end(self._members)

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


def end_orphans(owner: str) -> None:
    """Ends what a killed trimtab started: all that bears its mark, and the rest of their sessions."""
    sessions: set[int] = set()

    def members() -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                session = _session_of(process.pid)
                if session in sessions or process.environ().get(OWNER) == owner:
                    found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
                    if session == process.pid:  # one that it doesn't lead may be the user's own
                        sessions.add(process.pid)
        return found

    members()  # a session is known by its leader, which must be seen before it is ended
    _end(members)


def end_descendants() -> None:
    """It takes less time than `end_orphans` allows the process that calls it."""
    _end(lambda: psutil.Process().children(recursive=True), _GRACE_SECONDS / 2)


def _session_of(pid: int) -> int | None:
    if sys.platform == "win32":
        return None
    return os.getsid(pid)


def _end(find: Callable[[], list[psutil.Process]], grace: float = _GRACE_SECONDS) -> None:
    # SIGTERM comes first so that a build tool can delete its half-written files.
    for stop in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        members = find()
        for member in members:
            with suppress(psutil.Error):
                stop(member)
        if not members or not _outlast(find, grace):
            return


def _outlast(find: Callable[[], list[psutil.Process]], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while find():
        if time.monotonic() >= deadline:
            return True
        time.sleep(0.02)
    return False
