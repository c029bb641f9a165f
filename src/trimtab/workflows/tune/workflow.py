"""Tuning: search, judge the best afresh beside the best built-in profile, and weigh each of its knobs."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from trimtab.base.config.load import Config
from trimtab.base.errors import InputError, ToolMissingError, did_you_mean
from trimtab.base.model.evaluation import Evaluation
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.tuning import TUNED, Goal, Tuning, TuningPlan
from trimtab.base.store.destinations import check_destinations
from trimtab.base.store.files import remove_folder
from trimtab.build.build import build_profile
from trimtab.build.project import Project
from trimtab.build.workloads import warn_of_training_on_benchmarks
from trimtab.measure.tests.expectations import read_expectations
from trimtab.measure.timing.benchmarks import try_benchmarks
from trimtab.toolchain.knob import COSTS
from trimtab.workflows.evaluate.binaries import unweighed_libraries
from trimtab.workflows.evaluate.workflow import evaluate_beside
from trimtab.workflows.tune import space
from trimtab.workflows.tune.builds import ProjectMeasurer
from trimtab.workflows.tune.rules import Objective
from trimtab.workflows.tune.search import Search
from trimtab.workflows.tune.space import AS_IT_IS, Combination
from trimtab.workflows.tune.trials import Allowance, Trials
from trimtab.workflows.tune.untrained import untrained_code
from trimtab.workflows.tune.winner import choose_winner
from trimtab.workflows.tune.worth import Appraisal
from trimtab.workflows.tune.write import profile_text, write_profile

if TYPE_CHECKING:  # it needs Dask
    from trimtab.workflows.tune.workers import BuildWorkers

_FOR_SPEED = "Add a [[benchmark]] that runs what ships, with no emulator. Or use --goal size."


@dataclass(frozen=True)
class TuneOptions:
    goal: Goal
    allowed: tuple[str, ...]
    allowance: Allowance
    write: bool = False
    compiler: str | None = None  # in place of the config's
    cluster: str | None = None


@dataclass(frozen=True)
class TuneReports:
    """What the report layer does for this one."""

    save: Callable[[Tuning], None]
    save_evaluation: Callable[[Evaluation], None]


def check_request(config: Config, asked: TuneOptions) -> None:
    for cost in asked.allowed:
        if cost not in COSTS:
            raise InputError(f"There is no cost '{cost}'.", did_you_mean(cost, COSTS))
    if asked.goal == "speed" and not config.benchmarks:
        raise InputError("With no benchmark, nothing can be shown to be faster.", _FOR_SPEED)
    if asked.write and config.inferred:
        raise InputError("There is no trimtab.toml for --write to add to.", "Run 'trimtab init' first.")
    check_destinations(config.path if asked.write else None)
    read_expectations(config.expectations_for(config.profiles[BASELINE]))


def tune(project: Project, asked: TuneOptions, reports: TuneReports) -> Tuning:
    """An interrupted search saves its report, with no winner, before it passes the interrupt on."""
    if not asked.cluster:
        return _tune(project, asked, reports, None)
    from trimtab.workflows.tune.workers import workers_at

    with workers_at(asked.cluster, project) as workers:
        return _tune(project, asked, reports, workers)


def _tune(
    project: Project, asked: TuneOptions, reports: TuneReports, workers: "BuildWorkers | None"
) -> Tuning:
    config, choices = project.config, _choices(project.config)
    for choice in choices.values():  # a misspelt compiler must stop it at once
        project.resolver_for(choice)
    measurer = _measurer(project, asked, choices, workers)
    runs = len(config.training) if len(config.training) > 1 and measurer.is_timed else 0
    objective = Objective(asked.goal, config.thresholds, asked.allowed, runs)
    search = Search(objective, Trials(measurer, asked.allowance, project.progress))
    starts = _starts(project, measurer, asked, choices)
    project.progress.tuning(plan := _plan(config, asked, measurer, starts))
    search.trials.expected = min(plan.builds, len(plan.knobs)) + 2 * len(space.TIGHTER_LINKS)
    tuning = Tuning(
        project=config.name,
        goal=asked.goal,
        max_slowdown=config.thresholds.max_slowdown,
        max_growth=config.thresholds.max_growth,
        allowed=[*asked.allowed],
        is_timed=measurer.is_timed,
        best_trial=BASELINE,
        report=str(project.workdir.tuning_report),
        warnings=project.warnings,
    )
    evaluation = None
    try:
        earlier = [starts.pop(TUNED)] if TUNED in starts else []
        search.run([*starts.values()], earlier, (f"choice.{name}" for name in config.choices))
        with measurer.undisturbed():
            winner, evaluation = _judge(project, search, measurer, choices, tuning)
        _appraise(project, search, measurer, winner, tuning)
    except KeyboardInterrupt:
        tuning.stopped = True
        finished = Path(tuning.report)  # an earlier search's report stays whole
        tuning.report = str(finished.parent / "stopped" / finished.name)
        _save(_with_trials(project, search, tuning), evaluation, reports)
        project.progress.stopped(tuning)
        raise
    _save(_with_trials(project, search, tuning), evaluation, reports)
    remove_folder(Path(tuning.report).parent / "stopped")
    if asked.write and tuning.profile:
        write_profile(config.path, tuning.profile)
        tuning.written = str(config.path)
        if asked.compiler:
            project.warn(
                f"It was tuned for {asked.compiler}. Check that 'compiler' under [project] names that."
            )
        reports.save(tuning)
    return tuning


def _save(tuning: Tuning, evaluation: Evaluation | None, reports: TuneReports) -> None:
    if evaluation:
        evaluation.report = tuning.evaluation = str(Path(tuning.report).parent / "verdict" / "index.html")
        reports.save_evaluation(evaluation)
    reports.save(tuning)


def _choices(config: Config) -> dict[str, Profile]:
    """What the user has added to a profile that the search starts from is a choice too."""
    starts = {name for names in space.BUILT_IN_STARTS.values() for name in names} | {TUNED}
    own = {f"profile.{name}": each for name, each in config.profiles.items() if name in starts}
    return {
        name: each
        for name, each in own.items()
        if space.as_profile("", frozenset([(name, True)]), own) != Profile("")
    } | {f"choice.{name}": each for name, each in config.choices.items()}


def _measurer(
    project: Project, asked: TuneOptions, choices: dict[str, Profile], workers: "BuildWorkers | None"
) -> ProjectMeasurer:
    baseline = build_profile(project, project.config.profiles[BASELINE])
    if warning := unweighed_libraries(baseline):
        project.warn(warning)
    warn_of_training_on_benchmarks(project)
    is_timed = bool(try_benchmarks(project, baseline)) and not project.device.emulated
    if not is_timed and asked.goal == "speed":
        raise InputError("No benchmark gives evidence of this build's speed.", _FOR_SPEED)
    if not is_timed:
        project.warn(
            "No benchmark times it, so the search is for size alone, and may give a much slower build."
        )
    return ProjectMeasurer(project, baseline, choices, asked.goal, is_timed, workers)


def _starts(
    project: Project, measurer: ProjectMeasurer, asked: TuneOptions, choices: dict[str, Profile]
) -> dict[str, Combination]:
    """The built-in profiles that can be had here at no cost but those allowed, and an earlier winner."""
    starts = {}
    for name in (*space.BUILT_IN_STARTS[asked.goal], TUNED):
        profile = project.config.profiles.get(name)
        if not profile or (profile.trains and "trains" not in measurer.traits(AS_IT_IS)):
            continue
        if not space.costs_of(profile.knobs) <= set(asked.allowed):
            project.warn(f"The search can't start from {name}, which has a cost that --allow doesn't name.")
            continue
        with suppress(ToolMissingError):  # its trial will say what is missing
            profile = profile.without(*measurer.recipe(profile).dropped)
        own = [(f"profile.{name}", True)] if f"profile.{name}" in choices else []
        starts[name] = frozenset([*profile.knobs.items(), *own])
        if name != TUNED:  # that name is for the new winner
            measurer.add_profile(starts[name], project.config.profiles[name])
    return starts


def _plan(
    config: Config, asked: TuneOptions, measurer: ProjectMeasurer, starts: dict[str, Combination]
) -> TuningPlan:
    limits, seconds = config.thresholds, asked.allowance.seconds
    first = next(iter(starts.values()), AS_IT_IS)
    knobs = (
        name
        for move in space.moves_for(asked.goal)
        if move.costs <= set(asked.allowed) and move.fits(first, measurer.traits(first))
        if measurer.is_possible(space.changed(first, move.knobs))
        for name in move.knobs
    )
    return TuningPlan(
        config.name,
        asked.goal,
        limits.max_growth if asked.goal == "speed" else limits.max_slowdown if measurer.is_timed else None,
        asked.allowed,
        tuple(starts),
        (*(f"choice.{name}" for name in config.choices), *dict.fromkeys(knobs)),
        asked.allowance.builds,
        None if seconds is None else seconds / 60,
    )


def _judge(
    project: Project,
    search: Search,
    measurer: ProjectMeasurer,
    choices: dict[str, Profile],
    tuning: Tuning,
) -> tuple[Combination, Evaluation]:
    finalists = {measurer.name(search.built_in): search.built_in} if search.built_in else {}
    profiles = [measurer.profile(each) for each in finalists.values()]
    if search.best not in (AS_IT_IS, search.built_in):
        finalists[TUNED] = search.best
        profiles.insert(0, space.as_profile(TUNED, search.best, choices))
        # It comes last, so that it takes its trial's training and objects.
        known = {name: each for name, each in project.config.profiles.items() if name != TUNED}
        project.config = replace(project.config, profiles=known | {TUNED: profiles[0]})
    pair = (profiles[0].name, profiles[1].name) if len(profiles) == 2 else None
    evaluation, between = evaluate_beside(project, profiles, pair)
    verdicts = {each.name: each for each in evaluation.profiles}
    tuning.judged, tuning.against_built_in = [verdicts[each.name] for each in profiles], between
    winner, tuning.why = choose_winner(tuning.goal, tuning.judged, between, project.config.thresholds)
    tuning.baseline, tuning.winner = verdicts[BASELINE], winner or verdicts[BASELINE]
    if not winner:
        return AS_IT_IS, evaluation
    tuning.profile = profile_text(space.as_profile(TUNED, finalists[winner.name], choices))
    return finalists[winner.name], evaluation


def _appraise(
    project: Project, search: Search, measurer: ProjectMeasurer, winner: Combination, tuning: Tuning
) -> None:
    appraisal = Appraisal(search, winner)
    tuning.left_out = appraisal.left_out([each.command for each in project.config.training])
    tuning.recipe = appraisal.recipe()
    tuning.withheld = appraisal.withheld()
    with project.progress.step("measure what each knob is worth"):
        appraisal.time()
    if ("pgo", True) in winner and measurer.is_timed:
        with project.progress.step("count the benchmarks"), project.quietly():
            tuning.untrained = untrained_code(project, measurer.trainer, measurer.profile(winner))


def _with_trials(project: Project, search: Search, tuning: Tuning) -> Tuning:
    trials = search.trials
    tuning.trials, tuning.untried = [*trials.records.values()], [*trials.untried]
    tuning.builds, tuning.relinks, tuning.best_trial = (
        trials.builds,
        trials.relinks,
        trials.records[search.best].name,
    )
    tuning.seconds = time.perf_counter() - project.opened_at
    return tuning
