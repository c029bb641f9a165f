"""Writes reports to disk."""

from pathlib import Path

from trimtab.model.evaluation import Evaluation
from trimtab.report.html import evaluation_page
from trimtab.report.json import as_json
from trimtab.report.markdown import evaluation_markdown, markdown_path
from trimtab.store.files import write_atomically


def save_report(evaluation: Evaluation) -> None:
    """The page, with the Markdown and the JSON beside it."""
    page = Path(evaluation.report)
    write_atomically(page.with_name("report.json"), as_json(evaluation))
    write_atomically(markdown_path(evaluation), evaluation_markdown(evaluation).encode())
    write_atomically(page, evaluation_page(evaluation).encode())
