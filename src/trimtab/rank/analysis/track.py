"""One operand, followed through all its calls in constant memory."""

import math
from collections.abc import Hashable
from concurrent.futures import Future

import msgspec
import numpy as np

from trimtab.base.model.rank import BUCKET_EDGES, Operand, Role, Shared, Trivial
from trimtab.rank.analysis.measure import Measure
from trimtab.rank.analysis.spectrum import figures
from trimtab.rank.analysis.subspace import Subspace
from trimtab.rank.arrays.elements import Array, fingerprint


class Track:
    def __init__(self, is_constant: bool) -> None:
        self.is_constant = is_constant
        self.version: Hashable = None
        self.latest: Future[Measure] = Future()
        self.subspace: Subspace | None = None
        self.is_followed = not is_constant  # whether its subspace still is
        self.causes: set[Trivial] = set()  # those that come from the inputs
        self.highest = Measure((0, 0, 0))
        self.has_changed = False
        self._first_print: bytes | None = None
        self._inputs_seen: tuple[int, ...] = ()  # the first two
        self._matrices = 0
        self._nonfinite = 0
        self._rank_range: tuple[int, int] | None = None
        self._buckets = np.zeros(len(BUCKET_EDGES), int)

    @property
    def is_weight(self) -> bool:
        """A weight may be passed as an argument: then it is what differing inputs leave the same."""
        return self.is_constant or (not self.has_changed and len(self._inputs_seen) > 1)

    def is_as_before(self, stack: Array, index: int | None) -> bool:
        """`index` counts the distinct inputs, and is None for a repeated one."""
        if self.is_constant or self.has_changed:
            return False
        if index is not None and index not in self._inputs_seen:
            self._inputs_seen = (*self._inputs_seen, index)[:2]
        before, self._first_print = self._first_print, fingerprint(stack)
        self.has_changed = before not in (None, self._first_print)
        return before == self._first_print

    def absorb(self, found: Measure) -> None:
        if not self._matrices or found.height > self.highest.height:
            self.highest = found
        self._matrices += found.shape[0]
        self._nonfinite += found.nonfinite
        self._buckets += found.buckets
        low, high = self._rank_range or found.rank_range
        self._rank_range = (min(low, found.rank_range[0]), max(high, found.rank_range[1]))

    def abandon_subspace(self) -> None:
        self.subspace, self.is_followed = None, False

    def operand(self, role: Role, type: str, is_weight: bool, shared: Shared | None, error: float) -> Operand:
        found = self.highest
        _, vectors, width = found.shape
        operand = Operand(
            role=role,
            kind="weight" if is_weight else "activation",
            type=type,
            shape=(vectors, width) if role == "LHS" else (width, vectors),
            matrices=self._matrices,
            nonfinite=self._nonfinite,
        )
        if self._nonfinite:
            return operand
        trivial = list(found.trivial)
        if not is_weight:
            trivial += sorted(self.causes - {*trivial})
            if role == "LHS" and 0 < vectors < width:
                trivial.append("few rows")
        return msgspec.structs.replace(
            operand,
            **figures(found.values, found.tolerance, error),
            largest=found.largest if math.isfinite(found.largest) else None,
            rank_range=self._rank_range,
            buckets=self._buckets.tolist(),
            trivial=trivial,
            shared=shared,
        )
