from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.cli import options
from trimtab.cli.evaluate import run_evaluation
from trimtab.workflows import configuration


def demo(
    *,
    profiles: options.Profiles = None,
    workdir: Annotated[Path, Parameter(help="Where builds and reports go.")] = Path(".trimtab/demo"),
    compiler: Annotated[
        str | None, Parameter(help="clang, gcc or a path. Default: the ablest one here.")
    ] = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
    html: options.Html = None,
) -> None:
    config = configuration.demo_config(compiler)
    run_evaluation(config, profiles, workdir, fresh=fresh, json=json, markdown=markdown, html=html)
