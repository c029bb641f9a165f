"""Runs a workload and measures its wall time, CPU time and peak memory."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from trimtab.base.model.workload import Workload
from trimtab.base.process.disk import check_disk
from trimtab.base.process.hand_over import handing_over, set_subreaper
from trimtab.base.process.run import Environment, Finished, environment, find_program, last_output
from trimtab.base.process.server import serving
from trimtab.base.process.supervise import Family
from trimtab.base.process.tree_usage import cpu_seconds
from trimtab.base.process.usage import Usage, wait_for

AroundLoad = Callable[[], AbstractContextManager[object]]

MISSES_CHILDREN = (
    "The server doesn't wait for its children, so Linux keeps no account of their CPU time. "
    "Let trimtab count it: sysctl kernel.perf_event_paranoid=2."
)

_TINY_SECONDS = 1e-6  # a time of zero has no logarithm


@dataclass(frozen=True)
class Sample:
    """With a server, `finished` is the load's, `cpu` the server's meanwhile, and the peak the server's."""

    finished: Finished
    cpu: float
    peak_bytes: int
    server_kernel: float = 0.0  # the part of a server's `cpu` that is known to be system time
    untimed: float = 0.0  # seconds spent on starting and stopping a server
    misses_children: bool = False  # `cpu` lacks a server's children


class Stopwatch:
    """Times runs one after another. The latest run's standard output is in the file `stdout`."""

    def __init__(self, scratch: Path) -> None:
        self.stdout = scratch / "stdout"
        self._stderr = scratch / "stderr"
        self._family = Family()
        self._was_subreaper = False

    def __enter__(self) -> Self:
        self._was_subreaper = set_subreaper(True)
        return self

    def __exit__(self, *_: object) -> None:
        self._family.end()
        self._reap_group()
        set_subreaper(self._was_subreaper)

    def time(
        self,
        workload: Workload,
        extra: Environment,
        *,
        for_subject: Environment | None = None,
        around_load: AroundLoad = nullcontext,
    ) -> Sample:
        """`extra` is for all its commands. A server's failure is raised; any other is in the sample."""
        subject_env, started = {**extra, **(for_subject or {})}, time.perf_counter()
        if not workload.server:
            return self._time_command(workload, subject_env)
        with (
            serving(workload, self.stdout.parent, subject_env, extra) as server,
            server.watching(self._family),
            around_load(),
        ):
            before = server.usage.cpu()
            load = self._time_command(workload, extra)
            after = server.usage.cpu()
        untimed = max(0.0, time.perf_counter() - started - load.finished.seconds)
        if workload.server.is_remote:  # nothing is known of its usage
            return replace(load, untimed=untimed)
        cpu = max(after.total - before.total, _TINY_SECONDS)
        kernel = max(0.0, after.kernel - before.kernel)
        return Sample(load.finished, cpu, server.peak_bytes, kernel, untimed, server.usage.misses_children)

    def _time_command(self, workload: Workload, extra: Environment) -> Sample:
        env = environment({**workload.env, **extra, **self._family.mark})
        wall, usage = (self._handed_over if sys.platform == "linux" else self._as_child)(workload, env)
        errors = "" if usage.status in workload.exit_codes else last_output(self._stderr)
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
        argv = [find_program(workload), *workload.argv[1:]]
        with handing_over(argv, [*map(str, files)], str(workload.cwd), env) as child:
            self._family.session = child.session
            with self._family.waiting(workload.timeout):
                set_up_cpu = cpu_seconds(child.pid)
                started = time.perf_counter()
                child.start()
                _, raw_status, usage = os.wait4(child.pid, 0)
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
