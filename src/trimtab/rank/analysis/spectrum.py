"""The singular values of a stack of matrices, and the ranks that follow from them."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from trimtab.base.model.rank import BUCKET_EDGES
from trimtab.rank.arrays.elements import Array, widened

SINGLE, DOUBLE = float(np.finfo(np.float32).eps), float(np.finfo(np.float64).eps)

# 0.1 in float32 is just over 0.1, and belongs to the bucket that ends there.
_EDGES = np.array(BUCKET_EDGES[::-1]) * (1 + SINGLE)
_GRAM_NOISE = 16 * DOUBLE  # in an eigenvalue, over the largest
_GRAM_FLOOR = 1.5e-7  # under this, the noise is too much of a squared singular value
_CHUNK = 4 * 1024 * 1024  # elements that are widened at once


class Figures(TypedDict):
    """The fields of `model.rank.Spectrum`."""

    singular_values: list[float]
    numerical_rank: int
    stable_rank: float
    rank_90: int
    rank_99: int
    rank_at_error: int


@dataclass(frozen=True)
class Spectra:
    values: Array  # for each matrix, over its largest, descending
    largest: Array
    tolerance: float  # the numerical rank counts the values above it


def epsilon(dtype: np.dtype[Any]) -> float:
    return DOUBLE if dtype.kind in "fc" and np.finfo(dtype).eps <= DOUBLE else SINGLE


def spectra(stack: Array) -> Spectra:
    """By the Gram matrix in float64, which is fast, and by a true SVD wherever that leaves any doubt."""
    count, rows, columns = stack.shape
    tolerance = max(rows, columns) * epsilon(stack.dtype)
    if not stack.size:
        return Spectra(np.zeros((count, min(rows, columns))), np.zeros(count), tolerance)
    if epsilon(stack.dtype) == DOUBLE:
        return Spectra(*_by_svd(stack), tolerance)
    values, largest = gram_values(gram(stack if rows >= columns else stack.swapaxes(1, 2)))
    if (doubtful := _doubtful(values, tolerance) & (largest > 0)).any():
        values[doubtful], largest[doubtful] = _by_svd(stack[doubtful])
    return Spectra(values, largest, tolerance)


def gram(tall: Array) -> Array:
    """AᴴA in float64, of a matrix or of each in a stack."""
    step = max(tall.shape[-1], _CHUNK * tall.shape[-2] // tall.size)
    total = None
    for start in range(0, tall.shape[-2], step):
        part = widened(tall[..., start : start + step, :])
        product: Array = part.conj().swapaxes(-1, -2) @ part
        total = product if total is None else np.add(total, product, out=total)
    assert total is not None
    return total


def gram_values(grams: Array) -> tuple[Array, Array]:
    """The singular values over the largest, and the largest."""
    return _normalized(np.sqrt(np.linalg.eigvalsh(grams)[..., ::-1].clip(min=0)))


def ranks_within(values: Array, error: float) -> Array:
    """The least rank that leaves this relative error, in the Frobenius norm."""
    tails = np.cumsum(values[..., ::-1] ** 2, axis=-1)
    ranks: Array = np.count_nonzero(tails > tails[..., -1:] * error**2 * (1 + SINGLE), axis=-1)
    return ranks


def figures(values: Array, tolerance: float, error: float) -> Figures:
    return Figures(
        singular_values=values.tolist(),
        numerical_rank=int(np.count_nonzero(values > tolerance)),
        stable_rank=float(np.sum(values**2)),
        rank_90=int(ranks_within(values, 0.1**0.5)),
        rank_99=int(ranks_within(values, 0.1)),
        rank_at_error=int(ranks_within(values, error)),
    )


def bucket_counts(values: Array) -> Array:
    return np.bincount(np.searchsorted(_EDGES, values.ravel()), minlength=len(_EDGES))[::-1]


def _normalized(values: Array) -> tuple[Array, Array]:
    largest = values[..., :1]
    return np.divide(values, largest, out=np.zeros_like(values), where=largest > 0), largest[..., 0].copy()


def _doubtful(values: Array, tolerance: float) -> Array:
    """Which matrices have a value that is too small for the Gram matrix, or that its noise could misplace."""
    edges, squares = np.sort(np.append(_EDGES[:-1], tolerance)) ** 2, values**2
    straddles = np.searchsorted(edges, squares - _GRAM_NOISE) != np.searchsorted(edges, squares + _GRAM_NOISE)
    doubtful: Array = (values[:, -1] < _GRAM_FLOOR) | straddles.any(axis=1)
    return doubtful


def _by_svd(stack: Array) -> tuple[Array, Array]:
    scale = np.ones(len(stack))
    if epsilon(stack.dtype) == DOUBLE:  # a norm could overflow; a power of two changes no digit
        peaks = np.maximum(np.abs(stack.real), np.abs(stack.imag)).max(axis=(1, 2))
        scale = np.ldexp(np.ones_like(peaks), np.frexp(peaks)[1] - 1).clip(min=np.finfo(peaks.dtype).tiny)
        stack = stack / scale[:, None, None]
    tall = stack if stack.shape[1] >= stack.shape[2] else stack.swapaxes(1, 2)
    values, largest = _normalized(np.linalg.svd(widened(tall), compute_uv=False))
    values[values <= len(tall[0]) * DOUBLE] = 0  # the SVD's own rounding makes as much of an exact zero
    with np.errstate(over="ignore"):
        return values, (largest * scale).astype(np.float64)
