"""trimtab's public Python API. Every other module is internal, and may change in any release.

Each function does what the command of its name does, prints nothing, and returns an object whose
attributes are the fields of that command's JSON. Failures are raised as `TrimtabError`.
"""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path

from trimtab.base.config.commands import parse_commands
from trimtab.base.errors import TrimtabError
from trimtab.base.model.builds import BuildResult
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import DEFAULT_ERROR, RankReport, RankRequest, Runtime
from trimtab.base.model.size import DEFAULT_ROWS, Demangle, SizeReport, SizeRow, SortBy
from trimtab.base.model.timing import CompareResult, TimingLimits
from trimtab.base.model.triage import Triage
from trimtab.base.model.workload import DEFAULT_TIMEOUT, Metric
from trimtab.build.build import build_profiles
from trimtab.build.project import open_project
from trimtab.measure.timing.compare import compare_commands
from trimtab.report.files import save_report
from trimtab.workflows.configuration import read_config
from trimtab.workflows.evaluate.workflow import evaluate as _evaluate
from trimtab.workflows.triage import workflow as _triage

__all__ = [
    "BuildResult",
    "CompareResult",
    "Evaluation",
    "RankReport",
    "SizeReport",
    "SizeRow",
    "Triage",
    "TrimtabError",
    "build",
    "compare",
    "evaluate",
    "rank",
    "rank_arrays",
    "size",
    "size_snapshot",
    "triage",
]

_Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def evaluate(
    config: str | PathLike[str] = "trimtab.toml",
    *,
    profiles: Sequence[str] | None = None,
    workdir: str | PathLike[str] | None = None,
) -> Evaluation:
    """Builds, tests, weighs and times each profile, decides, and writes the report."""
    loaded = read_config(Path(config))
    chosen = loaded.select(profiles or loaded.default_profiles)
    with open_project(loaded, Path(workdir) if workdir else None, Progress()) as project:
        evaluation = _evaluate(project, chosen)
        save_report(evaluation)
    return evaluation


def build(
    config: str | PathLike[str] = "trimtab.toml",
    *,
    profiles: Sequence[str],
    workdir: str | PathLike[str] | None = None,
) -> BuildResult:
    """Builds profiles. One that fails or is skipped says so in its `status`."""
    loaded = read_config(Path(config))
    chosen = loaded.select(profiles)
    with open_project(loaded, Path(workdir) if workdir else None, Progress()) as project:
        return build_profiles(project, chosen)


def triage(
    config: str | PathLike[str] = "trimtab.toml",
    *,
    profile: str,
    bisect: bool = False,
    write: bool = False,
    workdir: str | PathLike[str] | None = None,
) -> Triage:
    """Gives each failing test its verdict, and diagnoses those that the profile caused."""
    loaded, asked = read_config(Path(config)), _triage.TriageOptions(bisect=bisect, write=write)
    [chosen] = loaded.select([profile])
    _triage.check_request(loaded, chosen, asked)
    with open_project(loaded, Path(workdir) if workdir else None, Progress()) as project:
        return _triage.triage(project, chosen, asked)[0]


def compare(
    *commands: str | Sequence[str],
    metric: Metric = "wall",
    max_rounds: int = TimingLimits.max_rounds,
    timeout: float = DEFAULT_TIMEOUT,
) -> CompareResult:
    """Times each command against the first. A command is a list of arguments, or a string to split."""
    return compare_commands(
        parse_commands(commands, Path.cwd(), timeout),
        metric=metric,
        format=None,
        limits=TimingLimits(max_rounds),
        copies=True,
        progress=Progress(),
    )


def size(
    files: _Paths,
    *,
    base: _Paths | None = None,
    sources: str | Sequence[str] = "sections",
    rows: int = DEFAULT_ROWS,
    sort: SortBy = "both",
    demangle: Demangle = "short",
    source_filter: str | None = None,
    groups: Mapping[str, str] | None = None,
    fold: bool = True,
    debug_files: _Paths = (),
    debug_dirs: _Paths = (),
) -> SizeReport:
    """Says where the bytes go, or with `base`, what changed. `groups` maps a row's name to a pattern."""
    from trimtab.binary import analyse, view  # they import NumPy, which the other functions do without

    names = sources.split(",") if isinstance(sources, str) else list(sources)
    chosen = view.View(
        names, rows, sort, demangle, source_filter, groups=[*(groups or {}).items()], fold=fold
    )
    sides = [_listed(each) for each in (files, base) if each is not None]
    return analyse.report(
        analyse.measure_sides(sides, [chosen], _listed(debug_files), _listed(debug_dirs)), chosen
    )


def size_snapshot(
    files: _Paths, *, inlines: bool = False, debug_files: _Paths = (), debug_dirs: _Paths = ()
) -> bytes:
    """What `size --save` writes. Saved to a file, it stands in for `files`."""
    from trimtab.binary import analyse, view

    views = [view.View(["inlines"])] if inlines else []
    (measured,) = analyse.measure_sides(
        [_listed(files)], views, _listed(debug_files), _listed(debug_dirs), for_snapshot=True
    )
    return analyse.snapshot(measured)


def rank(
    file: str | PathLike[str],
    *,
    input: Sequence[str] = (),
    inputs: _Paths = (),
    error: float = DEFAULT_ERROR,
    runtime: Runtime | None = None,
    function: str | None = None,
    compile_flags: Sequence[str] = (),
    parameters: _Paths = (),
) -> RankReport:
    """Gives the singular values of a model's matmul operands while it runs, or of stored matrices."""
    from trimtab.rank import workflow

    request = RankRequest(
        file=fspath(file),
        arguments=_listed(input),
        inputs=_listed(inputs),
        error=error,
        runtime=runtime,
        function=function,
        compile_flags=_listed(compile_flags),
        parameters=_listed(parameters),
    )
    return workflow.rank(request, Progress())


def rank_arrays(arrays: object, *, error: float = DEFAULT_ERROR) -> RankReport:
    """As `rank`, for any framework's arrays.

    Give an array; a dict from names to arrays, or to the `(lhs, rhs)` of matmuls; or an iterable that gives
    one of those for each input.
    """
    from trimtab.rank import frameworks

    return frameworks.rank_arrays(arrays, error)


def _listed(paths: _Paths) -> list[str]:
    return [fspath(each) for each in ([paths] if isinstance(paths, str | PathLike) else paths)]
