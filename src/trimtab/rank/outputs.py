"""Compares outputs: the traced run's with the plain run's, and a factored model's with the original's."""

from collections.abc import Sequence

import numpy as np

from trimtab.base.model.rank import ModelOutputCheck, OutputError
from trimtab.rank.arrays.elements import Array, count_nonfinite, is_numeric, widened

# Tracing stops some fusions, which changes the rounding.
_CLOSE, _CLOSE_IN_HALF = 1e-4, 2e-2
_OUTCOMES = ("identical", "close", "different")


def check_outputs(
    plain: Sequence[Array], traced: Sequence[Array], so_far: ModelOutputCheck
) -> ModelOutputCheck:
    """The worst of `so_far` and these outputs."""
    checks = [so_far, *(_check(*pair) for pair in zip(plain, traced, strict=True))]
    return max(checks, key=lambda each: (_OUTCOMES.index(each.outcome), each.difference))


def _check(plain: Array, traced: Array) -> ModelOutputCheck:
    if plain.shape != traced.shape or not is_numeric(plain.dtype):
        return (
            ModelOutputCheck("identical", 0.0)
            if np.array_equal(plain, traced)
            else ModelOutputCheck("different", 1.0)
        )
    expected, found = widened(plain), widened(traced)
    if np.array_equal(expected, found, equal_nan=True):
        return ModelOutputCheck("identical", 0.0)
    finite = np.isfinite(expected) & np.isfinite(found)
    if not np.array_equal(expected[~finite], found[~finite], equal_nan=True):
        return ModelOutputCheck("different", 1.0)
    scale = max(np.abs(expected[finite]).max(), np.abs(found[finite]).max())
    difference = float(np.abs(expected[finite] / scale - found[finite] / scale).max())
    is_half = plain.dtype.kind not in "biu" and plain.dtype.itemsize <= 2
    return ModelOutputCheck(
        "close" if difference <= (_CLOSE_IN_HALF if is_half else _CLOSE) else "different", difference
    )


def output_error(name: str, original: Array, factored: Array, so_far: OutputError | None) -> OutputError:
    """The worst of `so_far` and this input's."""
    so_far = so_far or OutputError(name, 0.0, 1.0)
    is_comparable = is_numeric(original.dtype) and original.shape == factored.shape
    if (
        so_far.error is None
        or so_far.cosine is None
        or not is_comparable
        or count_nonfinite(original) + count_nonfinite(factored)
    ):
        return OutputError(name, None, None)
    expected, found = widened(original).ravel(), widened(factored).ravel()
    lengths = float(np.linalg.norm(expected)), float(np.linalg.norm(found))
    error = float(np.linalg.norm(found - expected)) / (lengths[0] or lengths[1] or 1.0)
    cosine = (
        float(np.vdot(expected, found).real) / lengths[0] / lengths[1] if all(lengths) else float(not error)
    )
    return OutputError(name, max(so_far.error, error), min(so_far.cosine, cosine))
