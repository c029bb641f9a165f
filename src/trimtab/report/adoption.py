"""An adoption in the terminal, and the page that it adds to the project's docs."""

import re

from trimtab.base.model.adoption import Adoption, Guide
from trimtab.base.model.evaluation import Evaluation
from trimtab.report import words
from trimtab.report.escape import markdown_table, markdown_text, printable
from trimtab.report.terminal import Terminal

_OWN_WORKLOAD = (
    "PGO makes fast what it sees in training, and may slow the rest. Write a script that runs your own "
    "typical work with the programs in the folder that it gets as its argument. Let each exit normally: one "
    "that is killed, or leaves by `_exit`, records nothing. Then time the result on other input."
)
_BOLT = (
    "BOLT needs Linux, and LLVM's `llvm-bolt` and `merge-fdata`. Strip its files only with `llvm-strip`: "
    "GNU strip corrupts them, and reports no error."
)
_DONE = {"create": "created", "update": "updated", "unchanged": "unchanged", "kept": "kept"}


class AdoptionTerminal(Terminal):
    def adoption(self, adoption: Adoption) -> None:
        if adoption.outcome == "dry-run":
            self._console.file.write(printable(adoption.diff.replace("\r\n", "\n")))
            return
        for each in adoption.verification.artifacts if adoption.verification else []:
            code = ", and the same code" if each.same_code else ""
            self._line(
                f"{each.name}: ",
                f"{each.adopted_bytes:,} bytes, against {each.evaluated_bytes:,} evaluated{code}.",
            )
        for timed in adoption.verification.comparisons if adoption.verification else []:
            self._line(
                f"{timed.name}: ", f"{words.timing(timed)} against the evaluated build, {timed.outcome}."
            )
        if adoption.reasons:
            self._refusal(adoption)
            return
        for file in adoption.files:
            self._line(f"{_DONE[file.action]:10}", file.path)
        lead = "Nothing to change." if adoption.outcome == "unchanged" else f"Adopted {adoption.profile}."
        self._line(f"{lead} ", "Build it with:\n" + "\n".join(f"  {each}" for each in adoption.commands))

    def _refusal(self, adoption: Adoption) -> None:
        mismatch = adoption.outcome == "mismatch"
        lead = (
            "The project can't be patched safely." if adoption.files else "The project needs no rival option."
        )
        lead = "The adopted build is not the one evaluated." if mismatch else lead
        self._line(f"{lead} ", "Nothing in it was changed.")
        for reason in adoption.reasons:
            self._line("", f"  {reason}")
        if adoption.verification:
            self._line("", f"Log:   {adoption.verification.log}")
        if adoption.patch:
            step = "--no-verify writes it all the same" if mismatch else "take from it what fits"
            self._line("", f"Patch: {adoption.patch}\nApply it with 'patch -p1', or {step}.")


def adoption_page(guide: Guide, evaluation: Evaluation) -> str:
    decisions = {each.name: each.decision for each in evaluation.profiles}
    offered = [
        [name, adds, "see below" if decisions.get(name) else "not tested"]
        for name, adds in guide.offered.items()
    ]
    lines = [
        "# Optimisation profiles",
        "",
        f"{markdown_text(guide.project)} has these profiles. With none chosen, its build is as usual.",
        "",
        *markdown_table(["Profile", "What it adds", "Evidence"], offered),
    ]
    for name, commands in guide.commands.items():
        lines += [f"To build `{name}`:", "", *_code("\n".join(commands))]
    lines += [line for note in guide.notes for line in (note, "")]
    lines += [_BOLT, ""] if guide.uses_bolt else []
    lines += _evidence(guide, evaluation)
    if guide.own_training:
        lines += ["## Training on your own workload", "", "By default the build trains on:", ""]
        lines += [*_code("\n".join(guide.training)), _OWN_WORKLOAD, "", *_code(guide.own_training)]
    return "\n".join(lines)


def _evidence(guide: Guide, evaluation: Evaluation) -> list[str]:
    shown = (evaluation.baseline, *guide.offered)
    built = [each for each in evaluation.profiles if each.status == "built" and each.name in shown]
    timed = "Times are from paired runs in random order. " * any(each.comparisons for each in built)
    rows = [[row[0], *row[2:]] for row in map(words.summary_row, built)]
    setting = f"{evaluation.date[:10]} with {evaluation.tools['compiler']}, on {words.setting(evaluation)}"
    return [
        "## What was measured",
        "",
        *markdown_table(["Profile", "Bytes shipped", "Time (interval)", "Tests passed", "Build"], rows),
        *(f"- **{each.name}**: {markdown_text(each.why)}" for each in built if each.decision),
        "",
        markdown_text(f"Measured by trimtab on {setting}. Changes are against {evaluation.baseline}."),
        f"{timed}No other compiler or platform was tested.",
        "Another machine or workload will give other figures.",
        "",
    ]


def _code(text: str) -> list[str]:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return [f"{fence}sh", printable(text), fence, ""]
