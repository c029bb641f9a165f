"""Triage in a terminal."""

import textwrap

from trimtab.base.model.triage import Finding, Triage
from trimtab.report.terminal import Terminal
from trimtab.report.triage import words
from trimtab.report.words import counted

_MOST_DETAILED = 5
_MOST_EDITS = 20


class TriageTerminal(Terminal):
    def triage(self, result: Triage) -> None:
        findings = words.worst_first(result.tests)
        if findings:
            self._table(words.HEADER, map(words.row, findings[: words.MOST_ROWS]))
        self._more(len(findings) - words.MOST_ROWS, "test")
        caused = result.with_verdict("caused")
        for finding in caused[:_MOST_DETAILED]:
            self._details(finding)
        self._more(len(caused) - _MOST_DETAILED, "report")
        for finding in findings[: words.MOST_ROWS]:
            if finding.verdict not in ("caused", "expected"):
                self._line(f"{finding.name}: ", finding.why)
        if result.job_limit:
            self._line("", words.job_limit(result.job_limit))
        if found := result.bisection:
            self._table(words.REMEDY_HEADER, map(words.remedy_row, found.remedies))
            self._line("", words.bisection(result, found) + (f"\n\n{found.best.toml}" if found.best else ""))
        if edits := words.edits(result):
            self._line("", f"\n{edits[0]} {result.expectations}:")
            self._indented("\n".join(edits[1][:_MOST_EDITS]), 2)
            self._more(len(edits[1]) - _MOST_EDITS, "change")
        self._line(f"\n{words.headline(result)} ", words.totals(result))
        if any(each.step == "run" for each in caused) and not (found or result.stopped):
            self._line("", "--bisect looks for a profile that passes.")

    def _details(self, finding: Finding) -> None:
        self._line(f"{finding.name}: ", finding.why)
        if finding.backtrace:
            self._indented(words.ends(finding.backtrace, 20), 2)
        self._line("  Output: ", "" if finding.output.strip() else "none")
        self._indented(words.ends(finding.output, 16), 4)
        for check in finding.checks:
            self._line(f"  {check.name}: ", check.summary)
        if finding.culprits:
            self._line("  Passes without: ", ", ".join(finding.culprits))
        self._line("  Reproduce: ", f"{finding.reproduce}\n")

    def _indented(self, text: str, spaces: int) -> None:
        if text.strip():
            self._line("", textwrap.indent(text, " " * spaces))

    def _more(self, count: int, noun: str) -> None:
        if count > 0:
            self._line("", f"... and {counted(count, f'more {noun}')}, which --json has.")
