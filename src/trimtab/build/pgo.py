"""Gets the counts that a PGO build needs: by instrumenting and training, or from a saved file."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, TrimtabError
from trimtab.base.model.builds import Stage
from trimtab.base.model.profile import Profile
from trimtab.base.model.workload import Workload
from trimtab.base.store.files import digest, empty_folder, file_digest
from trimtab.build.folder import Build, BuildFolder
from trimtab.build.project import Project
from trimtab.build.proof import prove
from trimtab.build.saved_training import (
    COUNTS,
    SAMPLES,
    Manifest,
    read_manifest,
    unpack_training,
)
from trimtab.build.workloads import flush_library, loss_warning, run_training, training_key, training_runs
from trimtab.toolchain.base import PgoStep, Toolchain
from trimtab.toolchain.flush import LINKED_SOURCE, take_lost
from trimtab.toolchain.recipe import recounted_profile, training_profile


@dataclass(frozen=True)
class TrainedCounts:
    folder: Path  # named by its content, so that no compiler cache can mistake one training for another
    manifest: Manifest
    reused: bool
    samples: Path | None = None  # BOLT's, if they were saved too
    stages: tuple[Stage, ...] = ()
    warnings: tuple[str, ...] = ()


class _Trained(msgspec.Struct):
    folder: str
    functions: int
    in_scope: int
    reached: int
    seconds: float
    silent: tuple[str, ...]  # the runs that wrote no counts
    lost: tuple[str, ...]


class Trainer:
    """Trains once in a run for all the profiles that the counts fit. They share a failure too."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._outcomes: dict[str, TrainedCounts | TrimtabError] = {}

    def counts_for(self, profile: Profile) -> TrainedCounts:
        if profile.training:
            return _reuse(self._project, profile, profile.training)
        counts = self._first_counts(profile)
        if not profile.recounts:
            return counts
        return self._once(shared_training(self._project.config, profile, recounted_profile), counts)

    def _first_counts(self, profile: Profile) -> TrainedCounts:
        shared = shared_training(self._project.config, profile)
        try:
            return self._once(shared)
        except BuildError:
            if not profile.ldflags:
                raise
        # It may not link or run without them.
        return self._once(replace(shared, name=f"{profile.name}.linked", ldflags=profile.ldflags))

    def _once(self, profile: Profile, earlier: TrainedCounts | None = None) -> TrainedCounts:
        if (key := digest(profile)) not in self._outcomes:
            try:
                self._outcomes[key] = _train(self._project, profile, earlier)
            except TrimtabError as error:
                self._outcomes[key] = error
        if isinstance(outcome := self._outcomes[key], TrimtabError):
            raise outcome
        return outcome


def shared_training(
    config: Config, profile: Profile, counted: Callable[[Profile], Profile] = training_profile
) -> Profile:
    """What is instrumented for it, under the name of the first profile that has the same."""
    own = counted(profile)
    return next((each for each in map(counted, config.profiles.values()) if each.builds_like(own)), own)


def count_run(project: Project, profile: Profile, workload: Workload) -> Path:
    """The merged counts of any run on a profile's instrumented build. Its training stays as it is."""
    build, _, step = _instrument(project, shared_training(project.config, profile))
    raw, log, merged = step.counts, build.new_log("count"), project.workdir.scratch("counts")
    project.device.make_folder(empty_folder(raw))
    bound = project.bind(workload, build)
    run_training(project, build, bound, log, counts=raw, library=flush_library(project, build))
    project.device.fetch(raw)
    if lost := take_lost(raw):
        raise BuildError(loss_warning("PGO", sorted(lost)), log=log)
    project.toolchain_for(profile).merge_counts(raw, merged, log)
    return merged


def _instrument(
    project: Project, profile: Profile, earlier: Path | None = None
) -> tuple[Build, Stage, PgoStep]:
    """It has the final build's flags: counts from -O2 don't fit code at -Os."""
    place = project.folder(f"{profile.name}.{'re' * bool(earlier)}instrumented")
    instrument = PgoStep("recount" if earlier else "instrument", place.path, place.folder / "raw", earlier)
    toolchain = project.toolchain_for(profile)
    with project.progress.step(f"{profile.name}: instrument{' again' * bool(earlier)}") as step:
        recipe = project.resolver_for(profile).recipe(profile, instrument)
        _provide_flush_object(toolchain, place, instrument)
        build, built = project.compile(place.folder.name, profile, recipe.flags, "instrument")
        prove(toolchain, profile, recipe, build)
        step.outcome = "cached" if built.cached else ""
    return build, built, instrument


def _train(project: Project, profile: Profile, earlier: TrainedCounts | None) -> TrainedCounts:
    project.require_device("Training")
    build, built, counting = _instrument(project, profile, earlier.folder if earlier else None)
    toolchain = project.toolchain_for(profile)

    def key() -> str:
        return digest(build.fingerprint, training_key(project, build))

    with project.progress.step(f"{profile.name}: train") as step:
        trained = project.inputs.load(build.stages, "train", key(), _Trained)
        cached = trained is not None and Path(trained.folder).is_dir()
        if not (trained and cached):
            library = flush_library(project, build)
            with project.tracer.tracing(enabled=project.device.is_native) as trace:
                trained = _run_and_merge(project, toolchain, build, counting, library)
            # The key is taken again, since a run may name a file that it writes.
            project.inputs.save(build.stages, "train", key(), trained, trace, build.path)
        step.outcome = "cached" if cached else f"reached {trained.reached} of {trained.in_scope} functions"

    stages = (built, Stage("train", trained.seconds, cached, str(build.log("train"))))
    if earlier:
        lost = tuple(sorted({*earlier.manifest.lost, *trained.lost}))
        both = msgspec.structs.replace(earlier.manifest, recounted=trained.reached, lost=lost)
        return replace(earlier, folder=Path(trained.folder), manifest=both, stages=earlier.stages + stages)
    compiler = toolchain.compiler
    manifest = Manifest(
        project=project.config.name,
        family=compiler.family,
        compiler_version=compiler.version,
        small=profile.small,
        opt=profile.knobs.get("opt"),
        functions=trained.functions,
        reached=trained.reached,
        unmatched=[],
        in_scope=trained.in_scope,
        lost=trained.lost,
    )
    warnings = tuple(f"The training run `{command}` wrote no profile." for command in trained.silent)
    return TrainedCounts(Path(trained.folder), manifest, False, None, stages, warnings)


def _provide_flush_object(toolchain: Toolchain, place: BuildFolder, pgo: PgoStep) -> None:
    compiler = toolchain.compiler
    key = digest(compiler.command, compiler.version, pgo.counts, file_digest(LINKED_SOURCE))
    if not (pgo.flush_object.exists() and place.stages.load("flush", key, bool)):
        place.stages.forget("flush")
        toolchain.compile_flush_object(pgo)
        place.stages.save("flush", key, True)


def _reuse(project: Project, profile: Profile, saved: Path) -> TrainedCounts:
    manifest, compiler = read_manifest(saved), project.toolchain_for(profile).compiler
    if (manifest.family, manifest.compiler_version.split(".")[0]) != (compiler.family, str(compiler.major)):
        made_with = f"{manifest.family} {manifest.compiler_version}"
        raise BuildError(f"{saved} was trained with {made_with}, not {compiler.title}.", "Train again.")
    if (manifest.opt or ("s" if manifest.small else None)) != profile.knobs.get("opt"):
        raise BuildError(
            f"{saved} was trained at another optimisation level.", f"Train '{profile.name}' itself."
        )
    if profile.recounts and not manifest.recounted:
        raise BuildError(f"{saved} was trained without pgo_context.", f"Train '{profile.name}' itself.")
    store = project.workdir.profile("saved.training")
    folder = store / file_digest(saved)[:16]
    if not folder.is_dir():
        unpack_training(saved, store / "partial")
        (store / "partial").rename(folder)
    other = manifest.project != project.config.name
    warnings = (f"{saved} was trained on a project named '{manifest.project}'.",) if other else ()
    samples = folder / SAMPLES
    return TrainedCounts(folder / COUNTS, manifest, True, samples if samples.is_dir() else None, (), warnings)


def _run_and_merge(
    project: Project, toolchain: Toolchain, build: Build, step: PgoStep, library: Path | None
) -> _Trained:
    build.stages.forget("train")
    raw, log, started = step.counts, build.new_log("train"), time.perf_counter()
    empty_folder(raw)  # a code generator that ran during the build may have left counts
    project.device.make_folder(raw)
    runs, silent = training_runs(project, build), []
    lost: set[str] = set()
    for number, workload in enumerate(runs, 1):
        project.progress.update(f"run {number} of {len(runs)}")
        before = _content(raw)
        run_training(project, build, workload, log, counts=raw, library=library)
        project.device.fetch(raw)
        lost |= take_lost(raw)
        if _content(raw) == before:
            silent.append(workload.subject.command)
    hint = "Training must run a program from {build} that is in scope, and let it exit normally."
    if any(each.server for each in runs):
        hint += " With a 'server', only the server's counts are kept."
    if lost:
        hint = loss_warning("PGO", sorted(lost))
    if len(silent) == len(runs):
        raise BuildError(f"The training run `{silent[0]}` wrote no profile.", hint, log)
    merged = empty_folder(empty_folder(build.folder / "counts") / "partial")
    coverage = (
        toolchain.merge_recounts(step, merged, log)
        if step.earlier
        else toolchain.merge_counts(raw, merged, log)
    )
    if not coverage.reached:
        raise BuildError("Training wrote a profile, but reached no function in scope.", hint, log)
    folder = merged.rename(merged.with_name(digest([file_digest(file) for file in _files(merged)])[:16]))
    return _Trained(
        folder=str(folder),
        functions=coverage.functions,
        in_scope=max(coverage.functions, _functions_in_scope(toolchain, build)),
        reached=coverage.reached,
        seconds=time.perf_counter() - started,
        silent=tuple(silent),
        lost=tuple(sorted(lost)),
    )


def _functions_in_scope(toolchain: Toolchain, build: Build) -> int:
    """The counts know only of the programs that ran, and of the objects that those link."""
    objects = {
        build.path / each.path: each.source
        for each in build.scoped_objects()
        if (build.path / each.path).is_file()
    }
    linked = build.linked_files([*build.scope.inside, *build.scope.outside_linkers])
    return toolchain.count_functions(objects, [*linked.values()], build.folder / "symbols.txt")


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _content(folder: Path) -> dict[Path, str]:
    return {file: file_digest(file) for file in _files(folder) if file.stat().st_size}
