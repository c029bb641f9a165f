"""Advice as a comment for a pull request."""

from trimtab.base.model.advice import Advice, Saving
from trimtab.report.advice import words
from trimtab.report.escape import markdown_table, markdown_text


def advice_markdown(advice: Advice) -> str:
    def table(findings: list[Saving]) -> list[str]:
        rows = (
            [
                f"{each.bytes:,}\n{words.evidence(each)}",
                each.title,
                "\n".join(map(": ".join, words.details(each, advice))),
            ]
            for each in findings
        )
        return markdown_table(["Bytes", "Finding", "What to do"], rows)

    lines = [f"## trimtab advise on {markdown_text(words.title(advice))}", ""]
    lines += [
        f"**{markdown_text(words.headline(advice))}** {words.basis(advice)}",
        "",
        *table(words.advised(advice)),
    ]
    if refused := words.refused(advice):
        lines += ["**Not advised.**", "", *table(refused)]
    lines += markdown_table(["Tried", "With no saving"], ([each.name, each.why] for each in advice.unhelpful))
    return "\n".join([*lines, *(f"- {markdown_text(each)}" for each in words.remarks(advice)), ""])
