"""Runs a workload and measures its wall time, CPU time and peak memory."""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from trimtab.base.errors import InputError
from trimtab.base.model.workload import Workload
from trimtab.base.process.disk import check_disk
from trimtab.base.process.run import Environment, Finished, environment, plain_text
from trimtab.base.process.supervise import Family
from trimtab.base.process.usage import Usage, wait_for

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
_TINY_SECONDS = 1e-6  # a time of zero has no logarithm
_STDERR_BYTES = 4096


@dataclass(frozen=True)
class Sample:
    finished: Finished
    cpu: float
    peak_bytes: int


class Stopwatch:
    """Times runs one after another. The latest run's standard output is in the file `stdout`."""

    def __init__(self, scratch: Path) -> None:
        self.stdout = scratch / "stdout"
        self._stderr = scratch / "stderr"
        self._family = Family()
        self._was_subreaper = ctypes.c_int(0)

    def __enter__(self) -> Self:
        _prctl(_PR_GET_CHILD_SUBREAPER, ctypes.addressof(self._was_subreaper))
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        return self

    def __exit__(self, *_: object) -> None:
        self._family.end()
        self._reap_group()
        _prctl(_PR_SET_CHILD_SUBREAPER, self._was_subreaper.value)

    def time(self, workload: Workload, extra: Environment) -> Sample:
        env = environment({**workload.env, **extra, **self._family.mark})
        wall, usage = (self._handed_over if sys.platform == "linux" else self._as_child)(workload, env)
        errors = self._last_errors() if usage.status else ""
        check_disk(errors, self.stdout.parent)  # output that was cut short would look changed
        finished = Finished(
            usage.status, wall, errors, timeout=workload.timeout if self._family.timed_out else None
        )
        return Sample(finished, max(usage.cpu, _TINY_SECONDS), usage.peak_bytes)

    def _as_child(self, workload: Workload, env: dict[str, str]) -> tuple[float, Usage]:
        """Starting the process is on the clock here."""
        argv = [find_program(workload), *workload.argv[1:]]
        with (
            open(workload.stdin_path or os.devnull, "rb") as stdin,
            self.stdout.open("wb") as stdout,
            self._stderr.open("wb") as stderr,
            self._family.waiting(workload.timeout),
        ):
            started = time.perf_counter()
            usage = wait_for(
                subprocess.Popen(argv, cwd=workload.cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr)
            )
            wall = time.perf_counter() - started
        self._family.end()
        return wall, usage

    def _handed_over(self, workload: Workload, env: dict[str, str]) -> tuple[float, Usage]:
        if sys.platform != "linux":
            raise NotImplementedError
        files = [workload.stdin_path or os.devnull, self.stdout, self._stderr]
        with subprocess.Popen(
            ["/bin/sh", "-c", _HAND_OVER, "sh", *files, find_program(workload), *workload.argv[1:]],
            cwd=workload.cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as outer:
            assert outer.stdin is not None
            assert outer.stdout is not None
            self._family.session = outer.pid
            pid = int(outer.stdout.readline())
            outer.kill()
            outer.wait()
            with self._family.waiting(workload.timeout):
                set_up_cpu = _cpu_seconds(pid)
                started = time.perf_counter()
                outer.stdin.write(b"\n")
                _, raw_status, usage = os.wait4(pid, 0)
                wall = time.perf_counter() - started
        self._reap_group()
        cpu = usage.ru_utime + usage.ru_stime - set_up_cpu
        return wall, Usage(os.waitstatus_to_exitcode(raw_status), cpu, usage.ru_maxrss * 1024)

    def _reap_group(self) -> None:
        """Ends what the last run left in the background, which would disturb the next."""
        if sys.platform == "linux" and (group := self._family.session):
            with suppress(ProcessLookupError, ChildProcessError):
                os.killpg(group, signal.SIGKILL)
                while True:
                    os.waitpid(-group, 0)
        self._family.session = None

    def _last_errors(self) -> str:
        with suppress(FileNotFoundError), self._stderr.open("rb") as file:
            file.seek(max(0, self._stderr.stat().st_size - _STDERR_BYTES))
            return plain_text(file.read())
        return ""


def find_program(workload: Workload) -> str:
    """The file that a workload starts. Refuses one that could not start."""
    name = workload.argv[0]
    is_path = bool(os.path.dirname(name))
    found = shutil.which(str(workload.cwd / name) if is_path else name, path=workload.env.get("PATH"))
    if not found:
        problem = "is not executable" if is_path and (workload.cwd / name).exists() else "was not found"
        raise InputError(
            f"The program '{name}' {problem}.",
            f"Check its name: a path is relative to {workload.cwd}, and a bare name is looked up on PATH.",
        )
    if workload.stdin_path and not workload.stdin_path.is_file():
        raise InputError(f"The input {workload.stdin_path} is not a file.", "Correct 'stdin'.")
    return str(found)


def _prctl(option: int, value: int) -> None:
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) != 0:
        raise OSError(ctypes.get_errno(), "prctl failed")


def _cpu_seconds(pid: int) -> float:
    if sys.platform != "linux":
        return 0.0
    clock = ctypes.c_int()
    failed = ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return 0.0 if failed else time.clock_gettime(clock.value)
