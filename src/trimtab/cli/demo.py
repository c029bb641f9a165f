from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import trimtab
from trimtab.cli import options
from trimtab.cli.evaluate import run_evaluation

DEMO = Path(trimtab.__file__).with_name("demo")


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
    from trimtab.workflows.doctor import ablest_compiler

    config = options.read_config(DEMO, compiler)
    if not compiler:
        config = config.with_compiler(ablest_compiler(config.select(config.default_profiles)))
    run_evaluation(config, profiles, workdir, fresh=fresh, json=json, markdown=markdown, html=html)
