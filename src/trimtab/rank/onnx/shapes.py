"""How each of ONNX's operators reads its two operands, given their shapes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from trimtab.rank.arrays.elements import Array
from trimtab.rank.capture.contraction import Shape, einsum_readings, matmul_readings, plain_axes, readings

Reader = Callable[[Array], Array]  # from a tensor to (matrices, vectors, width)
Arrangement = Callable[[Mapping[str, Any], Shape, Shape], tuple[Reader, Reader]]


def matmul(attributes: Mapping[str, Any], lhs: Shape, rhs: Shape) -> tuple[Reader, Reader]:
    """Gemm too."""

    def unbatched(side: str, tensor: Array) -> Array:
        """FusedMatMul's transBatch puts the first axis after the batch's, and comes before any transpose."""
        return np.moveaxis(tensor, 0, -2) if attributes.get(f"transBatch{side}") else tensor

    first, second = matmul_readings(
        unbatched("A", np.broadcast_to(0, lhs)).shape,
        unbatched("B", np.broadcast_to(0, rhs)).shape,
        bool(attributes.get("transA")),
        bool(attributes.get("transB")),
    )
    return (
        lambda tensor: first.matrices(unbatched("A", tensor)),
        lambda tensor: second.matrices(unbatched("B", tensor)),
    )


def einsum(attributes: Mapping[str, Any], lhs: Shape, rhs: Shape) -> tuple[Reader, Reader]:
    first, second = einsum_readings(*einsum_terms(attributes), lhs, rhs)
    return first.matrices, second.matrices


def einsum_terms(attributes: Mapping[str, Any]) -> tuple[str, str, str]:
    inputs, arrow, output = (
        attributes.get("equation", b"").decode(errors="replace").replace(" ", "").partition("->")
    )
    left, _, right = inputs.partition(",")
    once = "".join(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
    return left, right, output if arrow else f"...{once}"


def convolution(attributes: Mapping[str, Any], image: Shape, kernel: Shape) -> tuple[Reader, Reader]:
    """A matrix for each group: a row for each patch of the image, and a column for each filter."""
    groups, window = attributes.get("group", 1), kernel[2:]
    strides, dilations = (attributes.get(name) or [1] * len(window) for name in ("strides", "dilations"))
    batch, group, channel, filter = range(4)
    positions, taps = range(4, 4 + len(window)), range(4 + len(window), 4 + 2 * len(window))
    sliding = tuple(zip(zip(positions, strides, strict=True), zip(taps, dilations, strict=True), strict=True))
    patches, filters = readings(
        plain_axes([batch, group, channel]) + sliding,
        plain_axes([group, filter, channel, *taps]),
        [batch, group, filter, *positions],
    )
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(window, dilations, strict=True)]
    is_channels_last = attributes.get("channels_last")  # of the image only: the filters stay as they are
    sizes = image[1:-1] if is_channels_last else image[2:]
    padding = [(0, 0), (0, 0), *_padding(attributes, sizes, spans, strides)]

    def read_patches(tensor: Array) -> Array:
        tensor = np.moveaxis(tensor, -1, 1) if is_channels_last else tensor
        return patches.matrices(
            _grouped(np.pad(tensor, padding), 1, groups), dict(zip(taps, window, strict=True))
        )

    return read_patches, lambda tensor: filters.matrices(_grouped(tensor, 0, groups))


def transposed_convolution(
    attributes: Mapping[str, Any], image: Shape, kernel: Shape
) -> tuple[Reader, Reader]:
    """Each pixel's channels make a whole patch of the output, and the patches are then added."""
    groups, spatial = attributes.get("group", 1), len(image) - 2
    batch, group, channel, filter = range(4)
    positions, taps = range(4, 4 + spatial), range(4 + spatial, 4 + 2 * spatial)
    pixels, filters = readings(
        plain_axes([batch, group, channel, *positions]),
        plain_axes([group, channel, filter, *taps]),
        [batch, group, filter, *positions, *taps],
    )
    return (
        lambda tensor: pixels.matrices(_grouped(tensor, 1, groups)),
        lambda tensor: filters.matrices(_grouped(tensor, 0, groups)),
    )


def _grouped(tensor: Array, axis: int, groups: int) -> Array:
    shape = tensor.shape
    return tensor.reshape(*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])


def _padding(
    attributes: Mapping[str, Any], sizes: Shape, spans: Sequence[int], strides: Sequence[int]
) -> list[tuple[int, int]]:
    rule = attributes.get("auto_pad", b"")
    if not rule.startswith(b"SAME"):
        pads = attributes.get("pads") or [0] * 2 * len(sizes)
        return list(zip(pads[: len(sizes)], pads[len(sizes) :], strict=True))
    totals = [
        max(0, (size - 1) // stride * stride + span - size)
        for size, span, stride in zip(sizes, spans, strides, strict=True)
    ]
    halves = [(total // 2, total - total // 2) for total in totals]
    return halves if rule == b"SAME_UPPER" else [(more, less) for less, more in halves]
