"""Runs a test, which may hang or print without end, and keeps the head and tail of its output."""

import os
import re
import select
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from trimtab.base.process.disk import check_disk
from trimtab.base.process.run import Environment, environment, plain_text
from trimtab.base.process.supervise import Family

END_BYTES = 8 * 1024

_LOOK_SECONDS = 0.1
_PIPE_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Captured:
    status: int  # negative for a signal
    seconds: float
    output: str
    timed_out: bool = False
    memory_ran_out: bool = False  # the kernel killed some process for memory meanwhile
    floods: int = 0  # descendants that were ended for passing `flood_limit`


class _Ends:
    def __init__(self) -> None:
        self._head, self._tail, self._size = b"", b"", 0

    def add(self, data: bytes) -> None:
        room = END_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-END_BYTES:]
        self._size += len(data)

    def text(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out:,} bytes left out]\n".encode() if left_out else b""
        return plain_text(self._head + gap + self._tail)


class _FloodGuard:
    """For a runner that holds a test's whole output in memory, as CTest does."""

    def __init__(self, pid: int, limit: int) -> None:
        self._pid, self._limit, self._read_before = pid, limit, 0
        self.ended = 0

    def look(self) -> None:
        with suppress(psutil.Error, AttributeError):  # a kernel may keep no such counters
            runner = psutil.Process(self._pid)
            read = _moved(runner, "read")
            if read - self._read_before < self._limit:
                return
            for test in runner.children():
                members = [test, *test.children(recursive=True)]
                if sum(_moved(each, "write") for each in members) >= self._limit:
                    self._read_before, self.ended = read, self.ended + 1
                    for member in members:
                        member.kill()


def _moved(process: psutil.Process, way: str) -> int:
    """Bytes read or written, through pipes too."""
    return int(getattr(process.io_counters(), f"{way}_{'chars' if sys.platform == 'linux' else 'bytes'}"))


def ends_of(text: str) -> str:
    ends = _Ends()
    ends.add(text.encode(errors="replace"))
    return ends.text()


def capture(
    argv: Sequence[str | Path],
    *,
    cwd: Path,
    env: Environment,
    log: Path,
    timeout: float | None = None,
    overdue: Callable[[], bool] = lambda: False,
    flood_limit: int | None = None,
) -> Captured:
    """Ends the command, with all that it started, after `timeout` or as soon as `overdue` says so."""
    words, family, ends, kills = [str(word) for word in argv], Family(), _Ends(), _memory_kills()
    started = looked = time.perf_counter()
    stopped = False
    with ExitStack() as stack:
        stack.callback(family.end)
        try:
            child = subprocess.Popen(
                words,
                cwd=cwd,
                env=environment({**env, **family.mark}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            return Captured(127, 0.0, f"{error.filename or words[0]}: {error.strerror}")
        assert child.stdout
        family.session = child.pid
        stack.callback(child.poll)
        pipe, is_open = stack.enter_context(child.stdout).fileno(), True
        guard = _FloodGuard(child.pid, flood_limit) if flood_limit else None
        with family.waiting(timeout):
            while child.poll() is None:
                if not is_open:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_LOOK_SECONDS)
                elif _is_readable(pipe, _LOOK_SECONDS):
                    ends.add(data := os.read(pipe, _PIPE_BYTES))
                    is_open = bool(data)
                if time.perf_counter() - looked >= _LOOK_SECONDS:
                    looked = time.perf_counter()
                    if guard:
                        guard.look()
                    if not stopped and overdue():
                        stopped = True
                        family.end()
        # One read empties a pipe. Waiting for its end would wait for whatever the test left running.
        if is_open and _is_readable(pipe, 0):
            ends.add(os.read(pipe, _PIPE_BYTES))
    output = ends.text()
    append_to_log(log, f"$ {shlex.join(words)}\n{output}")
    check_disk("", log.parent)
    return Captured(
        child.returncode,
        time.perf_counter() - started,
        output,
        stopped or family.timed_out,
        _memory_kills() > kills,
        guard.ended if guard else 0,
    )


def _is_readable(pipe: int, seconds: float) -> bool:
    if sys.platform != "win32":
        return bool(select.select([pipe], [], [], seconds)[0])
    import _winapi  # select takes only sockets there
    import msvcrt

    try:
        if _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
            return True
    except BrokenPipeError:
        return True
    time.sleep(seconds / 10)
    return False


def append_to_log(log: Path, text: str) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8", errors="replace") as file:
        file.write(f"{text.rstrip()}\n")


def _memory_kills() -> int:
    """Since boot. Linux counts those for a control group's limit here too."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
