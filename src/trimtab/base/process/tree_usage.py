"""What a tree of running processes has used so far. It needs Linux."""

import ctypes
import os
import platform
import re
import signal
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_SOFTWARE, _TASK_CLOCK, _CLOSE_ON_EXEC = 1, 1, 8
# inherit, exclude_kernel and exclude_hv. Users may open it only with the last two, which this clock ignores.
_FLAGS = 1 << 1 | 1 << 5 | 1 << 6
_READINGS = 5


class CpuSeconds(NamedTuple):
    total: float
    kernel: float  # the part of it that is known to be system time


def cpu_seconds(pid: int) -> float:
    """Of all its threads, without its children."""
    if sys.platform != "linux":
        return 0.0
    clock = ctypes.c_int()
    failed = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return 0.0 if failed else time.clock_gettime(clock.value)


class TreeUsage:
    """Make it before `root` starts any child.

    Linux adds a child's time to its parent's account only if the parent waits for it, and a server that forks
    for each request often doesn't. A task clock counts those children too, but many systems allow users none.
    """

    def __init__(self, root: int) -> None:
        self._root = psutil.Process(root)
        self._task_clock = _open_task_clock(root)
        self.peak_bytes = 0
        self.misses_children = False
        self._parents: dict[psutil.Process, psutil.Process] = {}
        self._faults_before: dict[psutil.Process, int] | None = None

    @property
    def has_task_clock(self) -> bool:
        return self._task_clock is not None

    def close(self) -> None:
        if self._task_clock is not None:
            os.close(self._task_clock)

    def descendants(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return self._root.children(recursive=True)
        return []

    def cpu(self) -> CpuSeconds:
        members = self.descendants()
        for _ in range(_READINGS):  # a child that is reaped meanwhile counts twice, or not at all
            accounts, before = [*map(_account, [self._root, *members])], members
            if (members := self.descendants()) == before:
                break
        total, kernel = sum(each.total for each in accounts), sum(each.kernel for each in accounts)
        if self._task_clock is not None:
            total = int.from_bytes(os.read(self._task_clock, 8), sys.byteorder) / 1e9
        return CpuSeconds(total, kernel)

    def discards_children(self) -> bool:
        """Whether some process has Linux discard what its children used."""
        if sys.platform != "linux":
            return False
        ignored = (int(_status(each, "SigIgn"), 16) for each in self.descendants())
        return any(mask >> (signal.SIGCHLD - 1) & 1 for mask in ignored)

    def look_for_lost_children(self) -> None:
        """Call it again and again. Nothing shows SA_NOCLDWAIT, but a child that goes adds to no account."""
        if self._task_clock is not None:
            return
        if self._faults_before is None:
            self._faults_before = {each: _child_faults(each) for each in self.descendants()}
        members = self.descendants()
        for child, parent in self._parents.items():
            if child not in members and parent in members:
                self.misses_children |= _child_faults(parent) == self._faults_before.get(parent, 0)
        # One that goes just after it was listed has no parent to read, and must still be judged next time.
        self._parents = {child: parent for child, parent in self._parents.items() if child in members}
        for child in members:
            with suppress(psutil.Error):
                self._parents[child] = psutil.Process(child.ppid())

    def sample_discarded(self) -> None:
        """Call it again and again while `discards_children`."""
        self.misses_children = self._task_clock is None
        self.peak_bytes = max(
            [self.peak_bytes, *(int(_status(e, "VmHWM")) << 10 for e in self.descendants())]
        )


def _account(process: psutil.Process) -> CpuSeconds:
    with suppress(psutil.Error, OSError):
        times = process.cpu_times()
        waited_for = times.children_user + times.children_system
        return CpuSeconds(cpu_seconds(process.pid) + waited_for, times.system + times.children_system)
    return CpuSeconds(0.0, 0.0)


def _child_faults(process: psutil.Process) -> int:
    """The page faults of the children that it waited for, of which each has some. -1 if it has gone."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()[8])
    return -1


def _status(process: psutil.Process, field: str) -> str:
    with suppress(OSError):
        if found := re.search(
            rb"\n%b:\s+(\w+)" % field.encode(), Path(f"/proc/{process.pid}/status").read_bytes()
        ):
            return found[1].decode()
    return "0"


def _open_task_clock(pid: int) -> int | None:
    """See perf_event_open(2)."""
    if not (call := _PERF_EVENT_OPEN.get(platform.machine())):
        return None
    attributes = struct.pack("IIQ24xQ16x", _SOFTWARE, 64, _TASK_CLOCK, _FLAGS)
    rest = map(ctypes.c_long, (pid, -1, -1, _CLOSE_ON_EXEC))
    descriptor = int(ctypes.CDLL(None).syscall(ctypes.c_long(call), attributes, *rest))
    return descriptor if descriptor >= 0 else None
