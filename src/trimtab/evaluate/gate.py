"""Runs the project's tests against what ships, and finds the ones that a profile breaks."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from trimtab.errors import InputError, some_of
from trimtab.model.builds import Stage
from trimtab.model.evaluation import SuiteSummary
from trimtab.pipeline.build import Built
from trimtab.pipeline.project import Project
from trimtab.pipeline.targets import named_targets
from trimtab.process.machine import cores
from trimtab.process.supervise import child_seconds
from trimtab.store.files import digest
from trimtab.testing.ctest import CTest, Result

_RETRIES = 3
# A test that fails only now and then needs more clean runs on the baseline before the profile is blamed.
_BASELINE_RETRIES = {"steady": 2, "unsteady": 10}


class _Run(msgspec.Struct):
    results: dict[str, Result]
    seconds: float


class Gate:
    def __init__(self, project: Project, baseline: Built) -> None:
        self._project = project
        self._baseline = baseline
        self._expected: dict[str, Result] = {}

    def check_baseline(self) -> SuiteSummary | None:
        """None if the project has no tests, or the user turned them off."""
        project, runner = self._project, self._project.config.tests.runner
        if runner != "none" and self._runner(self._baseline).present:
            with project.watching_source("the project's tests"):
                self._expected = self._run_suite(self._baseline)
        if not set(self._expected.values()) - {"skipped"}:
            if runner == "ctest":
                raise InputError(
                    "CTest ran no tests.",
                    "Turn the project's tests on in 'configure', or set runner = \"none\" under [tests].",
                )
            project.warn("No tests were run, so only the benchmarks' output vouches for each profile.")
            self._expected = {}
            return None
        failed = _with(self._expected, "failed")
        failing = self._failures_alone(self._baseline, failed, 1)
        unsteady = tuple(name for name in failed if not failing[name])
        self._expected |= dict.fromkeys(unsteady, "passed")
        if failing:
            project.warn(
                f"{len(failing)} test(s) fail on the baseline, and so vouch for nothing: {some_of(failing)}."
            )
        passed = len(_with(self._expected, "passed"))
        return SuiteSummary(len(self._expected), passed, preexisting=tuple(failing), unsteady=unsteady)

    def check(self, built: Built) -> SuiteSummary | None:
        if not self._expected:
            return None
        results = self._run_suite(built)
        failed = _with(results, "failed")
        suspects = [name for name in failed if self._expected.get(name) != "failed"]
        failing = self._failures_alone(built, suspects, _RETRIES)
        broken = []
        for kind, retries in _BASELINE_RETRIES.items():
            names = [name for name, count in failing.items() if (count == _RETRIES) == (kind == "steady")]
            also_on_baseline = self._failures_alone(self._baseline, names, retries)
            broken += [name for name in names if name not in also_on_baseline]
        unsteady = tuple(name for name in suspects if name not in broken)
        absent = tuple(
            name for name in _with(self._expected, "passed") if results.get(name, "skipped") == "skipped"
        )
        if unsteady:
            self._warn(
                built,
                f"Flaky, or failing only beside other tests, and not held against it: {some_of(unsteady)}.",
            )
        if absent:
            self._warn(
                built, f"It does not run {len(absent)} test(s) that the baseline passes: {some_of(absent)}."
            )
        preexisting = tuple(name for name in failed if name not in suspects)
        passed = len(_with(results, "passed")) + len(unsteady)
        return SuiteSummary(len(results), passed, tuple(broken), preexisting, unsteady, absent)

    def _run_suite(self, built: Built) -> dict[str, Result]:
        """Only a run with no failure is remembered."""
        project, tree, table = self._project, built.tree, self._project.config.tests
        with project.progress.step(f"{built.profile.name}: test") as step:
            self._build_tests(built)
            key = digest(
                tree.digest_outputs(tree.graph.targets), tree.build, project.sources.full_digest, table
            )
            run = tree.stages.load("test", key, _Run)
            cached = run is not None
            if run is None:
                started = child_seconds()
                results = self._runner(built).run_all(table.jobs or cores(), tree.new_log("test"))
                run = _Run(results, child_seconds() - started)
                if results and not _with(results, "failed"):
                    tree.stages.save("test", key, run)
            built.result.stages.append(Stage("test", run.seconds, cached, str(tree.log("test"))))
            step.outcome = (
                "cached" if cached else f"{len(_with(run.results, 'passed'))} of {len(run.results)} passed"
            )
        return run.results

    def _build_tests(self, built: Built) -> None:
        """CTest builds nothing, and expects the project's default targets to be there."""
        targets = self._project.config.tests.targets
        if not (targets or named_targets(self._project.config)):
            return
        self._project.progress.update("building the tests")
        log = built.tree.new_log("test-build")
        result = built.tree.builder.compile(built.tree.build, targets, log, keep_going=True)
        built.tree.substitute(built.shipped)  # in case that linked an artifact again
        if not result.ok:
            self._warn(built, f"Not all that the tests need was built: {result.complaint} (see {log})")

    def _failures_alone(self, built: Built, names: Sequence[str], times: int) -> Counter[str]:
        failures: Counter[str] = Counter()
        if names:
            with self._project.progress.step(f"{built.profile.name}: retry {len(names)} test(s) alone"):
                for _ in range(times):
                    results = self._runner(built).run_alone(names, built.tree.log("test"))
                    failures.update(name for name in names if results.get(name) == "failed")
        return failures

    def _runner(self, built: Built) -> CTest:
        table = self._project.config.tests
        return CTest(built.tree.build, table.timeout, table.include, table.exclude)

    def _warn(self, built: Built, message: str) -> None:
        built.result.warnings.append(message)
        self._project.progress.warn(f"{built.profile.name}: {message}")


def _with(results: dict[str, Result], wanted: Result) -> list[str]:
    return [name for name, result in results.items() if result == wanted]
