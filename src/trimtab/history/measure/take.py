"""Takes each part's numbers, snapshots and files."""

import glob
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from trimtab.bench.printed import read_printed
from trimtab.bench.race import series_name
from trimtab.bench.rounds import Rounds
from trimtab.config.footprint import CellPlan
from trimtab.errors import BuildError, InputError
from trimtab.evaluate.timing import contender_for
from trimtab.footprint.cell import weigh_cell
from trimtab.history.measure.numbers import read_numbers
from trimtab.history.measure.parts import Part
from trimtab.history.measure.site import Site
from trimtab.history.measure.workshop import Workshop, Workshops
from trimtab.history.store import blobs
from trimtab.model.history import Commit, Kept, Metric, Record
from trimtab.model.progress import Progress
from trimtab.model.workload import Benchmark, Script
from trimtab.process.redact import redact
from trimtab.process.stopwatch import Stopwatch
from trimtab.size import analyse
from trimtab.store.files import empty_folder

Quiet = Callable[[], AbstractContextManager[object]]  # holds off other builds on this machine


@dataclass
class Taken:
    record: Record
    blobs: dict[str, bytes] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    error: BuildError | InputError | None = None

    def add(self, metric: Metric, value: float) -> None:
        self.record.metrics.append(metric)
        self.record.values.append(float(value))


def take_parts(
    site: Site, commit: Commit, parts: Sequence[Part], progress: Progress, quiet: Quiet = nullcontext
) -> Iterator[Taken]:
    """What fails is a gap. A missing tool or a full disk is no fault of the commit's, and is raised."""
    for _, group in groupby(parts, lambda part: part.folder):
        with closing(Workshops(site, progress)) as shops:
            for part in group:
                yield take_part(shops.for_part(part), commit, part, quiet)


def take_part(shop: Workshop, commit: Commit, part: Part, quiet: Quiet = nullcontext) -> Taken:
    taken = Taken(Record(commit=commit, part=part.name, plan=part.plan, recorded=time.time()))
    try:
        taken.record.setting = shop.setting(part)
        match part.subject:
            case CellPlan() as cell:
                _cell(shop, part, cell, taken)
            case Benchmark() as benchmark:
                with quiet():
                    _times(shop, part, shop.here(benchmark), taken)
            case Script() as script:
                with quiet():
                    _script(shop, part, shop.here(script), taken)
            case _ if part.profile:
                _artifacts(shop, part.profile, taken)
            case _:
                _files(shop, taken)
    except (BuildError, InputError) as error:
        return gap_for(commit, part, error, shop.site.root)
    return taken


def gap_for(commit: Commit, part: Part, error: BuildError | InputError, tree: Path | None = None) -> Taken:
    reason = error.message.replace(f"{tree}/", "") if tree else error.message
    record = Record(
        commit=commit, part=part.name, plan=part.plan, recorded=time.time(), gap=_storable(redact(reason))
    )
    return Taken(record, error=error)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def _artifacts(shop: Workshop, profile: str, taken: Taken) -> None:
    built = shop.built(profile)
    ship = built.tree.folder / "ship"
    for artifact in built.result.artifacts:
        paths = [
            artifact.path,
            *([artifact.debug] if artifact.debug and shop.config.history.keep_debug else []),
        ]
        kept = {Path(each).relative_to(ship).as_posix(): Path(each) for each in paths}
        _add_size(taken, f"size/{profile}/{artifact.name}", artifact.bytes, [Path(artifact.path)], kept)
    if built.tree.is_whole and not any(stage.cached for stage in built.result.stages):
        taken.add(Metric(f"build/{profile}", "seconds", False), built.result.build_seconds)


def _cell(shop: Workshop, part: Part, plan: CellPlan, taken: Taken) -> None:
    cell, files = weigh_cell(shop.project, shop.built(plan.profile), plan)
    _add_size(taken, part.name, cell.added_bytes or 0, files, {each.name: each for each in files})


def _files(shop: Workshop, taken: Taken) -> None:
    config = shop.config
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


def _times(shop: Workshop, part: Part, benchmark: Benchmark, taken: Taken) -> None:
    assert part.profile is not None
    if shop.project.device.emulated:
        raise InputError(
            f"{part.name} is not recorded: an emulator's times are no evidence of speed.",
            "Set benchmarks = false under [history].",
        )
    contender = contender_for(shop.project, shop.built(part.profile), benchmark)
    with (
        Stopwatch(shop.project.workdir.scratch("timing")) as stopwatch,
        shop.progress.step(f"{part.profile}: time {benchmark.name}"),
    ):
        rounds = Rounds(stopwatch, benchmark.format)
        rounds.warm_up(contender, must_pass=True)
        for _ in range(shop.config.history.runs):
            rounds.run_round([contender])
        contender.raise_failure()
    for series in rounds.series:
        median = statistics.median(contender.times(series, benchmark.metric))
        taken.add(Metric(series_name(part.name, series), "seconds", False), median)


def _script(shop: Workshop, part: Part, script: Script, taken: Taken) -> None:
    build = shop.built(part.profile).tree.build if part.profile else Path(os.devnull)
    workload = script.workload.bound(build, shop.config.source)
    with Stopwatch(empty_folder(shop.site.work / "script")) as stopwatch, shop.progress.step(part.name):
        finished = stopwatch.time(workload, {"PYTHONDONTWRITEBYTECODE": "1"}).finished
        if not finished.ok:
            raise InputError(
                f"The metric '{script.name}' {finished.ending.rstrip('.')}.", "Run its command by hand."
            )
        output = read_printed(stopwatch.stdout)
    try:
        for metric, value in read_numbers(redact(output), script, part.name).items():
            taken.add(metric, value)
    except InputError as error:
        raise InputError(f"The metric '{script.name}' gave no number. {error.message}", error.hint) from None
