"""The commands that need no project: they take programs, binaries or models."""

from collections.abc import Callable, Mapping, Sequence
from os import fspath
from pathlib import Path

from trimtab.api.arguments import SILENT, AnyPath, Names, Paths, check_choice, listed
from trimtab.base.config.commands import parse_commands
from trimtab.base.errors import InputError
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import (
    DEFAULT_CALL_SECONDS,
    DEFAULT_ERROR,
    DEFAULT_SUBSPACE_GIB,
    Layout,
    LoggedCall,
    RankReport,
    RankRequest,
    Runtime,
    TrialRequest,
)
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SizeReport, SortBy
from trimtab.base.model.timing import CompareResult, TimingLimits
from trimtab.base.model.workload import DEFAULT_TIMEOUT, Metric, ResultFormat
from trimtab.base.store.destinations import check_destinations


def compare(
    *commands: str | Sequence[str],
    metric: Metric = "wall",
    format: ResultFormat | None = None,
    max_rounds: int = TimingLimits.max_rounds,
    max_seconds: float = TimingLimits.max_seconds,
    timeout: float = DEFAULT_TIMEOUT,
    in_place: bool = False,
    progress: Progress = SILENT,
) -> CompareResult:
    """Times each command against the first. A command is a list of arguments, or a string to split."""
    from trimtab.measure.timing.compare import compare_commands

    check_choice("format", format, ResultFormat)
    parsed, limits = parse_commands(commands, Path.cwd(), timeout), TimingLimits(max_rounds, max_seconds)
    return compare_commands(
        parsed, metric=metric, format=format, limits=limits, copies=not in_place, progress=progress
    )


def size(
    files: Paths,
    *,
    base: Paths | None = None,
    sources: str | Sequence[str] = "sections",
    rows: int = DEFAULT_ROWS,
    sort: SortBy = "both",
    demangle: Demangle = "short",
    source_filter: str | None = None,
    groups: Mapping[str, str] | None = None,
    fold: bool = True,
    bloaty_configs: Paths = (),
    debug_files: Paths = (),
    debug_dirs: Paths = (),
) -> SizeReport:
    """Says where the bytes go, or with `base`, what changed. `groups` maps a row's name to a pattern."""
    from trimtab.binary import analyse, causes, view
    from trimtab.binary.names.bloaty_config import read_custom_sources

    names = sources.split(",") if isinstance(sources, str) else list(sources)
    custom = {
        name: each for path in listed(bloaty_configs) for name, each in read_custom_sources(path).items()
    }
    chosen = view.View(names, rows, sort, demangle, source_filter, custom, [*(groups or {}).items()], fold)
    sides = [listed(each) for each in (files, base) if each is not None]
    debug = (listed(debug_files), listed(debug_dirs))
    report = analyse.report(measured := analyse.measure_sides(sides, [chosen], *debug), chosen)
    causes.add_new_references(report, sides, measured[-1], *debug)
    return report


def size_snapshot(
    files: Paths, *, inlines: bool = False, debug_files: Paths = (), debug_dirs: Paths = ()
) -> bytes:
    """What `size --save` writes. Saved to a file, it stands in for `files`."""
    from trimtab.binary import analyse, view

    views = [view.View(["inlines"])] if inlines else []
    (measured,) = analyse.measure_sides(
        [listed(files)], views, listed(debug_files), listed(debug_dirs), for_snapshot=True
    )
    return analyse.snapshot(measured)


def rank(
    file: AnyPath,
    *,
    input: Names | None = (),
    inputs: Paths | None = (),
    error: float = DEFAULT_ERROR,
    layout: Layout | None = None,
    runtime: Runtime | None = None,
    timeout: float = DEFAULT_CALL_SECONDS,
    subspace_memory: float = DEFAULT_SUBSPACE_GIB,
    function: str | None = None,
    compile_flags: Names | None = (),
    parameters: Paths | None = (),
    device: str | None = None,
    try_: bool = False,
    sites: Names | None = (),
    keep: float | None = None,
    held_out: Paths | None = (),
    write_model: AnyPath | None = None,
    will_write: Paths = (),
    log: Callable[[LoggedCall], None] | None = None,
    progress: Progress = SILENT,
) -> RankReport:
    """Gives the singular values of a model's matmul operands while it runs, or of stored matrices."""
    from trimtab.rank import workflow
    from trimtab.rank.request import files_named

    check_choice("layout", layout, Layout)
    check_choice("runtime", runtime, Runtime)
    written = None if write_model is None else fspath(write_model)
    trial = TrialRequest(sites=listed(sites), keep=keep, held_out=listed(held_out), write=written)
    if not try_ and trial != TrialRequest():
        raise InputError("--site, --keep, --held-out and --write-model are for --try.", "Add --try.")
    request = RankRequest(
        file=fspath(file),
        arguments=listed(input),
        inputs=listed(inputs),
        error=error,
        layout=layout,
        runtime=runtime,
        function=function,
        compile_flags=listed(compile_flags),
        parameters=listed(parameters),
        device=device,
        timeout=timeout,
        subspace_gib=subspace_memory,
        trial=trial if try_ else None,
    )
    check_destinations(*listed(will_write), written, inputs=files_named(request))
    return workflow.rank(request, progress, log)


def rank_arrays(arrays: object, *, error: float = DEFAULT_ERROR) -> RankReport:
    """As `rank`, for any framework's arrays.

    Give an array; a dict from names to arrays, or to the `(lhs, rhs)` of matmuls; or an iterable that gives
    one of those for each input.
    """
    from trimtab.rank import frameworks

    return frameworks.rank_arrays(arrays, error)
