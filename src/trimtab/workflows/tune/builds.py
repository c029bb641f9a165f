"""Builds, times and tests the search's combinations, and keeps what a later search can resume from."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.evaluation import OutputCheck, SuiteSummary
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.timing import MIN_ROUNDS, Comparison
from trimtab.base.model.tuning import Goal
from trimtab.base.process.machine import describe_machine
from trimtab.base.store.files import digest
from trimtab.base.store.named_files import named_files
from trimtab.base.store.sources import content_mark
from trimtab.base.store.stages import StageCache
from trimtab.build.build import Built, build_profile
from trimtab.build.layouts import Layouts
from trimtab.build.pgo import Trainer
from trimtab.build.project import Project
from trimtab.measure.timing.benchmarks import TimingPlan, Timings, time_benchmarks
from trimtab.measure.timing.paired import Pair
from trimtab.toolchain.base import PgoStep
from trimtab.toolchain.probe import bare
from trimtab.toolchain.recipe import Recipe, recounted_profile, training_profile, with_linkers
from trimtab.workflows.evaluate.binaries import content_digest, lost_hardening
from trimtab.workflows.evaluate.checks import check_tests, shown_rises
from trimtab.workflows.evaluate.gate import Gate
from trimtab.workflows.evaluate.interface import interface_losses
from trimtab.workflows.evaluate.thresholds import lost_its_work
from trimtab.workflows.evaluate.workflow import criteria_of
from trimtab.workflows.tune import space
from trimtab.workflows.tune.measurer import TimeRatio, TrialPair, TrialSize, likely
from trimtab.workflows.tune.space import AS_IT_IS, Combination
from trimtab.workflows.tune.traits import traits_of

if TYPE_CHECKING:  # it needs Dask
    from trimtab.workflows.tune.workers import BuildWorkers

LEFT_OUT = "train.without"  # a combination with this is trained without the run of that number

_SCREENING_ROUNDS = 2 * MIN_ROUNDS


class ProjectMeasurer:
    def __init__(
        self,
        project: Project,
        baseline: Built,
        choices: Mapping[str, Profile],
        goal: Goal,
        is_timed: bool,
        workers: "BuildWorkers | None" = None,
    ) -> None:
        self._traits, self.is_timed = traits_of(project), is_timed
        self.built = {AS_IT_IS: baseline}
        self._goal = goal
        self.trainer = Trainer(project)
        self._project, self._choices, self._baseline = project, choices, baseline
        self._profiles = {AS_IT_IS: baseline.profile}
        self._gate = Gate(project, baseline)
        with project.baseline_errors():
            self._baseline_tests: SuiteSummary | None = self._gate.check_baseline()
        self._compiled = {self._compile_key(AS_IT_IS)}
        self._can_relink = True
        self._workers = workers
        self._trainings: dict[str, Path | None] = {}  # a worker's saved one, or None for one made here

    def add_profile(self, combination: Combination, profile: Profile) -> None:
        """It is built in that profile's folder, where `evaluate` may have left it."""
        self._profiles.setdefault(combination, profile)

    def profile(self, combination: Combination) -> Profile:
        if combination not in self._profiles:
            unnamed = space.as_profile("", combination, self._choices)
            name = f"tune-{digest(unnamed, dict(combination).get(LEFT_OUT))[:6]}"
            self._profiles[combination] = replace(unnamed, name=name)
        return self._profiles[combination]

    def name(self, combination: Combination) -> str:
        return self.profile(combination).name

    def traits(self, combination: Combination) -> frozenset[str]:
        return self._traits | {*self._project.toolchain_for(self.profile(combination)).compiler.dialect}

    def is_possible(self, combination: Combination) -> bool:
        project, profile = self._project, self.profile(combination)
        try:
            with_linkers(
                bare(profile), project.toolchain_for(profile).compiler.dialect, project.resolver.facts
            )
        except ToolMissingError:
            return False
        return True

    def needs_compiling(self, combination: Combination) -> bool:
        try:
            return not (self._compile_key(combination) in self._compiled and self._can_relink)
        except ToolMissingError:  # it will be skipped, at no cost
            return False

    def is_cached(self, combination: Combination) -> bool:
        return bool(self._stages(combination).load("tried", self._baseline.result.identity or "", bool))

    def weigh(self, combination: Combination) -> TrialSize:
        if combination not in self.built:
            is_new = self.needs_compiling(combination)
            built = self.built[combination] = self._build(combination)
            self._compiled.add(self._compile_key(combination))
            self._stages(combination).save("tried", self._baseline.result.identity or "", True)
            self._can_relink &= is_new or bool(built.build.relinked_from) or built.result.stages[-1].cached
            return self._weight(built, is_new or not self._can_relink)
        return self._weight(self.built[combination], False)

    def look_ahead(self, combinations: Iterable[Combination]) -> None:
        if self._workers:
            wanted = (
                each for place, each in enumerate(combinations) if not place or self._is_for_workers(each)
            )
            self._workers.build_ahead(map(self.profile, wanted))

    def weigh_on_worker(self, combination: Combination) -> TrialSize | None:
        profile = self.profile(combination)
        if not (found := self._workers and self._workers.result(profile, self._baseline.result)):
            return None
        if found[1]:
            self._trainings.setdefault(self._training_key(combination), found[1])
        return found[0]

    def time(self, pairs: Sequence[TrialPair]) -> dict[TrialPair, TimeRatio | str]:
        """The first pair must be against the baseline, whose runs the outputs are compared with."""
        named = [(self.name(ours), self.name(theirs)) for ours, theirs in pairs]
        builds = {self.name(each): self.built[each] for pair in [(AS_IT_IS,), *pairs] for each in pair}
        stages, stage, key = self._stages(pairs[0][0]), f"times-{digest(named)[:8]}", self._timing_key(builds)
        if saved := stages.load(stage, key, list[TimeRatio]):
            return dict(zip(pairs, saved, strict=True))
        with self.undisturbed():
            timings = self._run_benchmarks(builds, named)
        found = [self._ratio(timings, pair) for pair in named]
        if not any(isinstance(each, str) for each in found):
            stages.save(stage, key, found)
        return dict(zip(pairs, found, strict=True))

    def test(self, combination: Combination, parent: Combination) -> None:
        built = self.built[combination]
        with self._project.quietly():
            tests = self._gate.check(built)
        if tests and (tests.broken or tests.masked):
            raise BuildError(check_tests(tests).finding)
        if lost := lost_hardening(built, self._baseline):
            raise BuildError(lost[0])
        found, before = (
            interface_losses(self._project, self.built[each], self._baseline)
            for each in (combination, parent)
        )
        added = combination - parent
        costs = space.costs_of(dict(added))
        # With nothing to run it, a library that exports nothing would be the smallest of all.
        is_run = self.is_timed or bool(self._baseline_tests and self._baseline_tests.vouches)
        is_asked_for = space.choices_of(added) or (costs and (is_run or "exports" not in costs))
        if found.lost - before.lost and not is_asked_for:
            raise BuildError(
                next((each for each in found.losses if each not in before.losses), found.losses[0])
            )

    def undisturbed(self) -> AbstractContextManager[object]:
        return self._workers.paused() if self._workers else nullcontext()

    def recipe(self, profile: Profile) -> Recipe:
        return self._project.resolver_for(profile).recipe(
            profile, PgoStep("use", Path(), Path("counts")) if profile.pgo else None
        )

    def _is_for_workers(self, combination: Combination) -> bool:
        """In a search for speed a size seldom rules a candidate out, so only a training is worth sending."""
        if not self.needs_compiling(combination) or self.is_cached(combination):
            return False
        is_untrained = (
            self.profile(combination).pgo and self._training_key(combination) not in self._trainings
        )
        return self._goal == "size" or is_untrained

    def _training_key(self, combination: Combination) -> str:
        profile = self.profile(combination)
        counted = (recounted_profile if profile.recounts else training_profile)(profile)
        return digest(replace(counted, name="", own_knobs=()), dict(combination).get(LEFT_OUT))

    def _compile_key(self, combination: Combination) -> str:
        profile = self.profile(combination)
        others = (profile.compiler, profile.configure, profile.exclude, profile.knobs.get("lto"))
        counted = self._training_key(combination) if profile.pgo else None
        return digest(self.recipe(profile).flags.compile, counted, others)

    def _build(self, combination: Combination) -> Built:
        project, profile = self._project, self.profile(combination)
        # A training is known by the first profile in the config that it fits, so later trials share it.
        config = project.config = replace(
            project.config, profiles=project.config.profiles | {profile.name: profile}
        )
        if left_out := dict(combination).get(LEFT_OUT):
            runs = tuple(each for number, each in enumerate(config.training, 1) if str(number) != left_out)
            project.config = replace(config, training=runs, profiles={BASELINE: config.profiles[BASELINE]})
        saved = self._trainings.setdefault(self._training_key(combination), None) if profile.pgo else None
        try:
            with self._project.quietly():
                built = build_profile(
                    project, replace(profile, training=saved or profile.training), self.trainer
                )
                if saved and not built.ok:  # the fault may be the worker's
                    self._trainings[self._training_key(combination)] = None
                    built = build_profile(project, profile, self.trainer)
        finally:
            project.config = config
        return built.or_raise()

    def _weight(self, built: Built, compiled: bool) -> TrialSize:
        result = built.result
        sizes, linker = (result.shipped_bytes, result.total_loaded_bytes), result.knobs.get("linker")
        return TrialSize(
            max(1, sizes[0]),
            max(1, sizes[1]),
            content_digest(built),
            compiled,
            str(linker) if linker else None,
        )

    def _stages(self, combination: Combination) -> StageCache:
        return self._project.folder(self.name(combination)).stages

    def _timing_key(self, builds: Mapping[str, Built]) -> str:
        project, config = self._project, self._project.config
        workloads = (each.workload.bound(project.baseline.path, config.source) for each in config.benchmarks)
        inputs = [
            content_mark(path)
            for each in workloads
            for path in named_files(config, project.workdir, each)
            if not path.is_relative_to(project.workdir.profiles)
        ]
        identities = [each.result.identity for each in builds.values()]
        return digest(identities, criteria_of(config), config.limits, inputs, describe_machine())

    def _run_benchmarks(self, builds: Mapping[str, Built], pairs: Sequence[Pair]) -> Timings:
        project, limits = self._project, self._project.config.limits
        slowest = 1 + project.config.thresholds.max_slowdown

        def is_settled(pair: Pair, comparison: Comparison) -> bool:
            """More rounds go only to a close call on the one candidate that is being judged."""
            low, high = (likely(comparison.ratio, each) for each in (comparison.low, comparison.high))
            if len({ours for ours, _ in pairs}) > 1:
                return True
            is_for_speed = pair == pairs[-1] and self._goal == "speed"
            return not low < (1.0 if is_for_speed else slowest) < high

        with ExitStack() as stack, self._project.quietly():
            for built in builds.values():  # a test that runs Make may have linked them again
                built.build.hold(built.shipped)
            layouts = {
                name: stack.enter_context(closing(Layouts(project, each))) for name, each in builds.items()
            }
            short = replace(limits, max_rounds=min(limits.max_rounds, _SCREENING_ROUNDS))
            plan = TimingPlan(builds, pairs, layouts, is_settled, needs_shipped_code=True, limits=short)
            return time_benchmarks(project, plan)

    def _ratio(self, timings: Timings, pair: Pair) -> TimeRatio | str:
        if problem := next(filter(None, map(_output_problem, timings.outputs.get(pair[0], ()))), None):
            return problem
        found = [each for each in timings.comparisons.get(pair, ()) if not lost_its_work(each)]
        if not found:
            return "No benchmark that kept its work timed it."
        mean, limits = statistics.geometric_mean, self._project.config.thresholds
        return TimeRatio(
            mean(each.ratio for each in found),
            mean(each.low for each in found),
            mean(each.high for each in found),
            max(likely(each.ratio, each.high) for each in found),
            max(each.low for each in found),
            tuple(rise for each in found for rise in shown_rises(each, limits)),
        )


def _output_problem(check: OutputCheck) -> str | None:
    does = {"failed": "breaks the benchmark", "changed": "changes the output of"}.get(check.outcome)
    return f"It {does} '{check.benchmark}': {check.detail}" if does else None
