"""Runs failing tests on builds that are made to explain them: assertions, ASan and UBSan."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from trimtab.base.errors import DiskFullError, TrimtabError
from trimtab.base.model.profile import Profile, Sanitizer
from trimtab.base.model.suite import Outcome
from trimtab.base.model.triage import Check, Finding
from trimtab.base.process.capture import ends_of
from trimtab.build.build import build_profile
from trimtab.measure.tests.suite import Suite
from trimtab.systems.testing.logs import ends_of_file

_NEEDS_PRELOAD = "runtime does not come first"
_HEADLINES = (r"^.*[Aa]ssertion .*failed.*", r"^.*runtime error: .*", r"^SUMMARY: .*")
_REPORT_LINES = 40
_REPORT_END_BYTES = 1 << 20
_SHADOW_MAP = re.compile(r"^Shadow bytes around.*", re.MULTILINE | re.DOTALL)


def run_checks(suite: Suite, findings: Sequence[Finding], limits: dict[str, float]) -> None:
    """Adds each result to its finding. `limits` has the time limits of tests that hang."""
    project, profile = suite.project, suite.built.profile
    plans = {
        "asserts": project.config.profiles["asserts"],
        "ASan": _sanitized(profile, "asan", "address"),
        # With the profile's own flags, assertions can see what those of the asserts build can't.
        "UBSan": replace(_sanitized(profile, "ubsan", "undefined"), asserts=True),
    }
    for name, plan in plans.items():
        if plan.name == profile.name:
            continue
        try:
            checker = _prepare(suite, plan)
            # A sanitizer reads its symbols from the program itself.
            files = {} if plan.sanitizer else checker.built.shipped
            with (
                checker.built.running(files),
                project.progress.step(f"{plan.name}: run {len(findings)} test(s)"),
            ):
                for finding in findings:
                    finding.checks.append(_check(checker, name, finding.name, limits.get(finding.name)))
        except DiskFullError:
            raise
        except TrimtabError as error:
            for finding in findings:
                finding.checks.append(Check(name, "unavailable", str(error)))


def _sanitized(profile: Profile, suffix: str, sanitizer: Sanitizer) -> Profile:
    """Counts would not fit instrumented code, BOLT comes after it, and ASan has its own malloc."""
    name = f"{profile.name}.{suffix}"
    return replace(profile.without("allocator"), name=name, sanitizer=sanitizer).with_knobs(
        {"pgo": False, "bolt": False}
    )


def _prepare(suite: Suite, plan: Profile) -> Suite:
    project, toolchain = suite.project, suite.project.toolchain_for(plan)
    if plan.sanitizer and not toolchain.sanitizer_runtime(plan.sanitizer):
        raise TrimtabError("Its runtime library is missing.", toolchain.install_hint(plan))
    built = build_profile(project, plan)
    if not built.ok:
        raise TrimtabError(built.result.reason or "It was not built.")
    checker = Suite(project, built, suite.meter)
    with project.progress.step(f"{plan.name}: build the tests"):
        checker.build_tests(suite.selection)
    return checker


def _check(checker: Suite, name: str, test: str, limit: float | None) -> Check:
    outcome, reports = _run(checker, test, limit, preload=False)
    if outcome and _NEEDS_PRELOAD in reports + outcome.output:  # a program such as Python loads our library
        outcome, reports = _run(checker, test, limit, preload=True)
    if not outcome or outcome.result == "skipped" or outcome.unbuilt:
        return Check(name, "unavailable", checker.build_error or "That build does not run this test.")
    output = "\n".join(filter(None, [reports, outcome.output.strip()]))
    said = next(filter(None, (re.search(each, output, re.MULTILINE) for each in _HEADLINES)), None)
    ending = f"It {outcome.death.text}" if outcome.death else "It passed"
    summary = f"{ending}: {said[0].removeprefix('SUMMARY: ').strip()[:300]}" if said else f"{ending}."
    return Check(name, "reported" if reports else outcome.result, summary, output)


def _run(checker: Suite, test: str, limit: float | None, *, preload: bool) -> tuple[Outcome | None, str]:
    """Reports go to files, since a wrapper may swallow what its child prints."""
    toolchain, sanitizer = (
        checker.project.toolchain_for(checker.built.profile),
        checker.built.profile.sanitizer,
    )
    folder = checker.project.workdir.scratch("sanitizer")
    if sanitizer:
        options = f'log_path="{folder}/report":print_stacktrace=1:detect_leaks=0:handle_sigill=1'
        if symbolizer := toolchain.symbolizer():
            options += f':external_symbolizer_path="{symbolizer}"'
        variable = "ASAN_OPTIONS" if sanitizer == "address" else "UBSAN_OPTIONS"
        env = {variable: ":".join(filter(None, [os.environ.get(variable), options]))}
        if preload:
            env["LD_PRELOAD"] = str(toolchain.sanitizer_runtime(sanitizer))
        checker.start_runner(env)
    outcome = checker.alone([test], limit).get(test)
    reports = (
        _SHADOW_MAP.sub("", ends_of_file(path, _REPORT_END_BYTES)) for path in sorted(folder.iterdir())
    )
    lines = [line for report in reports for line in report.strip("=\n").splitlines()]
    summaries = [line for line in lines[_REPORT_LINES:] if line.startswith("SUMMARY: ")][:1]
    return outcome, ends_of("\n".join(lines[:_REPORT_LINES] + summaries))
