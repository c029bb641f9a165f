"""The stages of `--try` with a quality budget."""

import math
from collections.abc import Sequence
from pathlib import Path

from trimtab.base.errors import InputError, some_of
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import Factored, Method, ModelDecision, ModelOption, RankReport, RankRequest
from trimtab.rank.arrays.inputs import Input, find_inputs
from trimtab.rank.arrays.tokens import real_tokens, trivial_tokens
from trimtab.rank.budget.allocate import RankSchedule, measure_sensitivities, probe_inputs, saved_work
from trimtab.rank.budget.fit import FittedWeight, find_weights, fit
from trimtab.rank.budget.quality import OutputJudge, QualityCommand, worst_cosine, worst_of_each
from trimtab.rank.budget.recommend import recommend
from trimtab.rank.budget.search import ChangedModel, ModelWriter, RankSearch
from trimtab.rank.budget.split import split_inputs
from trimtab.rank.capture.calls import TracedModel
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.session import Session
from trimtab.rank.side_by_side import SideBySide
from trimtab.rank.trial import sites_with_weights
from trimtab.rank.watchdog import Watchdog


class BudgetTrial:
    def __init__(
        self,
        request: RankRequest,
        file: OnnxFile,
        model: TracedModel,
        distinct: Sequence[Input],
        watchdog: Watchdog,
        progress: Progress,
    ) -> None:
        """Checks what it can before the model is run."""
        assert request.trial
        self._asked, self._file, self._model = request.trial, file, model
        self._watchdog, self._progress = watchdog, progress
        self._written = file.check_destination(self._asked.write)
        given = find_inputs([], self._asked.held_out) if self._asked.held_out else []
        self._split = split_inputs(distinct, given, model.signature)
        self._command = None
        if self._asked.quality and self._asked.min_quality is not None:
            with progress.step("Scoring the model"):
                self._command = QualityCommand(
                    self._asked.quality, self._asked.min_quality, file.path, watchdog
                )

    def run(self, report: RankReport, folder: Path) -> None:
        """Adds the options, the decision and any warnings to the report."""
        report.decision = decision = ModelDecision(
            min_cosine=self._asked.min_cosine,
            min_quality=self._asked.min_quality,
            original_quality=self._command.original if self._command else None,
            fitting_inputs=len(self._split.fitting),
            tuning_inputs=len(self._split.tuning),
            held_out_inputs=len(self._split.held_out) if self._split.is_held_out else 0,
            is_held_out=self._command.is_held_out if self._command else self._split.is_held_out,
        )
        if report.first_nonfinite:
            decision.reason = "The model computes NaN or infinity, so nothing can be compared with it."
            return
        weights, decision.left = find_weights(
            self._file, sites_with_weights(report.sites, self._asked.sites, self._file)
        )
        names = [each.name for each in self._file.model.graph.output]
        self._judge = OutputJudge(self._model, names, self._split.tuning, self._watchdog)
        schedule = self._schedule(weights)
        writer = ModelWriter(self._file, folder, self._written.name if self._written else "model.onnx")
        report.warnings += self._flattery(weights)
        objection = self._check_budget(writer, weights, report.warnings)

        models: dict[Method, ChangedModel] = {}
        search = RankSearch(writer, schedule, report.work or 1.0, self._will_meet, self._progress)
        for method, build in search.methods.items():
            if method == "both" and "int8" not in models:
                continue
            try:
                with self._progress.step(f"Trying {method}"):
                    model = build()
                    report.options.append(self._measure(method, model, report.work))
                models[method] = model
            except InputError as error:
                report.warnings.append(f"The option {method} could not be tried. {error.message}")
        best, decision.reason = (None, objection) if objection else recommend(report.options)
        report.warnings += self._caveats(report.options, best, names)
        if best:
            decision.recommended = best.method
        if best and self._written:
            OnnxFile(models[best.method].path).copy_to(self._written)
            decision.written = self._asked.write
        elif self._written:
            report.warnings.append(f"No option is recommended, so {self._written} was not written.")

    def _schedule(self, weights: Sequence[FittedWeight]) -> RankSchedule:
        if not weights:
            return RankSchedule([], [])
        with self._progress.step("Fitting factors to the activations"):
            fit(weights, self._model, self._split, self._watchdog, self._progress)
        with self._progress.step("Measuring how much each weight's error matters"):
            inputs = probe_inputs(weights, len(self._split.fitting), self._split.tuning)
            return RankSchedule(
                weights, measure_sensitivities(weights, self._file, inputs, self._watchdog, self._progress)
            )

    def _will_meet(self, path: Path) -> bool:
        if self._command:
            return self._command.will_meet(path)
        assert self._asked.min_cosine is not None
        return self._judge.will_meet(Session(OnnxFile(path)), self._asked.min_cosine)

    def _check_budget(
        self, writer: ModelWriter, weights: Sequence[FittedWeight], warnings: list[str]
    ) -> str | None:
        """A budget that a useless model meets is no evidence. Gives the reason to recommend nothing."""
        if self._command:
            if weights and self._command.will_meet(writer.factored(dict.fromkeys(weights, 0)).path):
                return (
                    "The quality command also passes the model with its weights set to zero. Check that it "
                    "reads {model}, that a higher score is better, and that --min-quality is high enough."
                )
            self._command.failures.clear()
            return None
        assert self._asked.min_cosine is not None
        constants = self._judge.of_constants(self._split.held_out) if self._split.is_held_out else {}
        blind = {name: cosine for name, cosine in constants.items() if cosine >= self._asked.min_cosine}
        if not blind:
            return None
        problem = (
            f"A constant in place of {some_of(blind)} has a cosine of {min(blind.values()):.4f}, so the "
            "budget can't tell whether it is damaged. Raise --min-cosine, or judge by --quality."
        )
        if len(blind) == len(constants):
            return problem
        warnings.append(problem)
        return None

    def _measure(self, method: Method, model: ChangedModel, work: float) -> ModelOption:
        file, inputs = OnnxFile(model.path), self._split.held_out
        session = Session(file)
        by_input = self._judge.errors(session, inputs)
        cosines = [-math.inf if each is None else each for each in map(worst_cosine, by_input)]
        outputs = worst_of_each(by_input)
        cosine, quality = worst_cosine(outputs), None
        if self._command:
            figure = quality = self._command.score(model.path, "held-out")
        else:  # int8 owes nothing to any input
            figure = cosine if self._split.is_held_out or method == "int8" else None
        least = self._asked.min_quality if self._command else self._asked.min_cosine
        assert least is not None
        speed = SideBySide(self._model, session, inputs, self._watchdog).speed(self._progress, comparisons=3)
        return ModelOption(
            method=method,
            meets_budget=figure is not None and figure >= least,
            cosine=cosine,
            worst_input=inputs[cosines.index(min(cosines))].label,
            quality=quality,
            work_ratio=1 - saved_work(model.ranks) / (work or 1.0),
            bytes_ratio=file.size / self._file.size,
            time_ratio=speed.ratio,
            bytes=file.size,
            saved_parameters=sum(
                weight.matrix.size - rank * sum(weight.matrix.shape) for weight, rank in model.ranks.items()
            ),
            outputs=outputs,
            speed=speed,
            factored=[
                Factored(node, node, "shared", rank, weight.matrix.size, rank * sum(weight.matrix.shape))
                for weight, rank in model.ranks.items()
                for node in weight.sides
            ],
        )

    def _flattery(self, weights: Sequence[FittedWeight]) -> list[str]:
        warnings, signature = [*self._split.warnings], self._model.signature
        if starved := [each for each in weights if each.vectors < each.wanted_vectors]:
            worst = min(starved, key=lambda each: each.vectors / each.wanted_vectors)
            warnings.append(
                f"There are too few inputs for the width of {len(starved)} of the {len(weights)} weights: "
                f"{next(iter(worst.sides))} was fitted to {worst.vectors:,} vectors, and needs "
                f"{worst.wanted_vectors:,}. So few always fit a low rank, which flatters it on inputs like "
                "them. Give more with --inputs."
            )
        if self._command and not self._command.is_held_out:
            warnings.append(
                "The quality command has no {split}, so the score that chose the ranks also judges them, "
                "and flatters them. Have it score other data for 'held-out' than for 'tuning'."
            )
        for each in self._split.held_out:
            values = each.values(signature)
            is_padded = any(found.cause == "padding" for found in trivial_tokens(signature, values))
            if is_padded and real_tokens(signature, values) is None:
                warnings.append(
                    f"{each.label} looks padded, but has no attention mask to say where. The padding counts "
                    "in the cosine, and may flatter it. Give inputs without padding."
                )
                break
        return warnings

    def _caveats(
        self, options: Sequence[ModelOption], best: ModelOption | None, names: Sequence[str]
    ) -> list[str]:
        warnings = []
        if self._command and self._command.failures:
            warnings.append(f"A changed model counts as a miss. {self._command.failures[0]}")
        outputs = [each for option in options for each in option.outputs]
        if options and (unseen := [name for name in names if all(each.name != name for each in outputs)]):
            warnings.append(f"Outputs that are empty or not tensors are not compared: {some_of(unseen)}.")
        if broken := dict.fromkeys(each.name for each in outputs if each.cosine is None):
            warnings.append(
                f"On a held-out input, {some_of(broken)} isn't finite or changes its shape, in the model or "
                "in an option. Such an option has no cosine."
            )
        if best and (least := self._asked.min_cosine) is not None:
            warnings += [
                f"With {best.method}, {each.name} keeps its direction but not its scale, which a cosine "
                f"ignores: its error is {each.error:.0%}."
                for each in best.outputs
                if each.error and each.error > 2 * math.sqrt(2 * (1 - least))
            ]
        return warnings
