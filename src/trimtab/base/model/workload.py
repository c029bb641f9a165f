"""The user's commands: training runs, benchmarks and scripts."""

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

Metric = Literal["wall", "cpu"]
ResultFormat = Literal["google-benchmark"]

DEFAULT_TIMEOUT = 600.0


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

    @property
    def command(self) -> str:
        return shlex.join(self.argv)

    @property
    def text(self) -> str:
        """Wherever it could name a program."""
        return " ".join([*self.argv, *self.env.values()])

    @property
    def stdin_path(self) -> Path | None:
        return self.cwd / self.stdin if self.stdin else None

    def bound(self, build: Path, source: Path) -> "Workload":
        def fill(text: str) -> str:
            if text.startswith(("{build}/", "{source}/")):  # to match the paths that build systems report
                text = text.replace("/", os.sep)
            return str(build).join(part.replace("{source}", str(source)) for part in text.split("{build}"))

        return replace(
            self,
            argv=tuple(map(fill, self.argv)),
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
