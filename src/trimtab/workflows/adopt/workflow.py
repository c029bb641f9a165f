"""Adopting a profile: gather the evidence, plan the patch, try it in a copy, and apply it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from trimtab.base.config.load import Config
from trimtab.base.errors import InputError
from trimtab.base.model.adoption import Adoption, Guide, Outcome
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.workload import Workload
from trimtab.base.store.files import write_atomically
from trimtab.build.build import Built, build_or_raise
from trimtab.build.project import Project
from trimtab.workflows.adopt.forms.base import BuildFileWriter
from trimtab.workflows.adopt.forms.choose import FORMS
from trimtab.workflows.adopt.patch import Patch, read_text
from trimtab.workflows.adopt.recipe import describe, recipe_for
from trimtab.workflows.adopt.stamps import read_stamp
from trimtab.workflows.adopt.verify import SIZE_TOLERANCE, verify
from trimtab.workflows.evaluate.workflow import evaluate


@dataclass(frozen=True)
class AdoptOptions:
    dry_run: bool = False
    verify: bool = True
    force: bool = False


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
    adopted = config.select([*_adopted_before(project), profile.name])
    recipe_for(project, adopted, [])  # it refuses what can't be adopted, before the long builds
    baseline, built = (build_or_raise(project, each) for each in (config.profiles[BASELINE], profile))
    evaluation = _saved_evidence(project, adopted, [baseline, built])
    if not evaluation:
        reports.save(evaluation := evaluate(project, adopted))
    verdicts = {each.name: each for each in evaluation.profiles}
    _check_verdict(project, evaluation, profile, asked)

    bolted = next((verdicts[each.name].bolt for each in adopted if each.bolt), [])
    form = FORMS[system](recipe_for(project, adopted, bolted))
    patch = Patch(config.source, [each.name for each in adopted])
    form.write(patch)
    patch.own(form.recipe.page, reports.page(_guide(config, form), evaluation), is_page=True)
    _warn(project, form, patch)

    adoption = Adoption(
        project=config.name,
        system=system,
        profile=profile.name,
        decision=verdicts[profile.name].decision,
        outcome="dry-run",
        reasons=patch.hazards,
        files=patch.files,
        commands=[shlex.join(each) for each in form.commands(profile)],
        diff=patch.diff().encode(errors="surrogateescape").decode(errors="replace"),
        warnings=project.warnings,
    )
    if patch.hazards:
        return _hand_over(project, patch, adoption, "refused")
    if asked.dry_run:
        return adoption
    if asked.verify:
        adoption.verification = verify(project, form, patch, built, baseline)
        if problems := adoption.verification.problems:
            adoption.reasons = problems
            return _hand_over(project, patch, adoption, "mismatch")
    if not patch.is_current():
        adoption.reasons = ["The project's files changed while the patch was tried."]
        return _hand_over(project, patch, adoption, "refused")
    patch.apply(config.source)
    adoption.outcome = "unchanged" if patch.is_empty else "written"
    return adoption


def _adopted_before(project: Project) -> list[str]:
    """The page is the only stamped file of some forms."""
    source = project.config.source
    paths = [source / FORMS[project.builder.system].main_file, *source.glob("doc*/optimization-profiles.md")]
    stamps = filter(None, (read_stamp(read_text(path) or "") for path in paths))
    return [name for stamp in stamps for name in stamp.profiles if name in project.config.profiles]


def _saved_evidence(
    project: Project, adopted: Sequence[Profile], builds: Sequence[Built]
) -> Evaluation | None:
    """The last evaluation, if it judged these profiles, and today's builds are what it weighed."""
    try:
        saved = msgspec.json.decode(
            project.workdir.report.with_name("report.json").read_bytes(), type=Evaluation
        )
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    verdicts = {each.name: each for each in saved.profiles if each.status == "built"}
    if saved.tools.get("compiler") != project.toolchain.compiler.title or any(
        each.name not in verdicts for each in adopted
    ):
        return None
    for built in builds:
        then, now = verdicts[built.profile.name], built.result
        if _plain_flags(then.flags.compile) != _plain_flags(now.flags.compile):
            return None
        if abs(then.total_bytes - now.total_bytes) > SIZE_TOLERANCE * now.total_bytes:
            return None
    return saved


def _plain_flags(flags: Sequence[str]) -> list[str]:
    """The counts are in a folder named by their content, which may differ from one training to the next."""
    return [flag for flag in flags if "profile-use" not in flag]


def _check_verdict(project: Project, evaluation: Evaluation, profile: Profile, asked: AdoptOptions) -> None:
    verdict = next(each for each in evaluation.profiles if each.name == profile.name)
    if verdict.decision in ("reject", None) and not asked.force:
        raise InputError(
            f"'{profile.name}' was rejected. {verdict.why}",
            f"'trimtab triage --profile {profile.name} --bisect' may find a cure. Or pass --force.",
        )
    if verdict.decision == "defer":
        project.warn(f"The decision on {profile.name} was to defer it. {verdict.why}")


def _guide(config: Config, form: BuildFileWriter) -> Guide:
    recipe = form.recipe
    trained = next((each for each in recipe.adopted if each.pgo), None)
    offered = recipe.adopted if form.offers_only_adopted else recipe.offered
    return Guide(
        project=recipe.name,
        adopted=[each.name for each in recipe.adopted],
        offered={each.name: describe(each) for each in offered},
        commands={each.name: [shlex.join(words) for words in form.commands(each)] for each in recipe.adopted},
        notes=form.notes(),
        own_training=form.own_training(trained) if trained else None,
        training=[_shown(each.bound(Path("BUILD"), Path("SOURCE"))) for each in config.training],
        uses_bolt=recipe.bolts,
    )


def _shown(workload: Workload) -> str:
    return workload.command + (f" < {shlex.quote(workload.stdin)}" if workload.stdin else "")


def _warn(project: Project, form: BuildFileWriter, patch: Patch) -> None:
    if form.recipe.trains_outside:
        project.warn(
            f"Training runs in {form.recipe.training_folder}, outside the source tree, where the project's "
            "users won't have it. Move trimtab.toml and the training inputs into the project."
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
