"""Turns the tensors that a trace delivers into calls. It holds no MLIR, which a run outlives."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from trimtab.rank.arrays.elements import Array, computable, fingerprint, type_of
from trimtab.rank.capture.attention import probabilities
from trimtab.rank.capture.calls import Call, CallPlace, Capture, RunError
from trimtab.rank.capture.contraction import MatrixReading, extents_of


@dataclass(frozen=True)
class Tensor:
    number: int
    element: str


@dataclass(frozen=True)
class Side:
    """An operand. Sites that read one tensor in one way have equal sides."""

    tensor: Tensor
    reading: MatrixReading
    zero_point: Tensor | None
    is_constant: bool
    scope: int  # the number of the first site that could share it

    @property
    def tensors(self) -> list[Tensor]:
        return [self.tensor, self.zero_point] if self.zero_point else [self.tensor]


class Delivered:
    """The tensors of the call at hand, and the shapes of earlier ones: a weight comes only once."""

    def __init__(self) -> None:
        self.run = 0
        self.arrays: dict[Tensor, Array] = {}
        self._shapes: dict[Tensor, tuple[int, ...]] = {}
        self._types: dict[Tensor, str] = {}
        self._versions = count()

    def add(self, tensor: Tensor, array: Array) -> None:
        self.arrays[tensor], self._shapes[tensor], self._types[tensor] = array, array.shape, type_of(array)

    def capture(
        self, side: Side, extents: Mapping[int, int], shown: str | None = None, *, is_shared: bool = False
    ) -> Capture:
        """Sites that share a side may come in any order, so only its values tell whether it is new."""
        version: Hashable = 0
        if not side.is_constant:
            version = (
                (self.run, fingerprint(*(self.arrays[each] for each in side.tensors)))
                if is_shared
                else next(self._versions)
            )
        read = partial(self.matrices, side, extents)
        return Capture(side, version, side.is_constant, shown or self._types[side.tensor], read)

    def computed(self, key: Hashable, stack: Array) -> Capture:
        return Capture(key, next(self._versions), False, type_of(stack), stack.view)

    def matrices(self, side: Side, extents: Mapping[int, int]) -> Array:
        array = self.arrays[side.tensor]
        if side.zero_point:
            array = computable(array.astype(np.int64) if array.dtype.kind in "iu" else array)
            array = array - computable(self.arrays[side.zero_point])
        return side.reading.matrices(array, extents)

    def extents(self, *sides: Side, are_whole: bool = True) -> dict[int, int]:
        """IREE does not check dynamic sizes against each other, and would read past a tensor's end."""
        found: dict[int, int] = {}
        for side in sides:
            for loop, size in extents_of(side.reading.axes, self._shapes[side.tensor]).items():
                if found.setdefault(loop, size) != size and are_whole:
                    types = " and ".join(self._types[each.tensor] for each in sides)
                    raise RunError(f"a site gets {types}, whose shapes don't fit together")
        return found


@dataclass(frozen=True)
class ProductProbe:
    place: CallPlace
    sides: tuple[Side, Side]
    readers: Mapping[Side, int]  # how many of the model's sites have each side
    extents: dict[int, int]
    packed_types: list[str | None]
    is_unpacked: bool

    def calls(self, delivered: Delivered) -> Iterator[Call]:
        extents = self.extents | delivered.extents(*self.sides, are_whole=not self.is_unpacked)
        yield Call(
            self.place,
            [
                delivered.capture(side, extents, shown, is_shared=self.readers[side] > 1)
                for side, shown in zip(self.sides, self.packed_types, strict=True)
            ],
        )


@dataclass(frozen=True)
class AttentionProbe:
    places: list[CallPlace]  # the second, of the probabilities and the values, may be missing
    query: Side
    key: Side
    value: Side
    scale: Tensor
    mask: Side | None

    def calls(self, delivered: Delivered) -> Iterator[Call]:
        extents = delivered.extents(self.query, self.key, self.value, *filter(None, [self.mask]))
        yield Call(self.places[0], [delivered.capture(side, extents) for side in (self.query, self.key)])
        if len(self.places) == 1:
            return
        query, key = (delivered.matrices(side, extents) for side in (self.query, self.key))
        mask = delivered.matrices(self.mask, extents) if self.mask else None
        if mask is not None and mask.dtype.kind in "iu":
            mask = mask != 0
        weights = probabilities(query, key, float(delivered.arrays[self.scale]), mask)
        computed = delivered.computed(self.places[1], weights)
        yield Call(self.places[1], [computed, delivered.capture(self.value, extents)])


Probe = ProductProbe | AttentionProbe


class TracedValue(NamedTuple):
    """What one flow.tensor.trace delivers, and to whom."""

    probe: Probe
    varying: list[Tensor]
    weights: list[Tensor]  # they have their values only the first time
