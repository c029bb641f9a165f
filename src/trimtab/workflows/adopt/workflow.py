"""Adopting a profile: gather the evidence, plan the patch, try it in a copy, and apply it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from trimtab.base.config.load import Config
from trimtab.base.config.profiles import beyond_presets
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.adoption import Adoption, Guide, Outcome
from trimtab.base.model.builds import ProfileBuild
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.workload import Workload
from trimtab.base.store.files import write_atomically
from trimtab.build.build import build_or_raise, build_profile
from trimtab.build.project import Project
from trimtab.systems.adoption.own_options import OwnOption
from trimtab.systems.adoption.patch import Patch
from trimtab.systems.adoption.project import AdoptedProject, Placement
from trimtab.systems.adoption.writer import BuildFileWriter
from trimtab.systems.registry import SYSTEMS
from trimtab.toolchain.knob import spelled
from trimtab.workflows.adopt.earlier import earlier_adoption, placement
from trimtab.workflows.adopt.rivals import offers, own_options, rivals
from trimtab.workflows.adopt.verify import verify
from trimtab.workflows.evaluate.workflow import criteria_of, evaluate

_NEED_NO_TRAINING = ("lto", "thinlto", "size", "size-nolto")


@dataclass(frozen=True)
class AdoptOptions:
    dry_run: bool = False
    verify: bool = True
    force: bool = False
    into: Path | None = None
    docs: Path | None = None
    extend: str | None = None
    beside: bool = False


@dataclass(frozen=True)
class Reports:
    """What the report layer does for this one."""

    save: Callable[[Evaluation], None]
    page: Callable[[Guide, Evaluation], str]


def check_profile(profile: Profile) -> None:
    if profile.name == BASELINE or profile.asserts:
        reason = "is for diagnosis, and never ships" if profile.asserts else "is the project's own build"
        raise InputError(f"'{profile.name}' {reason}.", "Name a profile such as lto, size or pgo.")


def adopt(project: Project, profile: Profile, asked: AdoptOptions, reports: Reports) -> Adoption:
    config, system = project.config, project.builder.system
    earlier, options = earlier_adoption(project), own_options(project)
    adopted = config.select([*earlier.profiles, profile.name])
    places = placement(project, earlier, asked.into, asked.docs)
    extends = _extended(options, asked.extend or earlier.extends)
    plan = _adopted_project(
        project, adopted, places, extends
    )  # it refuses what it must, before the long builds
    if not (asked.beside or extends or earlier.profiles) and (found := rivals(options, profile)):
        if not asked.dry_run:
            return _refusal(project, profile, list(offers(found, profile)))
        project.warn("\n".join(offers(found, profile)))
    baseline, built = (build_or_raise(project, each) for each in (config.profiles[BASELINE], profile))
    others = (build_profile(project, each).result for each in adopted if each != profile)
    builds = [baseline.result, built.result, *others]
    evaluation, rejected = _evidence(project, adopted, builds, set(earlier.left_out), reports)
    verdicts = {each.name: each for each in evaluation.profiles}
    _check_verdict(project, evaluation, profile, asked)

    rejected -= {each.name for each in adopted}
    offered = [each for each in plan.offered if each.name not in rejected]
    bolted = next((verdicts[each.name].bolt for each in adopted if each.bolt), [])
    writer = SYSTEMS[system].writer(replace(plan, offered=offered, bolted=bolted))
    left_out = ",".join(each.name for each in plan.offered if each not in offered)
    names = [each.name for each in adopted]
    patch = Patch(config.source, names, left_out=left_out, extends=extends.name if extends else None)
    writer.write(patch)
    patch.own(writer.project.page, reports.page(_guide(config, writer), evaluation), is_page=True)
    _warn(project, writer, patch)

    adoption = Adoption(
        project=config.name,
        system=system,
        profile=profile.name,
        decision=verdicts[profile.name].decision,
        outcome="dry-run",
        reasons=patch.hazards,
        files=patch.files,
        commands=[shlex.join(each) for each in writer.commands(profile)],
        diff=patch.diff().encode(errors="surrogateescape").decode(errors="replace"),
        warnings=project.warnings,
    )
    if patch.hazards:
        return _hand_over(project, patch, adoption, "refused")
    if asked.dry_run:
        return adoption
    if asked.verify:
        adoption.verification = verify(project, writer, patch, built, baseline)
        if problems := adoption.verification.problems:
            adoption.reasons = problems
            return _hand_over(project, patch, adoption, "mismatch")
    if not patch.is_current():
        adoption.reasons = ["The project's files changed while the patch was tried."]
        return _hand_over(project, patch, adoption, "refused")
    patch.apply(config.source)
    adoption.outcome = "unchanged" if patch.is_empty else "written"
    return adoption


def _refusal(project: Project, profile: Profile, reasons: list[str]) -> Adoption:
    return Adoption(
        project=project.config.name,
        system=project.builder.system,
        profile=profile.name,
        decision=None,
        outcome="refused",
        reasons=reasons,
        files=[],
        commands=[],
        diff="",
        warnings=project.warnings,
    )


def _extended(options: Sequence[OwnOption], name: str | None) -> OwnOption | None:
    known = {each.name: each for each in options if each.purpose == "profile"}
    if name and name not in known:
        raise InputError(
            f"--extend takes a CMake option that chooses among profiles, and the project has no '{name}'.",
            did_you_mean(name, known),
        )
    return known.get(name or "")


def _evidence(
    project: Project,
    adopted: Sequence[Profile],
    builds: Sequence[ProfileBuild],
    rejected: set[str],
    reports: Reports,
) -> tuple[Evaluation, set[str]]:
    """Also gives the profiles whose last verdict was `reject`, which a new evaluation would forget."""
    saved = _last_evaluation(project)
    evaluation = saved if saved and _judged(project, saved, builds) else None
    if not evaluation:
        reports.save(evaluation := evaluate(project, adopted))
    for each in (*(saved.profiles if saved else ()), *evaluation.profiles):
        if each.decision == "reject" or each.status == "failed":
            rejected = rejected | {each.name}
        elif each.decision:
            rejected = rejected - {each.name}
    return evaluation, rejected


def _adopted_project(
    project: Project, adopted: Sequence[Profile], places: Placement, extends: OwnOption | None
) -> AdoptedProject:
    config = project.config
    if any(each.trains for each in adopted):
        if not config.training:
            raise InputError(
                "The project must be able to train itself, and trimtab.toml has no training run.",
                "Add a [[train]] table.",
            )
        if not project.device.shares_files:
            raise InputError(
                "Training runs on another machine, which the project's own build couldn't reach.",
                "Ship from 'trimtab build', or adopt a profile that needs no training.",
            )
    names = {*_NEED_NO_TRAINING, *(each.name for each in adopted)}
    names |= {"pgo"} if any(each.pgo for each in adopted) else set()
    offered = [*adopted] if extends else [each for name, each in config.profiles.items() if name in names]
    compiler, graph = project.toolchain.compiler, project.baseline.graph
    name = config.project.name or project.builder.project_name(graph.build) or config.name
    return AdoptedProject(
        *(config, [*adopted], offered, graph, compiler, project.resolver.facts, [], name, places, extends),
        compiler_of=lambda profile: project.toolchain_for(profile).compiler,
        working_knobs=lambda profile: project.resolver_for(profile).working_knobs(profile),
    )


def _describe(profile: Profile) -> str:
    is_small, others = beyond_presets(profile)
    lto = {"full": "link-time optimisation (LTO)", "thin": "ThinLTO", "off": "no LTO"}
    parts = [
        profile.compiler and f"compiled by {Path(profile.compiler).name}",
        "optimisation for size" * is_small,
        lto.get(str(profile.knobs.get("lto"))),
        "profile-guided optimisation (PGO)" * profile.pgo,
        "then BOLT" * profile.bolt,
        *(f"{name} = {spelled(value)}" for name, value in others.items()),
        " ".join([*profile.defines, *profile.cflags, *profile.ldflags]),
    ]
    return ", ".join(filter(None, parts)) or "the project's own options"


def _last_evaluation(project: Project) -> Evaluation | None:
    try:
        return msgspec.json.decode(
            project.workdir.report.with_name("report.json").read_bytes(), type=Evaluation
        )
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _judged(project: Project, saved: Evaluation, builds: Sequence[ProfileBuild]) -> bool:
    """Whether it judged these very builds, as they would be judged today."""
    judged = {each.identity for each in saved.profiles if each.status == "built"}
    is_same = all(each.identity and each.identity in judged for each in builds)
    return is_same and saved.criteria == criteria_of(project.config)


def _check_verdict(project: Project, evaluation: Evaluation, profile: Profile, asked: AdoptOptions) -> None:
    verdict = next(each for each in evaluation.profiles if each.name == profile.name)
    if verdict.decision in ("reject", None) and not asked.force:
        raise InputError(
            f"'{profile.name}' was rejected. {verdict.why}",
            f"'trimtab triage --profile {profile.name} --bisect' may find a cure. Or pass --force.",
        )
    if verdict.decision == "defer":
        project.warn(f"The decision on {profile.name} was to defer it. {verdict.why}")


def _guide(config: Config, writer: BuildFileWriter) -> Guide:
    project = writer.project
    trained = next((each for each in project.adopted if each.trains), None)
    offered = project.adopted if writer.offers_only_adopted else project.offered
    return Guide(
        project=project.name,
        adopted=[each.name for each in project.adopted],
        offered={each.name: _describe(each) for each in offered},
        commands={
            each.name: [shlex.join(words) for words in writer.commands(each)] for each in project.adopted
        },
        notes=writer.notes(),
        own_training=writer.own_training(trained) if trained else None,
        training=[_shown(each.bound(Path("BUILD"), Path("SOURCE"))) for each in config.training],
        uses_bolt=project.bolts,
    )


def _shown(workload: Workload) -> str:
    line = workload.command + (f" < {shlex.quote(workload.stdin)}" if workload.stdin else "")
    return f"{line}    # while this runs: {workload.server.command}" if workload.server else line


def _warn(project: Project, writer: BuildFileWriter, patch: Patch) -> None:
    if writer.project.trains_outside:
        project.warn(
            f"Training runs in {writer.project.training_folder}, outside the source tree, where the "
            "project's users won't have it. Move trimtab.toml and the training inputs into the project."
        )
    for file in patch.files:
        if file.action == "kept":
            project.warn(f"{file.path} has been edited, and stays as it is.")


def _hand_over(project: Project, patch: Patch, adoption: Adoption, outcome: Outcome) -> Adoption:
    adoption.outcome = outcome
    if not patch.is_empty:
        path = project.workdir.report.with_name(f"adopt-{adoption.profile}.patch")
        write_atomically(path, patch.diff().encode(errors="surrogateescape"))
        adoption.patch = str(path)
    return adoption
