"""Runs a command at full speed, and attaches a debugger to whichever of its processes crashes or hangs."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from signal import Signals

from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import capture
from trimtab.base.process.run import run
from trimtab.base.process.supervise import marked_processes
from trimtab.toolchain.debugger import Debugger, Stack
from trimtab.toolchain.preload import preloading
from trimtab.toolchain.programs import TOOL_TIMEOUT

_SOURCE = Path(__file__).with_name("wait_on_crash.c")
_MOST_CRASHES = 8
_HUNG_PROCESSES = 3


@dataclass(frozen=True)
class CrashWatch:
    debugger: Debugger
    scratch: Path
    log: Path

    def prepare(self, compiler: Path) -> None:
        """If this fails, the loader ignores the library, and no crash is seen."""
        options = ["-x", "c", "-shared", "-fPIC", "-w", "-pthread"]
        run([compiler, *options, _SOURCE, "-o", self._library], log=self.log, timeout=TOOL_TIMEOUT)

    @property
    def _library(self) -> Path:
        return self.scratch / "wait_on_crash.so"

    def stacks(self, command: Workload, symbols: Path, signal: str | None) -> list[Stack]:
        """In the order of the crashes. `signal` is the one to look for, if it is known."""
        stacks: list[Stack] = []
        deadline = time.monotonic() + command.timeout

        def record(pid: int, name: str | None) -> None:
            with suppress(OSError):  # it has gone
                program = os.readlink(f"/proc/{pid}/exe")
                if text := self.debugger.attach(pid, symbols, self.log):
                    stacks.append(Stack(program, name, text))

        def has_seen_enough() -> bool:
            for notice in self.scratch.glob("[0-9]*-[0-9]*"):
                pid, number = map(int, notice.name.split("-"))
                record(pid, name := Signals(number).name)
                notice.unlink()
                # An abort may be a death test's, with the real one to come.
                if len(stacks) >= _MOST_CRASHES or name == signal != "SIGABRT":
                    return True
            if time.monotonic() < deadline:
                return False
            for pid in marked_processes("TRIMTAB_CRASHES", str(self.scratch))[-_HUNG_PROCESSES:]:
                record(pid, None)
            return True

        self._library.touch()
        with preloading(self._library, command) as preload:
            env = {**command.env, **preload, "PYTHONDONTWRITEBYTECODE": "1"}
            env |= {"TRIMTAB_CRASHES": str(self.scratch), "TRIMTAB_PID": str(os.getpid())}
            capture(command.argv, cwd=command.cwd, env=env, log=self.log, overdue=has_seen_enough)
        for notice in self.scratch.glob("[0-9]*-[0-9]*"):
            notice.unlink()
        return stacks
