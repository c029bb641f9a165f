"""The stages of ranking a model. They run in the worker's process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import FirstNonfinite, ModelOutputCheck, RankReport, RankRequest, Trivial
from trimtab.rank.analysis.collector import Collector, Log
from trimtab.rank.analysis.inheritance import mark_inherited
from trimtab.rank.analysis.threads import analysis_workers
from trimtab.rank.arrays.elements import count_nonfinite, fingerprint
from trimtab.rank.arrays.inputs import Input, find_inputs
from trimtab.rank.arrays.signature import Signature
from trimtab.rank.arrays.tokens import odd_masks, trivial_tokens
from trimtab.rank.capture.calls import Call, TracedModel
from trimtab.rank.outputs import check_outputs
from trimtab.rank.request import is_onnx
from trimtab.rank.runtimes import open_model, read_onnx
from trimtab.rank.watchdog import Watchdog


@dataclass
class _Survey:
    """What the inputs show before any is run."""

    repeats: list[bool] = field(default_factory=list)
    notes: dict[Trivial, str] = field(default_factory=dict)
    warnings: dict[str, str] = field(default_factory=dict)

    @property
    def distinct(self) -> int:
        return self.repeats.count(False)


def rank_model(
    request: RankRequest, folder: Path, watchdog: Watchdog, progress: Progress, log: Log | None
) -> RankReport:
    inputs = find_inputs(request.arguments, request.inputs)
    with progress.step(f"Reading {Path(request.file).name}"):
        file = read_onnx(Path(request.file)) if is_onnx(request) else None
        model = open_model(request, file, folder)
    survey = _survey(inputs, model.signature)
    distinct = [each for each, is_repeat in zip(inputs, survey.repeats, strict=True) if not is_repeat]
    experiment = budget_trial = None
    if file and request.trial and request.trial.has_budget:
        from trimtab.rank.budget.trial import BudgetTrial

        budget_trial = BudgetTrial(request, file, model, distinct, watchdog, progress)
    elif file and request.trial:
        from trimtab.rank.trial import Experiment

        experiment = Experiment(request, file, model, distinct)
    model.build(progress)

    with analysis_workers() as workers:
        collector = Collector(workers, request.error, request.subspace_gib if survey.distinct > 1 else 0, log)
        with progress.step(f"Running {len(inputs)} input{'s' if inputs[1:] else ''}"):
            check, in_outputs = _run(model, inputs, survey, collector, watchdog, progress)
        with progress.step("Finding the shared subspaces" if survey.distinct > 1 else "Ranking the sites"):
            report = collector.report()
    report.check, report.first_nonfinite = check, report.first_nonfinite or in_outputs
    unseen = [place for place in model.places if not collector.has_seen(place)]
    report.skipped = [*model.skipped, *(place.skipped("these inputs never reach it") for place in unseen)]
    mark_inherited(report.sites, file.feeders({site.layer or "" for site in report.sites}) if file else {})
    _remark(report, survey)
    if experiment:
        report.trial = experiment.run(report, collector, folder / "trial", watchdog, progress)
    if budget_trial:
        del collector  # its subspaces are most of the memory
        budget_trial.run(report, folder / "trial")
    return report


def _survey(inputs: Sequence[Input], signature: Signature) -> _Survey:
    """It also finds a wrong input before minutes of compiling."""
    survey, seen = _Survey(), set[bytes]()
    for each in inputs:
        values = each.values(signature)
        identity = fingerprint(*values)
        survey.repeats.append(identity in seen)
        seen.add(identity)
        for name, warning in odd_masks(signature, values).items():
            survey.warnings.setdefault(name, f"In {each.label}, {warning}")
        for cause, detail in trivial_tokens(signature, values):
            survey.notes.setdefault(
                cause, f"In {each.label}, {detail}. That lowers the activations' rank trivially."
            )
    return survey


def _run(
    model: TracedModel,
    inputs: Sequence[Input],
    survey: _Survey,
    collector: Collector,
    watchdog: Watchdog,
    progress: Progress,
) -> tuple[ModelOutputCheck, FirstNonfinite | None]:
    """Gives how the two runs' outputs compare, and the first that aren't finite."""

    def analyse(call: Call) -> None:
        with watchdog.paused():
            collector.add(call)

    check, nonfinite = ModelOutputCheck("identical", 0.0), None
    for number, (each, is_repeat) in enumerate(zip(inputs, survey.repeats, strict=True), 1):
        progress.update(f"{number} of {len(inputs)}")
        values = each.values(model.signature)
        causes = [found.cause for found in trivial_tokens(model.signature, values)]
        collector.start_input(each.label, is_repeat=is_repeat, causes=causes)
        with watchdog.watching(each.label):
            plain = model.run_plain(values)
        with watchdog.watching(f"{each.label}, with traces"):
            traced = model.run_traced(values, analyse)
        collector.settle()
        check = check_outputs(plain, traced, check)
        if not nonfinite and (count := sum(map(count_nonfinite, plain))):
            nonfinite = FirstNonfinite(None, None, None, each.label, count)
    return check, nonfinite


def _remark(report: RankReport, survey: _Survey) -> None:
    report.notes += survey.notes.values()
    report.warnings += survey.warnings.values()
    if repeats := survey.repeats.count(True):
        report.notes.append(
            f"Inputs that repeat an earlier one, and add nothing to a shared subspace: {repeats}."
        )
    if report.check and report.check.outcome == "different":
        report.warnings.append(
            f"The traced run's outputs differ from the plain run's, by {report.check.difference:.2g} of "
            "their largest value. The model may be random, or sensitive to the fusions that tracing prevents."
        )
