"""Fits each weight's factors to its activations.

The best factors of rank r project a weight's outputs on their first r principal axes. Only sums of Gram
matrices are kept, on the weight's narrower side, so memory doesn't grow with the inputs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import MatmulSite, Skipped
from trimtab.rank.analysis.savings import break_even_rank
from trimtab.rank.analysis.spectrum import gram
from trimtab.rank.arrays.elements import Array, computable, fingerprint, widened
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.arrays.tokens import real_tokens
from trimtab.rank.budget.split import InputSplit
from trimtab.rank.capture.calls import Call, TracedModel
from trimtab.rank.onnx.factor import Factoring, UnfactorableError
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.watchdog import Watchdog

_MOST_WORK = 0.95  # of the weight's: a second node is not worth less of a saving
_RIDGE = 1e-8  # directions that no input took come in the order of the weight's own SVD


@dataclass(eq=False)
class FittedWeight:
    """Sites that share a weight share its factors, or there would be more to store."""

    matrix: Array  # (outputs, width)
    sides: dict[str, int] = field(default_factory=dict)  # by node, which of its inputs the weight is
    work: float = 0.0
    vectors: int = 0  # that it was fitted to
    axes: Array = field(default_factory=lambda: np.zeros(0))  # columns, up to the break-even rank
    # By rank: the share of the outputs' energy that is lost, on the tuning inputs.
    lost: Array = field(default_factory=lambda: np.zeros(0))

    @property
    def break_even(self) -> float:
        return break_even_rank(*self.matrix.shape)

    @property
    def highest_rank(self) -> int:
        return int(_MOST_WORK * self.break_even)

    @property
    def wanted_vectors(self) -> int:
        return int(max(self.matrix.shape[1], 2 * min(self.matrix.shape)))

    def saved_work(self, rank: int) -> float:
        return self.work * (1 - rank / self.break_even)

    def factors(self, rank: int) -> tuple[Array, Array]:
        """(outputs, rank) and (rank, width). At rank 0 they are a column and a row of zeros."""
        # int8 has one scale for all that passes between the two, so a rotation evens out the axes' energy.
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(rank, rank)))[0] if rank else [[0]]
        outer = self.axes[:, : rank or 1] @ np.asarray(rotation, self.axes.dtype)
        return outer.astype(self.matrix.dtype), (outer.T @ computable(self.matrix)).astype(self.matrix.dtype)


def find_weights(file: OnnxFile, sites: Sequence[MatmulSite]) -> tuple[list[FittedWeight], list[Skipped]]:
    """And the sites that can't be factored."""
    factoring, found, left = Factoring(file), dict[bytes, FittedWeight](), []
    for site in sites:
        try:
            weight = factoring.weight(site.layer or "")
            fresh = FittedWeight(weight.matrix)
            if not (fresh.highest_rank and site.work):
                raise UnfactorableError("its factors would be no less work at any rank")
        except UnfactorableError as error:
            left.append(Skipped(site.name, site.op, site.layer, str(error)))
            continue
        fitted = found.setdefault(fingerprint(weight.matrix), fresh)
        fitted.sides[weight.node.name] = weight.side
        fitted.work += site.work
    return [*found.values()], left


class _Moments:
    """The Gram matrix of a weight's outputs, or of its inputs if those are narrower."""

    def __init__(self, matrix: Array) -> None:
        self._narrowing = computable(matrix).T if len(matrix) <= matrix.shape[1] else None
        self.gram = np.zeros((min(matrix.shape),) * 2)
        self.vectors = 0

    def add(self, vectors: Array) -> None:
        if len(vectors):
            self.gram += gram(vectors if self._narrowing is None else vectors @ self._narrowing)
            self.vectors += len(vectors)


def fit(
    weights: Sequence[FittedWeight],
    model: TracedModel,
    split: InputSplit,
    watchdog: Watchdog,
    progress: Progress,
) -> None:
    """Fills in each weight's axes, and what each rank loses."""
    fitting, tuning = (
        _gather(weights, model, inputs, watchdog, progress) for inputs in (split.fitting, split.tuning)
    )
    for number, weight in enumerate(weights, 1):
        progress.update(f"weight {number} of {len(weights)}")
        _solve(weight, fitting.pop(weight), tuning.pop(weight))


def _gather(
    weights: Sequence[FittedWeight],
    model: TracedModel,
    inputs: Sequence[Input],
    watchdog: Watchdog,
    progress: Progress,
) -> dict[FittedWeight, _Moments]:
    moments = {weight: _Moments(weight.matrix) for weight in weights}
    by_node = {node: weight for weight in weights for node in weight.sides}

    def take(tokens: Array | None, call: Call) -> None:
        if weight := by_node.get(node := call.place.layer or ""):
            with watchdog.paused():
                vectors = computable(call.operands[1 - weight.sides[node]].read())
                vectors = vectors.reshape(-1, weight.matrix.shape[1])
                if tokens is not None and tokens.size == len(vectors):
                    vectors = vectors[tokens.ravel()]
                moments[weight].add(vectors)

    for each in inputs:
        progress.update(each.label)
        values = each.values(model.signature)
        with watchdog.watching(each.label):
            model.run_traced(values, partial(take, real_tokens(model.signature, values)))
    return moments


def _solve(weight: FittedWeight, fitting: _Moments, tuning: _Moments) -> None:
    matrix, basis = widened(weight.matrix), None
    fitted, tuned = fitting.gram, tuning.gram
    if len(matrix) > matrix.shape[1]:  # the outputs lie in the span of the weight's columns
        basis, matrix = np.linalg.qr(matrix)
        fitted, tuned = matrix @ fitted @ matrix.T, matrix @ tuned @ matrix.T
    own = matrix @ matrix.T
    fitted = fitted / (np.trace(fitted) or 1.0) + _RIDGE * own / (np.trace(own) or 1.0)
    axes = np.ascontiguousarray(np.linalg.eigh(fitted)[1][:, ::-1])
    tails = np.cumsum(np.sum(axes * (tuned @ axes), axis=0).clip(min=0)[::-1])[::-1]
    axes = axes[:, : math.ceil(weight.break_even)]
    weight.axes = (axes if basis is None else basis @ axes).astype(computable(weight.matrix[:1]).dtype)
    weight.lost = tails[: weight.highest_rank + 1] / (tails[0] or 1.0)
    weight.vectors = fitting.vectors
