"""Writes reports to disk."""

from contextlib import ExitStack
from pathlib import Path

from trimtab.base.model.advice import Advice
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.tuning import Tuning
from trimtab.base.process.redact import reread_secrets
from trimtab.base.store.files import replacing
from trimtab.report.advice.markdown import advice_markdown
from trimtab.report.advice.page import advice_page
from trimtab.report.html import evaluation_page
from trimtab.report.json import as_json
from trimtab.report.markdown import evaluation_markdown
from trimtab.report.tune.markdown import tuning_markdown
from trimtab.report.tune.page import tuning_page
from trimtab.report.words import markdown_path


def save_report(evaluation: Evaluation) -> None:
    reread_secrets()
    _save(Path(evaluation.report), evaluation_page(evaluation), evaluation_markdown(evaluation), evaluation)


def save_tuning(tuning: Tuning) -> None:
    reread_secrets()
    _save(Path(tuning.report), tuning_page(tuning), tuning_markdown(tuning), tuning)


def save_advice(advice: Advice) -> None:
    reread_secrets()
    _save(Path(advice.report), advice_page(advice), advice_markdown(advice), advice)


def _save(path: Path, page: str, markdown: str, result: Evaluation | Tuning | Advice) -> None:
    """The page, with the Markdown and the JSON beside it. Until all are written, the earlier ones stay."""
    files = {
        path: page.encode(),
        markdown_path(result): markdown.encode(),
        path.with_name("report.json"): as_json(result),
    }
    with ExitStack() as stack:
        for file, data in files.items():
            stack.enter_context(replacing(file)).write_bytes(data)
