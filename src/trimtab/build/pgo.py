"""Gets the counts that a PGO build needs: by instrumenting and training, or from a saved file."""

import time
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, TrimtabError
from trimtab.base.model.builds import Stage
from trimtab.base.model.profile import Profile
from trimtab.base.store.files import digest, empty_folder, file_digest, remove_folder
from trimtab.build.project import Project
from trimtab.build.proof import prove
from trimtab.build.saved_training import (
    COUNTS,
    SAMPLES,
    Manifest,
    read_manifest,
    unpack_training,
)
from trimtab.build.tree import Tree
from trimtab.build.workloads import run_training, training_key, training_runs
from trimtab.toolchain.base import Instrument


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
    reached: int
    seconds: float
    silent: tuple[str, ...]  # the runs that wrote no counts


class Trainer:
    """Trains each profile once in a run, so that `bolt` shares the counts, or the failure, of `pgo`."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._outcomes: dict[Profile, TrainedCounts | TrimtabError] = {}

    def counts_for(self, profile: Profile) -> TrainedCounts:
        if profile.training:
            return _reuse(self._project, profile, profile.training)
        plain = self._project.config.without_bolt(profile)
        if plain not in self._outcomes:
            try:
                self._outcomes[plain] = _train(self._project, plain)
            except TrimtabError as error:
                self._outcomes[plain] = error
        outcome = self._outcomes[plain]
        if isinstance(outcome, TrimtabError):
            raise outcome
        return outcome


def _train(project: Project, profile: Profile) -> TrainedCounts:
    """The instrumented build has the final build's flags: counts from -O2 don't fit code at -Os."""
    project.require_device("Training")
    tree = project.tree(f"{profile.name}.instrumented")
    stage = Instrument(tree.build, tree.folder / "raw", tree.folder / "flush.o")
    with project.progress.step(f"{profile.name}: instrument") as step:
        flags = project.resolver.flags(profile, stage)
        if not project.configure(tree, profile, flags) or not stage.flush_object.exists():
            project.toolchain.compile_flush_object(stage.flush_object)
        built = project.compile(tree, "instrument")
        prove(project.toolchain, profile, flags, tree)
        step.outcome = "cached" if built.cached else ""

    with project.progress.step(f"{profile.name}: train") as step:
        trained = tree.stages.load("train", digest(tree.fingerprint, training_key(project, tree)), _Trained)
        cached = trained is not None and Path(trained.folder).is_dir()
        if not (trained and cached):
            trained = _run_and_merge(project, tree, stage.raw)
            # The key is taken again, since a run may name a file that it writes.
            tree.stages.save("train", digest(tree.fingerprint, training_key(project, tree)), trained)
        step.outcome = "cached" if cached else f"reached {trained.reached} of {trained.functions} functions"

    compiler = project.toolchain.compiler
    manifest = Manifest(
        project=project.config.name,
        family=compiler.family,
        compiler_version=compiler.version,
        small=profile.small,
        functions=trained.functions,
        reached=trained.reached,
        unmatched=[],
    )
    stages = (built, Stage("train", trained.seconds, cached, str(tree.log("train"))))
    warnings = tuple(f"The training run `{command}` wrote no profile." for command in trained.silent)
    return TrainedCounts(Path(trained.folder), manifest, False, None, stages, warnings)


def _reuse(project: Project, profile: Profile, saved: Path) -> TrainedCounts:
    manifest, compiler = read_manifest(saved), project.toolchain.compiler
    if (manifest.family, manifest.compiler_version.split(".")[0]) != (compiler.family, str(compiler.major)):
        made_with = f"{manifest.family} {manifest.compiler_version}"
        raise BuildError(f"{saved} was trained with {made_with}, not {compiler.title}.", "Train again.")
    if manifest.small != profile.small:
        raise BuildError(
            f"{saved} was trained at another optimisation level.", f"Train '{profile.name}' itself."
        )
    store = project.workdir.profile(profile.name) / "saved"
    folder = store / file_digest(saved)[:16]
    if not folder.is_dir():
        remove_folder(store)
        unpack_training(saved, store / "partial")
        (store / "partial").rename(folder)
    other = manifest.project != project.config.name
    warnings = (f"{saved} was trained on a project named '{manifest.project}'.",) if other else ()
    samples = folder / SAMPLES
    return TrainedCounts(folder / COUNTS, manifest, True, samples if samples.is_dir() else None, (), warnings)


def _run_and_merge(project: Project, tree: Tree, raw: Path) -> _Trained:
    tree.stages.forget("train")
    log, started = tree.new_log("train"), time.perf_counter()
    empty_folder(raw)  # a code generator that ran during the build may have left counts
    project.device.make_folder(raw)
    runs, silent = training_runs(project, tree), []
    for number, workload in enumerate(runs, 1):
        project.progress.update(f"run {number} of {len(runs)}")
        before = _content(raw)
        run_training(project, tree, workload, log, counts=raw)
        project.device.fetch(raw)
        if _content(raw) == before:
            silent.append(workload.command)
    hint = "Training must run a program from {build} that is in scope, and let it exit normally."
    if len(silent) == len(runs):
        raise BuildError(f"The training run `{silent[0]}` wrote no profile.", hint, log)
    merged = empty_folder(empty_folder(tree.folder / "counts") / "partial")
    coverage = project.toolchain.merge_counts(raw, merged, log)
    if not coverage.reached:
        raise BuildError("Training wrote a profile, but reached no function in scope.", hint, log)
    folder = merged.rename(merged.with_name(digest([file_digest(file) for file in _files(merged)])[:16]))
    return _Trained(
        str(folder), coverage.functions, coverage.reached, time.perf_counter() - started, tuple(silent)
    )


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _content(folder: Path) -> dict[Path, str]:
    return {file: file_digest(file) for file in _files(folder) if file.stat().st_size}
