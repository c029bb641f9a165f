"""The evaluation: build and test each profile, time them together, and decide."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from trimtab import __version__
from trimtab.base.config.load import Config
from trimtab.base.errors import TrimtabError
from trimtab.base.model.evaluation import Cost, Evaluation, ProfileVerdict, SuiteSummary
from trimtab.base.model.profile import BASELINE, Profile
from trimtab.base.process.machine import describe_machine
from trimtab.base.process.supervise import child_seconds
from trimtab.base.store.files import digest
from trimtab.build.build import Built, build_profile, check_saved_training, give_up
from trimtab.build.pgo import Trainer
from trimtab.build.project import Project
from trimtab.build.workloads import warn_of_training_on_benchmarks
from trimtab.measure.tests.expectations import read_expectations
from trimtab.measure.timing.benchmarks import Timings, confirm_gains, time_benchmarks, try_benchmarks
from trimtab.toolchain.knob import COSTS
from trimtab.toolchain.programs import version_of, which
from trimtab.workflows.evaluate.binaries import is_unchanged, lost_hardening, unweighed_libraries
from trimtab.workflows.evaluate.decide import decide, evidence_for, fault, recommend
from trimtab.workflows.evaluate.forecast import Forecast
from trimtab.workflows.evaluate.gate import Gate
from trimtab.workflows.evaluate.plan import in_order, plan_of
from trimtab.workflows.evaluate.shares import measure_shares


@dataclass
class _Entry:
    built: Built
    tests: SuiteSummary | None
    reference: str | None = None


def evaluate(project: Project, profiles: Sequence[Profile]) -> Evaluation:
    check_saved_training(profiles)
    for profile in (project.config.profiles[BASELINE], *profiles):  # a malformed file must stop it at once
        read_expectations(project.config.expectations_for(profile))
    entries, forecast = _build_and_test(project, profiles)
    timings = _time(project, entries, forecast)
    verdicts = {name: _gather(entry, timings) for name, entry in entries.items()}
    for name, entry in entries.items():
        if entry.built.ok and name != BASELINE:
            _judge(project, name, entries, verdicts)
    recommended, why = recommend(verdicts, project.config.thresholds)
    time_shares = measure_shares(project, verdicts[BASELINE])
    _explain_sizes(project, verdicts)

    total = time.perf_counter() - project.opened_at
    return Evaluation(
        project=project.config.name,
        baseline=BASELINE,
        recommended=recommended,
        why=why,
        report=str(project.workdir.report),
        profiles=list(verdicts.values()),
        time_shares=time_shares,
        thresholds=project.config.thresholds,
        criteria=criteria_of(project.config),
        warnings=project.warnings,
        machine=describe_machine(),
        tools=_tool_versions(project, [entry.built for entry in entries.values()]),
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        cost=Cost(total, total - (child_seconds() - project.child_seconds_before)),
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
            entry = entries[profile.name] = _test(gate, build_profile(project, profile, trainer))
        plain = config.without_bolt(profile).name
        if profile.bolt and entry.built.ok and entries[plain].built.ok:
            entry.reference = plain
    return entries, forecast


def _test(gate: Gate, built: Built) -> _Entry:
    try:
        return _Entry(built, gate.check(built) if built.ok else None)
    except TrimtabError as error:
        give_up(built.result, error)
        return _Entry(built, None)


def _time(project: Project, entries: dict[str, _Entry], forecast: Forecast) -> Timings:
    builds = [entry.built for entry in entries.values() if entry.built.ok]
    for built in builds:  # a test that runs Make may have linked them again
        built.build.hold(built.shipped)
    pairs = [(built.profile.name, BASELINE) for built in builds[1:]]
    pairs += [(name, entry.reference) for name, entry in entries.items() if entry.reference]
    return time_benchmarks(project, builds, pairs, forecast.timed) if pairs else Timings()


def _gather(entry: _Entry, timings: Timings) -> ProfileVerdict:
    name, result = entry.built.profile.name, entry.built.result
    return ProfileVerdict(
        **msgspec.structs.asdict(result),
        tests=entry.tests,
        outputs=timings.outputs.get(name, []),
        measurements=timings.measurements.get(name, []),
        comparisons=timings.comparisons.get((name, BASELINE), []),
        reference=entry.reference,
        reference_comparisons=timings.comparisons.get((name, entry.reference or ""), []),
        size_ratio=1.0 if name == BASELINE else None,
        why="The project's own release build." if name == BASELINE else result.reason or "",
    )


def _judge(
    project: Project, name: str, entries: dict[str, _Entry], verdicts: dict[str, ProfileVerdict]
) -> None:
    built, baseline, verdict = entries[name].built, entries[BASELINE].built, verdicts[name]
    if is_unchanged(built, baseline):
        verdict.shortfalls.append("Its artifacts' code and data are the baseline's, byte for byte.")
    caveats = lost_hardening(built, baseline)
    verdict.warnings += caveats
    caveats += [f"with {name}, it {COSTS[cost]}." for name, cost in built.recipe.costs.items()]
    if verdict.tests and verdict.tests.total == 0:
        caveats.append("it ran none of the baseline's tests.")
    verdict.warnings += [
        f"The output of '{check.benchmark}' was not checked: {check.detail}."
        for check in verdict.outputs
        if check.outcome == "unchecked" and check.detail
    ]
    evidence = evidence_for(verdict, verdicts, project.config.thresholds)
    for each in evidence:
        if each.hangs_on_small_gains and not fault(verdict) and not built.profile.asserts:
            confirm_gains(project, built, entries[each.reference].built, each.small_gains)
    verdict.size_ratio = evidence[-1].size_ratio
    verdict.decision, verdict.why = decide(built.profile, verdict, evidence, caveats)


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
