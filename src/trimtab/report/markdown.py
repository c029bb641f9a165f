"""An evaluation as a comment for a pull request."""

import re
from collections.abc import Iterable, Sequence

from trimtab.model.evaluation import Evaluation
from trimtab.report import words


def evaluation_markdown(evaluation: Evaluation) -> str:
    profiles = evaluation.profiles
    lines = [
        f"## trimtab on {_text(evaluation.project)}",
        "",
        f"**{_text(words.headline(evaluation))}** {_text(evaluation.why)}",
        "",
        *_table(
            ["Profile", "Decision", "Bytes shipped", "Time (interval)", "Tests", "Build"],
            map(words.summary_row, profiles),
        ),
        *(
            f"- **{_text(each.name)}**: {_text(each.why)}"
            for each in profiles
            if each.name != evaluation.baseline
        ),
        "",
    ]
    if warnings := words.all_warnings(evaluation):
        lines += ["Warnings:", "", *(f"- {_text(warning)}" for warning in warnings), ""]
    lines += ["<details><summary>Evidence</summary>", ""]
    lines += _table(
        ["Profile", "Against", "Benchmark", "Metric", "Change (interval)", "Rounds", "Outcome"],
        (
            [name, against, each.name, each.metric, words.timing(each), str(each.rounds), words.outcome(each)]
            for name, against, each in words.all_comparisons(evaluation)
        ),
    )
    for profile in (each for each in profiles if each.status == "built"):
        lines += [f"**{_text(profile.name)}**", ""]
        lines += [
            f"- Added to {step}: {_code(_without_paths(flags, evaluation))}"
            for step, flags in words.flags(profile).items()
        ]
        lines += [*(f"- {_text(line)}" for line in profile.proof), ""]
    tools = ", ".join(
        version if name == "compiler" else f"{name} {version}" for name, version in evaluation.tools.items()
    )
    return "\n".join([*lines, _text(f"{words.setting(evaluation)}. {tools}."), "", "</details>", ""])


def _without_paths(flags: str, evaluation: Evaluation) -> str:
    """A local folder means nothing to the pull request's readers."""
    return flags.replace(evaluation.report.removesuffix("/report/index.html"), ".trimtab")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    body = [
        "| " + " | ".join("<br>".join(map(_text, cell.split("\n"))) for cell in row) + " |" for row in rows
    ]
    return [f"| {' | '.join(header)} |", "|---" * len(header) + "|", *body, ""] if body else []


def _text(text: str) -> str:
    """Escapes markup, and keeps a host from making a mention or an issue link of it."""
    escaped = re.sub(
        r"[\\`*\[\]<>|~&$#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(words.printable(text).split())
    )
    return re.sub(r"([@#])(?=\w)", "\\1\u2060", escaped)


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(words.printable(text).splitlines())} {fence}"
