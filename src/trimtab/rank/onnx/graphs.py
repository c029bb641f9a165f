"""Walks an ONNX graph, with the graphs inside its loops and branches."""

from collections.abc import Container, Iterator
from typing import Any

import onnx
from onnx import GraphProto, NodeProto, TensorProto


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [each.g for each in node.attribute if each.type == onnx.AttributeProto.GRAPH]


def all_graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for inner in subgraphs(node):
            yield from all_graphs(inner)


def all_nodes(graph: GraphProto) -> Iterator[NodeProto]:
    return (node for each in all_graphs(graph) for node in each.node)


def all_tensors(graph: GraphProto) -> Iterator[TensorProto]:
    for each in all_graphs(graph):
        yield from each.initializer
        sparse = [*each.sparse_initializer]
        for attribute in (attribute for node in each.node for attribute in node.attribute):
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors
            sparse += (
                [attribute.sparse_tensor] if attribute.HasField("sparse_tensor") else attribute.sparse_tensors
            )
        yield from (tensor for pair in sparse for tensor in (pair.values, pair.indices))


def stored_tensors(graph: GraphProto) -> dict[str, TensorProto]:
    """Of this graph alone: its initializers, and its Constant nodes."""
    constants = {
        node.output[0]: attribute.t
        for node in graph.node
        if node.op_type == "Constant"
        for attribute in node.attribute
        if attribute.name == "value"
    }
    return {each.name: each for each in graph.initializer} | constants


def feeding_nodes(graph: GraphProto, chosen: Container[str]) -> dict[str, frozenset[str | None]]:
    """For each chosen node of this graph, the nearest chosen ones that feed it. None is a graph's input."""
    stored = stored_tensors(graph)
    origins: dict[str, frozenset[str | None]] = {
        each.name: frozenset([None]) for each in graph.input if each.name not in stored
    }
    found = {}
    for node in graph.node:
        origin = frozenset(each for name in node.input for each in origins.get(name, ()))
        if node.name in chosen:
            found[node.name], origin = origin, frozenset([node.name])
        elif subgraphs(node):  # it may read any tensor
            origin = frozenset([None])
        if node.op_type not in ("Shape", "Size"):  # they pass on no values
            origins |= dict.fromkeys(node.output, origin)
    return found


def attributes_of(node: NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def input_at(node: NodeProto, index: int | None) -> str | None:
    """None for an optional input that is left out."""
    return (node.input[index] or None) if index is not None and index < len(node.input) else None


class UniqueNames:
    """Makes names that nothing in a graph has."""

    def __init__(self, graph: GraphProto) -> None:
        self._taken = {name for node in all_nodes(graph) for name in (node.name, *node.input, *node.output)}
        self._taken |= {
            each.name for inner in all_graphs(graph) for each in (*inner.input, *inner.initializer)
        }
        self._count = 0

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._count += 1
            name = f"{stem}_{self._count}"
        self._taken.add(name)
        return name
