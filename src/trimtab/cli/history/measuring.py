"""The history commands that build."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from trimtab import api
from trimtab.cli import options, outputs
from trimtab.cli.history.common import DEFAULTS, Common, Last

_GATE_FAILED = 1


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Measuring:
    profiles: Annotated[
        list[str] | None,
        Parameter(
            name=["--profiles", "--profile"],
            help="Profiles, with commas between. Default: those under \\[history], or release.",
        ),
    ] = None
    no_times: Annotated[bool, options.switch("Run no benchmarks.")] = False
    compiler: options.Compiler = None

    def arguments(self) -> dict[str, Any]:
        names = options.split_names(*self.profiles or ())
        return {"profiles": names, "times": not self.no_times, "compiler": self.compiler}


_MEASURING = Measuring()


def record(*, measuring: Measuring = _MEASURING, common: Common = DEFAULTS) -> None:
    result = api.history_record(**measuring.arguments(), **common.arguments())
    common.finish(result).recorded(result)


def backfill(
    range: Annotated[str, Parameter(help="A..B, as for git, or one revision for all its history.")],
    /,
    *,
    last: Last = None,
    bisect: Annotated[bool, options.switch("Build only enough to find the commit behind a step.")] = False,
    metric: Annotated[
        str | None, Parameter(help="What --bisect follows. Default: the size that moved most.")
    ] = None,
    cluster: Annotated[
        str | None, Parameter(help="Build on the workers of the Dask scheduler at this address.")
    ] = None,
    retry: Annotated[bool, options.switch("Try the gaps again.")] = False,
    force: Annotated[bool, options.switch("Measure again what is recorded.")] = False,
    clean: Annotated[bool, options.switch("Build each commit whole, and so record build times.")] = False,
    measuring: Measuring = _MEASURING,
    common: Common = DEFAULTS,
) -> None:
    result = api.history_backfill(
        range,
        last=last,
        bisect=bisect,
        metric=metric,
        cluster=cluster,
        retry=retry,
        force=force,
        clean=clean,
        **measuring.arguments(),
        **common.arguments(),
    )
    common.finish(result).recorded(result)


def check(
    *,
    base: Annotated[
        str | None, Parameter(help="Compare with the merge base of HEAD and this. Default: the main branch.")
    ] = None,
    measuring: Measuring = _MEASURING,
    markdown: options.Markdown = None,
    common: Common = DEFAULTS,
) -> int:
    from trimtab.report.history.markdown import check_markdown

    result = api.history_check(base=base, **measuring.arguments(), **common.arguments(markdown))
    outputs.write_output(markdown, check_markdown(result).encode())
    terminal = common.finish(result, markdown)
    terminal.check(result)
    terminal.say(f"Markdown: {result.report}")
    return 0 if result.passed else _GATE_FAILED
