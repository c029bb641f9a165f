from pathlib import Path

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.report.words import markdown_path


def evaluate(
    *,
    profiles: options.Profiles = None,
    building: options.Building = options.BUILDING,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    outputs.check_outputs(json, markdown, html)
    evaluation = api.evaluate(
        profiles=options.split_names(profiles), progress=TerminalProgress(), **vars(building)
    )
    show_evaluation(evaluation, json, markdown, html)


def show_evaluation(
    evaluation: api.Evaluation, json: str | None, markdown: str | None, html: str | None
) -> None:
    outputs.write_json(json, evaluation)
    outputs.write_output(markdown, markdown_path(evaluation).read_bytes())
    outputs.write_output(html, Path(evaluation.report).read_bytes())
    options.terminal(json, markdown, html).evaluation(evaluation)
