from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from trimtab import api
from trimtab.api.projects import inspectable_systems
from trimtab.base.config.load import FILE_NAME
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress


def init(
    *option: Annotated[str, Parameter(help="After --, the options that you configure your release with.")],
    system: Annotated[
        Literal[*inspectable_systems()] | None,  # type: ignore[valid-type]
        Parameter(help="The build system, where the project has several."),
    ] = None,
    compiler: Annotated[str | None, Parameter(help="clang, gcc or a path. Default: the build's own.")] = None,
    dry_run: Annotated[bool, options.switch("Show the config, and don't write it.")] = False,
    force: Annotated[bool, options.switch("Replace a config that is there.")] = False,
    config: Annotated[Path, Parameter(help="The file to write.")] = Path(FILE_NAME),
    workdir: options.Workdir = None,
    json: options.Json = None,
) -> None:
    outputs.check_outputs(json, inputs=[config])
    found = api.init(
        config,
        options=option,
        system=system,
        compiler=compiler,
        dry_run=dry_run,
        force=force,
        workdir=workdir,
        progress=TerminalProgress(),
    )
    outputs.write_json(json, found)
    options.terminal(json).survey(found)
