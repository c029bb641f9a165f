from typing import Annotated

from cyclopts import Parameter

from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress
from trimtab.workflows import configuration

_FAILED = 1


def footprint(
    *,
    cell: Annotated[
        list[str] | None, Parameter(help="Only cells with this name. * matches anything.")
    ] = None,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
) -> int:
    from trimtab.report.footprint import FootprintTerminal, footprint_markdown
    from trimtab.workflows.footprint import workflow

    loaded = configuration.read_config(config, compiler)
    outputs.check_outputs(json, markdown)
    result = workflow.footprint(loaded, workdir, TerminalProgress(), cell or (), fresh)
    outputs.write_json(json, result)
    outputs.write_output(markdown, footprint_markdown(result).encode())
    FootprintTerminal(stderr=outputs.STDOUT in (json, markdown)).footprint(result)
    return _FAILED if any(each.status == "failed" for each in result.cells) else 0
