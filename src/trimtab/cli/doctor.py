from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.base.errors import ToolMissingError
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress


def doctor(
    *,
    compiler: Annotated[str | None, Parameter(help="Check only this one: clang, gcc or a path.")] = None,
    json: options.Json = None,
) -> int:
    outputs.check_outputs(json)
    checkup = api.doctor(compiler=compiler, progress=TerminalProgress())
    outputs.write_json(json, checkup)
    options.terminal(json).checkup(checkup)
    return 0 if checkup.ready else ToolMissingError.exit_status
