"""Triage as a comment for a pull request."""

import re
from collections.abc import Sequence

from trimtab.base.model.triage import Finding, JobLimit, Triage
from trimtab.report.escape import markdown_table, markdown_text, printable
from trimtab.report.triage import words
from trimtab.report.words import counted

_MOST_DETAILED = 5  # hosts limit a comment's length


def triage_markdown(result: Triage) -> str:
    lines = [
        f"## trimtab triage of {markdown_text(result.profile)} on {markdown_text(result.project)}",
        "",
        f"**{markdown_text(words.headline(result))}** {words.totals(result)}",
        "",
        *_findings(result.tests, result.job_limit),
    ]
    if found := result.bisection:
        lines += markdown_table(words.REMEDY_HEADER, map(words.remedy_row, found.remedies))
        lines += [markdown_text(words.bisection(result, found)), ""]
        lines += _block(found.best.toml, "toml") if found.best else []
    if edits := words.edits(result):
        changes = (f"- {markdown_text(line)}" for line in edits[1][: words.MOST_ROWS])
        lines += [f"{edits[0]} the expectations:", "", *changes, ""]
    if result.warnings:
        lines += ["Warnings:", "", *(f"- {markdown_text(warning)}" for warning in result.warnings), ""]
    return "\n".join(lines)


def _findings(findings: Sequence[Finding], limit: JobLimit | None) -> list[str]:
    shown = words.worst_first(findings)[: words.MOST_ROWS]
    lines = markdown_table(words.HEADER, map(words.row, shown))
    if len(findings) > len(shown):
        lines += [f"And {counted(len(findings) - len(shown), 'more test')}.", ""]
    if limit:
        lines += [markdown_text(words.job_limit(limit)), ""]
    for finding in [each for each in shown if each.verdict == "caused"][:_MOST_DETAILED]:
        lines += [f"**{markdown_text(finding.name)}**: {markdown_text(finding.why)}", ""]
        facts = [f"{check.name}: {check.summary}" for check in finding.checks]
        facts += [f"Passes without: {', '.join(finding.culprits)}"] if finding.culprits else []
        lines += [*(f"- {markdown_text(fact)}" for fact in facts), ""] if facts else []
        lines += ["<details><summary>Evidence</summary>", ""]
        for text in (words.ends(finding.backtrace, 40), words.ends(finding.output, 20)):
            lines += _block(text) if text.strip() else []
        lines += [*_block(finding.reproduce, "sh"), "</details>", ""]
    return lines


def _block(text: str, language: str = "text") -> list[str]:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 3)
    return [f"{fence}{language}", printable(text).rstrip(), fence, ""]
