"""What triage needs from a test runner."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.suite import Outcome, Outcomes
from trimtab.base.model.workload import Workload

PLACEHOLDER = "_NOT_BUILT"  # ends the name of the test that gtest_discover_tests adds for a missing program
FLOOD_LIMIT = 1024**3  # for one test, under a runner that holds all its output in memory


@dataclass(frozen=True)
class Settings:
    build: Path
    log: Path
    timeout: float
    include: str | None = None
    exclude: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    prefix: tuple[str, ...] = ()  # what starts a program of the build on its device

    @property
    def environment(self) -> dict[str, str]:
        # Tests in Python would leave __pycache__ in the source tree.
        return {"PYTHONDONTWRITEBYTECODE": "1", **self.env}

    def selects(self, name: str, only: Collection[str] | None) -> bool:
        """Tests that are asked for by name need match no pattern."""
        if only is not None:
            return name in only
        return bool(re.search(self.include or "", name)) and not (
            self.exclude and re.search(self.exclude, name)
        )


class NeededTargets(NamedTuple):
    targets: list[str]
    is_complete: bool  # each test names one, rather than only a script that may run anything


class Runner(ABC):
    title: str
    when_empty = "Check 'run', 'include' and 'exclude' under [tests]."
    isolates = True  # whether running a test alone differs from running the suite
    is_repeatable = False  # whether its results rest on nothing but the build and the source tree
    names_its_programs = False  # whether `needed_targets` works

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.runs = 0  # of single tests

    @abstractmethod
    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        """The suite, or a part of it. A test in `skip` comes back as skipped."""

    @abstractmethod
    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        """One at a time, each in a process of its own. A name that this build lacks is left out."""

    @abstractmethod
    def invocation(self, name: str) -> Workload:
        """A command that needs no trimtab, and fails when the test does."""

    @abstractmethod
    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload: ...

    def finds_suite(self) -> bool:
        """Whether the project has tests of this kind, where the user named no runner."""
        return True

    def needs(self, name: str) -> str:
        """Text that names the files which the test uses."""
        return self.invocation(name).text

    def needed_targets(
        self, graph: BuildGraph, only: Collection[str] | None, skip: Collection[str]
    ) -> NeededTargets:
        """What the tests that would run name, as far as is known with what is built by now."""
        return NeededTargets([], is_complete=False)

    def is_disabled(self, name: str) -> bool:
        return False

    def linked_from(self) -> dict[str, set[str]]:
        """By test program, the targets or source files that went into it, if its link can't show them."""
        return {}

    def known_names(self) -> list[str]:
        """The tests, where they are known without running them."""
        return []

    def without_program(self, names: Collection[str]) -> list[str]:
        """Those of `names` that are known, without running them, to have no program."""
        return []

    def builds(self, name: str) -> bool:
        """For a runner whose build step has names of its own: whether that step was seen to pass."""
        return False


def keep_worst(outcomes: Outcomes, name: str, outcome: Outcome) -> None:
    """Tests may share a name."""
    if name not in outcomes or not outcomes[name].failed:
        outcomes[name] = outcome


def with_neighbours(outcomes: Outcomes, events: Iterable[tuple[str, bool]], jobs: int) -> Outcomes:
    """Tells each failure which tests ran beside it. `events` are starts (True) and ends, in order."""
    running: dict[str, list[str]] = {}
    beside: dict[str, list[str]] = {}
    last: list[str] = []
    for name, starts in events:
        if starts:
            for others in running.values():
                others.append(name)
            running[name] = beside[name] = list(running) if jobs > 1 else last
        elif running.pop(name, None) is not None:
            last = [name]
    return {
        name: replace(outcome, beside=tuple(beside.get(name, ())[:jobs])) if outcome.failed else outcome
        for name, outcome in outcomes.items()
    }
