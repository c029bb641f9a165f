"""The `history` commands."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

from trimtab.api.arguments import SILENT, AnyPath, Names, as_path, check_at_least, listed
from trimtab.base.errors import InputError
from trimtab.base.model.history import GateResult, HistoryReport, Recorded, RevisionDiff, Upkeep
from trimtab.base.model.progress import Progress
from trimtab.base.model.size import DEFAULT_ROWS
from trimtab.base.store.destinations import check_destinations, check_not_reserved, check_not_source, write_to
from trimtab.workflows.configuration import read_config, read_or_default_config
from trimtab.workflows.project_inputs import project_inputs

if TYPE_CHECKING:
    from trimtab.workflows.history.changes import Trends
    from trimtab.workflows.history.context import History

DIFF_SOURCES = "compileunits,symbols"


class Keywords(TypedDict, total=False):
    """The keyword arguments that every function here takes."""

    config: AnyPath | None
    workdir: AnyPath | None
    store: AnyPath | None
    progress: Progress


def _opened(
    compiler: str | None = None,
    builds: bool = False,
    create: bool = False,
    config: AnyPath | None = None,
    workdir: AnyPath | None = None,
    store: AnyPath | None = None,
    progress: Progress = SILENT,
) -> "AbstractContextManager[History]":
    from trimtab.workflows.history.context import open_history

    loaded = read_config(config, compiler) if builds else read_or_default_config(config)
    return open_history(loaded, as_path(workdir), as_path(store), progress, create=create or builds)


def history_record(
    *, profiles: Names = (), times: bool = True, compiler: str | None = None, **common: Unpack[Keywords]
) -> Recorded:
    """Measures the tree as it stands, and stores it under its commit."""
    from trimtab.workflows.history.measure.parts import plan_parts
    from trimtab.workflows.history.record import record

    with _opened(compiler, builds=True, **common) as history:
        return record(history, plan_parts(history.config, listed(profiles), times=times))


def history_backfill(
    range: str,
    *,
    last: int | None = None,
    bisect: bool = False,
    metric: str | None = None,
    cluster: str | None = None,
    retry: bool = False,
    force: bool = False,
    clean: bool = False,
    profiles: Names = (),
    times: bool = True,
    compiler: str | None = None,
    **common: Unpack[Keywords],
) -> Recorded:
    """Builds and records past commits, or with `bisect`, finds the one behind a step."""
    from trimtab.workflows.history.bisect import bisect as find_culprit
    from trimtab.workflows.history.measure.parts import plan_parts
    from trimtab.workflows.history.record import backfill

    check_at_least(1, last=last)
    if (bisect and cluster) or (metric and not bisect):
        raise InputError(
            "--metric goes with --bisect, and --bisect builds here, one commit at a time.", "Leave one out."
        )
    with _opened(compiler, builds=True, **common) as history:
        parts = plan_parts(history.config, listed(profiles), times=times)
        revisions = history.revisions_in(range, last)
        if bisect:
            return find_culprit(history, revisions, parts, metric)
        return backfill(
            history, revisions, parts, redo=force, retry=retry, incremental=not clean, cluster=cluster
        )


def history_check(
    *,
    base: str | None = None,
    profiles: Names = (),
    times: bool = True,
    compiler: str | None = None,
    **common: Unpack[Keywords],
) -> GateResult:
    """The CI gate. A failure is in `passed`, and is not raised. `report` is the file of its Markdown."""
    from trimtab.report.history.markdown import check_markdown
    from trimtab.workflows.history.check import check

    with _opened(compiler, builds=True, **common) as history:
        comment = history.folder / "check.md"
        comment.unlink(missing_ok=True)  # an old one must not pass for this run's
        result = check(history, base, listed(profiles), times=times)
    write_to(comment, check_markdown(result).encode())
    result.report = str(comment)
    return result


def history_show(
    range: str | None = None, *, metrics: Names = (), last: int | None = None, **common: Unpack[Keywords]
) -> HistoryReport:
    """Lists each metric's points, and the commits where it stepped."""
    return trends(range, metrics, last, **common).report()


def trends(range: str | None, metrics: Names, last: int | None, **common: Unpack[Keywords]) -> "Trends":
    """`history_show` as arrays, for the terminal: an object for every point would double the time."""
    from trimtab.workflows.history.changes import read_trends

    check_at_least(1, last=last)
    with _opened(**common) as history:
        return read_trends(history, range, listed(metrics), last)


def history_diff(
    base: str,
    revision: str = "HEAD",
    *,
    metrics: Names = (),
    sources: Names = DIFF_SOURCES,
    rows: int = DEFAULT_ROWS,
    **common: Unpack[Keywords],
) -> RevisionDiff:
    """Says where the bytes changed between two recorded revisions."""
    from trimtab.binary.view import View
    from trimtab.workflows.history.explain import diff_revisions

    view = View(sources.split(",") if isinstance(sources, str) else sources, rows)
    with _opened(**common) as history:
        return diff_revisions(history, base, revision, listed(metrics), view)


def history_checkout(
    revision: str, *names: str, output: AnyPath | None = None, **common: Unpack[Keywords]
) -> Upkeep:
    """Writes the binaries kept for a revision, and gives their `paths`."""
    from trimtab.workflows.history.binaries import check_out_files

    with _opened(**common) as history:
        return check_out_files(history, revision, names, as_path(output))


def history_dashboard(
    range: str | None = None,
    *,
    output: AnyPath | None = None,
    metrics: Names = (),
    last: int | None = None,
    **common: Unpack[Keywords],
) -> Upkeep:
    """Writes a static site of charts. Its page is in `paths`."""
    from trimtab.report.history.dashboard import save_dashboard
    from trimtab.workflows.history.changes import read_trends

    check_at_least(1, last=last)
    with _opened(**common) as history:
        return save_dashboard(history, read_trends(history, range, listed(metrics), last), as_path(output))


def history_export(file: AnyPath, *, binaries: bool = True, **common: Unpack[Keywords]) -> Upkeep:
    """Writes the history to one file."""
    from trimtab.workflows.history.store.transfer import export

    check_destinations(file)
    check_not_source(str(file))
    check_not_reserved(file)
    with _opened(**common) as history:
        check_destinations(file, inputs=map(str, project_inputs(history.config)))
        return export(history.store, Path(file), binaries=binaries)


def history_import(file: AnyPath, *more: AnyPath, **common: Unpack[Keywords]) -> Upkeep:
    """Merges exported histories into this one."""
    from trimtab.workflows.history.store.transfer import import_files

    with _opened(create=True, **common) as history:
        return import_files(history.store, map(Path, (file, *more)))


def history_push(
    *,
    remote: str | None = None,
    branch: str | None = None,
    binaries: bool = False,
    **common: Unpack[Keywords],
) -> Upkeep:
    """Adds this history to a git branch."""
    from trimtab.workflows.history.git.branch import Branch

    with _opened(**common) as history:
        target = Branch.of(history.repository.root, remote, branch or history.config.history.branch)
        return target.push(history.store, binaries=binaries)


def history_pull(
    *, remote: str | None = None, branch: str | None = None, **common: Unpack[Keywords]
) -> Upkeep:
    """Merges the history on a git branch into this one."""
    from trimtab.workflows.history.git.branch import Branch

    with _opened(create=True, **common) as history:
        source = Branch.of(history.repository.root, remote, branch or history.config.history.branch)
        result = source.pull(history.store)
        for warning in result.warnings:
            history.warn(warning)
    return result


def history_gc(*, keep: int | None = None, dry_run: bool = False, **common: Unpack[Keywords]) -> Upkeep:
    """Removes the binaries that the retention rule doesn't keep."""
    from trimtab.workflows.history.binaries import collect_garbage

    check_at_least(0, keep=keep)
    with _opened(**common) as history:
        return collect_garbage(
            history, history.config.history.keep if keep is None else keep, dry_run=dry_run
        )
