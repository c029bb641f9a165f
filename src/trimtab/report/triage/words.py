"""Triage's figures in words, the same in every report."""

from collections import Counter
from collections.abc import Iterable

from trimtab.base.errors import some_of
from trimtab.base.model.evaluation import Evaluation, ProfileVerdict
from trimtab.base.model.triage import Bisection, Finding, JobLimit, Remedy, Tally, Triage, Verdict
from trimtab.report.words import NOTHING, change, counted

HEADER = ("Test", "Verdict", "How it failed", "Failed alone", "On the baseline")
REMEDY_HEADER = ("Tried", "Fixes", "Bytes shipped")
MOST_ROWS = 100

_WORST_FIRST: tuple[Verdict, ...] = (
    "caused",
    "unexpected-pass",
    "parallel",
    "flaky",
    "preexisting",
    "expected",
)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: _WORST_FIRST.index(each.verdict))


def with_findings(evaluation: Evaluation) -> list[ProfileVerdict]:
    """The baseline comes last."""
    ordered = [*evaluation.profiles[1:], evaluation.profiles[0]]
    return [each for each in ordered if each.tests and each.tests.findings]


def headline(result: Triage) -> str:
    if result.profile == result.baseline and not result.undecided:
        return f"{result.profile} is the baseline."
    caused = len(result.with_verdict("caused"))
    if result.undecided:
        known = f" {result.profile} breaks at least {counted(caused, 'test')}." if caused else ""
        return f"Stopped with no verdict yet on {some_of(result.undecided, 20)}.{known}"
    if not caused and result.with_verdict("expected"):
        return f"{result.profile} has no failure of its own but those expected."
    return f"{result.profile} breaks {counted(caused, 'test') if caused else 'no test'}."


def totals(result: Triage) -> str:
    verdicts: Counter[str] = Counter(each.verdict for each in worst_first(result.tests))
    others = {"undecided": len(result.undecided), "skipped": result.skipped}
    parts = {"passed": result.passed, **verdicts, **{name: count for name, count in others.items() if count}}
    listed = ", ".join(f"{count:,} {name}" for name, count in parts.items())
    return (
        f"{counted(result.total, 'test')}: {listed}. Triage added {counted(result.added_runs, 'test run')}."
    )


def row(finding: Finding) -> list[str]:
    def tally(each: Tally) -> str:
        return str(each) if each.runs else NOTHING

    how = finding.death.text if finding.death else NOTHING
    return [finding.name, finding.verdict, how, tally(finding.counts.alone), tally(finding.counts.baseline)]


def job_limit(limit: JobLimit) -> str:
    what = (
        "The suite" if limit.whole_suite else f"The set of {limit.tests} tests that failed or ran beside them"
    )
    rest = "" if limit.whole_suite else " 'trimtab triage --whole-suite' tries the whole suite."
    if not limit.jobs:
        return f"{what} fails even with one job, so the order of the tests matters.{rest}"
    jobs = counted(limit.jobs, "job")
    return f"{what} has no parallel failure with {jobs}, but has with {limit.failing_jobs}.{rest}"


def remedy_row(remedy: Remedy) -> list[str]:
    fixes = counted(len(remedy.fixes), "test") if remedy.fixes else "nothing"
    size = NOTHING if remedy.bytes is None else f"{remedy.bytes:,} ({remedy.added_bytes:+,})"
    return [remedy.title, f"{fixes}. {remedy.problem}" if remedy.problem else fixes, size]


def bisection(result: Triage, found: Bisection) -> str:
    search = f"Bisecting {counted(found.candidates, 'candidate')} took {counted(found.relinks, 'relink')}."
    best = found.best
    if not best or best.bytes is None or best.added_bytes is None:
        return f"{search} Nothing that was tried passes: look at the profile's own flags and options."
    left = len(result.with_verdict("caused")) - len(best.fixes)
    outcome = f"fixes all but {counted(left, 'test')}" if left else "passes"
    cost = f"{counted(abs(best.added_bytes), 'byte')} {'fewer' if best.added_bytes < 0 else 'more'} than"
    return (
        f"{search} This profile {outcome}, and ships {cost if best.added_bytes else 'as many bytes as'} "
        f"{result.profile} ({change(best.bytes / max(1, found.baseline_bytes))} against {result.baseline}):"
    )


def edits(result: Triage) -> tuple[str, list[str]] | None:
    """A heading, and a line for each change."""
    if not (result.expectations and result.edits):
        return None
    lines = [
        f"{each.action} {each.name} {'to' if each.action == 'add' else 'from'} {each.list}"
        for each in result.edits
    ]
    return ("Updated" if result.written else "--write would update"), lines


def ends(text: str, most: int) -> str:
    """Its first and last lines, cut to a readable width."""
    lines = [line if len(line) <= 400 else f"{line[:400]}..." for line in text.strip("\n").splitlines()]
    if len(lines) > most + 1:
        lines[most // 2 : -(most // 2)] = ["[...]"]
    return "\n".join(lines)
