"""Checks a lead: factors the chosen weights, and measures the result beside the original."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import (
    Factored,
    LeadKind,
    MatmulSite,
    RankReport,
    RankRequest,
    Skipped,
    Trial,
)
from trimtab.rank.analysis.collector import Collector
from trimtab.rank.analysis.savings import break_even_rank
from trimtab.rank.analysis.subspace import is_held_out
from trimtab.rank.arrays.inputs import Input, find_inputs
from trimtab.rank.capture.calls import TracedModel
from trimtab.rank.onnx.factor import Factoring, UnfactorableError, factors
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.runtimes import open_plain
from trimtab.rank.side_by_side import SideBySide
from trimtab.rank.watchdog import Watchdog


def sites_with_weights(
    sites: Sequence[MatmulSite], patterns: Sequence[str], file: OnnxFile
) -> list[MatmulSite]:
    """Or, if there are patterns, the sites that match one."""
    if not patterns:
        return [site for site in sites if any(each.kind == "weight" for each in site.operands)]

    def matches(site: MatmulSite, pattern: str) -> bool:
        names = (site.name, site.layer, file.numbered_names.get(site.layer or ""))
        return any(name == pattern or fnmatchcase(name, pattern) for name in names if name)

    for pattern in patterns:
        if not any(matches(site, pattern) for site in sites):
            names = [site.layer or site.name for site in sites]
            raise InputError(
                f"No site matches '{pattern}'.", f"{did_you_mean(pattern, names)} A * matches any text."
            )
    return [site for site in sites if any(matches(site, pattern) for pattern in patterns)]


class Experiment:
    def __init__(
        self, request: RankRequest, file: OnnxFile, model: TracedModel, distinct: Sequence[Input]
    ) -> None:
        """Checks what it can before the model is run."""
        assert request.trial
        self._request, self._wishes, self._file, self._model = request, request.trial, file, model
        if self._wishes.held_out:
            self._held_out = find_inputs([], self._wishes.held_out)
        else:  # a weight's factors owe nothing to any input, and a subspace owes nothing to these
            self._held_out = [each for index, each in enumerate(distinct) if is_held_out(index)] or [
                *distinct
            ]
        for each in self._held_out:
            each.values(model.signature)
        self._written = file.check_destination(self._wishes.write)

    def run(
        self, report: RankReport, collector: Collector, folder: Path, watchdog: Watchdog, progress: Progress
    ) -> Trial | None:
        """None, with a warning in the report, if there is nothing to factor."""
        folder.mkdir()
        path = folder / (self._written.name if self._written else "factored.onnx")
        with progress.step("Factoring") as step:
            factored, left = self._factor(report, collector, path)
            step.outcome = f"{len(factored)} weights"
        if not factored:
            why = (
                f"{left[0].layer or left[0].name}: {left[0].reason}"
                if left
                else f"no site has a lead at an error of {report.error:g}"
            )
            report.warnings.append(
                f"Nothing was factored ({why}). Raise --error, or set the size with --keep."
            )
            return None
        with progress.step("Loading the factored model"):
            file = OnnxFile(path)
            runner = open_plain(self._request, file, folder)
        with progress.step("Comparing and timing the two models"):
            pair = SideBySide(self._model, runner, self._held_out, watchdog)
            outputs = pair.errors([each.name for each in self._file.model.graph.output])
            speed = pair.speed(progress)
        if self._written:
            file.copy_to(self._written)
        return Trial(
            factored=factored,
            left=left,
            inputs=len(self._held_out),
            outputs=outputs,
            speed=speed,
            bytes=self._file.size,
            factored_bytes=file.size,
            written=self._wishes.write,
        )

    def _chosen(self, sites: Sequence[MatmulSite]) -> list[MatmulSite]:
        """By default, every site with a lead; or with a size to keep, every site with a weight."""
        if not self._wishes.sites and self._wishes.keep is None:
            return [site for site in sites if site.lead]
        return sites_with_weights(sites, self._wishes.sites, self._file)

    def _factor(
        self, report: RankReport, collector: Collector, path: Path
    ) -> tuple[list[Factored], list[Skipped]]:
        factoring, done, left = Factoring(self._file), list[Factored](), []
        for site in self._chosen(report.sites):
            try:
                if any(each.layer == site.layer for each in done):  # IREE can make several sites of one node
                    continue
                done.append(self._factor_site(factoring, site, collector))
            except UnfactorableError as error:
                left.append(Skipped(site.name, site.op, site.layer, str(error)))
        if done:
            self._file.save(factoring.finish(), path)
        return done, left

    def _factor_site(self, factoring: Factoring, site: MatmulSite, collector: Collector) -> Factored:
        weight, lead = factoring.weight(site.layer or ""), site.lead
        matrix = weight.matrix
        directions = None
        if self._wishes.keep is not None:
            rank = max(1, int(self._wishes.keep * break_even_rank(*matrix.shape)))
        elif not lead:
            raise UnfactorableError("its factors would be no smaller at this error")
        else:
            rank = lead.rank
            directions = collector.directions(site.name, lead.role) if lead.kind == "shared" else None
        outer, inner = factors(matrix, rank, directions)
        factoring.replace(weight, outer, inner)
        kind: LeadKind = "weight" if directions is None else "shared"
        return Factored(site.name, weight.node.name, kind, len(inner), matrix.size, outer.size + inner.size)
