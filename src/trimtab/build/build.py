"""Builds profiles: train, compile, prove, BOLT, ship."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, DiskFullError, ToolMissingError, TrimtabError, some_of
from trimtab.base.model.builds import NO_TRAINING, AddedFlags, BuildResult, ProfileBuild
from trimtab.base.model.graph import BuildGraph, Scope
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.store.files import digest, file_digest
from trimtab.build import pgo
from trimtab.build.bolt import Bolted, BoltJob, SavedSamples, bolt_stage
from trimtab.build.flags import unoptimised_warning
from trimtab.build.folder import Build
from trimtab.build.project import Project
from trimtab.build.proof import prove
from trimtab.build.saved_training import read_manifest
from trimtab.build.shipping import ShippedFile, find_artifacts, ship
from trimtab.build.staleness import assess_training
from trimtab.toolchain.arguments import chosen_linker
from trimtab.toolchain.base import PgoStep
from trimtab.toolchain.bolt import Bolt
from trimtab.toolchain.elf import is_elf, loaded_digest
from trimtab.toolchain.probe import WITHOUT_LTO
from trimtab.toolchain.recipe import Recipe
from trimtab.toolchain.strip import Stripper
from trimtab.toolchain.tables.bitcode import count_bitcode


@dataclass(frozen=True)
class Built:
    """A profile's build. Its folder holds the files that ship in place of the linked ones."""

    profile: Profile
    build: Build
    result: ProfileBuild  # what the report says of it
    recipe: Recipe = field(default_factory=Recipe)
    bolt: Bolt | None = None
    shipped: dict[Path, Path] = field(default_factory=dict)  # by the path in the build folder

    @property
    def ok(self) -> bool:
        return self.result.status == "built"

    @property
    def shipped_targets(self) -> list[str]:
        files = self.build.linked_files(self.build.graph.targets)
        return [name for name, path in files.items() if path in self.shipped]

    def or_raise(self, lead: str = "") -> "Built":
        if not self.ok:
            kind = ToolMissingError if self.result.status == "skipped" else BuildError
            raise kind(f"{lead}{self.result.reason}", log=Path(self.result.log) if self.result.log else None)
        return self

    def stripper(self, project: Project) -> Stripper:
        if self.bolt:
            return Stripper(self.bolt.strip, self.bolt.objcopy)
        return Stripper.of(project.toolchain_for(self.profile))

    def bolt_job(self, project: Project, inputs: dict[Path, Path], folder: Path, log: Path) -> BoltJob:
        assert self.bolt
        return BoltJob(
            project, self.build, self.bolt, self.recipe.bolt, inputs, folder, log, self.profile.bolt_exclude
        )

    def running(self, files: Mapping[Path, Path]) -> AbstractContextManager[None]:
        """Meanwhile its folder holds these files, and the linked ones for the rest."""
        return self.build.holding(files, then=self.shipped)


def give_up(result: ProfileBuild, error: TrimtabError) -> None:
    if isinstance(error, DiskFullError):
        raise error
    result.status = "skipped" if isinstance(error, ToolMissingError) else "failed"
    result.reason, result.log = str(error), str(error.log) if error.log else None


def build_profiles(project: Project, profiles: Sequence[Profile]) -> BuildResult:
    check_saved_training(profiles)
    trainer = pgo.Trainer(project)
    results: list[ProfileBuild] = []
    for profile in project.progress.counting_down(profiles, lambda: results[-1].status != "built"):
        results.append(build_profile(project, profile, trainer).result)
    if any(result.status == "failed" for result in results):
        # If the fault is the project's own, this raises it.
        build_profile(project, project.config.profiles[BASELINE])
    return BuildResult(project=project.config.name, profiles=results, warnings=project.warnings)


def lacks_training(config: Config, profile: Profile) -> bool:
    return profile.trains and not (profile.training or config.training)


def check_saved_training(profiles: Sequence[Profile]) -> None:
    """A wrong path should stop the run at once, not after the other builds."""
    for profile in profiles:
        if profile.training:
            read_manifest(profile.training)


def build_profile(project: Project, profile: Profile, trainer: pgo.Trainer | None = None) -> Built:
    """A profile that fails says so in its result. Only the baseline's failure is raised."""
    if warning := unoptimised_warning(project.baseline):
        project.warn(warning)
    result, trainer = ProfileBuild(name=profile.name, status="built"), trainer or pgo.Trainer(project)
    place = project.folder(profile.name)
    nothing = Build(
        place.folder, project.builder, BuildGraph.unbuilt(project.config.source, place.path), Scope()
    )
    built = Built(profile, nothing, result)
    if profile.name == BASELINE:
        with project.baseline_errors(), project.watching_source("the project's build scripts"):
            built = _run_stages(project, profile, result, trainer)
    elif lacks_training(project.config, profile):
        result.status, result.reason = "skipped", NO_TRAINING
    else:
        try:
            built = _run_stages(project, profile, result, trainer)
        except TrimtabError as error:
            give_up(result, error)
    result.build_seconds = sum(stage.seconds for stage in result.stages)
    ending = [f"{result.status}. {result.reason}"] if result.reason else []
    for message in (*ending, *result.shortfalls, *result.warnings):
        project.progress.warn(f"{profile.name}: {message}")
    return built


def build_or_raise(project: Project, profile: Profile) -> Built:
    """For callers to whom no profile is the baseline."""
    return build_profile(project, profile).or_raise(f"{profile.name}: ")


def _run_stages(project: Project, profile: Profile, result: ProfileBuild, trainer: pgo.Trainer) -> Built:
    bolt, counts = project.resolver_for(profile).prober.working_bolt(profile) if profile.bolt else None, None
    if profile.pgo:
        # A missing tool costs no training.
        project.resolver_for(profile).recipe(profile, PgoStep("use", Path(), Path("counts")))
        counts = trainer.counts_for(profile)
        result.stages += counts.stages
        result.warnings += counts.warnings
    build, recipe = _compile(project, profile, counts, result)
    for warning in project.builder.warnings(build.path):
        project.warn(warning)
    built = Built(profile, build, result, recipe, bolt)
    products = find_artifacts(project, build)
    if profile.name != BASELINE and "own-lto" not in project.resolver.facts.traits:
        _check_machine_code(products)
    bolted = _bolt(project, built, [product.place for product in products], counts) if bolt else None
    if counts:
        assess_training(
            project.toolchain_for(profile), build, counts, bolted.samples if bolted else None, result
        )

    rewritten = bolted.outputs(build) if bolted else {}
    finished = {product: rewritten.get(product.place, product.place) for product in products}
    result.artifacts, shipped = ship(project, build, finished, built.stripper(project))
    build.hold(shipped)
    result.build, result.identity = str(build.path), _identity(project, built, products)
    return replace(built, shipped=shipped)


def _compile(
    project: Project, profile: Profile, counts: pgo.TrainedCounts | None, result: ProfileBuild
) -> tuple[Build, Recipe]:
    if profile.name == BASELINE:
        build, stage = project.compile_baseline()
        result.stages.append(stage)
        flags = project.resolver.symbols
        result.flags = AddedFlags((), flags.compile, flags.link)
        return build, Recipe(flags=flags)
    use = PgoStep("use", project.folder(profile.name).path, counts.folder) if counts else None
    recipe, toolchain = project.resolver_for(profile).recipe(profile, use), project.toolchain_for(profile)
    flags, result.compiler = recipe.flags, toolchain.compiler.title if profile.compiler else None
    result.flags = AddedFlags(profile.configure, flags.compile, flags.link + flags.program_link, recipe.bolt)
    result.knobs, result.costs = recipe.knobs, sorted(set(recipe.costs.values()))
    with project.progress.step(f"{profile.name}: build") as step:
        build, stage = project.compile(profile.name, profile, flags)
        result.stages.append(stage)
        origin = f"linked from the objects of {build.relinked_from}" if build.relinked_from else ""
        step.outcome = "cached" if stage.cached else origin
        proof = prove(toolchain, profile, recipe, build)
    result.proof += proof.evidence
    result.shortfalls += proof.shortfalls
    result.warnings += proof.warnings
    if (linker := chosen_linker(flags.link)) not in (None, project.resolver.facts.linker):
        result.proof.append(
            f"It links with {linker}, unlike the baseline, so part of its change is the linker's."
        )
    result.warnings += recipe.cost_sentences
    keeps_linker = "firmware" in project.resolver.facts.traits
    if "icf" in recipe.dropped and toolchain.compiler.style == "elf" and not keeps_linker:
        package = toolchain.tools()["linker"].package
        result.warnings.append(
            "No linker that fits its knobs folds identical code."
            if toolchain.tools()["linker"].path
            else f"No linker here folds identical code. For that: apt install {package}"
        )
    return build, recipe


def _check_machine_code(products: Sequence[ShippedFile]) -> None:
    for product in products:
        if count := count_bitcode(product.place):
            raise BuildError(
                f"{product.name} would ship {count} member(s) as bitcode, which only this compiler can link.",
                f"{WITHOUT_LTO} Or add -ffat-lto-objects where your own flags ask for LTO.",
            )


def _identity(project: Project, built: Built, products: Sequence[ShippedFile]) -> str:
    """Two trainings may give other counts and the same code, so their folder's name is left out."""
    added, files = built.result.flags, [built.build.folder / "ship" / each.file for each in products]
    flags = [flag for flag in (*added.compile, *added.link, *added.bolt) if "profile-use" not in flag]
    content = [
        (each.stat().st_size, loaded_digest(each) if is_elf(each) else file_digest(each)) for each in files
    ]
    table = project.config.project
    return digest(built.profile, flags, table.configure, table.targets, table.scope, content)[:16]


def _bolt(project: Project, built: Built, artifacts: list[Path], counts: pgo.TrainedCounts | None) -> Bolted:
    build, result = built.build, built.result
    files = [path for path in build.linked_files(build.scope.inside).values() if path in artifacts]
    saved = SavedSamples(counts.samples, counts.manifest.lost_by_bolt) if counts and counts.samples else None
    if not files:
        raise ToolMissingError("BOLT takes programs and shared libraries, and no artifact in scope is one.")
    if not (saved or project.config.training):
        raise ToolMissingError("The saved training has no BOLT samples.", "Save one from the bolt profile.")
    with project.progress.step(f"{built.profile.name}: train and rewrite") as step:
        bolted, stage = bolt_stage(
            built.bolt_job(project, {}, build.folder / "bolt", build.log("bolt")), files, saved
        )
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
