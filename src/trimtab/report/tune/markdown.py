"""A search's result as a comment for a pull request."""

import re
from collections.abc import Iterable, Sequence

from trimtab.base.model.tuning import Tuning
from trimtab.report import tuning_words as words
from trimtab.report.escape import markdown_table, markdown_text, printable


def tuning_markdown(tuning: Tuning) -> str:
    lines = [
        f"## trimtab tune on {markdown_text(tuning.project)}",
        "",
        f"**{markdown_text(words.headline(tuning))}** {markdown_text(words.reason(tuning))}",
        "",
        *_table(words.JUDGED_HEADER, words.judged_rows(tuning)),
    ]
    if tuning.profile:
        fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", tuning.profile))])
        lines += [f"{fence}toml", printable(tuning.profile).rstrip(), fence, ""]
    if tuning.recipe:
        lines += [f"**What each knob is worth.** {words.RECIPE_NOTE}", ""]
        lines += _table(["Knob", *words.effect_header(tuning)], words.recipe_rows(tuning))
    for title, header, rows in words.tables(tuning):
        lines += [f"**{title}.**", "", *_table(header, rows)]
    if warnings := [*words.faults(tuning), *words.warnings(tuning)]:
        lines += ["Warnings:", "", *(f"- {markdown_text(each)}" for each in warnings), ""]
    lines += [markdown_text(words.effort(tuning)), "", "<details><summary>Trials</summary>", ""]
    lines += [words.TRIALS_NOTE, "", *_table(words.trial_header(tuning), map(words.trial_row, tuning.trials))]
    return "\n".join([*lines, "</details>", ""])


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    return markdown_table([each.lstrip(">") for each in header], rows)
