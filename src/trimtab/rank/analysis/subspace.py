"""The subspace that an operand's vectors share across inputs.

Any few vectors fit a small subspace, so some inputs are held out: the directions come from the others, and
must serve these too.
"""

import math
from concurrent.futures import Executor, Future

import numpy as np

from trimtab.base.model.rank import Shared
from trimtab.rank.analysis.spectrum import DOUBLE, SINGLE, epsilon, figures, gram, gram_values
from trimtab.rank.arrays.elements import Array, widened

_FOLD_AT = 1024  # fewer vectors than this aren't worth a pass over a Gram matrix
_USABLE = 1e-14  # a direction with less of the largest's energy is the Gram matrix's noise
_SAFE = 1e150  # float64 can hold its square


def is_held_out(index: int) -> bool:
    """The second of the distinct inputs, and every fourth after it."""
    return index % 4 == 1


def _folded(blocks: list[Array], before: Array | None) -> Array:
    total = gram(np.concatenate(blocks))
    return total if before is None else np.add(total, before, out=total)


class _Vectors:
    """Kept as they are until their Gram matrix is the smaller, so that memory has a bound."""

    def __init__(self, pool: Executor) -> None:
        self.count = 0
        self.inputs = 0
        self.nbytes = 0
        self._pool = pool
        self._last_input = -1
        self._blocks: list[Array] = []
        self._waiting = 0
        self._gram: Future[Array] | None = None

    def add(self, block: Array, index: int) -> None:
        width = block.shape[1]
        self.inputs += index != self._last_input
        self._last_input = index
        self.count += len(block)
        self._waiting += len(block)
        self._blocks.append(block.copy())
        self.nbytes += block.nbytes
        if self._waiting >= (min(width, _FOLD_AT) if self._gram else width):
            self._gram = self._pool.submit(_folded, self._blocks, self._gram.result() if self._gram else None)
            self._blocks, self._waiting = [], 0
            self.nbytes = widened(block[:1]).nbytes * width

    def stacked(self) -> Array:
        """Only while there are fewer vectors than dimensions."""
        return np.concatenate(self._blocks)

    def gram(self) -> Array:
        before = self._gram.result() if self._gram else None
        return _folded(self._blocks, before) if self._blocks or before is None else before

    def directions(self, width: int) -> Array:
        """Orthonormal columns, the one with the most energy first."""
        is_few = self.count < width
        energies, vectors = np.linalg.eigh(gram(self.stacked().conj().T) if is_few else self.gram())
        usable = energies > energies[-1] * _USABLE
        energies, vectors = energies[usable][::-1], np.ascontiguousarray(vectors[:, usable][:, ::-1])
        found: Array = widened(self.stacked()).conj().T @ vectors / np.sqrt(energies) if is_few else vectors
        return found

    def energies(self, directions: Array) -> tuple[Array, float]:
        """Along each of the directions, and in all."""
        if self._gram is None:
            vectors = widened(self.stacked())
            return np.sum(np.abs(vectors @ directions) ** 2, axis=0), float(np.sum(np.abs(vectors) ** 2))
        total = self.gram()
        return np.sum(directions.conj() * (total @ directions), axis=0).real, float(np.trace(total).real)


class Subspace:
    def __init__(self, width: int, pool: Executor) -> None:
        self.width = width
        self._fitted, self._held_out = _Vectors(pool), _Vectors(pool)
        self._most_at_once = 0
        self._scale = 0.0

    @property
    def nbytes(self) -> int:
        return self._fitted.nbytes + self._held_out.nbytes

    def add(self, stack: Array, index: int) -> bool:
        """Takes the vectors of all the matrices, from the input with this index. False if they can't join."""
        if stack.shape[2] != self.width:
            return False
        block = stack.reshape(-1, self.width)
        if epsilon(block.dtype) == DOUBLE:
            peak = float(np.abs(block).max())
            self._scale = self._scale or peak
            if not math.isfinite(peak) or peak > self._scale * _SAFE:
                return False
            block = widened(block / (self._scale or 1.0))
        self._most_at_once = max(self._most_at_once, stack.shape[1])
        (self._held_out if is_held_out(index) else self._fitted).add(block, index)
        return True

    def directions(self) -> Array:
        return self._fitted.directions(self.width)

    def shared(self, error: float, useful_rank: float) -> Shared | None:
        """The held-out check costs most of the time, and is left out at `useful_rank` and above."""
        parts = [part for part in (self._fitted, self._held_out) if part.count]
        inputs, count = sum(part.inputs for part in parts), sum(part.count for part in parts)
        if inputs < 2:
            return None
        if count < self.width:
            values, _ = gram_values(gram(np.concatenate([part.stacked() for part in parts]).T))
        else:
            values, _ = gram_values(np.asarray(sum(part.gram() for part in parts)))
        found = figures(values, max(self._most_at_once, self.width) * SINGLE, error)
        is_checked = len(parts) == 2 and found["rank_at_error"] < useful_rank
        held_out_rank = self._held_out_rank(error) if is_checked else None
        return Shared(**found, inputs=inputs, vectors=count, width=self.width, held_out_rank=held_out_rank)

    def _held_out_rank(self, error: float) -> int:
        """The whole width, if the other inputs' directions are not enough."""
        along, total = self._held_out.energies(self.directions())
        left = total - np.concatenate([[0.0], np.cumsum(along)])
        enough = np.flatnonzero(left <= total * error**2)
        return int(enough[0]) if len(enough) else self.width
