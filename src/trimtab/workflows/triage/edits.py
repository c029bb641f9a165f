"""What the verdicts would change in the expectations file."""

from collections.abc import Iterable

from trimtab.base.model.triage import Edit, Finding
from trimtab.measure.tests.expectations import FAILS_BUILD, FAILS_RUN, SKIP_RUN, Expectations


def plan_edits(findings: Iterable[Finding], expectations: Expectations) -> list[Edit]:
    """A test that fails only beside others is left alone: fewer jobs or a lock is its cure."""
    edits = []
    for finding in findings:
        if finding.verdict in ("expected", "parallel"):
            continue
        name, home = finding.name, _home(finding)
        edits += [
            Edit("remove", key, name)
            for key in (FAILS_BUILD, FAILS_RUN)
            if key != home and name in expectations[key]
        ]
        if home and name not in expectations[home]:
            edits.append(Edit("add", home, name))
    return edits


def _home(finding: Finding) -> str | None:
    if finding.verdict == "unexpected-pass":
        return None
    if finding.verdict == "flaky" or not finding.steady:
        return SKIP_RUN
    return FAILS_BUILD if finding.step == "build" else FAILS_RUN
