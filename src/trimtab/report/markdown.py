"""An evaluation as a comment for a pull request."""

from pathlib import Path

from trimtab.base.model.evaluation import Evaluation
from trimtab.report import checks, shares, words
from trimtab.report.escape import markdown_code, markdown_table, markdown_text
from trimtab.report.size.markdown import rows_table
from trimtab.report.triage import words as triage_words

_FAILURES_SHOWN = 20


def evaluation_markdown(evaluation: Evaluation) -> str:
    profiles = evaluation.profiles
    lines = [
        f"## trimtab on {markdown_text(evaluation.project)}",
        "",
        f"**{markdown_text(words.headline(evaluation))}** {markdown_text(evaluation.why)}",
        "",
        *markdown_table(
            ["Profile", "Decision", "Bytes shipped", "Time (interval)", "Tests", "Build"],
            (words.summary_row(each, brief=True) for each in profiles),
        ),
        markdown_text(words.what_changes_are_against(evaluation)),
        "",
    ]
    reasons = [
        f"- **{markdown_text(each.name)}**: {markdown_text(each.why)}"
        for each in profiles
        if each.name != evaluation.baseline
    ]
    findings = [line for each in evaluation.linkers for line in ("", markdown_text(each.finding))]
    lines += _folded("The reason for each decision", reasons + findings)
    warnings = [f"- {markdown_text(warning)}" for warning in words.all_warnings(evaluation)]
    lines += _folded(words.counted(len(warnings), "warning"), warnings)
    if table := markdown_table(shares.HEADER, map(shares.row, evaluation.time_shares)):
        lines += _folded(shares.TITLE, [shares.NOTE, "", *table])
    lines += _checks(evaluation) + _test_failures(evaluation) + _size_changes(evaluation)
    lines += ["<details><summary>Evidence</summary>", ""]
    lines += markdown_table(
        ["Profile", "Against", "Benchmark", "Metric", "Change (interval)", "Rounds", "Outcome"],
        (
            [name, against, each.name, each.metric, words.timing(each), str(each.rounds), words.outcome(each)]
            for name, against, each in words.all_comparisons(evaluation)
        ),
    )
    for profile in (each for each in profiles if each.status == "built"):
        lines += [f"**{markdown_text(profile.name)}**", ""]
        lines += [
            f"- Added to {step}: {markdown_code(_without_paths(flags, evaluation))}"
            for step, flags in words.flags(profile).items()
        ]
        lines += [*(f"- {markdown_text(line)}" for line in profile.proof), ""]
    tools = ", ".join(
        version if name == "compiler" else f"{name} {version}" for name, version in evaluation.tools.items()
    )
    return "\n".join([*lines, markdown_text(f"{words.setting(evaluation)}. {tools}."), "", "</details>", ""])


def _folded(title: str, body: list[str]) -> list[str]:
    """Only the verdict and its table are left open, so that they fit one screen."""
    return [f"<details><summary>{title}</summary>", "", *body, "", "</details>", ""] if body else []


def _checks(evaluation: Evaluation) -> list[str]:
    rows = [
        [profile.name, checks.TITLES[each.name], each.result, each.finding]
        for profile in evaluation.profiles
        for each in profile.checks
    ]
    if not (table := markdown_table(["Profile", "Check", "Result", "Finding"], rows)):
        return []
    sizes = markdown_table(
        [each.lstrip(">") for each in checks.size_header(evaluation)], checks.size_rows(evaluation)
    )
    return _folded("Checks and sizes", [checks.NOTE, "", *table, *sizes, checks.size_note(evaluation)])


def _test_failures(evaluation: Evaluation) -> list[str]:
    """In brief: the evidence names local folders, and a comment's length is limited."""
    rows = [
        [profile.name, *triage_words.row(finding)]
        for profile in triage_words.with_findings(evaluation)
        if profile.tests
        for finding in triage_words.worst_first(profile.tests.findings)[:_FAILURES_SHOWN]
    ]
    table = markdown_table(["Profile", *triage_words.HEADER], rows)
    return _folded("Test failures", table)


def _size_changes(evaluation: Evaluation) -> list[str]:
    lines = []
    for profile in evaluation.profiles:
        if tables := [rows_table(each, "file") for each in profile.size_changes if each.rows]:
            lines += [f"**{markdown_text(profile.name)}** against {evaluation.baseline}", ""]
            lines += [line for table in tables for line in table]
    return _folded("Where the bytes went", lines)


def _without_paths(flags: str, evaluation: Evaluation) -> str:
    """A local folder means nothing to the pull request's readers."""
    builds = Path(evaluation.profiles[0].build or "").parent.parent
    return flags.replace(str(builds), ".trimtab/profiles") if builds.is_absolute() else flags
