"""Runs the project's tests against what ships, and has triage find the ones that a profile breaks."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from trimtab.base.errors import some_of
from trimtab.base.model.builds import Stage
from trimtab.base.model.evaluation import SuiteSummary
from trimtab.base.model.suite import Outcomes
from trimtab.base.model.triage import Finding, Verdict
from trimtab.base.process.supervise import child_seconds
from trimtab.base.store.files import digest
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.measure.tests.coverage import SuiteCoverage, coverage_of, unrun_tests
from trimtab.measure.tests.expectations import FAILS_BUILD, FAILS_RUN, Expectations, read_expectations
from trimtab.measure.tests.suite import Meter, Suite
from trimtab.workflows.triage.diagnose import diagnose
from trimtab.workflows.triage.investigate import Investigation


class _Run(msgspec.Struct):
    outcomes: Outcomes
    seconds: float
    coverage: SuiteCoverage


class Gate:
    def __init__(self, project: Project, baseline: Built) -> None:
        self._project = project
        self._baseline = Suite(project, baseline, Meter(), keep_log=True)
        self._vouching: set[str] | None = None  # the tests that the baseline passes; None: it has no suite

    def check_baseline(self) -> SuiteSummary | None:
        """None if the project has no tests, or the user turned them off."""
        project, suite, runner = self._project, self._baseline, self._project.config.tests.runner
        expectations = self._expectations(suite)
        if runner not in (None, "none"):
            project.require_device("The tests")
        can_run = project.device.can_run(project.toolchain.compiler.platform)
        has_suite = runner != "none" and (runner or (can_run and suite.runner.finds_suite()))
        if has_suite:
            with project.watching_source("the project's tests"):
                coverage = self._run(suite, expectations)
                if suite.doubtful(expectations):
                    project.tests_need_default_targets = True
                    coverage = self._run(suite, expectations)
        if not suite.ran_a_test:
            if runner not in (None, "none"):
                raise suite.nothing_ran()
            why = f" {suite.nothing_ran().hint}" if has_suite else ""
            witness = "only the benchmarks' output" if project.config.benchmarks else "nothing"
            project.warn(f"No tests were run, so {witness} vouches for each profile.{why}")
            return None
        # The file is shared with the profiles, so what it lists and the baseline passes is no surprise.
        failed = {name for name, each in suite.outcomes.items() if each.failed}
        failing = {key: expectations[key] & failed for key in (FAILS_BUILD, FAILS_RUN)}
        summary = self._triage(suite, replace(expectations, lists=expectations.lists | failing), coverage)
        for warning in coverage.warnings:
            project.warn(warning)
        self._vouching = {name for name, each in suite.outcomes.items() if each.result == "passed"}
        self._vouching.update(summary.unsteady)
        if summary.preexisting:
            names = summary.preexisting
            project.warn(
                f"{len(names)} test(s) fail on the baseline, and so vouch for nothing: {some_of(names)}."
            )
        if skipped := sorted(expectations.skipped & suite.outcomes.keys()):
            project.warn(f"The expectations skip {len(skipped)} test(s): {some_of(skipped, 10)}.")
        return summary

    def check(self, built: Built) -> SuiteSummary | None:
        if self._vouching is None:
            return None
        suite = Suite(self._project, built, self._baseline.meter, keep_log=True)
        expectations = self._expectations(suite)
        coverage = self._run(suite, expectations)
        summary = self._triage(suite, expectations, coverage)
        for warning in coverage.warnings:
            if warning not in self._project.warnings:
                self._warn(built, warning)
        unrun = unrun_tests(
            [name for name in self._baseline.outcomes if name in self._vouching], suite.outcomes
        )
        expected = [each for each in summary.findings if each.verdict == "expected"]
        for finding in expected:
            finding.baseline_passes = self._baseline_passes(finding)
        masked = [each.name for each in expected if each.baseline_passes]
        masked += [name for name in unrun if name in expectations.skipped]
        absent = [name for name in unrun if name not in masked]
        notes = {
            "Flaky, or failing only beside other tests, and not held against it": summary.unsteady,
            "Marked in its expectations, though the baseline passes them": masked,
            "Listed as failing, but passing": _named(summary.findings, "unexpected-pass"),
        }
        for note, names in notes.items():
            if names:
                self._warn(built, f"{note}: {some_of(names)}.")
        return msgspec.structs.replace(
            summary, broken=(*summary.broken, *absent), absent=tuple(absent), masked=tuple(masked)
        )

    def _baseline_passes(self, finding: Finding) -> bool:
        if finding.name in self._baseline.outcomes:
            return finding.name in (self._vouching or ())
        return finding.step == "build"  # a failed build step can have a name that no test has

    def _expectations(self, suite: Suite) -> Expectations:
        return read_expectations(self._project.config.expectations_for(suite.built.profile))

    def _run(self, suite: Suite, expectations: Expectations) -> SuiteCoverage:
        """Only a run with no failure is remembered, and only where trimtab saw all that it read."""
        project, build, table = self._project, suite.built.build, self._project.config.tests
        with project.progress.step(f"{suite.name}: test") as step:
            suite.build_tests()
            binaries = build.digest_outputs(build.graph.targets)
            key = digest(
                binaries, build.path, project.sources.full_digest, table, sorted(expectations.skipped)
            )
            is_repeatable = suite.runner.is_repeatable and project.device.is_native and not suite.build_error
            run = (
                project.inputs.load(build.stages, "test", key, _Run, every_variable=True)
                if is_repeatable
                else None
            )
            cached = run is not None
            if run is None:
                started = child_seconds()
                build.stages.forget("test")
                with project.tracer.tracing() as trace:
                    outcomes = suite.run_all(expectations)
                run = _Run(outcomes, child_seconds() - started, coverage_of(suite, trace))
                is_green = run.outcomes and not any(each.failed for each in run.outcomes.values())
                if is_green and is_repeatable and trace.is_complete:
                    project.inputs.save(build.stages, "test", key, run, trace, build.path)
            suite.outcomes = run.outcomes
            suite.built.result.stages.append(Stage("test", run.seconds, cached, str(suite.log)))
            step.outcome = "cached" if cached else suite.score
        if warning := suite.unexplained_build_error(expectations):
            self._warn(suite.built, warning)
        if warning := suite.stale_expectations(expectations):
            project.warn(warning)
        return run.coverage

    def _triage(self, suite: Suite, expectations: Expectations, coverage: SuiteCoverage) -> SuiteSummary:
        investigation = Investigation(suite, lambda: self._baseline, expectations, whole_suite=False)
        findings = investigation.findings()
        diagnose(suite, lambda: self._baseline, investigation, findings, rebuild=False)
        unsteady = _named(findings, "flaky", "parallel")
        passed = {name for name, each in suite.outcomes.items() if each.result == "passed"}.union(unsteady)
        return SuiteSummary(
            total=len(suite.outcomes),
            passed=len(passed),
            broken=_named(findings, "caused"),
            preexisting=_named(findings, "preexisting"),
            unsteady=unsteady,
            findings=tuple(findings),
            job_limit=investigation.job_limit,
            ran=coverage.ran,
            vouches=coverage.vouches,
            idle=coverage.idle,
        )

    def _warn(self, built: Built, message: str) -> None:
        built.result.warnings.append(message)
        self._project.progress.warn(f"{built.profile.name}: {message}")


def _named(findings: Sequence[Finding], *verdicts: Verdict) -> tuple[str, ...]:
    return tuple(each.name for each in findings if each.verdict in verdicts)
