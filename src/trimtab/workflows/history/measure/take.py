"""Takes each part's numbers, snapshots and files."""

import glob
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from trimtab.base.config.footprint import CellPlan
from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.history import Commit, Kept, Metric, Record
from trimtab.base.model.progress import Progress
from trimtab.base.model.workload import Benchmark, Script
from trimtab.base.process.redact import redact
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.store.files import empty_folder
from trimtab.binary import analyse
from trimtab.measure.timing.candidates import candidate_for
from trimtab.measure.timing.paired import series_name
from trimtab.measure.timing.printed import read_printed
from trimtab.measure.timing.rounds import Rounds
from trimtab.workflows.footprint.cell import measure_size
from trimtab.workflows.history.git.command import GitError
from trimtab.workflows.history.measure.build_cache import BuildCache, BuildCaches
from trimtab.workflows.history.measure.checkout import Checkout, PastTree
from trimtab.workflows.history.measure.numbers import read_numbers
from trimtab.workflows.history.measure.parts import Part
from trimtab.workflows.history.store import blobs

Work = list[tuple[Commit, list[Part]]]
Quiet = Callable[[], AbstractContextManager[object]]  # holds off other builds on this machine


@dataclass
class Taken:
    record: Record
    blobs: dict[str, bytes] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: BuildError | InputError | None = None
    paths: dict[str, list[str]] = field(default_factory=dict)  # by metric, while its build lasts

    def add(self, metric: Metric, value: float) -> None:
        self.record.metrics.append(metric)
        self.record.values.append(float(value))


def take_past(
    tree: PastTree, commit: Commit, parts: Sequence[Part], progress: Progress, quiet: Quiet = nullcontext
) -> Iterable[Taken]:
    try:
        site = tree.at(commit.revision)
    except GitError as error:
        return [gap_for(commit, part, error) for part in parts]
    return take_parts(site, commit, parts, progress, quiet)


def take_parts(
    site: Checkout, commit: Commit, parts: Sequence[Part], progress: Progress, quiet: Quiet = nullcontext
) -> Iterator[Taken]:
    """What fails is a gap. A missing tool or a full disk is no fault of the commit's, and is raised."""
    for _, group in groupby(parts, lambda part: part.folder):
        with closing(BuildCaches(site, progress)) as caches:
            for part in group:
                yield take_part(caches.for_part(part), commit, part, quiet)


def take_part(builds: BuildCache, commit: Commit, part: Part, quiet: Quiet = nullcontext) -> Taken:
    taken = Taken(Record(commit=commit, part=part.name, plan=part.plan, recorded=time.time()))
    try:
        taken.record.setting = builds.setting(part)
        match part.subject:
            case CellPlan() as cell:
                _cell(builds, part, cell, taken)
            case Benchmark() as benchmark:
                with quiet():
                    _times(builds, part, builds.here(benchmark), taken)
            case Script() as script:
                with quiet():
                    _script(builds, part, builds.here(script), taken)
            case _ if part.profile:
                _artifacts(builds, part.profile, taken)
            case _:
                _files(builds, taken)
    except (BuildError, InputError) as error:
        return gap_for(commit, part, error, builds.site.root)
    return taken


def gap_for(commit: Commit, part: Part, error: BuildError | InputError, tree: Path | None = None) -> Taken:
    reason = error.message.replace(f"{tree}/", "") if tree else error.message
    record = Record(
        commit=commit, part=part.name, plan=part.plan, recorded=time.time(), gap=_storable(redact(reason))
    )
    return Taken(record, error=error)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _artifacts(builds: BuildCache, profile: str, taken: Taken) -> None:
    built = builds.built(profile)
    ship = built.build.folder / "ship"
    for artifact in built.result.artifacts:
        paths = [
            artifact.path,
            *([artifact.debug] if artifact.debug and builds.config.history.keep_debug else []),
        ]
        kept = {Path(each).relative_to(ship).as_posix(): Path(each) for each in paths}
        _add_size(taken, f"size/{profile}/{artifact.name}", artifact.bytes, [Path(artifact.path)], kept)
        budgeted = {each.measure for each in builds.config.budgets if each.artifact}
        if artifact.firmware and budgeted == {"file"}:
            taken.warnings.append(
                f"{artifact.name} is firmware, and its file's padding hides growth. "
                'Give a budget measure = "loaded" for its flash, or "memory" for its RAM.'
            )
        sizes = {"loaded": artifact.loaded_bytes, "memory": artifact.memory_bytes}
        for measure, size in sizes.items():
            taken.add(Metric(f"{measure}/{profile}/{artifact.name}", "bytes", True), size or 0)
    if built.build.is_whole and not any(stage.cached for stage in built.result.stages):
        taken.add(Metric(f"build/{profile}", "seconds", False), built.result.build_seconds)


def _cell(builds: BuildCache, part: Part, plan: CellPlan, taken: Taken) -> None:
    cell, files = measure_size(builds.project, builds.built(plan.profile), plan)
    _add_size(taken, part.name, cell.added_bytes or 0, files, {each.name: each for each in files})


def _files(builds: BuildCache, taken: Taken) -> None:
    config = builds.config
    for pattern in config.history.files:
        folder = config.source if pattern.startswith("{source}/") else config.folder
        names = sorted(glob.glob(pattern.removeprefix("{source}/"), root_dir=folder, recursive=True))
        if not (files := [name for name in names if (folder / name).is_file()]):
            taken.warnings.append(f"No file matches '{pattern}'.")
        for name, path in ((_storable(each), folder / each) for each in files):
            if f"file/{name}" not in taken.record.snapshots:
                inside = "/".join(each for each in name.split("/") if each not in ("", ".", ".."))
                _add_size(taken, f"file/{name}", path.stat().st_size, [path], {inside: path})


def _add_size(taken: Taken, metric: str, size: int, measured: list[Path], kept: dict[str, Path]) -> None:
    taken.add(Metric(metric, "bytes", True), size)
    taken.paths[metric] = [*map(str, measured)]
    try:
        snapshot = analyse.portable_snapshot([*map(str, measured)])
        taken.record.snapshots[metric] = name = blobs.blob_name("snapshot", snapshot)
        taken.blobs[name] = snapshot
    except InputError as error:
        taken.warnings.append(f"{metric} has no snapshot: {error.message}")
    for place, path in kept.items():
        content, build_id, at = blobs.without_build_id(path.read_bytes())
        if len(packed := blobs.pack_file(content)) > blobs.LARGEST:
            taken.warnings.append(f"{place} is too large to keep.")
            continue
        taken.blobs[name := blobs.blob_name("file", content)] = packed
        taken.record.files.append(Kept(metric, place, name, os.access(path, os.X_OK), build_id, at))


def _times(builds: BuildCache, part: Part, benchmark: Benchmark, taken: Taken) -> None:
    assert part.profile is not None
    if builds.project.device.emulated:
        raise InputError(
            f"{part.name} is not recorded: an emulator's times are no evidence of speed.",
            "Set benchmarks = false under [history].",
        )
    candidate = candidate_for(builds.project, builds.built(part.profile), benchmark)
    with (
        Stopwatch(builds.project.workdir.scratch("timing")) as stopwatch,
        builds.progress.step(f"{part.profile}: time {benchmark.name}"),
    ):
        rounds = Rounds(stopwatch, benchmark.format)
        rounds.warm_up(candidate, must_pass=True)
        for _ in range(builds.config.history.runs):
            rounds.run_round([candidate])
        candidate.raise_failure()
    for series in rounds.series:
        median = statistics.median(candidate.times(series, benchmark.metric))
        taken.add(Metric(series_name(part.name, series), "seconds", False), median)


def _script(builds: BuildCache, part: Part, script: Script, taken: Taken) -> None:
    build = builds.built(part.profile).build.path if part.profile else Path(os.devnull)
    workload = script.workload.bound(build, builds.config.source)
    with Stopwatch(empty_folder(builds.site.work / "script")) as stopwatch, builds.progress.step(part.name):
        finished = stopwatch.time(workload, {"PYTHONDONTWRITEBYTECODE": "1"}).finished
        if not finished.exited_with(workload.exit_codes):
            raise InputError(
                f"The metric '{script.name}' {finished.ending.rstrip('.')}.", "Run its command by hand."
            )
        output = read_printed(stopwatch.stdout)
    try:
        for metric, value in read_numbers(redact(output), script, part.name).items():
            taken.add(metric, value)
    except InputError as error:
        raise InputError(f"The metric '{script.name}' gave no number. {error.message}", error.hint) from None
