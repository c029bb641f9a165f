"""Writes reports to disk."""

from pathlib import Path

import msgspec

from trimtab.model.evaluation import Evaluation
from trimtab.report.html import evaluation_page
from trimtab.report.markdown import evaluation_markdown
from trimtab.store.files import write_atomically


def as_json(result: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(result), indent=2) + b"\n"


def markdown_path(evaluation: Evaluation) -> Path:
    return Path(evaluation.report).with_name("report.md")


def save_report(evaluation: Evaluation) -> None:
    """The page, with the Markdown and the JSON beside it."""
    page = Path(evaluation.report)
    write_atomically(page.with_name("report.json"), as_json(evaluation))
    write_atomically(markdown_path(evaluation), evaluation_markdown(evaluation).encode())
    write_atomically(page, evaluation_page(evaluation).encode())
