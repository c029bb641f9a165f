"""The commands that set a project up, build it and judge it."""

from pathlib import Path
from typing import Any

from trimtab.api.arguments import SILENT, AnyPath, Names, Paths, as_path, check_at_least, check_choice, listed
from trimtab.base.config.load import FILE_NAME, Config, locate_compiler
from trimtab.base.errors import InputError
from trimtab.base.model.adoption import Adoption
from trimtab.base.model.builds import BuildResult
from trimtab.base.model.cleanup import Cleanup
from trimtab.base.model.doctor import Checkup
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.footprint import Footprint
from trimtab.base.model.knobs import KnobList
from trimtab.base.model.progress import Progress
from trimtab.base.model.survey import Survey
from trimtab.base.model.triage import Triage
from trimtab.base.model.tuning import DEFAULT_BUILDS, Goal, Tuning
from trimtab.base.store.destinations import Destination, check_destinations, write_to
from trimtab.workflows.configuration import (
    demo_config,
    read_config,
    read_or_default_config,
    read_or_infer_config,
)

DEMO_WORKDIR = Path(".trimtab/demo")


def init(
    config: AnyPath = FILE_NAME,
    *,
    options: Names = (),
    system: str | None = None,
    compiler: str | None = None,
    dry_run: bool = False,
    force: bool = False,
    workdir: AnyPath | None = None,
    progress: Progress = SILENT,
) -> Survey:
    """Inspects the project in this folder, configured with `options`, and writes its config."""
    from trimtab.workflows.init import workflow

    here, path = Path.cwd(), Path(config).absolute()
    path = path / FILE_NAME if path.is_dir() else path
    asked = workflow.InitOptions(system, locate_compiler(compiler, here), listed(options), as_path(workdir))
    return workflow.init(here, path, asked, progress, force=force, write=not dry_run)


def inspectable_systems() -> tuple[str, ...]:
    from trimtab.systems.registry import SYSTEMS

    return tuple(name for name, each in SYSTEMS.items() if each.inspector)


def evaluate(
    config: AnyPath | None = None,
    *,
    profiles: Names | None = None,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    use_training: AnyPath | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Evaluation:
    """Builds, tests, weighs and times each profile, decides, and writes the report."""
    loaded = read_or_infer_config(config, compiler, use_training, as_path(workdir), progress)
    return _evaluate(loaded, listed(profiles), as_path(workdir), fresh, progress)


def demo(
    *,
    profiles: Names | None = None,
    workdir: AnyPath = DEMO_WORKDIR,
    compiler: str | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Evaluation:
    """Evaluates the tensor runtime that comes with trimtab, by default with the ablest compiler here."""
    return _evaluate(demo_config(compiler), listed(profiles), Path(workdir), fresh, progress)


def _evaluate(
    config: Config, names: list[str], workdir: Path | None, fresh: bool, progress: Progress
) -> Evaluation:
    from trimtab.build.project import open_project
    from trimtab.report.files import save_report
    from trimtab.workflows.evaluate import workflow
    from trimtab.workflows.evaluate.plan import plan_of

    chosen = config.select(names or config.default_profiles)
    progress.plan(plan_of(config, chosen))
    with open_project(config, workdir, progress, fresh=fresh) as project:
        left_out = ", ".join(name for name in config.own_profiles if name not in config.default_profiles)
        if left_out and not names:
            progress.warn(f"Left out: {left_out}. Name profiles with --profiles, or under [evaluate].")
        evaluation = workflow.evaluate(project, chosen)
        evaluation.config_inferred = config.inferred
        save_report(evaluation)
    return evaluation


def tune(
    config: AnyPath | None = None,
    *,
    goal: Goal,
    max_slowdown: str | None = None,
    max_growth: str | None = None,
    allow: Names = (),
    builds: int = DEFAULT_BUILDS,
    minutes: float | None = None,
    write: bool = False,
    cluster: str | None = None,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Tuning:
    """Searches the knobs for the smallest or the fastest build. The limits are percentages, such as "3%"."""
    from trimtab.build.project import open_project
    from trimtab.report.files import save_report, save_tuning
    from trimtab.workflows.tune import workflow
    from trimtab.workflows.tune.trials import Allowance

    check_choice("goal", goal, Goal)
    check_at_least(0, builds=builds, minutes=minutes)
    loaded = read_or_infer_config(config, compiler, None, as_path(workdir), progress)
    loaded = loaded.with_thresholds(max_slowdown=max_slowdown, max_growth=max_growth)
    allowance = Allowance(builds, None if minutes is None else minutes * 60)
    asked = workflow.TuneOptions(
        goal, tuple(dict.fromkeys(listed(allow))), allowance, write, compiler, cluster
    )
    workflow.check_request(loaded, asked)
    with open_project(loaded, as_path(workdir), progress, fresh=fresh) as project:
        return workflow.tune(project, asked, workflow.TuneReports(save_tuning, save_report))


def build(
    config: AnyPath | None = None,
    *,
    profiles: Names,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    save_training: Destination = None,
    use_training: AnyPath | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> BuildResult:
    """Builds profiles. One that fails or is skipped says so in its `status`."""
    from trimtab.build.build import build_profiles
    from trimtab.build.project import open_project

    loaded = read_or_infer_config(config, compiler, use_training, as_path(workdir), progress)
    chosen = loaded.select(listed(profiles))
    trained = sum(each.pgo for each in chosen)
    if (save_training and trained != 1) or (use_training and not trained):
        raise InputError(
            "A training file goes with one profile that trains.", "Use --profile pgo, lean or bolt."
        )
    check_destinations(save_training)
    with open_project(loaded, as_path(workdir), progress, fresh=fresh) as project:
        result = build_profiles(project, chosen)
        for each in result.profiles:
            if save_training and each.training and each.status == "built":
                write_to(save_training, Path(each.training.path).read_bytes())
    return result


def triage(
    config: AnyPath | None = None,
    *,
    profile: str,
    bisect: bool = False,
    write: bool = False,
    tests: Names | None = None,
    quick: bool = False,
    jobs: int | None = None,
    reruns: int | None = None,
    whole_suite: bool = False,
    junit: Destination = None,
    will_write: Paths = (),
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    use_training: AnyPath | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Triage:
    """Gives each failing test its verdict, and diagnoses those that the profile caused."""
    from trimtab.build.project import open_project
    from trimtab.report.triage.junit import triage_junit
    from trimtab.workflows.triage import workflow

    check_at_least(1, jobs=jobs)
    check_at_least(10, reruns=reruns)
    loaded = read_config(config, compiler, use_training).with_tests(jobs=jobs, reruns=reruns)
    [chosen] = loaded.select([profile])
    asked = workflow.TriageOptions(tuple(listed(tests)), quick, whole_suite, bisect, write)
    workflow.check_request(loaded, chosen, asked)
    expectations = loaded.expectations_for(chosen)
    check_destinations(expectations if write else None)
    check_destinations(*listed(will_write), junit, inputs=listed(expectations))
    with open_project(loaded, as_path(workdir), progress, fresh=fresh) as project:
        result, outcomes = workflow.triage(project, chosen, asked)
    if junit:
        write_to(junit, triage_junit(result, outcomes))
    return result


def adopt(
    config: AnyPath | None = None,
    *,
    profile: str,
    dry_run: bool = False,
    verify: bool = True,
    force: bool = False,
    into: AnyPath | None = None,
    docs: AnyPath | None = None,
    extend: str | None = None,
    beside: bool = False,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    progress: Progress = SILENT,
) -> Adoption:
    """Patches the project to build a profile by itself. If it doesn't, `outcome` and `reasons` say why."""
    from trimtab.build.project import open_project
    from trimtab.report.adoption import adoption_page
    from trimtab.report.files import save_report
    from trimtab.workflows.adopt import workflow

    loaded = read_config(config, compiler)
    asked = workflow.AdoptOptions(dry_run, verify, force, as_path(into), as_path(docs), extend, beside)
    [chosen] = loaded.select([profile])
    workflow.check_profile(chosen)
    with open_project(loaded, as_path(workdir), progress) as project:
        return workflow.adopt(project, chosen, asked, workflow.Reports(save_report, adoption_page))


def footprint(
    config: AnyPath | None = None,
    *,
    cells: Names | None = None,
    run: bool = False,
    workdir: AnyPath | None = None,
    compiler: str | None = None,
    fresh: bool = False,
    progress: Progress = SILENT,
) -> Footprint:
    """Weighs what a runtime adds to an app, in each cell of the matrix, or in those that match `cells`."""
    from trimtab.workflows.footprint import workflow

    loaded = read_config(config, compiler)
    return workflow.footprint(loaded, as_path(workdir), progress, listed(cells), fresh, run)


def doctor(*, compiler: str | None = None, progress: Progress = SILENT) -> Checkup:
    """Lists the tools found, and tries each profile with each compiler."""
    from trimtab.workflows.doctor import check_machine

    return check_machine(progress, compiler)


def clean(
    config: AnyPath | None = None,
    *,
    dry_run: bool = False,
    reports: bool = False,
    workdir: AnyPath | None = None,
) -> Cleanup:
    """Frees the disk that builds take."""
    from trimtab.base.store import cleaning
    from trimtab.workflows.clean import workdir_to_clean

    return cleaning.clean(
        workdir_to_clean(as_path(config), as_path(workdir)), reports=reports, dry_run=dry_run
    )


def knobs(
    config: AnyPath | None = None, *, compiler: str | None = None, progress: Progress = SILENT
) -> KnobList:
    """Lists each knob's values, with their costs, and their flags for the compiler at hand."""
    from trimtab.workflows.knobs import list_knobs

    loaded = read_or_default_config(config).with_compiler(locate_compiler(compiler, Path.cwd()))
    return list_knobs(loaded, progress)


def schema() -> dict[str, Any]:
    """The JSON Schema of trimtab.toml."""
    from trimtab.workflows.json_schema import json_schema

    return json_schema()
