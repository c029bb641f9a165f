"""A rank report in a terminal."""

from collections.abc import Sequence

from trimtab.base.errors import some_of
from trimtab.base.model.rank import MatmulSite, ModelDecision, RankReport, Skipped
from trimtab.report.escape import one_line
from trimtab.report.rank import decision, words
from trimtab.report.terminal import Terminal
from trimtab.report.words import counted

_MOST_REASONS = 8


def _lead(site: MatmulSite, report: RankReport) -> str:
    if not site.lead:
        return ""
    here, of_all, _ = words.savings(site, report)
    parameters = counted(site.saved_parameters, "parameter") if site.saved_parameters else ""
    parts = [
        f": {words.means(site.lead)} saves {here} here",
        f"{of_all} of all",
        parameters,
        words.inheritance(site),
    ]
    return ", ".join(filter(None, parts))


class RankTerminal(Terminal):
    def rank(self, report: RankReport, most_sites: int) -> None:
        """With `most_sites` 0, it lists them all."""
        if problem := words.nonfinite(report):
            self._line(one_line(problem), "")
            self._console.print()
        self._line("", one_line(words.setting(report)))
        self._line(words.headline(report), "")
        for line in words.explanations(report):
            self._line("", line)
        for note in report.notes:
            self._line("Note: ", one_line(note))
        if report.sites:
            self._sites(report, most_sites or len(report.sites))
        self._skipped(words.left_out(report), report.skipped)
        if report.trial:
            self._table(words.TRIAL_HEADER, words.trial_rows(report.trial))
            for line in words.trial_lines(report.trial):
                self._line("", one_line(line))
            self._skipped("Not factored", report.trial.left)
        if report.decision:
            self._decision(report, report.decision)

    def _decision(self, report: RankReport, made: ModelDecision) -> None:
        if report.options:
            self._table(decision.header(made), [decision.row(each, made) for each in report.options])
        self._skipped("Not factored", made.left)
        for line in decision.details(report, made):
            self._line("", one_line(line))
        self._console.print()
        self._line(decision.headline(made), f" {one_line(made.reason)}")

    def _sites(self, report: RankReport, most: int) -> None:
        """A name and a lead go on a line above their figures: they would leave a table no room."""
        sites = report.ranked()[:most]
        header = [name.lstrip(">") for name in words.OPERAND_HEADER]
        cells = [[words.operand_cells(operand) for operand in site.operands] for site in sites]
        widths = [
            max(map(len, column))
            for column in zip(header, *(row for rows in cells for row in rows), strict=True)
        ]

        def aligned(row: Sequence[str]) -> str:
            columns = zip(row, widths, words.OPERAND_HEADER, strict=True)
            return (
                "  "
                + "  ".join(
                    cell.rjust(width) if name[0] == ">" else cell.ljust(width)
                    for cell, width, name in columns
                ).rstrip()
            )

        self._console.print()
        self._line(aligned(header), "")
        for site, rows in zip(sites, cells, strict=True):
            self._line(one_line(words.title(site)), one_line(_lead(site, report)))
            for row in rows:
                self._line("", aligned(row))
        if more := len(report.sites) - len(sites):
            self._line("", f"... and {counted(more, 'more site')}: --top 0 lists them all.")
        self._console.print()
        self._line("", words.legend(report))

    def _skipped(self, heading: str, skipped: list[Skipped]) -> None:
        reasons = words.skipped_by_reason(skipped)
        for reason, names in list(reasons.items())[:_MOST_REASONS]:
            self._line(f"{heading}: ", one_line(f"{some_of(names)}: {reason}."))
        if len(reasons) > _MOST_REASONS:
            self._line("", f"--json and --html list all {len(skipped):,}.")
