"""Recognises the nodes that are sites, and makes calls of their tensors."""

from collections.abc import Container, Hashable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from onnx import NodeProto

from trimtab.base.model.rank import Skipped
from trimtab.rank.arrays.elements import Array, computable, type_of
from trimtab.rank.capture.attention import SCORES, VALUES, probabilities
from trimtab.rank.capture.calls import Call, CallPlace, Capture
from trimtab.rank.onnx import shapes
from trimtab.rank.onnx.graphs import attributes_of, input_at


class _Inputs(NamedTuple):
    """Of one operand, by their places among a node's."""

    tensor: int
    zero_point: int | None = None
    scale: int | None = None


_FLOAT = (_Inputs(0), _Inputs(1))
_INTEGER = (_Inputs(0, 2), _Inputs(1, 3))
_LINEAR = (_Inputs(0, 2, 1), _Inputs(3, 5, 4))
_PRODUCTS: dict[str, tuple[shapes.Arrangement, tuple[_Inputs, _Inputs]]] = {
    **dict.fromkeys(["MatMul", "Gemm", "FusedMatMul", "FusedGemm"], (shapes.matmul, _FLOAT)),
    **dict.fromkeys(["QLinearMatMul", "QGemm"], (shapes.matmul, _LINEAR)),
    "MatMulInteger": (shapes.matmul, _INTEGER),
    "MatMulIntegerToFloat": (shapes.matmul, (_Inputs(0, 4, 2), _Inputs(1, 5, 3))),
    "DynamicQuantizeMatMul": (shapes.matmul, (_Inputs(0), _Inputs(1, 3, 2))),
    "Einsum": (shapes.einsum, _FLOAT),
    **dict.fromkeys(["Conv", "FusedConv"], (shapes.convolution, _FLOAT)),
    "ConvInteger": (shapes.convolution, _INTEGER),
    "QLinearConv": (shapes.convolution, _LINEAR),
    "ConvTranspose": (shapes.transposed_convolution, _FLOAT),
}
_MULTIPLIES_INSIDE = ("MatMul", "Gemm", "Conv", "Attention", "LSTM", "GRU", "RNN", "MoE")


class Tensors(Protocol):
    """Those of one call of a site."""

    @property
    def version(self) -> int: ...

    def outline(self, name: str) -> Array:
        """It has the shape and the type, and perhaps not the values."""

    def array(self, name: str) -> Array: ...


@dataclass(frozen=True)
class _Factor:
    tensor: str
    zero_point: str | None
    scale: str | None
    channels: int  # the axis that a zero point or a scale runs along, if it is a vector

    @property
    def names(self) -> list[str]:
        return [name for name in (self.tensor, self.zero_point, self.scale) if name]

    def values(self, tensors: Tensors) -> Array:
        array = tensors.array(self.tensor)
        if self.zero_point:
            array = computable(array).astype(np.float32) - self._along(
                tensors.array(self.zero_point), array.ndim
            )
        return computable(array) * self._along(tensors.array(self.scale), array.ndim) if self.scale else array

    def _along(self, parameter: Array, rank: int) -> Array:
        parameter = computable(parameter).astype(np.float32)
        if parameter.size == 1:
            return parameter.reshape(())
        return (
            parameter.reshape(-1, *[1] * (rank - 1 - self.channels % rank))
            if parameter.ndim == 1
            else parameter
        )


class ProductSite:
    def __init__(
        self, node: NodeProto, constants: Container[str], matrices: Container[str], scope: int
    ) -> None:
        """`matrices` are the weights of two dimensions. `scope` tells apart the graphs that share names."""
        self.places = [CallPlace(node.name, node.op_type, layer=node.name)]
        self._attributes = attributes_of(node)
        self._arrange, inputs = _PRODUCTS[node.op_type]
        flips = [bool(self._attributes.get(name)) for name in ("transA", "transB")]
        channels = (
            (-1 if flips[0] else -2, -2 if flips[1] else -1) if self._arrange is shapes.matmul else (1, 0)
        )
        self._factors = [
            _Factor(
                node.input[each.tensor], input_at(node, each.zero_point), input_at(node, each.scale), axis
            )
            for each, axis in zip(inputs, channels, strict=True)
        ]
        self._are_constant = [all(name in constants for name in each.names) for each in self._factors]
        # Against a matrix, an operand is read the same way at any site: as for a layer's Q, K and V.
        is_shared = self._arrange is shapes.matmul and any(each.tensor in matrices for each in self._factors)
        self._keys: list[Hashable] = [
            (scope, factor, side) if is_shared else (self.places[0], side)
            for side, factor in enumerate(self._factors)
        ]
        if self._arrange is shapes.convolution and self._are_constant[1]:  # so that its parameters count once
            self._keys[1] = (scope, self._factors[1], "filters", self._attributes.get("group", 1))
        pairs = list(zip(self._factors, self._are_constant, strict=True))
        self.once = [name for factor, is_constant in pairs if is_constant for name in factor.names]
        self.always = [name for factor, is_constant in pairs if not is_constant for name in factor.names]

    def calls(self, tensors: Tensors) -> Iterator[Call]:
        lhs, rhs = (tensors.outline(each.tensor) for each in self._factors)
        readers = self._arrange(self._attributes, lhs.shape, rhs.shape)

        def capture(side: int, outline: Array) -> Capture:
            is_constant = self._are_constant[side]
            return Capture(
                self._keys[side],
                0 if is_constant else tensors.version,
                is_constant,
                type_of(outline),
                lambda: readers[side](self._factors[side].values(tensors)),
            )

        yield Call(self.places[0], [capture(0, lhs), capture(1, rhs)])


class AttentionSite:
    """Query heads that share a key head are rows of one matrix."""

    def __init__(self, node: NodeProto) -> None:
        self.places = [
            CallPlace(f"{node.name}:{part}", node.op_type, layer=node.name) for part in (SCORES, VALUES)
        ]
        self._attributes = attributes_of(node)
        self._inputs = [input_at(node, index) for index in range(6)]
        self.once: list[str] = []
        self.always = [name for name in self._inputs if name]
        windows = (self._attributes.get(f"{side}_window_size", -1) for side in ("left", "right"))
        self.is_plain = not input_at(node, 6) and all(size < 0 for size in windows)

    def calls(self, tensors: Tensors) -> Iterator[Call]:
        given: list[Any] = [tensors.array(name) if name else None for name in self._inputs]
        query = self._by_head(given[0], "q_num_heads")
        key, value = (self._by_head(given[index], "kv_num_heads", given[index + 3]) for index in (1, 2))

        def call(place: CallPlace, *operands: Array) -> Call:
            batch, heads = key.shape[:2]
            stacks = [
                each.reshape(batch * heads, each.shape[1] // heads * each.shape[2], each.shape[3])
                for each in operands
            ]
            return Call(
                place,
                [
                    Capture((place, side), tensors.version, False, type_of(operands[side]), stack.view)
                    for side, stack in enumerate(stacks)
                ],
            )

        yield call(self.places[0], query, key)
        if len(self.places) > 1:
            past = 0 if given[4] is None else given[4].shape[2]
            weights = probabilities(
                query,
                np.repeat(key, query.shape[1] // key.shape[1], axis=1),
                self._attributes.get("scale", query.shape[3] ** -0.5),
                self._bias(given[3], query.shape[2], key.shape[2], past),
                self._attributes.get("softcap", 0.0),
            )
            yield call(self.places[1], weights, value.swapaxes(2, 3))

    def _by_head(self, tensor: Array, count: str, past: Array | None = None) -> Array:
        if tensor.ndim == 3:
            heads = self._attributes[count]
            tensor = tensor.reshape(*tensor.shape[:2], heads, tensor.shape[2] // heads).swapaxes(1, 2)
        return tensor if past is None else np.concatenate([past, tensor], axis=2)

    def _bias(self, mask: Array | None, queries: int, keys: int, past: int) -> Array:
        bias = np.zeros((queries, keys))
        if self._attributes.get("is_causal"):
            bias[~np.tri(queries, keys, past, dtype=bool)] = -np.inf
        if mask is None:
            return bias
        added = np.where(mask, 0.0, -np.inf) if mask.dtype == bool else computable(mask).astype(np.float64)
        missing = [(0, 0)] * (added.ndim - 1) + [(0, keys - added.shape[-1])]
        return bias + np.pad(added, missing, constant_values=-np.inf)


NodeSite = ProductSite | AttentionSite


def operands_of(node: NodeProto) -> list[str]:
    """The two tensors that a node multiplies, if it is a product."""
    inputs = _PRODUCTS[node.op_type][1] if node.op_type in _PRODUCTS else ()
    return [name for each in inputs if (name := input_at(node, each.tensor))]


def recognise(
    node: NodeProto, constants: Container[str], matrices: Container[str], scope: int
) -> Iterator[NodeSite | Skipped]:
    place, attributes = CallPlace(node.name, node.op_type, layer=node.name), attributes_of(node)
    if node.op_type == "Einsum":
        left, right, output = shapes.einsum_terms(attributes)
        if len(node.input) > 2:
            yield place.skipped("the runtime chooses the order in which its operands are multiplied")
        if len(node.input) != 2 or not ({*left} & {*right}) - {*output, "."}:
            return
    if node.op_type in _PRODUCTS and node.domain in ("", "ai.onnx", "com.microsoft"):
        yield ProductSite(node, constants, matrices, scope)
    elif node.op_type == "Attention" and node.domain in ("", "ai.onnx"):
        site = AttentionSite(node)
        if not site.is_plain:
            yield site.places.pop().skipped(
                "its scores are masked by a window or by lengths, inside the node"
            )
        yield site
    elif any(part in node.op_type for part in _MULTIPLIES_INSIDE):
        yield place.skipped(
            "its matrices exist only inside the node; export the model without fusing or packing it"
        )
