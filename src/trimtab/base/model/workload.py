"""The user's commands: training runs, benchmarks and scripts."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

Metric = Literal["wall", "cpu"]
ResultFormat = Literal["google-benchmark"]

Argv = tuple[str, ...]

DEFAULT_TIMEOUT = 600.0
DEFAULT_SERVER_TIMEOUT = 30.0
ONLY_SUCCESS = (0,)
ANY_EXIT_CODE = tuple(range(256))
# For an instrumented program whose counts are not wanted.
DISCARD_COUNTS = dict.fromkeys(["LLVM_PROFILE_FILE", "GCOV_PREFIX", "GCOV_ERROR_FILE"], "/dev/null")


@dataclass(frozen=True)
class Server:
    """It is started before a workload's command, which loads it, and is stopped afterwards."""

    argv: Argv
    ready: Argv = ()  # tried until it exits 0
    timeout: float = DEFAULT_SERVER_TIMEOUT  # to get ready, and again to stop
    is_asked: bool = True  # False if `ready` is missing or only waits, and so passes with no server too
    is_remote: bool = False  # `argv` keeps it running on another machine until its standard input ends
    label: str | None = None  # for messages, where `argv` is no longer what the user wrote

    @property
    def command(self) -> str:
        return self.label or shlex.join(self.argv)


@dataclass(frozen=True)
class Workload:
    """One command. Its strings may hold `{build}` and `{source}` until `bound` fills them in."""

    argv: tuple[str, ...]
    cwd: Path
    env: dict[str, str] = field(default_factory=dict)
    stdin: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    inputs: tuple[str, ...] = ()  # globs of what it reads without naming it
    outputs: tuple[str, ...] = ()  # files it writes that are part of its result
    server: Server | None = None
    exit_codes: tuple[int, ...] = ONLY_SUCCESS

    @property
    def command(self) -> str:
        return shlex.join(self.argv)

    @property
    def words(self) -> Argv:
        """Of all its commands."""
        return (*self.server.argv, *self.server.ready, *self.argv) if self.server else self.argv

    @property
    def text(self) -> str:
        """Wherever it could name a program."""
        return " ".join([*self.words, *self.env.values()])

    @property
    def subject(self) -> "Workload":
        """The one command that is trained and measured."""
        return Workload(self.server.argv, self.cwd, self.env) if self.server else self

    def with_commands(self, change: Callable[[Argv], Argv]) -> "Workload":
        server = self.server
        if server:
            server = replace(server, argv=change(server.argv), ready=server.ready and change(server.ready))
        return replace(self, argv=change(self.argv), server=server)

    @property
    def stdin_path(self) -> Path | None:
        return self.cwd / self.stdin if self.stdin else None

    def bound(self, build: Path, source: Path) -> "Workload":
        def fill(text: str) -> str:
            if text.startswith(("{build}/", "{source}/")):  # to match the paths that build systems report
                text = text.replace("/", os.sep)
            return str(build).join(part.replace("{source}", str(source)) for part in text.split("{build}"))

        return replace(
            self.with_commands(lambda argv: tuple(map(fill, argv))),
            env={name: fill(value) for name, value in self.env.items()},
            stdin=fill(self.stdin) if self.stdin else None,
            inputs=tuple(map(fill, self.inputs)),
            outputs=tuple(map(fill, self.outputs)),
        )


@dataclass(frozen=True)
class Benchmark:
    name: str
    workload: Workload
    metric: Metric = "wall"
    format: ResultFormat | None = None  # set when it reports its own times
    check_output: bool = True
    mask: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    """A command that prints numbers for history to keep."""

    name: str
    workload: Workload
    unit: str
    exact: bool | None  # None leaves it to the unit and the numbers
    pattern: str | None

    @property
    def needs_build(self) -> bool:
        return "{build}" in f"{self.workload.text} {self.workload.stdin}"
