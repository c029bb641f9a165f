"""The evaluation: build and test each profile, time them together, and decide."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

import msgspec

from trimtab import __version__
from trimtab.base.config.load import Config
from trimtab.base.errors import TrimtabError
from trimtab.base.model.evaluation import (
    Cost,
    Evaluation,
    LinkerEffect,
    ProfileVerdict,
    SuiteSummary,
    VerdictCheck,
)
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.model.timing import Comparison
from trimtab.base.process.machine import describe_machine
from trimtab.base.process.supervise import child_seconds
from trimtab.base.store.files import digest
from trimtab.build.build import Built, build_profile, check_saved_training, give_up
from trimtab.build.layouts import Layouts
from trimtab.build.pgo import Trainer
from trimtab.build.project import Project
from trimtab.build.workloads import warn_of_training_on_benchmarks
from trimtab.measure.tests.expectations import read_expectations
from trimtab.measure.timing.benchmarks import TimingPlan, Timings, time_benchmarks, try_benchmarks
from trimtab.measure.timing.paired import Pair
from trimtab.toolchain.programs import version_of, which
from trimtab.workflows.evaluate import checks
from trimtab.workflows.evaluate.binaries import changed_files, unweighed_libraries
from trimtab.workflows.evaluate.decide import decide, defer_outdone, evidence_for, recommend
from trimtab.workflows.evaluate.forecast import Forecast
from trimtab.workflows.evaluate.gate import Gate
from trimtab.workflows.evaluate.interface_check import check_interface
from trimtab.workflows.evaluate.linkers import changed_linker, linker_effect
from trimtab.workflows.evaluate.plan import in_order, plan_of
from trimtab.workflows.evaluate.shares import measure_shares
from trimtab.workflows.evaluate.thresholds import is_decisive, with_lost_work_set_aside


@dataclass
class _Entry:
    built: Built
    tests: SuiteSummary | None
    checks: list[VerdictCheck] = field(default_factory=list)  # those that need no timing
    reference: str | None = None

    @property
    def is_decided(self) -> bool:
        """Whatever its times are."""
        return self.built.profile.asserts or any(each.result == "failed" for each in self.checks)


def evaluate(project: Project, profiles: Sequence[Profile]) -> Evaluation:
    return evaluate_beside(project, profiles, None)[0]


def evaluate_beside(
    project: Project, profiles: Sequence[Profile], rivals: Pair | None
) -> tuple[Evaluation, list[Comparison]]:
    """Also gives the times of one profile over another's, from the same rounds."""
    check_saved_training(profiles)
    for profile in (project.config.profiles[BASELINE], *profiles):  # a malformed file must stop it at once
        read_expectations(project.config.expectations_for(profile))
    entries, forecast = _build_and_test(project, profiles)
    timings = _time(project, entries, forecast, rivals)
    verdicts = {name: _gather(entry, timings) for name, entry in entries.items()}
    baseline, linkers = entries[BASELINE].built, dict[str, LinkerEffect]()
    for name, entry in entries.items():
        if entry.built.ok and name != BASELINE:
            linker = verdicts[name].linker = changed_linker(entry.built, baseline)
            if linker and linker not in linkers:
                linkers[linker] = linker_effect(project, baseline, linker)
            _judge(project, entry, baseline, verdicts, linkers.get(linker or ""))
    defer_outdone(verdicts, project.config.thresholds, linkers)
    recommended, why = recommend(verdicts, project.config.thresholds)
    time_shares = measure_shares(project, verdicts[BASELINE])
    _explain_sizes(project, verdicts)

    total = time.perf_counter() - project.opened_at
    evaluation = Evaluation(
        project=project.config.name,
        baseline=BASELINE,
        recommended=recommended,
        why=why,
        report=str(project.workdir.report),
        profiles=list(verdicts.values()),
        linkers=list(linkers.values()),
        time_shares=time_shares,
        thresholds=project.config.thresholds,
        criteria=criteria_of(project.config),
        warnings=project.warnings,
        machine=describe_machine(),
        tools=_tool_versions(project, [entry.built for entry in entries.values()]),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        cost=Cost(total, total - (child_seconds() - project.child_seconds_before)),
    )
    between = timings.comparisons.get(rivals, []) if rivals else []
    return evaluation, with_lost_work_set_aside(
        between, [c for each in verdicts.values() for c in each.comparisons]
    )


def criteria_of(config: Config) -> str:
    """What a verdict rests on besides the builds."""
    return digest(config.tests, config.benchmarks, config.thresholds, config.device)[:16]


def _build_and_test(project: Project, profiles: Sequence[Profile]) -> tuple[dict[str, _Entry], Forecast]:
    config = project.config
    baseline = build_profile(project, config.profiles[BASELINE])
    if warning := unweighed_libraries(baseline):
        project.warn(warning)
    if any(profile.pgo for profile in profiles):
        warn_of_training_on_benchmarks(project)
    forecast = Forecast(project, plan_of(config, profiles), try_benchmarks(project, baseline))
    gate, started = Gate(project, baseline), time.monotonic()
    with project.baseline_errors():
        entries = {BASELINE: _Entry(baseline, gate.check_baseline())}
    forecast.start(baseline.result, time.monotonic() - started)

    trainer = Trainer(project)
    for profile in in_order(config, profiles)[1:]:
        with forecast.profile(profile.name):
            built = build_profile(project, profile, trainer)
            entry = entries[profile.name] = _test(project, gate, built, baseline)
            if not built.ok or (entry.tests and entry.tests.broken):
                forecast.failed(profile.name, is_built=built.ok)
        plain = config.without_bolt(profile).name
        if profile.bolt and entry.built.ok and entries[plain].built.ok:
            entry.reference = plain
    return entries, forecast


def _test(project: Project, gate: Gate, built: Built, baseline: Built) -> _Entry:
    try:
        if built.ok:
            tests = gate.check(built)
            return _Entry(
                built, tests, [checks.check_tests(tests), check_interface(project, built, baseline)]
            )
    except TrimtabError as error:
        give_up(built.result, error)
    return _Entry(built, None)


def _time(project: Project, entries: dict[str, _Entry], forecast: Forecast, rivals: Pair | None) -> Timings:
    builds = {name: entry.built for name, entry in entries.items() if entry.built.ok}
    for built in builds.values():  # a test that runs Make may have linked them again
        built.build.hold(built.shipped)
    pairs = [(name, BASELINE) for name in builds if name != BASELINE]
    pairs += [(name, entry.reference) for name, entry in entries.items() if entry.reference]
    pairs += [rivals] if rivals and rivals not in pairs and set(rivals) <= builds.keys() else []
    if not (pairs and project.config.benchmarks):
        return Timings()

    def is_settled(pair: Pair, comparison: Comparison) -> bool:
        return entries[pair[0]].is_decided or is_decisive(comparison, project.config.thresholds)

    with ExitStack() as stack:
        undecided = {name for pair in pairs if not entries[pair[0]].is_decided for name in pair}
        layouts = {name: stack.enter_context(closing(Layouts(project, builds[name]))) for name in undecided}
        plan = TimingPlan(builds, pairs, layouts, is_settled, needs_shipped_code=True)
        return time_benchmarks(project, plan, forecast.timed)


def _gather(entry: _Entry, timings: Timings) -> ProfileVerdict:
    name, result = entry.built.profile.name, entry.built.result
    against = timings.comparisons.get((name, BASELINE), [])
    comparisons = with_lost_work_set_aside(against, against)
    return ProfileVerdict(
        **msgspec.structs.asdict(result),
        settings=entry.built.profile.settings,
        tests=entry.tests,
        outputs=timings.outputs.get(name, []),
        measurements=timings.measurements.get(name, []),
        comparisons=comparisons,
        reference=entry.reference,
        reference_comparisons=with_lost_work_set_aside(
            timings.comparisons.get((name, entry.reference or ""), []), against
        ),
        size_ratio=1.0 if name == BASELINE else None,
        why="The project's own release build." if name == BASELINE else result.reason or "",
    )


def _judge(
    project: Project,
    entry: _Entry,
    baseline: Built,
    verdicts: dict[str, ProfileVerdict],
    linker: LinkerEffect | None,
) -> None:
    built, thresholds = entry.built, project.config.thresholds
    verdict, changed = verdicts[built.profile.name], changed_files(built, baseline)
    if built.shipped and not changed:
        verdict.shortfalls.append("Its artifacts' code and data are the baseline's, byte for byte.")
    verdict.warnings += [
        f"The output of '{check.benchmark}' was not checked: {check.detail}."
        for check in verdict.outputs
        if check.outcome == "unchecked" and check.detail
    ]
    evidence = evidence_for(verdict, verdicts, thresholds, linker)
    verdict.checks = [
        checks.check_ran(verdict, changed),
        *entry.checks,
        checks.check_output(verdict, changed),
        checks.check_size(evidence),
        checks.check_time(verdict, evidence, thresholds),
        checks.check_costs(evidence, built.recipe.cost_sentences, thresholds),
        checks.check_training(verdict),
    ]
    size = evidence[-1].size
    verdict.size_ratio, verdict.loaded_ratio, verdict.credited_ratio = size.file, size.loaded, size.credited
    verdict.decision, verdict.why = decide(built.profile, verdict, evidence)


def _explain_sizes(project: Project, verdicts: dict[str, ProfileVerdict]) -> None:
    from trimtab.workflows.evaluate.size_changes import (
        add_size_changes,
    )  # NumPy's threads must not run during timing

    add_size_changes(
        verdicts[BASELINE], [each for each in verdicts.values() if each.decision], project.config.source
    )


def _tool_versions(project: Project, builds: Sequence[Built]) -> dict[str, str]:
    toolchain = project.toolchain
    tools = {tool.name: tool.path for tool in toolchain.tools().values() if "ranlib" not in tool.name}
    tools |= {"ld": which("ld"), "strip": toolchain.strip_tools()[0]}
    if bolt := next((built.bolt for built in builds if built.bolt), None):
        tools["llvm-bolt"] = bolt.tool
    versions = {name: version_of(path) for name, path in tools.items() if path}
    return {
        "compiler": toolchain.compiler.title,
        **project.builder.versions(),
        **versions,
        "trimtab": __version__,
    }
