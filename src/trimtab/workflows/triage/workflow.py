"""Triage of one profile: run the suite, rerun what failed, diagnose, bisect, and keep the expectations."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, InputError, ProfileError, ToolMissingError, did_you_mean, some_of
from trimtab.base.model.builds import NO_TRAINING
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.suite import Outcomes
from trimtab.base.model.triage import Finding, Triage
from trimtab.build.build import Built, build_or_raise, build_profile, check_saved_training
from trimtab.build.project import Project
from trimtab.measure.tests.expectations import Expectations, read_expectations, write_expectations
from trimtab.measure.tests.suite import Meter, Suite
from trimtab.workflows.triage.diagnose import MOST_DIAGNOSED, diagnose
from trimtab.workflows.triage.edits import plan_edits
from trimtab.workflows.triage.investigate import Investigation
from trimtab.workflows.triage.remedies import bisect


@dataclass(frozen=True)
class TriageOptions:
    tests: tuple[str, ...] = ()  # none: the whole suite
    quick: bool = False
    whole_suite: bool = False
    bisect: bool = False
    write: bool = False


def check_request(config: Config, profile: Profile, asked: TriageOptions) -> None:
    """A mistake should not come to light after an hour of builds."""
    check_saved_training([profile])
    if config.tests.runner == "none":
        raise InputError('There is nothing to triage with runner = "none".', "Choose a runner under [tests].")
    if not read_expectations(config.expectations_for(profile)).path and asked.write:
        raise InputError(
            "--write needs an expectations file.",
            'Add expectations = "expectations.json" under [tests]. trimtab creates the file.',
        )


def triage(project: Project, profile: Profile, asked: TriageOptions) -> tuple[Triage, Outcomes]:
    """With the suite's own results, which also hold the tests that simply passed."""
    expectations, meter = read_expectations(project.config.expectations_for(profile)), Meter()
    suite = Suite(project, _built(project, profile), meter)
    _run_suite(suite, expectations, asked)
    suite_runs, baseline = meter.runs, _when_needed(suite, asked)
    investigation, result = None, None
    try:
        if _lacks_more(suite, baseline, expectations):
            baseline().build_default_targets()
            _run_suite(suite, expectations, asked)
        investigation = Investigation(suite, baseline, expectations, whole_suite=asked.whole_suite)
        result = _result(suite, investigation.findings(), expectations, suite_runs)
        result.job_limit = investigation.job_limit
        _check_something_ran(suite, result.tests)
        diagnose(suite, baseline, investigation, result.tests, rebuild=not asked.quick)
        if asked.write and expectations.path:
            write_expectations(expectations.path, result.edits, profile.name)
            result.written = True
            _warn_of_hidden(project, profile, result)
        if asked.bisect and (caused := _worth_bisecting(project, result)):
            result.bisection = bisect(suite, baseline(), caused, expectations, investigation.time_limits())
    except KeyboardInterrupt:
        result = result or _result(
            suite, investigation.settled() if investigation else [], expectations, suite_runs
        )
        decided = {each.name for each in result.tests}
        result.undecided = [
            name for name, each in suite.outcomes.items() if each.failed and name not in decided
        ]
        result.stopped = True
        project.progress.triage_stopped(_with_totals(result, suite))
        raise
    return _with_totals(result, suite), suite.outcomes


def _result(suite: Suite, findings: list[Finding], expectations: Expectations, suite_runs: int) -> Triage:
    results = [each.result for each in suite.outcomes.values()]
    return Triage(
        project=suite.project.config.name,
        profile=suite.name,
        baseline=BASELINE,
        total=len(results),
        passed=sum(
            each.result == "passed" and name not in expectations.failing
            for name, each in suite.outcomes.items()
        ),
        skipped=results.count("skipped"),
        tests=findings,
        expectations=str(expectations.path) if expectations.path else None,
        edits=plan_edits(findings, expectations),
        suite_runs=suite_runs,
        added_runs=0,
    )


def _with_totals(result: Triage, suite: Suite) -> Triage:
    result.added_runs = suite.meter.runs - result.suite_runs
    result.warnings = [*suite.project.warnings, *suite.built.result.shortfalls]
    return result


def _worth_bisecting(project: Project, result: Triage) -> list[Finding]:
    caused = result.with_verdict("caused")
    if unbuilt := [each.name for each in caused if each.step == "build"]:
        project.warn(f"A test that did not build is not bisected: see the error of {some_of(unbuilt)}.")
    elif not caused:
        project.warn("There is nothing to bisect: no test's verdict is 'caused'.")
    return [each for each in caused if each.step == "run"][:MOST_DIAGNOSED]


def _built(project: Project, profile: Profile) -> Built:
    """A profile that doesn't build is triage's finding, and so has an exit status of its own."""
    try:
        return build_or_raise(project, profile)
    except ToolMissingError as error:
        if error.message.endswith(NO_TRAINING):
            raise InputError(error.message) from None
        raise
    except BuildError as error:
        if profile.name == BASELINE:
            raise
        # If the fault is the project's own, this raises it.
        build_profile(project, project.config.profiles[BASELINE])
        hint = "If it is only a test that fails to build, name just what ships in 'targets' under [project]."
        raise ProfileError(error.message, hint, error.log) from None


def _run_suite(suite: Suite, expectations: Expectations, asked: TriageOptions) -> None:
    project = suite.project
    with project.progress.step(f"{suite.name}: test") as step, project.watching_source("the project's tests"):
        suite.build_tests(asked.tests or None)
        outcomes = suite.run_all(expectations, asked.tests or None)
        step.outcome = suite.score
    if unknown := [name for name in asked.tests if name not in outcomes]:
        known = suite.runner.known_names()
        hint = did_you_mean(unknown[0], known) if known else "Give its whole name, as triage prints it."
        raise InputError(f"There is no test '{unknown[0]}'.", hint)
    for warning in (suite.unexplained_build_error(expectations), suite.stale_expectations(expectations)):
        if warning:
            project.warn(warning)


def _lacks_more(suite: Suite, baseline: Callable[[], Suite], expectations: Expectations) -> bool:
    """What passes on the baseline has all that it needs, so a profile's own failure builds no more."""
    if not (names := suite.doubtful(expectations)):
        return False
    if baseline() is not suite:
        baseline().rerun(names)
    return baseline() is suite or any(baseline().history[name][-1].result != "passed" for name in names)


def _when_needed(suite: Suite, asked: TriageOptions) -> Callable[[], Suite]:
    """A green suite needs no build of the baseline."""
    project = suite.project

    @cache
    def baseline() -> Suite:
        if suite.name == BASELINE:
            return suite
        found = Suite(project, build_profile(project, project.config.profiles[BASELINE]), suite.meter)
        with project.progress.step(f"{BASELINE}: {'test' if asked.whole_suite else 'build the tests'}"):
            found.build_tests(asked.tests or None)
            if asked.whole_suite:  # for tests that read what others leave behind, and don't say so
                found.run_all(read_expectations(project.config.expectations_for(found.built.profile)))
        return found

    return baseline


def _warn_of_hidden(project: Project, profile: Profile, result: Triage) -> None:
    skipped = [each.name for each in result.with_verdict("caused") if not each.steady]
    if skipped and not profile.expectations:
        project.warn(
            f"Every profile now skips {some_of(skipped)}, though only {profile.name} makes it fail. "
            f"To keep that in evaluate's decision, give [profile.{profile.name}] its own 'expectations'."
        )


def _check_something_ran(suite: Suite, findings: list[Finding]) -> None:
    if not suite.ran_a_test and not any(each.verdict in ("caused", "expected") for each in findings):
        raise suite.nothing_ran()
