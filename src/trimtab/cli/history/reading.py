"""The history commands that hand back what is stored."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from trimtab import api
from trimtab.api.arguments import SILENT
from trimtab.base.model.size import DEFAULT_ROWS
from trimtab.cli import options, outputs
from trimtab.cli.history.common import DEFAULTS, Common, Last, Metrics, Span
from trimtab.report.json import as_compact_json

Output = Annotated[Path | None, Parameter(help="The folder to write to. Default: one in the work folder.")]


def show(
    range: Span = None, /, *, metric: Metrics = None, last: Last = None, common: Common = DEFAULTS
) -> None:
    trends = api.history.trends(range, metric or (), last, **common.arguments())
    if common.json:
        outputs.write_output(common.json, as_compact_json(trends.report()))
    common.terminal().timeline(trends.timeline, trends.steps)


def diff(
    base: Annotated[str, Parameter(help="The older revision.")],
    revision: Annotated[str, Parameter(help="The newer revision.")] = "HEAD",
    /,
    *,
    metric: Metrics = None,
    sources: Annotated[
        str, Parameter(name=["--sources", "-d"], help="What to split by, as for size.")
    ] = api.history.DIFF_SOURCES,
    rows: Annotated[
        int | None,
        Parameter(name=["--rows", "-n"], help=f"Rows at each level, or 0 for all. Default: {DEFAULT_ROWS}."),
    ] = None,
    markdown: options.Markdown = None,
    html: Annotated[
        str | None,
        Parameter(
            help="Write a page with a treemap to this file, or - for standard output.",
            allow_leading_hyphen=True,
        ),
    ] = None,
    common: Common = DEFAULTS,
) -> None:
    from trimtab.report.history.markdown import diff_markdown

    arguments = common.arguments(markdown, html)
    compare = partial(api.history_diff, base, revision, metrics=metric or (), sources=sources)
    result = compare(rows=DEFAULT_ROWS if rows is None else rows, **arguments)
    if html:
        from trimtab.report.history.page import diff_page

        arguments["progress"] = SILENT  # its warnings have been given
        outputs.write_output(
            html, diff_page(compare(rows=0, **arguments) if rows is None else result).encode()
        )
    outputs.write_output(markdown, diff_markdown(result).encode())
    common.finish(result, markdown, html).diff(result)


def checkout(
    revision: str,
    /,
    *names: Annotated[str, Parameter(help="Artifacts or metrics. Default: all.")],
    output: Output = None,
    common: Common = DEFAULTS,
) -> None:
    result = api.history_checkout(revision, *names, output=output, **common.arguments())
    common.finish(result).say("\n".join(result.paths))


def dashboard(
    range: Span = None,
    /,
    *,
    output: Output = None,
    metric: Metrics = None,
    last: Last = None,
    common: Common = DEFAULTS,
) -> None:
    result = api.history_dashboard(
        range, output=output, metrics=metric or (), last=last, **common.arguments()
    )
    common.finish(result).say(f"Dashboard: {result.paths[0]}")
