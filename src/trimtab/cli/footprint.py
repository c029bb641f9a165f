from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress

_FAILED = 1


def footprint(
    *,
    cell: Annotated[
        list[str] | None, Parameter(help="Only cells with this name. * matches anything.")
    ] = None,
    run: Annotated[bool, options.switch("Run each cell's app too, to see that it still works.")] = False,
    config: options.ConfigFile = None,
    workdir: options.Workdir = None,
    compiler: options.Compiler = None,
    fresh: options.Fresh = False,
    json: options.Json = None,
    markdown: options.Markdown = None,
) -> int:
    from trimtab.report.footprint import FootprintTerminal, footprint_markdown

    outputs.check_outputs(json, markdown)
    result = api.footprint(
        config,
        cells=cell,
        run=run,
        workdir=workdir,
        compiler=compiler,
        fresh=fresh,
        progress=TerminalProgress(),
    )
    outputs.write_json(json, result)
    outputs.write_output(markdown, footprint_markdown(result).encode())
    FootprintTerminal(stderr=outputs.STDOUT in (json, markdown)).footprint(result)
    return _FAILED if any(each.status == "failed" or each.runs is False for each in result.cells) else 0
