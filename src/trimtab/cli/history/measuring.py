"""The history commands that build."""

from typing import Annotated

from cyclopts import Parameter

from trimtab.base.errors import InputError
from trimtab.base.store.files import write_atomically
from trimtab.cli import options, outputs
from trimtab.cli.history.common import DEFAULTS, Common, Last

_GATE_FAILED = 1

Profiles = Annotated[
    list[str] | None,
    Parameter(
        name=["--profiles", "--profile"],
        help="Profiles, with commas between. Default: those under \\[history], or release.",
    ),
]
NoTimes = Annotated[bool, options.switch("Run no benchmarks.")]


def record(
    *,
    profiles: Profiles = None,
    no_times: NoTimes = False,
    compiler: options.Compiler = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.workflows.history import record as recording
    from trimtab.workflows.history.measure.parts import plan_parts

    with common.opened(compiler=compiler, builds=True) as history:
        result = recording.record(history, plan_parts(history.config, _names(profiles), times=not no_times))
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
    profiles: Profiles = None,
    no_times: NoTimes = False,
    compiler: options.Compiler = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.workflows.history import record as recording
    from trimtab.workflows.history.bisect import bisect as find_culprit
    from trimtab.workflows.history.measure.parts import plan_parts

    if (bisect and cluster) or (metric and not bisect):
        raise InputError(
            "--metric goes with --bisect, and --bisect builds here, one commit at a time.", "Leave one out."
        )
    with common.opened(compiler=compiler, builds=True) as history:
        parts = plan_parts(history.config, _names(profiles), times=not no_times)
        if not (revisions := history.repository.line(range)[-(last or 0) :]):
            raise InputError(
                f"There are no commits in {range}.",
                "A..B is the commits of B that A lacks: put the older first.",
            )
        if revisions[0] in history.repository.cut_off and len(revisions) != last:
            history.warn(
                "This is a shallow clone, so earlier commits are left out. For them: git fetch --unshallow"
            )
        if bisect:
            result = find_culprit(history, revisions, parts, metric)
        else:
            result = recording.backfill(
                history, revisions, parts, redo=force, retry=retry, incremental=not clean, cluster=cluster
            )
    common.finish(result).recorded(result)


def check(
    *,
    base: Annotated[
        str | None, Parameter(help="Compare with the merge base of HEAD and this. Default: the main branch.")
    ] = None,
    profiles: Profiles = None,
    no_times: NoTimes = False,
    compiler: options.Compiler = None,
    markdown: options.Markdown = None,
    common: Common = DEFAULTS,
) -> int:
    from trimtab.report.history.markdown import check_markdown
    from trimtab.workflows.history import check as gate

    with common.opened(markdown, compiler=compiler, builds=True) as history:
        comment = history.folder / "check.md"
        comment.unlink(missing_ok=True)  # an old one must not pass for this run's
        result = gate.check(history, base, _names(profiles), times=not no_times)
    write_atomically(comment, text := check_markdown(result).encode())
    outputs.write_output(markdown, text)
    terminal = common.finish(result, markdown)
    terminal.check(result)
    terminal.say(f"Markdown: {comment}")
    return 0 if result.passed else _GATE_FAILED


def _names(profiles: list[str] | None) -> list[str]:
    return options.split_names(*profiles) if profiles else []
