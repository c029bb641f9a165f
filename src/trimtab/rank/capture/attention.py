"""Fused attention is two matmuls. No runtime holds the second's LHS, so it is computed here."""

import numpy as np

from trimtab.rank.arrays.elements import Array, widened

SCORES, VALUES = "QK", "PV"  # the two sites' names end in these


def probabilities(query: Array, key: Array, scale: float, mask: Array | None, softcap: float = 0.0) -> Array:
    """softmax(scale · query · keyᵀ + mask), for stacks of matrices. A boolean mask says what to keep."""
    with np.errstate(all="ignore"):  # NaN is a finding, and is reported as one
        scores = scale * (widened(query) @ widened(key).swapaxes(-1, -2))
        if softcap:
            scores = softcap * np.tanh(scores / softcap)
        if mask is not None:
            scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + widened(mask)
        highest = scores.max(axis=-1, keepdims=True, initial=-np.inf)
        weights = np.exp(scores - highest)
        result = np.where(highest == -np.inf, 0.0, weights / weights.sum(axis=-1, keepdims=True))
    return result.astype(np.float64 if query.dtype == np.float64 else np.float32)
