"""Turns the tensors that a trace delivers into calls. It holds no MLIR, which a run outlives."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from trimtab.rank.arrays.elements import Array, computable, type_of
from trimtab.rank.capture.attention import probabilities
from trimtab.rank.capture.calls import Call, Capture, Place, RunError
from trimtab.rank.capture.contraction import Reading, extents_of


@dataclass(frozen=True)
class Tensor:
    number: int
    element: str


@dataclass(frozen=True)
class Side:
    """An operand. Sites that read one tensor in one way have equal sides."""

    tensor: Tensor
    reading: Reading
    zero_point: Tensor | None = None
    is_constant: bool = False
    site: int | None = None  # set where the reading depends on the site, as a convolution's windows do

    @property
    def tensors(self) -> list[Tensor]:
        return [self.tensor, self.zero_point] if self.zero_point else [self.tensor]


class Delivered:
    """The tensors of the call at hand, and what is remembered of earlier ones."""

    def __init__(self) -> None:
        self.arrays: dict[Tensor, Array] = {}
        self.shapes: dict[Tensor, tuple[int, ...]] = {}
        self._types: dict[Tensor, str] = {}
        self._versions: Counter[Side] = Counter()

    def add(self, tensor: Tensor, array: Array) -> None:
        self.arrays[tensor], self.shapes[tensor], self._types[tensor] = array, array.shape, type_of(array)

    def capture(
        self, side: Side, is_fresh: bool, extents: Mapping[int, int], shown: str | None = None
    ) -> Capture:
        self._versions[side] += is_fresh and not side.is_constant
        read = partial(self.matrices, side, extents)
        return Capture(side, self._versions[side], side.is_constant, shown or self._types[side.tensor], read)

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
            for loop, size in extents_of(side.reading.axes, self.shapes[side.tensor]).items():
                if found.setdefault(loop, size) != size and are_whole:
                    types = " and ".join(self._types[each.tensor] for each in sides)
                    raise RunError(f"a site gets {types}, whose shapes don't fit together")
        return found


@dataclass
class ProductProbe:
    places: list[Place]
    sides: tuple[Side, Side]
    fresh: list[Side]  # the others were delivered for an earlier site
    extents: dict[int, int]
    packed_types: list[str | None] = field(default_factory=list)
    is_unpacked: bool = False

    def calls(self, delivered: Delivered) -> Iterator[Call]:
        extents = self.extents | delivered.extents(*self.sides, are_whole=not self.is_unpacked)
        yield Call(
            self.places[0],
            [
                delivered.capture(side, side in self.fresh, extents, shown)
                for side, shown in zip(self.sides, self.packed_types, strict=True)
            ],
        )


@dataclass
class AttentionProbe:
    places: list[Place]  # the second, of the probabilities and the values, may be missing
    query: Side
    key: Side
    value: Side
    scale: Tensor
    mask: Side | None
    version: int = 0

    def calls(self, delivered: Delivered) -> Iterator[Call]:
        extents = delivered.extents(self.query, self.key, self.value, *filter(None, [self.mask]))
        yield Call(
            self.places[0], [delivered.capture(side, True, extents) for side in (self.query, self.key)]
        )
        if len(self.places) == 1:
            return
        query, key = (delivered.matrices(side, extents) for side in (self.query, self.key))
        mask = delivered.matrices(self.mask, extents) if self.mask else None
        if mask is not None and mask.dtype.kind in "iu":
            mask = mask != 0
        weights = probabilities(query, key, float(delivered.arrays[self.scale]), mask)
        self.version += 1
        computed = Capture(self.places[1], self.version, False, type_of(weights), lambda: weights)
        yield Call(self.places[1], [computed, delivered.capture(self.value, True, extents)])


Probe = ProductProbe | AttentionProbe


@dataclass(frozen=True)
class Trace:
    """What one flow.tensor.trace delivers. A site's last trace names its probe."""

    tensors: list[Tensor]
    probe: Probe | None = None
