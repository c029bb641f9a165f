"""A site's layer is its node's name, so each node needs one of its own."""

from collections import Counter

from onnx import GraphProto, NodeProto

from trimtab.rank.onnx.graphs import UniqueNames, all_graphs, all_nodes, stored_tensors
from trimtab.rank.onnx.sites import operands_of

_PASS_WEIGHTS_ON = ("Identity", "Transpose", "Reshape", "Cast", "DequantizeLinear")


def name_nodes(graph: GraphProto) -> dict[str, str]:
    """A node with no name of its own takes its weight's, or else is numbered, as `MatMul_3`.

    Gives the numbered name of each that took its weight's, since --site matches that too.
    """
    stored = {name for each in all_graphs(graph) for name in stored_tensors(each)}
    sources = {
        output: node.input[0]
        for node in all_nodes(graph)
        if node.op_type in _PASS_WEIGHTS_ON and node.input
        for output in node.output
    }

    def weight_of(node: NodeProto) -> str | None:
        for name in reversed(operands_of(node)):
            passed = set()  # a corrupt graph may have a cycle
            while name in sources and name not in passed:
                passed.add(name)
                name = sources[name]
            if name in stored and isinstance(name, str):
                return name
        return None

    names, seen, numbered = UniqueNames(graph), set(), {}
    taken, uses = {node.name for node in all_nodes(graph)}, Counter[str]()
    for index, node in enumerate(all_nodes(graph)):
        if not isinstance(node.name, str) or not node.name or node.name in seen:  # bytes, if it isn't UTF-8
            node.name = by_number = names.fresh(f"{node.op_type}_{index}")
            if weight := weight_of(node):
                name = weight
                while name in taken:
                    uses[weight] += 1
                    name = f"{weight}#{uses[weight] + 1}"
                node.name, numbered[name] = name, by_number
            taken.add(node.name)
        seen.add(node.name)
    return numbered
