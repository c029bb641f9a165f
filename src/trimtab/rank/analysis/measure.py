"""All that is kept of one operand in one call."""

from dataclasses import dataclass, field

import numpy as np

from trimtab.base.model.rank import BUCKET_EDGES, Trivial
from trimtab.rank.analysis.spectrum import bucket_counts, ranks_within, spectra
from trimtab.rank.arrays.elements import Array, count_nonfinite


@dataclass(frozen=True)
class Measure:
    """`values`, `largest` and `trivial` are of the stack's matrix with the highest rank."""

    shape: tuple[int, int, int]
    nonfinite: int = 0
    values: Array = field(default_factory=lambda: np.zeros(0))
    largest: float = 0.0
    tolerance: float = 0.0
    height: tuple[float, ...] = (0, 0, 0)  # the ranks, to choose between matrices by
    rank_range: tuple[int, int] = (0, 0)
    buckets: Array = field(default_factory=lambda: np.zeros(len(BUCKET_EDGES), int))
    trivial: tuple[Trivial, ...] = ()


def measure(stack: Array, error: float) -> Measure:
    if not stack.size:
        return Measure(stack.shape)
    if nonfinite := count_nonfinite(stack):
        return Measure(stack.shape, nonfinite)
    found = spectra(stack)
    numerical = np.count_nonzero(found.values > found.tolerance, axis=1)
    needed, stable = ranks_within(found.values, error), np.sum(found.values**2, axis=1)
    highest = np.lexsort((stable, needed, numerical))[-1]
    values = found.values[highest].copy()
    return Measure(
        stack.shape,
        values=values,
        largest=float(found.largest[highest]),
        tolerance=found.tolerance,
        height=(numerical[highest], needed[highest], stable[highest]),
        rank_range=(int(needed.min()), int(needed.max())),
        buckets=bucket_counts(found.values),
        trivial=_causes_of_zeros(stack[highest]) if values[-1] == 0 else (),
    )


def _causes_of_zeros(matrix: Array) -> tuple[Trivial, ...]:
    (rows, distinct_rows), (columns, distinct_columns) = _count_lines(matrix), _count_lines(matrix.T)
    if not rows:
        return ("all zero",)
    causes: list[Trivial] = []
    if min(rows, columns) < min(matrix.shape):
        causes.append("padding")
    if min(distinct_rows, distinct_columns) < min(rows, columns):
        causes.append("repeats")
    return tuple(causes)


def _count_lines(matrix: Array) -> tuple[int, int]:
    """How many rows aren't zero, and how many of those are distinct."""
    kept = matrix[matrix.any(axis=1)]
    return len(kept), len({row.tobytes() for row in kept + 0})  # adding makes -0.0 into 0.0
