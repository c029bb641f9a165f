"""The commands that need no project: they take programs or binaries."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from trimtab.api.arguments import SILENT, Paths, check_choice, listed
from trimtab.base.config.commands import parse_commands
from trimtab.base.model.progress import Progress
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SizeReport, SortBy
from trimtab.base.model.timing import CompareResult, TimingLimits
from trimtab.base.model.workload import DEFAULT_TIMEOUT, Metric, ResultFormat
from trimtab.base.store.destinations import check_not_reserved


def compare(
    *commands: str | Sequence[str],
    metric: Metric = "wall",
    format: ResultFormat | None = None,
    max_rounds: int = TimingLimits.max_rounds,
    max_seconds: float = TimingLimits.max_seconds,
    timeout: float = DEFAULT_TIMEOUT,
    in_place: bool = False,
    ignore_failure: bool = False,
    progress: Progress = SILENT,
) -> CompareResult:
    """Times each command against the first. A command is a list of arguments, or a string to split."""
    from trimtab.base.store.named_files import possible_paths
    from trimtab.measure.timing.compare import compare_commands

    check_choice("format", format, ResultFormat)
    parsed = parse_commands(commands, Path.cwd(), timeout, ignore_failure)
    check_not_reserved(*(name for _, each in parsed for name in possible_paths(each) if name))
    limits = TimingLimits(max_rounds, max_seconds)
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
