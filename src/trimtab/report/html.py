"""An evaluation as one page that opens offline."""

from pathlib import Path

from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.process.run import plain_text
from trimtab.report import plots, shares, words
from trimtab.report.escape import printable
from trimtab.report.size import words as size_words
from trimtab.report.templating import templates
from trimtab.report.triage import words as triage_words

_LOG_END_BYTES = 12 * 1024


def evaluation_page(evaluation: Evaluation) -> str:
    page = (
        templates()
        .get_template("evaluation.html")
        .render(
            evaluation=evaluation,
            words=words,
            share_words=shares,
            size_words=size_words,
            triage_words=triage_words,
            plots=plots,
            logs=_logs,
        )
    )
    return printable(page)


def _logs(profile: ProfileBuild) -> list[tuple[str, str]]:
    """Each log's path, and its start and end."""
    paths = dict.fromkeys(filter(None, [*(stage.log for stage in profile.stages), profile.log]))
    return [(path, _ends(Path(path))) for path in paths if Path(path).is_file()]


def _ends(path: Path) -> str:
    left_out = path.stat().st_size - 2 * _LOG_END_BYTES
    with path.open("rb") as file:
        if left_out <= 0:
            return plain_text(file.read())
        start = file.read(_LOG_END_BYTES)
        file.seek(left_out, 1)
        return (
            f"{plain_text(start)}\n\n[{left_out:,} bytes left out]\n\n{plain_text(file.read(_LOG_END_BYTES))}"
        )
