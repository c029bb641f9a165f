"""Gets a stack from gdb or lldb."""

import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import capture
from trimtab.base.process.run import UNTRANSLATED, run
from trimtab.toolchain.programs import TOOL_TIMEOUT, first_found, versions_on_path

ForkSide = Literal["parent", "child"]

_FRAMES = 32
_THREADS_SHOWN = 4
_HANDLER = "trimtab_crashed"  # see wait_on_crash.c
_FRAME = re.compile(r"^[ *]*(?:frame )?#(\d+):? +(.*)", re.MULTILINE)
_TRAMPOLINE = re.compile(r"<signal handler called>|__restore_rt|__kernel_rt_sigreturn")
_NOT_ALLOWED = re.compile(
    r"(?:ptrace|attach failed).*not permitted|Could not (?:trace|attach)", re.IGNORECASE
)
_OFFLINE = {"DEBUGINFOD_URLS": ""}


@dataclass(frozen=True)
class Stack:
    program: str
    signal: str | None  # None: it was still running when the time ran out
    text: str


@dataclass(frozen=True)
class Debugger(ABC):
    tool: Path

    @abstractmethod
    def _attaching(self, pid: int, symbols: Path) -> list[str]:
        """Options that print every thread's stack."""

    @abstractmethod
    def _launching(self, side: ForkSide, symbols: Path) -> list[str]:
        """Options that run the command after them, and print the stack where it stops."""

    def attach(self, pid: int, symbols: Path, log: Path) -> str:
        """The stack of the thread that crashed, or else of the first few. `symbols` holds .build-id."""
        start = log.stat().st_size if log.exists() else 0
        command: list[str | Path] = [self.tool, *self._attaching(pid, symbols)]
        self._check_allowed(
            run(command, env={**UNTRANSLATED, **_OFFLINE}, log=log, timeout=TOOL_TIMEOUT).output
        )
        threads = _threads(log.read_bytes()[start:].decode(errors="replace"))
        crashed = [frames for frames in threads if any(_HANDLER in frame for frame in frames)]
        shown = [_below_handlers(crashed[0])] if crashed else threads[:_THREADS_SHOWN]
        return "\nAnother thread:\n".join(map(_numbered, shown))

    def launch(self, command: Workload, side: ForkSide, symbols: Path, log: Path) -> Stack | None:
        """Follows one side of each fork: gdb can follow both, but then stalls under real shell scripts."""
        # Through env and sh, so that a script can be the command, and its variables miss the debugger.
        own = [f"{name}={value}" for name, value in command.env.items()]
        words = ["/usr/bin/env", *own, "/bin/sh", "-c", 'exec "$@"', "sh", *command.argv]
        argv: list[str | Path] = [self.tool, *self._launching(side, symbols), *words]
        env = {**_OFFLINE, "SHELL": "/bin/sh", "PYTHONDONTWRITEBYTECODE": "1"}
        output = capture(argv, cwd=command.cwd, env=env, log=log, timeout=command.timeout).output
        self._check_allowed(output)
        stops = list(re.finditer(r"(?:received signal|stop reason = signal) (SIG[A-Z]+)", output))
        threads = _threads(output[stops[-1].start() :]) if stops else []
        return Stack("", stops[-1][1], _numbered(threads[-1])) if threads else None

    def _check_allowed(self, output: str) -> None:
        if _NOT_ALLOWED.search(output):
            raise ToolMissingError(
                f"{self.tool.name} may not trace programs here.",
                "In a container, add the SYS_PTRACE capability.",
            )


class Gdb(Debugger):
    def _attaching(self, pid: int, symbols: Path) -> list[str]:
        return [
            *self._set_up(symbols),
            "-p",
            str(pid),
            "-ex",
            f"thread apply all -ascending backtrace {_FRAMES}",
        ]

    def _launching(self, side: ForkSide, symbols: Path) -> list[str]:
        steps = [
            *(
                f"set follow-fork-mode {side}",
                "set disable-randomization off",
                "handle all nostop noprint pass",
            ),
            *("handle SIGSEGV SIGBUS SIGILL SIGFPE SIGABRT SIGSYS stop", "run", f"backtrace {_FRAMES}"),
        ]
        return [*self._set_up(symbols), *_each("-ex", steps), "--args"]

    def _set_up(self, symbols: Path) -> list[str]:
        return ["-nx", "-batch", "-iex", f"set debug-file-directory {symbols}:/usr/lib/debug"]


class Lldb(Debugger):
    def _attaching(self, pid: int, symbols: Path) -> list[str]:
        return [
            *self._set_up(symbols),
            "-p",
            str(pid),
            *_each("-o", [f"thread backtrace -c {_FRAMES} all", "detach"]),
        ]

    def _launching(self, side: ForkSide, symbols: Path) -> list[str]:
        settings = [f"process.follow-fork-mode {side}", "process.stop-on-exec false", "disable-aslr false"]
        settings += [f"{stream}-path {os.devnull}" for stream in ("input", "output", "error")]
        steps = _each("-O", [f"settings set target.{each}" for each in settings])
        on_crash = _each("-k", [f"thread backtrace -c {_FRAMES}", "kill"])
        return [*self._set_up(symbols), *steps, "-o", "run", *on_crash, "--"]

    def _set_up(self, symbols: Path) -> list[str]:
        folder = json.dumps(str(symbols), ensure_ascii=False)
        return ["--no-lldbinit", "--batch", "-O", f"settings set target.debug-file-search-paths {folder}"]


def find_debugger() -> Debugger:
    if gdb := first_found(["gdb"]):
        return Gdb(gdb)
    if lldb := first_found(["lldb", *versions_on_path("lldb")]):
        return Lldb(lldb)
    raise ToolMissingError("Neither gdb nor lldb was found.", "apt install gdb")


def source_line(path: Path, address: int) -> str | None:
    tool = first_found(["addr2line", "llvm-addr2line", *versions_on_path("llvm-addr2line")])
    result = run([tool, "-e", path, hex(address)], timeout=TOOL_TIMEOUT) if tool else None
    found = re.search(r"^[^?\n]+:\d+", result.output, re.MULTILINE) if result and result.ok else None
    return found[0] if found else None


def _each(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _threads(output: str) -> list[list[str]]:
    """lldb shows a thread's top frame when it stops, before it is asked for the stack."""
    threads: list[list[str]] = []
    for number, frame in _FRAME.findall(output.rpartition("(lldb) thread backtrace")[2]):
        if number == "0":
            threads.append([])
        if threads:
            threads[-1].append(frame)
    return threads


def _below_handlers(frames: list[str]) -> list[str]:
    """The program's own handler may have come before ours. A trampoline follows each, named or not."""
    ours = max(index for index, frame in enumerate(frames) if _HANDLER in frame)
    return frames[
        max([ours + 1, *(index for index, frame in enumerate(frames) if _TRAMPOLINE.search(frame))]) + 1 :
    ]


def _numbered(frames: Sequence[str]) -> str:
    return "\n".join(f"#{number:<2} {frame}" for number, frame in enumerate(frames))
