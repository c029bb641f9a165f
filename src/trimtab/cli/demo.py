from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.api.projects import DEMO_WORKDIR
from trimtab.cli import options, outputs
from trimtab.cli.evaluate import show_evaluation
from trimtab.report.progress import TerminalProgress


def demo(
    *,
    profiles: options.Profiles = None,
    workdir: Annotated[Path, Parameter(help="Where builds and reports go.")] = DEMO_WORKDIR,
    compiler: Annotated[
        str | None, Parameter(help="clang, gcc or a path. Default: the ablest one here.")
    ] = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    outputs.check_outputs(json, markdown, html)
    names, progress = options.split_names(profiles), TerminalProgress()
    evaluation = api.demo(profiles=names, workdir=workdir, compiler=compiler, fresh=fresh, progress=progress)
    show_evaluation(evaluation, json, markdown, html)
