"""The history commands that hand back what is stored."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab.base.config.budgets import read_budgets
from trimtab.base.errors import InputError
from trimtab.base.model.history import Upkeep
from trimtab.base.model.size import DEFAULT_ROWS
from trimtab.base.store.files import write_atomically
from trimtab.cli import options, outputs
from trimtab.cli.history.common import DEFAULTS, Common, Last, Metrics, Span


def diff(
    base: Annotated[str, Parameter(help="The older revision.")],
    revision: Annotated[str, Parameter(help="The newer revision.")] = "HEAD",
    /,
    *,
    metric: Metrics = None,
    sources: Annotated[
        str, Parameter(name=["--sources", "-d"], help="What to split by, as for size.")
    ] = "compileunits,symbols",
    rows: Annotated[
        int, Parameter(name=["--rows", "-n"], help="Rows at each level, or 0 for all.")
    ] = DEFAULT_ROWS,
    markdown: options.Markdown = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.binary.view import View
    from trimtab.report.history.markdown import diff_markdown
    from trimtab.workflows.history.explain import diff_revisions

    with common.opened(markdown) as history:
        result = diff_revisions(history, base, revision, metric or (), View(sources.split(","), rows))
    outputs.write_output(markdown, diff_markdown(result).encode())
    common.finish(result, markdown).diff(result)


def checkout(
    revision: str,
    /,
    *names: Annotated[str, Parameter(help="Artifacts or metrics. Default: all.")],
    output: Annotated[
        Path | None, Parameter(help="The folder to write to. Default: one in the work folder.")
    ] = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.workflows.history.binaries import check_out_files

    with common.opened() as history:
        result = check_out_files(history, revision, names, output)
    common.finish(result).say("\n".join(result.paths))


def dashboard(
    range: Span = None,
    /,
    *,
    output: Annotated[
        Path | None, Parameter(help="The folder to write to. Default: one in the work folder.")
    ] = None,
    metric: Metrics = None,
    last: Last = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.report.history.dashboard import GENERATOR, dashboard_files
    from trimtab.workflows.history.changes import find_steps
    from trimtab.workflows.history.explain import explained_points
    from trimtab.workflows.history.timeline import read_timeline

    with common.opened() as history:
        folder, budgets = output or history.folder / "dashboard", read_budgets(history.config)
        outputs.check_outputs(str(page := folder / "index.html"))
        if page.exists() and GENERATOR.encode() not in page.read_bytes()[:1000]:
            raise InputError(f"{page} is not a dashboard, and would be overwritten.", "Name another folder.")
        timeline = read_timeline(history, range, metric or (), last)
        steps = [find_steps(timeline, each) for each in timeline.series]
        written = Upkeep(paths=[str(page)], warnings=history.warnings)
        for name, data in dashboard_files(
            history.config.name, timeline, steps, budgets, explained_points(history, timeline)
        ):
            write_atomically(folder / name, data)
            written.bytes += len(data)
    common.finish(written).say(f"Dashboard: {page}")
