"""A search's result in a terminal."""

from trimtab.base.model.tuning import TUNED, Tuning
from trimtab.report import tuning_words as words
from trimtab.report.terminal import Terminal
from trimtab.report.words import markdown_path


class TuningTerminal(Terminal):
    def tuning(self, tuning: Tuning) -> None:
        self._table(words.JUDGED_HEADER, words.judged_rows(tuning))
        if tuning.recipe:
            self._line("What each knob is worth. ", words.RECIPE_NOTE)
            self._table(["Knob", *words.effect_header(tuning)], words.recipe_rows(tuning))
        for title, header, rows in words.tables(tuning):
            self._line(f"{title}.", "")
            self._table(header, rows)
        for line in [*words.faults(tuning), words.effort(tuning)]:
            self._line("", line)
        self._line(f"\n{words.headline(tuning)} ", words.reason(tuning))
        if tuning.profile:
            self._line("", f"\n{tuning.profile}")
        self._line("", f"Report:   {tuning.report}\nMarkdown: {markdown_path(tuning)}")
        if tuning.written:
            self._line(
                "Next: ", f"It is in {tuning.written}. Run 'trimtab build --profile {TUNED}', or adopt it."
            )
        elif tuning.profile:
            self._line("Next: ", "Paste that table into trimtab.toml, or run this again with --write.")
