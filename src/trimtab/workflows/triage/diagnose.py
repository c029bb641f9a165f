"""Gathers the evidence on each finding: how to reproduce it, and for those caused, where and why."""

from collections.abc import Callable, Sequence
from pathlib import Path

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.platform import HOST
from trimtab.base.model.triage import Finding
from trimtab.base.process.capture import ends_of
from trimtab.measure.tests.suite import Suite
from trimtab.toolchain.crash_watch import CrashWatch
from trimtab.toolchain.debugger import find_debugger
from trimtab.toolchain.diagnostics import fatal_warning_hint
from trimtab.workflows.triage.backtrace import backtrace
from trimtab.workflows.triage.checks import run_checks
from trimtab.workflows.triage.investigate import Investigation
from trimtab.workflows.triage.reproduce import reproduce_command
from trimtab.workflows.triage.verdicts import runs_to_see

MOST_DIAGNOSED = 20

_CHECKS = 3


def diagnose(
    suite: Suite,
    baseline: Callable[[], Suite],
    investigation: Investigation,
    findings: Sequence[Finding],
    *,
    rebuild: bool,
) -> None:
    """Adds to the findings. Without `rebuild`, it makes no further build."""
    caused = [each for each in findings if each.verdict == "caused"]
    if len(caused) > MOST_DIAGNOSED:
        suite.project.warn(
            f"{suite.name} breaks {len(caused)} tests, of which the first {MOST_DIAGNOSED} were diagnosed. "
            "Name another with triage's --test."
        )
    for finding in caused[:MOST_DIAGNOSED]:
        _explain_build(suite, finding)
    ran = [each for each in caused[:MOST_DIAGNOSED] if each.step == "run" or each.signal]
    if ran:
        _trace(suite, baseline(), ran, investigation.spare_runs // len(ran) - _CHECKS)
    if ran and rebuild:
        run_checks(suite, ran, investigation.time_limits())
    for finding in findings:
        finding.reproduce = reproduce_command(suite, finding)
        finding.diagnostics = _as_text(finding)


def _explain_build(suite: Suite, finding: Finding) -> None:
    build, first = suite.built.build, suite.outcomes[finding.name]
    if not (first.unbuilt and suite.build_error):
        return
    finding.output = suite.build_error
    if targets := suite.missing_targets(finding.name, first):  # its own error, among those of other tests
        finding.output = ends_of(build.builder.compile(build.path, targets, build.log("test-build")).output)
    finding.why = f"{finding.why} {fatal_warning_hint(finding.output)}".strip()


def _trace(suite: Suite, baseline: Suite, findings: Sequence[Finding], spare_runs: int) -> None:
    try:
        if not (suite.project.device.is_native and HOST.system == "linux"):
            raise ToolMissingError("trimtab debugs only the Linux programs that run on this machine itself.")
        debugger = find_debugger()
    except ToolMissingError as error:
        for finding in findings:
            finding.backtrace = f"No backtrace: {error}"
        return
    watch = CrashWatch(
        debugger, suite.project.workdir.scratch("crashes"), suite.built.build.new_log("debugger")
    )
    with suite.project.progress.step(f"{suite.name}: run {len(findings)} test(s) under {debugger.tool.name}"):
        compiler = suite.project.toolchain.compiler
        watch.prepare(Path("cc") if compiler.family == "rustc" else compiler.path)
        for finding in findings:
            tries = min(runs_to_see(finding.counts.alone), spare_runs) if finding.signal else 1
            finding.backtrace = backtrace(watch, suite, baseline, finding, max(1, tries))


def _as_text(finding: Finding) -> str:
    parts = [finding.why, finding.backtrace]
    if finding.death:
        parts.append(
            f"Its output:\n{finding.output.strip()}" if finding.output.strip() else "It printed nothing."
        )
    parts += [f"{check.name}: {check.summary}\n{check.output}".strip() for check in finding.checks]
    return "\n\n".join(filter(None, parts))
