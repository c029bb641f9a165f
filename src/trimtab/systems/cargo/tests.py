"""The test programs that Cargo built, run directly: `cargo test` would link the shipped programs again."""

import mmap
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from trimtab.base.model.suite import Outcome, Outcomes
from trimtab.base.model.workload import Workload
from trimtab.base.process.capture import Captured, capture
from trimtab.base.process.run import run as run_to_end
from trimtab.systems.cargo.artifacts import TEST_LISTING, CargoArtifact, read_artifacts
from trimtab.systems.testing import exit_causes
from trimtab.systems.testing.logs import ends_of_file
from trimtab.systems.testing.runner import Runner

_LONGEST_COMMAND = 30_000  # Windows takes 32,767 characters
_LISTING_SECONDS = 60.0  # a short limit for one test doesn't allow for starting an emulator
_LISTING_END_BYTES = 64 << 20


class _CargoTest(NamedTuple):
    program: CargoArtifact
    name: str | None  # None for a program with no harness, which is one test


class CargoTests(Runner):
    title = "cargo test"
    when_empty = "Documentation tests are not run. Check 'targets', 'include' and 'exclude' under [tests]."
    is_repeatable = True

    def known_names(self) -> list[str]:
        return list(self._cases)

    def linked_from(self) -> dict[str, set[str]]:
        """Unit tests are their crate compiled again. An integration test links the built library."""
        libraries = {
            each.target.name
            for each in read_artifacts(self.settings.build / TEST_LISTING)
            if not each.executable
        }
        linked = {*libraries, *(f"lib{name}" for name in libraries)}
        return {
            each.executable or "": linked if each.target.kind == ["test"] else {each.target.src_path}
            for each in self._built
            if each.profile.test
        }

    def run_together(
        self, jobs: int, *, only: Collection[str] | None = None, skip: Collection[str] = ()
    ) -> Outcomes:
        names = [name for name in self._cases if self.settings.selects(name, only)]
        outcomes = {name: Outcome("skipped") for name in names if name in skip}
        by_program: dict[str | None, list[str]] = {}
        for name in (each for each in names if each not in skip):
            by_program.setdefault(self._cases[name].program.executable, []).append(name)
        for group in by_program.values():
            outcomes |= self._run_group(group, jobs)
        return outcomes

    def run_alone(self, names: Sequence[str], timeout: float) -> Outcomes:
        return {name: self._run_one(name, timeout) for name in names if name in self._cases}

    def invocation(self, name: str) -> Workload:
        return self.invocation_together([name], 1)

    def invocation_together(self, names: Sequence[str], jobs: int) -> Workload:
        cases = [self._cases[name] for name in names if name in self._cases]
        if not cases:
            return Workload(("cargo", "test", "--release"), self.settings.build)
        command = self._command(cases[0].program)
        if cases[0].name is None:
            return command
        chosen = [each.name or "" for each in cases if each.program == cases[0].program]
        everything = sum(each.program == cases[0].program for each in self._cases.values())
        fits = sum(map(len, chosen)) + len(chosen) < _LONGEST_COMMAND
        chosen = ["--exact", *chosen] if fits and len(chosen) < everything else []
        return replace(command, argv=(*command.argv, f"--test-threads={jobs}", *chosen))

    def _command(self, program: CargoArtifact) -> Workload:
        folder, settings = Path(program.manifest_path).parent, self.settings
        env = {"CARGO_MANIFEST_DIR": str(folder), **self._programs, **settings.env}
        return Workload((*settings.prefix, program.executable or ""), folder, env, timeout=settings.timeout)

    @cached_property
    def _built(self) -> list[CargoArtifact]:
        return [each for each in read_artifacts(self.settings.build / TEST_LISTING) if each.executable]

    @cached_property
    def _programs(self) -> dict[str, str]:
        """As Cargo tells integration tests where the package's programs are."""
        return {
            f"CARGO_BIN_EXE_{each.target.name}": each.executable or ""
            for each in self._built
            if not each.profile.test
        }

    @cached_property
    def _cases(self) -> dict[str, _CargoTest]:
        """As `crate::module::test`. A program's crate is `bin/NAME`, since a library may share its name."""
        cases = {}
        for program in (each for each in self._built if each.profile.test):
            crate = f"bin/{program.target.name}" if program.target.kind == ["bin"] else program.target.name
            if not _has_harness(program):
                cases[crate] = _CargoTest(program, None)
                continue
            names, is_whole = self._list(program)
            cases |= {f"{crate}::{name}": _CargoTest(program, name) for name in names}
            if not is_whole:  # it dies or hangs before any test
                cases[crate] = _CargoTest(program, None)
        return cases

    def _run_group(self, names: list[str], jobs: int) -> Outcomes:
        """libtest's summary says that all passed. Where it doesn't, halves are run to find which did not."""
        if len(names) == 1:
            return {names[0]: self._run_one(names[0], self.settings.timeout)}
        command = self.invocation_together(names, jobs)
        run = self._start(command, self.settings.timeout)
        self.runs += len(names)
        own = {self._cases[name].name: name for name in names}
        failures = run.output.rpartition("\nfailures:\n")[2] if "\ntest result: FAILED" in run.output else ""
        failed = [own[each] for each in re.findall(r"^    (\S+)\r?$", failures, re.MULTILINE) if each in own]
        counted = re.search(r"^test result: \w+\. \d+ passed; (\d+) failed", run.output, re.MULTILINE)
        if run.timed_out or not counted or int(counted[1]) != len(failed) or (run.status and not failed):
            half = len(names) // 2
            return self._run_group(names[:half], jobs) | self._run_group(names[half:], jobs)
        ignored = set(self._list(self._cases[names[0]].program, "--ignored")[0])
        outcomes = {
            name: Outcome("skipped" if self._cases[name].name in ignored else "passed") for name in names
        }
        beside = tuple(names[:jobs])
        death = exit_causes.decode(None, "", reason="panicked")
        return outcomes | {name: Outcome("failed", death, run.output, beside=beside) for name in failed}

    def _list(self, program: CargoArtifact, *options: str) -> tuple[list[str], bool]:
        """Its tests, and whether it came to the end of them."""
        command, listing = self._command(program), self.settings.build / "trimtab-listing.txt"
        listing.unlink(missing_ok=True)
        argv = [*command.argv, "--list", "--format=terse", *options]
        timeout = max(command.timeout, _LISTING_SECONDS)
        finished = run_to_end(argv, cwd=command.cwd, env=command.env, log=listing, timeout=timeout)
        text = ends_of_file(listing, _LISTING_END_BYTES)
        return re.findall(r"^(\S+): test\r?$", text, re.MULTILINE), finished.ok

    def _run_one(self, name: str, timeout: float) -> Outcome:
        run = self._start(self.invocation(name), timeout)
        self.runs += 1
        if run.status or run.timed_out:
            return Outcome("failed", exit_causes.of_command(run), run.output, run.seconds)
        return Outcome(
            "skipped" if " 0 passed; 0 failed; 1 ignored" in run.output else "passed", seconds=run.seconds
        )

    def _start(self, command: Workload, timeout: float) -> Captured:
        env = command.env | self.settings.environment
        return capture(command.argv, cwd=command.cwd, env=env, log=self.settings.log, timeout=timeout)


def _has_harness(program: CargoArtifact) -> bool:
    """Cargo's messages don't say, but libtest's usage text is in every program that has it."""
    with (
        Path(program.executable or "").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data.find(b"test-threads") >= 0
