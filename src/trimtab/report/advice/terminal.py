"""Advice in a terminal."""

from trimtab.base.model.advice import Advice, Saving
from trimtab.report.advice import words
from trimtab.report.escape import one_line
from trimtab.report.terminal import Terminal


class AdviceTerminal(Terminal):
    def advice(self, advice: Advice) -> None:
        self._line(one_line(f"{words.title(advice)}: {words.headline(advice)}"), "")
        self._findings(words.advised(advice), advice)
        if refused := words.refused(advice):
            self._line("\nNot advised:", "")
            self._findings(refused, advice)
        if advice.unhelpful:
            self._line("\nTried, with no saving:", "")
        for each in advice.unhelpful:
            self._line("", one_line(f"  {each.name}: {each.why}"))
        self._line("", "")
        for remark in [*[words.basis(advice)] * bool(advice.findings), *words.remarks(advice)]:
            self._line("", one_line(remark))
        if advice.report:
            self._line("", f"Report: {advice.report}")

    def _findings(self, findings: list[Saving], advice: Advice) -> None:
        for each in findings:
            self._line(f"\n{each.bytes:>11,}  {one_line(each.title)}", f"  ({words.evidence(each)})")
            for label, text in words.details(each, advice):
                self._line("", one_line(f"{'':13}{label}: {text}"))
