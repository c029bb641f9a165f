"""Builds profiles: train, compile, prove, BOLT, ship."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, DiskFullError, ToolMissingError, TrimtabError, some_of
from trimtab.base.model.builds import NO_TRAINING, AddedFlags, BuildResult, ProfileBuild
from trimtab.base.model.profile import BASELINE, Flags, Profile
from trimtab.build import pgo
from trimtab.build.bolt import Bolted, bolt_stage
from trimtab.build.project import Project
from trimtab.build.proof import prove
from trimtab.build.saved_training import read_manifest
from trimtab.build.shipping import find_artifacts, ship
from trimtab.build.staleness import assess_training
from trimtab.build.tree import Tree
from trimtab.toolchain.base import UseCounts
from trimtab.toolchain.bolt import OPTIONS, Bolt
from trimtab.toolchain.strip import Stripper


@dataclass
class Built:
    """A profile's build. Once built, its folder holds the files that ship in place of the linked ones."""

    profile: Profile
    tree: Tree
    result: ProfileBuild
    flags: Flags = field(default_factory=Flags)
    bolt: Bolt | None = None
    shipped: dict[Path, Path] = field(default_factory=dict)  # by the path in the build folder

    @property
    def ok(self) -> bool:
        return self.result.status == "built"

    @property
    def shipped_targets(self) -> list[str]:
        files = self.tree.linked_files(self.tree.graph.targets)
        return [name for name, path in files.items() if path in self.shipped]

    def give_up(self, error: TrimtabError) -> None:
        if isinstance(error, DiskFullError):
            raise error
        self.result.status = "skipped" if isinstance(error, ToolMissingError) else "failed"
        self.result.reason, self.result.log = str(error), str(error.log) if error.log else None

    def stripper(self, project: Project) -> Stripper:
        return Stripper(self.bolt.strip, self.bolt.objcopy) if self.bolt else Stripper.of(project.toolchain)

    def put_shipped_in_place(self) -> None:
        self.tree.restore()
        self.tree.substitute(self.shipped)


def build_profiles(project: Project, profiles: Sequence[Profile]) -> BuildResult:
    check_saved_training(profiles)
    trainer = pgo.Trainer(project)
    results = [
        build_profile(project, each, trainer).result for each in project.progress.counting_down(profiles)
    ]
    if any(result.status == "failed" for result in results):
        # If the fault is the project's own, this raises it.
        build_profile(project, project.config.profiles[BASELINE])
    return BuildResult(project=project.config.name, profiles=results, warnings=project.warnings)


def lacks_training(config: Config, profile: Profile) -> bool:
    return profile.pgo and not (profile.training or config.training)


def check_saved_training(profiles: Sequence[Profile]) -> None:
    """A wrong path should stop the run at once, not after the other builds."""
    for profile in profiles:
        if profile.training:
            read_manifest(profile.training)


def build_profile(project: Project, profile: Profile, trainer: pgo.Trainer | None = None) -> Built:
    """A profile that fails says so in its result. Only the baseline's failure is raised."""
    tree = project.baseline if profile.name == BASELINE else project.tree(profile.name)
    built = Built(profile, tree, ProfileBuild(name=profile.name, status="built"))
    result, trainer = built.result, trainer or pgo.Trainer(project)
    if profile.name == BASELINE:
        with project.baseline_errors(), project.watching_source("the project's build scripts"):
            _run_stages(project, built, trainer)
    elif lacks_training(project.config, profile):
        result.status, result.reason = "skipped", NO_TRAINING
    else:
        try:
            _run_stages(project, built, trainer)
        except TrimtabError as error:
            built.give_up(error)
    result.build_seconds = sum(stage.seconds for stage in result.stages)
    ending = [f"{result.status}. {result.reason}"] if result.reason else []
    for message in (*ending, *result.shortfalls, *result.warnings):
        project.progress.warn(f"{profile.name}: {message}")
    return built


def build_or_raise(project: Project, profile: Profile) -> Built:
    """For callers to whom no profile is the baseline."""
    built = build_profile(project, profile)
    if not built.ok:
        kind = ToolMissingError if built.result.status == "skipped" else BuildError
        raise kind(
            f"{profile.name}: {built.result.reason}", log=Path(built.result.log) if built.result.log else None
        )
    return built


def _run_stages(project: Project, built: Built, trainer: pgo.Trainer) -> None:
    profile, tree, result = built.profile, built.tree, built.result
    if profile.bolt:
        built.bolt = project.resolver.working_bolt()
    counts = None
    if profile.pgo:
        counts = trainer.counts_for(profile)
        result.stages += counts.stages
        result.warnings += counts.warnings
    _compile(project, built, counts)
    products = find_artifacts(project, tree)
    places = [product.place for product in products]
    bolted = _bolt(project, built, built.bolt, places, counts) if built.bolt else None
    if counts:
        assess_training(project, tree, counts, bolted.samples if bolted else None, result)

    rewritten = bolted.outputs(tree) if bolted else {}
    finished = {product: rewritten.get(product.place, product.place) for product in products}
    result.artifacts, built.shipped = ship(project, tree, finished, built.stripper(project))
    built.put_shipped_in_place()
    result.build = str(tree.build)


def _compile(project: Project, built: Built, counts: pgo.TrainedCounts | None) -> None:
    profile, tree, result = built.profile, built.tree, built.result
    flags = built.flags = project.resolver.flags(
        profile, UseCounts(tree.build, counts.folder) if counts else None
    )
    result.flags = AddedFlags(profile.configure, flags.compile, flags.link, OPTIONS if profile.bolt else ())
    if profile.name == BASELINE and project.early_build:
        tree.restore()
        result.stages.append(project.early_build)
        return
    with project.progress.step(f"{profile.name}: build") as step:
        if profile.name != BASELINE:
            project.configure(tree, profile, flags)
        result.stages.append(project.compile(tree, "build"))
        step.outcome = "cached" if result.stages[-1].cached else ""
        if profile.name == BASELINE:
            return
        proof = prove(project.toolchain, profile, flags, tree)
    result.proof += proof.evidence
    result.shortfalls += proof.shortfalls
    result.warnings += proof.warnings
    if linker := project.resolver.other_linker(flags):
        result.proof.append(
            f"It links with {linker}, unlike the baseline, so part of its change is the linker's."
        )
    if profile.small and project.toolchain.misses_folding(flags):
        package = project.toolchain.tools()["linker"].package
        result.warnings.append(f"No linker here folds identical code. For that: apt install {package}")


def _bolt(
    project: Project, built: Built, bolt: Bolt, artifacts: list[Path], counts: pgo.TrainedCounts | None
) -> Bolted:
    tree, result = built.tree, built.result
    files = [path for path in tree.linked_files(tree.scope.inside).values() if path in artifacts]
    saved = counts.samples if counts else None
    if not files:
        raise ToolMissingError("BOLT takes programs and shared libraries, and no artifact in scope is one.")
    if not (saved or project.config.training):
        raise ToolMissingError("The saved training has no BOLT samples.", "Save one from the bolt profile.")
    with project.progress.step(f"{built.profile.name}: train and rewrite") as step:
        bolted, stage = bolt_stage(project, tree, bolt, files, saved, built.profile.bolt_exclude)
        step.outcome = "cached" if stage.cached else ""
    result.stages.append(stage)
    result.bolt = bolted.files
    result.warnings += bolted.warnings
    for file in bolted.files:
        result.proof.append(
            f"{file.name} bears BOLT's mark, with samples for {file.profiled} of {file.functions} functions."
        )
        if file.skipped:
            result.warnings.append(
                f"BOLT could not handle, and skipped, in {file.name}: {some_of(file.skipped, 20)}."
            )
        if file.stale and saved:
            result.shortfalls.append(
                f"BOLT's samples are stale for {file.stale} of {file.profiled} functions in {file.name}."
            )
    return bolted
