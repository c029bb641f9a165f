"""Reads the operands of any sum of products as matrices, from how its loops index them.

That covers matmuls, transposed or packed, einsums and convolutions alike.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trimtab.rank.arrays.elements import Array
from trimtab.rank.capture.calls import RunError

Shape = tuple[int, ...]
Axis = tuple[tuple[int, int], ...]  # its index is the sum of loop × step over these; with none, it is 0
Axes = tuple[Axis, ...]


def plain_axes(loops: Iterable[int | None]) -> Axes:
    return tuple(() if loop is None else ((loop, 1),) for loop in loops)


def loops_of(axes: Axes) -> list[int]:
    return list(dict.fromkeys(loop for axis in axes for loop, _ in axis))


def plain_loop(axis: Axis) -> int | None:
    """The loop that runs over the whole axis, if one does."""
    return axis[0][0] if len(axis) == 1 and axis[0][1] == 1 else None


def extents_of(axes: Axes, shape: Sequence[int]) -> dict[int, int]:
    """A negative size is one that isn't known."""
    pairs = zip(map(plain_loop, axes), shape, strict=True)
    return {loop: size for loop, size in pairs if loop is not None and size >= 0}


@dataclass(frozen=True)
class MatrixReading:
    """How one operand's loops group into (matrices, vectors, width)."""

    axes: Axes
    batch: tuple[int, ...]
    free: tuple[int, ...]
    summed: tuple[int, ...]

    @property
    def has_windows(self) -> bool:
        return any(axis and plain_loop(axis) is None for axis in self.axes)

    def matrices(self, tensor: Array, known: Mapping[int, int] | None = None) -> Array:
        """`known` gives the extents that the tensor's shape doesn't, such as a window's."""
        extents = {**(known or {}), **extents_of(self.axes, tensor.shape)}
        strides: Counter[int] = Counter()
        for axis, size, stride in zip(self.axes, tensor.shape, tensor.strides, strict=True):
            _fit(axis, size, extents)
            for loop, step in axis:
                strides[loop] += step * stride
        groups = (self.batch, self.free, self.summed)
        order = [loop for group in groups for loop in group]
        spread = np.lib.stride_tricks.as_strided(
            tensor, [extents[loop] for loop in order], [strides[loop] for loop in order], writeable=False
        )
        return spread.reshape([math.prod(extents[loop] for loop in group) for group in groups])


def readings(lhs: Axes, rhs: Axes, output: Collection[int]) -> tuple[MatrixReading, MatrixReading]:
    """Both take the batch and the summed loops in the RHS's order."""
    left, right = loops_of(lhs), loops_of(rhs)
    batch = tuple(loop for loop in right if loop in left and loop in output)
    summed = [loop for loop in dict.fromkeys(right + left) if loop not in output]

    def reading(axes: Axes, loops: list[int]) -> MatrixReading:
        free = tuple(loop for loop in loops if loop in output and loop not in batch)
        return MatrixReading(axes, batch, free, tuple(loop for loop in summed if loop in loops))

    return reading(lhs, left), reading(rhs, right)


def matmul_readings(
    lhs: Shape, rhs: Shape, flip_lhs: bool = False, flip_rhs: bool = False
) -> tuple[MatrixReading, MatrixReading]:
    """As NumPy and ONNX multiply: with vectors, and with batches that broadcast."""
    left = "k" if len(lhs) == 1 else "...km" if flip_lhs else "...mk"
    right = "k" if len(rhs) == 1 else "...nk" if flip_rhs else "...kn"
    return einsum_readings(left, right, "...mn", lhs, rhs)


def einsum_readings(
    left: str, right: str, output: str, lhs: Shape, rhs: Shape
) -> tuple[MatrixReading, MatrixReading]:
    """A letter's loop is its code. Those of an ellipsis are negative, and count from its end."""

    def loops(term: str, rank: int) -> list[int]:
        spread = range(len(term.replace("...", "")) - rank, 0)
        return [
            loop
            for part in re.findall(r"\.\.\.|.", term)
            for loop in (spread if part == "..." else [ord(part)])
        ]

    kept = loops(output, len(output) + len(lhs) + len(rhs))

    def axes(term: str, shape: Shape) -> Axes:
        pairs = zip(loops(term, len(shape)), shape, strict=True)
        return plain_axes(None if size == 1 else loop for loop, size in pairs)  # it may be broadcast

    return readings(axes(left, lhs), axes(right, rhs), kept)


def _fit(axis: Axis, size: int, extents: dict[int, int]) -> None:
    """Gives a loop of unknown extent all the room there is, and lets no view reach past its tensor."""
    room = size - 1 - sum(step * (extents[loop] - 1) for loop, step in axis if loop in extents)
    for loop, step in axis:
        if loop not in extents:
            extents[loop] = max(0, room // step + 1)
            room -= step * (extents[loop] - 1)
    if room < 0 and all(extents[loop] for loop, _ in axis):
        raise RunError("a convolution's window reaches past its input")
