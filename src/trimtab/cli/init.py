from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from trimtab.base.config.load import FILE_NAME, locate_compiler
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress


def init(
    *option: Annotated[str, Parameter(help="After --, the options that you configure your release with.")],
    system: Annotated[
        Literal["cmake", "meson", "cargo", "wheel", "make"] | None,
        Parameter(help="The build system, where the project has several."),
    ] = None,
    compiler: Annotated[str | None, Parameter(help="clang, gcc or a path. Default: the build's own.")] = None,
    dry_run: Annotated[bool, options.switch("Show the config, and don't write it.")] = False,
    force: Annotated[bool, options.switch("Replace a config that is there.")] = False,
    config: Annotated[Path, Parameter(help="The file to write.")] = Path(FILE_NAME),
    workdir: options.Workdir = None,
    json: options.Json = None,
) -> None:
    from trimtab.workflows.init import workflow

    outputs.check_outputs(json)
    here, path = Path.cwd(), (config / FILE_NAME if config.is_dir() else config).absolute()
    asked = workflow.InitOptions(system, locate_compiler(compiler, here), option, workdir)
    found = workflow.init(here, path, asked, TerminalProgress(), force=force, write=not dry_run)
    outputs.write_json(json, found)
    options.terminal(json).survey(found)
