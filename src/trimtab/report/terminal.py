"""Each command's result as tables, which are plain when piped or under NO_COLOR."""

import shlex
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from trimtab.base.errors import some_of
from trimtab.base.model.builds import BuildResult
from trimtab.base.model.doctor import Checkup, ToolStatus
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.knobs import KnobList
from trimtab.base.model.survey import Survey
from trimtab.base.model.timing import CompareResult
from trimtab.report import checks, shares, words
from trimtab.report.escape import printable

_PIPED_WIDTH = 200
_ARTIFACTS_SHOWN = 5
_WORKLOADS = "a [[train]] run for PGO and BOLT, and a [[benchmark]] for verdicts on speed"
_INIT = f"Run 'trimtab init' to write one, and add {_WORKLOADS}."
_AFTER_INIT = "Check it, fill in the workloads, and run 'trimtab evaluate'."
_STYLES = {
    **dict.fromkeys(["ship", "faster", "built", "works"], "green"),
    **dict.fromkeys(["reject", "slower", "failed", "missing"], "red"),
    **dict.fromkeys(["skipped", "inconclusive"], "yellow"),
    "offer": "cyan",
    "document": "magenta",
}


class Terminal:
    def __init__(self, *, stderr: bool) -> None:
        self._console = Console(stderr=stderr, highlight=False)
        if not self._console.is_terminal:
            self._console.width = _PIPED_WIDTH

    def evaluation(self, evaluation: Evaluation) -> None:
        self._table(
            ["Profile", "Decision", ">Bytes shipped", ">Time (interval)", ">Tests", ">Build"],
            map(words.summary_row, evaluation.profiles),
        )
        self._line("", words.what_changes_are_against(evaluation))
        for profile in evaluation.profiles[1:]:
            reached = (
                f" Training reached {profile.training.reached_share:.0%} of functions."
                if profile.training
                else ""
            )
            self._line(
                f"{profile.name}: ", profile.why + reached + (f" Log: {profile.log}" if profile.log else "")
            )
        if any(each.decision for each in evaluation.profiles):
            self._table(checks.size_header(evaluation), checks.size_rows(evaluation))
        for linker in evaluation.linkers:
            self._line("", linker.finding)
        if evaluation.time_shares:
            self._table(shares.HEADER, map(shares.row, evaluation.time_shares))
            self._line("", shares.NOTE)
        self._console.print()
        self._line(f"{words.headline(evaluation)} ", evaluation.why)
        chosen = next(each for each in evaluation.profiles if each.name == evaluation.recommended)
        for check in chosen.checks:
            self._line("", f"  {checks.TITLES[check.name]}: {check.finding}")
        for artifact in chosen.artifacts[:_ARTIFACTS_SHOWN] if chosen.decision else []:
            self._line("", f"Ships:    {artifact.path}")
        self._line("", f"Report:   {evaluation.report}\nMarkdown: {words.markdown_path(evaluation)}")
        if evaluation.config_inferred:
            weighed = some_of(each.name for each in evaluation.profiles[0].artifacts)
            self._line("\nNext: ", f"With no trimtab.toml, trimtab took what ships to be {weighed}. {_INIT}")
        elif advice := words.when_to_tune(evaluation):
            self._line("\nNext: ", advice)

    def survey(self, survey: Survey) -> None:
        self._line("", survey.text.rstrip())
        if survey.written:
            self._line(f"\nWrote {survey.config}. ", _AFTER_INIT)

    def builds(self, result: BuildResult) -> None:
        for profile in result.profiles:
            took = f" in {words.build_time(profile)}" if profile.status == "built" else f". {profile.reason}"
            self._line(f"{profile.name}: ", f"{profile.status}{took}")
            lines = [f"{each.path}  {words.artifact_size(each, profile)}" for each in profile.artifacts]
            lines += [f"added to {step}: {flags}" for step, flags in words.flags(profile).items()]
            lines += [*profile.proof, *profile.shortfalls, *([f"log: {profile.log}"] if profile.log else [])]
            for line in lines:
                self._line("", f"  {line}")

    def comparison(self, result: CompareResult) -> None:
        self._table(
            ["Command", ">Wall mean", ">Wall p95", ">CPU mean", ">CPU p95", ">Peak memory"],
            (
                [
                    each.name,
                    *map(words.duration, (each.wall.mean, each.wall.p95, each.cpu.mean, each.cpu.p95)),
                    words.memory(each.peak_bytes),
                ]
                for each in result.measurements
            ),
        )
        self._line("", f"Against {result.baseline}:")
        for each in result.comparisons:
            self._line(
                f"{each.name}: ",
                f"{each.outcome}, {each.metric} time {words.timing(each)} in {each.rounds} rounds.",
            )
            if each.advice:
                self._line("", f"  This run could have seen a change of {each.detectable:.1%}. {each.advice}")

    def knobs(self, found: KnobList) -> None:
        for knob in found.knobs:
            self._line(f"{knob.name} ({knob.stage}): ", knob.about)
            for each in knob.values:
                steps = msgspec.structs.asdict(each.flags).items()
                flags = "; ".join(f"{step} {shlex.join(words)}" for step, words in steps if words)
                cost = f" [costs {each.cost}]" if each.cost else ""
                said = f"not here. {each.problem}" if each.problem else flags or "no flag"
                self._line("", f"  {msgspec.json.encode(each.value).decode():<13}{said}{cost}")
            self._console.print()
        for name, meaning in found.costs.items():
            self._line(f"Costs {name}: ", f"the build {meaning}.")
        self._line(
            "",
            f'The flags are for {found.compiler}. In a profile: knobs = {{ opt = "z", relr = true }}',
        )

    def checkup(self, checkup: Checkup) -> None:
        self._tools(checkup.tools)
        for compiler in checkup.compilers:
            self._line(f"{compiler.family} {compiler.version} ", compiler.path)
            self._tools(compiler.tools)
            self._line(
                "  Built and ran: ",
                ", ".join(each.name for each in compiler.profiles if each.works) or "nothing",
            )
            for profile in compiler.profiles:
                if not profile.works:
                    self._line(f"  Not {profile.name}: ", f"{profile.problem} {profile.install}")
            self._console.print()
        self._line(
            "",
            "Ready." if checkup.ready else "Not ready: trimtab needs CMake, Ninja or Make, and GCC or Clang.",
        )

    def _tools(self, tools: Sequence[ToolStatus]) -> None:
        self._table(
            ["Tool", "Version", "Enables", "Where, or how to get it"],
            (
                [each.name, each.version or "missing", each.enables, each.install or each.path or ""]
                for each in tools
            ),
        )

    def _table(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """A header that starts with '>' is of a column of figures."""
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for name in header:
            table.add_column(name.lstrip(">"), justify="right" if name[0] == ">" else "left", overflow="fold")
        for row in rows:
            table.add_row(*(Text(printable(cell), _STYLES.get(cell, "")) for cell in row))
        self._console.print(table)

    def _line(self, lead: str, text: str) -> None:
        self._console.print(Text.assemble((printable(lead), "bold"), printable(text)), soft_wrap=True)
