"""Writes reports to disk."""

from contextlib import ExitStack
from pathlib import Path

from trimtab.base.model.evaluation import Evaluation
from trimtab.base.process.redact import reread_secrets
from trimtab.base.store.files import replacing
from trimtab.report.html import evaluation_page
from trimtab.report.json import as_json
from trimtab.report.markdown import evaluation_markdown
from trimtab.report.words import markdown_path


def save_report(evaluation: Evaluation) -> None:
    """The page, with the Markdown and the JSON beside it. Until all are written, the earlier ones stay."""
    reread_secrets()
    page = Path(evaluation.report)
    files = {
        page: evaluation_page(evaluation).encode(),
        markdown_path(evaluation): evaluation_markdown(evaluation).encode(),
        page.with_name("report.json"): as_json(evaluation),
    }
    with ExitStack() as stack:
        for path, data in files.items():
            stack.enter_context(replacing(path)).write_bytes(data)
