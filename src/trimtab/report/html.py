"""An evaluation as one page that opens offline."""

from pathlib import Path

from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.evaluation import Evaluation
from trimtab.report import checks, plots, shares, words
from trimtab.report.markdown import evaluation_markdown
from trimtab.report.size import words as size_words
from trimtab.report.templating import inline_script, render_page
from trimtab.report.triage import words as triage_words
from trimtab.systems.testing.logs import ends_of_file

_LOG_END_BYTES = 12 * 1024


def evaluation_page(evaluation: Evaluation) -> str:
    return render_page(
        "evaluation.html",
        evaluation=evaluation,
        words=words,
        check_words=checks,
        share_words=shares,
        size_words=size_words,
        triage_words=triage_words,
        plots=plots,
        logs=_logs,
        markdown=evaluation_markdown(evaluation),
        copy=inline_script("copy.js"),
    )


def _logs(profile: ProfileBuild) -> list[tuple[str, str]]:
    """Each log's path, and its start and end."""
    paths = dict.fromkeys(filter(None, [*(stage.log for stage in profile.stages), profile.log]))
    return [(path, ends_of_file(Path(path), _LOG_END_BYTES)) for path in paths if Path(path).is_file()]
