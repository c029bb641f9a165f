from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.base.model.timing import TimingLimits
from trimtab.base.model.workload import DEFAULT_TIMEOUT, Metric, ResultFormat
from trimtab.cli import options, outputs
from trimtab.report.progress import TerminalProgress


def compare(
    *commands: Annotated[str, Parameter(help="The baseline's command, then the others, each in quotes.")],
    metric: Annotated[Metric, Parameter(help="The time to judge by.")] = "wall",
    format: Annotated[ResultFormat | None, Parameter(help="Take the times that the commands print.")] = None,
    max_rounds: Annotated[int, Parameter(help="The most rounds to run.")] = TimingLimits.max_rounds,
    max_seconds: Annotated[
        float, Parameter(help="Plan fewer rounds, down to 20, to fit this time.")
    ] = TimingLimits.max_seconds,
    timeout: Annotated[float, Parameter(help="Seconds that one run may take.")] = DEFAULT_TIMEOUT,
    in_place: Annotated[
        bool, Parameter(help="Run programs where they are, not from fresh copies.", show_default=False)
    ] = False,
    ignore_failure: Annotated[
        bool,
        Parameter(alias="-i", help="Accept any exit status. A crash is still an error.", show_default=False),
    ] = False,
    json: options.Json = None,
) -> None:
    outputs.check_outputs(json)
    progress = TerminalProgress()
    result = api.compare(
        *commands,
        metric=metric,
        format=format,
        max_rounds=max_rounds,
        max_seconds=max_seconds,
        timeout=timeout,
        in_place=in_place,
        ignore_failure=ignore_failure,
        progress=progress,
    )
    for warning in result.warnings:
        progress.warn(warning)
    outputs.write_json(json, result)
    options.terminal(json).comparison(result)
