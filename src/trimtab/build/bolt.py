"""Trains BOLT on the linked files, and rewrites them."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, some_of
from trimtab.base.model.builds import BoltedFile, Sampling, Stage
from trimtab.base.store.files import digest, empty_folder, fresh_copy
from trimtab.build.folder import Build
from trimtab.build.project import Project
from trimtab.build.workloads import flush_library, loss_warning, run_training, training_key, training_runs
from trimtab.toolchain.bolt import COUNTS, MARK_SECTION, STATIC_REFUSAL, Bolt, branch_recorder
from trimtab.toolchain.elf import read_facts
from trimtab.toolchain.flush import BOLT_COUNTS, take_lost
from trimtab.toolchain.programs import stamp


class Bolted(msgspec.Struct):
    folder: str
    files: list[BoltedFile]
    warnings: list[str]
    seconds: float

    @property
    def samples(self) -> Path:
        return Path(self.folder) / "samples"

    def outputs(self, build: Build) -> dict[Path, Path]:
        """By the path in the build folder, the file that takes its place."""
        return {build.path / file.name: Path(self.folder) / "out" / file.name for file in self.files}


@dataclass(frozen=True)
class BoltJob:
    project: Project
    build: Build
    bolt: Bolt
    options: tuple[str, ...]
    inputs: dict[Path, Path]  # by the path in the build folder, the linked file to rewrite
    folder: Path
    log: Path
    exclude: tuple[str, ...] = ()  # functions

    def name(self, place: Path) -> str:
        return str(place.relative_to(self.build.path))

    def file(self, kind: str, place: Path) -> Path:
        return self.folder / kind / self.name(place)


@dataclass(frozen=True)
class SavedSamples:
    folder: Path
    lost: tuple[str, ...]


def bolt_stage(job: BoltJob, files: list[Path], saved: SavedSamples | None) -> tuple[Bolted, Stage]:
    project, build = job.project, job.build

    def key() -> str:
        training = (saved.folder, saved.lost) if saved else training_key(project, build)
        tools = stamp(job.bolt.tool), project.config.project.branch_records
        return digest(build.fingerprint, files, job.options, job.exclude, tools, training)

    bolted = project.inputs.load(build.stages, "bolt", key(), Bolted)
    cached = bolted is not None and all(path.exists() for path in bolted.outputs(build).values())
    if not (bolted and cached):
        build.stages.forget("bolt")
        empty_folder(job.folder)
        job.log.unlink(missing_ok=True)
        job = replace(job, inputs={file: job.file("in", file) for file in files})
        for file, copy in job.inputs.items():
            fresh_copy(file, copy)
        flush_library(project, build)  # its compiler is no input of the stage
        with project.tracer.tracing(enabled=project.device.is_native) as trace:
            bolted = apply_bolt(job, saved)
        project.inputs.save(build.stages, "bolt", key(), bolted, trace, build.path)
    return bolted, Stage("bolt", bolted.seconds, cached, str(job.log))


def apply_bolt(job: BoltJob, saved: SavedSamples | None = None) -> Bolted:
    """Leaves the build with its linked files in place."""
    started = time.perf_counter()
    skipped: dict[Path, tuple[str, ...]] = {}
    sampling: Sampling = "saved"
    lost, wants_records = saved.lost if saved else (), job.project.config.project.branch_records
    for place in job.inputs:
        job.file("samples", place).parent.mkdir(parents=True, exist_ok=True)
    if saved:
        for place in job.inputs:
            if (saved.folder / job.name(place)).is_file():
                fresh_copy(saved.folder / job.name(place), job.file("samples", place))
    elif wants_records and _record_branches(job):
        sampling = "branch-records"
    else:
        sampling = "instrumentation"
        try:
            skipped = _instrument_and_train(job, watched=False)
        except BuildError as error:
            if not (STATIC_REFUSAL in error.message and job.project.device.is_native):
                raise
        lost = tuple(sorted(take_lost(job.folder / "raw")))
        has_samples = any(job.file("samples", each).exists() for each in job.inputs)
        if job.project.device.is_native and not has_samples:
            skipped = _instrument_and_train(
                job, watched=True
            )  # it is static, or left by _exit with no helper

    files, warnings, untrained = [], [], []
    if wants_records and sampling == "instrumentation":
        warnings.append("perf gave no branch records here, so BOLT was trained by instrumentation.")
    for place, linked in job.inputs.items():
        samples, output, name = job.file("samples", place), job.file("out", place), job.name(place)
        rewrite = samples.exists() and job.bolt.optimise(
            linked, output, samples, job.options, job.log, (*job.exclude, *skipped.get(place, ()))
        )
        if not (rewrite and rewrite.profiled):
            untrained.append(name)
            continue
        if MARK_SECTION not in read_facts(output).sections:
            raise BuildError(f"It did not take effect: {name} bears no mark of BOLT.", log=job.log)
        if not rewrite.kept_debug_info:
            warnings.append(f"BOLT could not update the debug information of {name}; its symbols are kept.")
        unasked = tuple(each for each in rewrite.skipped if each not in job.exclude)
        files.append(
            BoltedFile(name, sampling, rewrite.functions, rewrite.profiled, rewrite.stale, unasked, lost)
        )
    if lost:
        warnings.append(loss_warning("BOLT", lost))
    if not files:
        hint = "Training must run an artifact that is in scope, and let it exit normally."
        hint = loss_warning("BOLT", lost) if lost else hint
        raise BuildError("Training wrote no BOLT profile for any artifact.", hint, job.log)
    if untrained:
        they = "they ship as they were" if len(untrained) > 1 else "it ships as it was"
        warnings.append(f"Training wrote no BOLT profile for {some_of(untrained, 10)}, so {they} linked.")
    return Bolted(str(job.folder), files, warnings, time.perf_counter() - started)


def _instrument_and_train(job: BoltJob, *, watched: bool) -> dict[Path, tuple[str, ...]]:
    device = job.project.device
    skipped = {
        place: job.bolt.instrument(
            linked,
            job.file("instrumented", place),
            device.make_folder(job.file("raw", place)),
            job.log,
            watched=watched,
        )
        for place, linked in job.inputs.items()
    }
    library = None if watched else flush_library(job.project, job.build)
    env = {BOLT_COUNTS: str(job.folder / "raw")} if library else None
    with job.build.holding({place: job.file("instrumented", place) for place in job.inputs}):
        for number, workload in enumerate(training_runs(job.project, job.build)):
            run_training(job.project, job.build, workload, job.log, library=library, env=env, watched=watched)
            for counts in (job.file("raw", place) / COUNTS for place in job.inputs):
                if counts.exists():
                    counts.rename(counts.with_name(f"run-{number}"))
    for place in job.inputs:
        device.fetch(job.file("raw", place))
        job.bolt.merge_samples(job.file("raw", place), job.file("samples", place), job.log)
    return skipped


def _record_branches(job: BoltJob) -> bool:
    """Returns False, for instrumentation to take over, if the processor or perf gives no samples."""
    if not (job.project.device.is_native and job.bolt.can_record_branches(job.folder)):
        return False
    with job.build.holding(job.inputs):
        for number, workload in enumerate(training_runs(job.project, job.build)):
            records = job.folder / f"{number}.perf"
            recorder = branch_recorder(records, workload.env.get("PATH", os.environ.get("PATH", os.defpath)))
            run_training(job.project, job.build, workload, job.log, prefix=recorder)
            for place, linked in job.inputs.items():
                job.bolt.convert_records(
                    linked, records, job.file("branches", place) / f"{number}.fdata", job.log
                )
            records.unlink(missing_ok=True)
    merged = [
        job.bolt.merge_samples(job.file("branches", place), job.file("samples", place), job.log)
        for place in job.inputs
    ]
    return any(merged)
