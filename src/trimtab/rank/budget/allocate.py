"""Spreads the error over the weights where it buys the most work."""

import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.base.model.progress import Progress
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.arrays.tokens import real_tokens
from trimtab.rank.budget.fit import FittedWeight
from trimtab.rank.budget.quality import compare_outputs
from trimtab.rank.onnx.factor import Factoring
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.session import Session
from trimtab.rank.watchdog import Watchdog

Ranks = Mapping[FittedWeight, int]  # a weight that is left out stays as it is

_PROBE_VECTORS = 256
_MEASURABLE = 1e-6  # of the energy; a smaller loss drowns in rounding
_LEAST_SENSITIVITY = 1e-3  # of the mean: a few inputs can't show that a weight doesn't matter at all
_STRIDE = 8  # kernels work on whole vectors of the CPU


def saved_work(ranks: Ranks) -> float:
    return sum(weight.saved_work(rank) for weight, rank in ranks.items())


def probe_inputs(weights: Sequence[FittedWeight], fitting: int, tuning: Sequence[Input]) -> Sequence[Input]:
    """As few as give a typical weight enough vectors, since the model runs on them once for each weight."""
    vectors = statistics.median(each.vectors for each in weights) / fitting
    return tuning[: max(2, round(_PROBE_VECTORS / max(vectors, 1)))]


def measure_sensitivities(
    weights: Sequence[FittedWeight],
    file: OnnxFile,
    inputs: Sequence[Input],
    watchdog: Watchdog,
    progress: Progress,
) -> list[float]:
    """For each weight alone: the outputs' squared error, over the share of its energy that was cut."""
    factoring, signature = Factoring(file), file.signature()
    uses = {weight: [factoring.weight(node) for node in weight.sides] for weight in weights}
    names = {use.node.name: factoring.as_input(use) for each in uses.values() for use in each}
    whole = {
        names[use.node.name]: use.laid_out(weight.matrix) for weight, each in uses.items() for use in each
    }
    session = Session(file, factoring.finish())
    calls = [(each.label, each.values(signature)) for each in inputs]
    originals = []
    for label, values in calls:
        with watchdog.watching(label):
            originals.append(session(values, whole))

    found = []
    for number, weight in enumerate(weights, 1):
        progress.update(f"weight {number} of {len(weights)}")
        measurable = int(np.count_nonzero(weight.lost >= _MEASURABLE))
        rank = max(0, min(weight.highest_rank // 2, measurable - 1))
        outer, inner = weight.factors(rank)
        cut = whole | {names[use.node.name]: use.laid_out(outer @ inner) for use in uses[weight]}
        squared = 0.0
        for (label, values), original in zip(calls, originals, strict=True):
            with watchdog.watching(label):
                outputs = session(values, cut)
            errors = compare_outputs(session.outputs, original, outputs, real_tokens(signature, values))
            squared += sum(1.0 if each.error is None else each.error**2 for each in errors)
        found.append(squared / max(float(weight.lost[rank]), _MEASURABLE))
    floor = _LEAST_SENSITIVITY * statistics.median(found) or _MEASURABLE
    return [max(each, floor) for each in found]


class _Cut(NamedTuple):
    price: float  # the error that it adds, over the work that it saves
    weight: FittedWeight
    rank: int
    saved: float  # beyond the weight's cuts before it


class RankSchedule:
    """Every cut of a weight's rank, the one that adds the least error for its saving first."""

    def __init__(self, weights: Sequence[FittedWeight], sensitivities: Sequence[float]) -> None:
        cuts = (cut for pair in zip(weights, sensitivities, strict=True) for cut in _cuts(*pair))
        self._cuts = sorted(cuts, key=lambda cut: cut.price)
        self.saved = np.cumsum([0.0, *(cut.saved for cut in self._cuts)])  # by the number of cuts made

    def __len__(self) -> int:
        return len(self._cuts)

    def ranks(self, cuts: int) -> Ranks:
        return {cut.weight: cut.rank for cut in self._cuts[:cuts]}


def _cuts(weight: FittedWeight, sensitivity: float) -> list[_Cut]:
    """Prices follow the lower convex hull, since factors save nothing until much of the rank is gone."""
    ranks = [rank for rank in range(weight.highest_rank, 0, -1) if rank <= 4 * _STRIDE or rank % _STRIDE == 0]
    saved = np.array([0.0, *map(weight.saved_work, ranks)])
    errors = np.array([0.0, *(sensitivity * weight.lost[rank] for rank in ranks)])
    cuts, price = list[_Cut](), 0.0
    while (start := len(cuts)) < len(ranks):
        slopes = (errors[start + 1 :] - errors[start]) / (saved[start + 1 :] - saved[start])
        price = max(price, float(slopes.min()))
        cuts += [
            _Cut(price, weight, ranks[index], float(saved[index + 1] - saved[index]))
            for index in range(start, start + int(slopes.argmin()) + 1)
        ]
    return cuts
