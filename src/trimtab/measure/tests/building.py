"""Builds what a suite's tests need: where only some are chosen, just the programs that those name."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.config.targets import named_targets, targets_for_tests
from trimtab.base.model.graph import BuildGraph
from trimtab.base.process.run import Finished
from trimtab.build.folder import Build
from trimtab.build.project import Project
from trimtab.build.reuse import offer_outside_objects
from trimtab.systems.testing.runner import Runner
from trimtab.toolchain.diagnostics import fatal_warning_hint

# What Ninja and Make say that they could not make.
_UNMADE = re.compile(r"^FAILED: (?:\[code=\d+\] )?(.+)|\*\*\* \[(?:.*:\d+: )?(.+?)\] Error", re.MULTILINE)


@dataclass
class SuiteBuild:
    targets: list[str] = field(default_factory=list)  # those that were asked for by name
    is_partial: bool = False  # trimtab chose to leave the project's default targets unbuilt
    error: str | None = None
    hint: str = ""
    unmade: list[str] = field(default_factory=list)


class SuiteBuilder:
    def __init__(self, project: Project, build: Build) -> None:
        self._project, self._build = project, build
        self._log = build.new_log("test-build")
        self._failure: Finished | None = None
        self._result = SuiteBuild(list(targets_for_tests(project.config, build.graph)))

    def build(self, runner: Runner, only: Collection[str] | None, skip: Collection[str]) -> SuiteBuild:
        project, build, result = self._project, self._build, self._result
        table, is_listed = project.config.tests, bool(result.targets)
        is_chosen = bool(only or table.include or table.exclude) and runner.names_its_programs
        journal, absent = project.journal(build), _absent_outputs(build.graph)
        if not build.relinked_from:
            offer_outside_objects(project.journal(project.baseline), journal, build)
        try:
            with journal.writing(build.copy):
                if is_listed or not is_chosen:
                    self._compile_listed()
                if is_chosen:
                    result.is_partial = self._compile_named(runner, only, skip) and not is_listed
                if is_chosen and not (is_listed or result.is_partial):
                    self._compile_listed(())
        finally:
            journal.note_test_outputs(each for each in absent if each.exists())
        if self._failure:
            said = self._log.read_text(errors="replace")
            result.error = f"{self._failure.complaint} (see {self._log})"
            result.hint = "" if build.path == project.baseline.path else fatal_warning_hint(said)
            paths = (
                build.path / path for ninja, make in _UNMADE.findall(said) for path in (*ninja.split(), make)
            )
            result.unmade = [
                str(each) for each in paths if each.is_relative_to(build.path) and not each.exists()
            ]
        return result

    def _compile_listed(self, targets: Sequence[str] | None = None) -> None:
        build, targets = self._build, self._result.targets if targets is None else targets
        has_default = not named_targets(self._project.config, build.graph)
        self._note(build.builder.compile_tests(build.path, targets, self._log, has_default=has_default))

    def _compile_named(self, runner: Runner, only: Collection[str] | None, skip: Collection[str]) -> bool:
        """Says whether that is likely to be all that they need.

        A test's arguments are known only once its program is there, and some programs list their own tests.
        """
        build, asked = self._build, self._result.targets
        while True:
            needs = runner.needed_targets(build.graph, only, skip)
            new = [each for each in (*needs.targets, *_plugins(build.graph)) if each not in asked]
            if not new:
                return needs.is_complete and not self._project.tests_need_default_targets
            asked += new
            self._note(build.builder.compile(build.path, new, self._log, keep_going=True))

    def _note(self, result: Finished | None) -> None:
        self._failure = self._failure or (result if result and not result.ok else None)


def _plugins(graph: BuildGraph) -> list[str]:
    """A test may load one without naming it, and pass with less tested if it is not there."""
    linked = {name for target in graph.targets.values() for name in target.links if target.kind != "other"}
    return [name for name, each in graph.targets.items() if each.kind == "shared" and name not in linked]


def _absent_outputs(graph: BuildGraph) -> list[Path]:
    return [each.output for each in graph.targets.values() if each.output and not os.path.exists(each.output)]
