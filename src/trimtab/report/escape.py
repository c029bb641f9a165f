"""Users' text stays text: in a terminal, in Markdown and in a spreadsheet."""

import re
from collections.abc import Iterable, Sequence

from trimtab.base.process.redact import redact

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Every report's text passes here, and loses the environment's secrets.

    A terminal would obey escape codes, and most viewers a change of writing direction.
    """
    text = redact(text)
    return text if text.isprintable() else re.sub(_CONTROL, "\ufffd", text)


def one_line(text: str) -> str:
    return text if text.isprintable() else re.sub(r"[\t\n\u2028\u2029]", "\ufffd", printable(text))


def spreadsheet_text(text: str) -> str:
    """A quote in front stops a cell from being run as a formula."""
    return f"'{one_line(text)}" if text.lstrip()[:1] in ("=", "+", "-", "@") else one_line(text)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    body = [
        "| " + " | ".join("<br>".join(map(markdown_text, cell.split("\n"))) for cell in row) + " |"
        for row in rows
    ]
    return [f"| {' | '.join(header)} |", "|---" * len(header) + "|", *body, ""] if body else []


def markdown_text(text: str) -> str:
    """Escapes markup, and keeps a host from making a mention or an issue link of it."""
    escaped = re.sub(r"[\\`*\[\]<>|~&$#]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(printable(text).split()))
    return re.sub(r"([@#])(?=\w)", "\\1\u2060", escaped)


def markdown_code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {' '.join(printable(text).splitlines())} {fence}"
