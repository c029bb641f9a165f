"""Makes a graph give out its sites' operands.

Those in the main graph become outputs. A loop or a branch can't give out a tensor of its own, so each
carries a tape: a sequence of float64 tensors, to which a site adds its number and then its operands.
"""

from collections import ChainMap
from dataclasses import dataclass, field

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from trimtab.base.model.rank import Skipped
from trimtab.rank.onnx.file import opset_of
from trimtab.rank.onnx.graphs import UniqueNames, all_nodes, stored_tensors, subgraphs
from trimtab.rank.onnx.sites import NodeSite, recognise

NO_SITE = -1  # starts each subgraph's part of a tape, so that a branch with no site has an output too

_SEQUENCES_OPSET = 13
_UNSTEADY = ("Random", "Bernoulli", "Multinomial", "Dropout")

Stored = ChainMap[str, TensorProto]


@dataclass(frozen=True)
class Exposed:
    site: NodeSite
    stored: Stored  # what it can read from the file
    taped: list[str] = field(default_factory=list)


class Exposure:
    def __init__(self, model: ModelProto) -> None:
        """Changes `model`."""
        self.skipped: list[Skipped] = []
        self.steps: list[Exposed | str] = []  # the main graph's sites and tapes, in order
        self.inner: list[Exposed] = []  # by the number that a tape gives
        self._names, self._scopes = UniqueNames(model.graph), 0
        self._has_sequences = opset_of(model) >= _SEQUENCES_OPSET
        self._main(model.graph)

    @property
    def sites(self) -> list[NodeSite]:
        return [each.site for each in (*self.steps, *self.inner) if isinstance(each, Exposed)]

    def wanted(self, *, is_first: bool) -> list[str]:
        """The values to fetch. Weights that the graph computes are needed only once."""
        names = []
        for step in self.steps:
            if isinstance(step, str):
                names.append(step)
            else:
                needed = step.site.always + (step.site.once if is_first else [])
                names += [name for name in needed if name not in step.stored]
        return list(dict.fromkeys(names))

    def _main(self, graph: GraphProto) -> None:
        stored = ChainMap(stored_tensors(graph))
        constants, matrices = {*stored}, _matrices(stored)
        starts = []
        for node in graph.node:
            is_steady = not subgraphs(node) and not node.op_type.startswith(_UNSTEADY)
            if is_steady and all(name in constants for name in node.input if name):
                constants.update(node.output)
            self.steps += [Exposed(site, stored) for site in self._sites(node, constants, matrices, 0)]
            if self._can_tape(node):
                starts.append(self._node("SequenceEmpty", [], dtype=TensorProto.DOUBLE))
                self.steps.append(self._through(node, starts[-1].output[0], stored))
        for start in starts:
            graph.node.insert(0, start)
        present = {each.name for each in (*graph.input, *graph.output)}
        graph.output.extend(
            helper.make_empty_tensor_value_info(name)
            for name in self.wanted(is_first=True)
            if name not in present
        )

    def _sites(self, node: NodeProto, constants: set[str], matrices: set[str], scope: int) -> list[NodeSite]:
        found = list(recognise(node, constants, matrices, scope))
        self.skipped += [each for each in found if isinstance(each, Skipped)]
        return [each for each in found if not isinstance(each, Skipped)]

    def _can_tape(self, node: NodeProto) -> bool:
        """Lists the sites inside as skipped, if not."""
        inside = [each for graph in subgraphs(node) for each in all_nodes(graph)]
        if not any(any(recognise(each, (), (), 0)) for each in inside):
            return False
        if node.op_type in ("Loop", "If") and self._has_sequences:
            return True
        where = (
            f"a {node.op_type}"
            if self._has_sequences
            else f"a subgraph of an opset before {_SEQUENCES_OPSET}"
        )
        for site in (site for each in inside for site in self._sites(each, set(), set(), 0)):
            self.skipped += [
                place.skipped(f"it is inside {where}; try --runtime iree") for place in site.places
            ]
        return False

    def _through(self, node: NodeProto, tape: str, stored: Stored) -> str:
        """Threads a tape through a Loop or an If, and gives its name afterwards."""
        after = self._names.fresh("tape")
        if node.op_type == "If":
            for branch in subgraphs(node):
                branch.output.append(_tape_type(self._record(branch, tape, stored)))
            node.output.append(after)
            return after
        [body], inner = subgraphs(node), self._names.fresh("tape")
        carried = len(body.input) - 2  # after the count and the condition
        node.input.extend([*[""] * (carried + 2 - len(node.input)), tape])
        body.input.append(_tape_type(inner))
        body.output.insert(1 + carried, _tape_type(self._record(body, inner, stored)))
        node.output.insert(carried, after)
        return after

    def _record(self, graph: GraphProto, tape: str, outer: Stored) -> str:
        stored, nodes = outer.new_child(stored_tensors(graph)), list[NodeProto]()
        self._scopes += 1
        scope = self._scopes

        def append(tape: str, number: int, names: list[str]) -> str:
            sources = [
                self._node("Constant", [], value=numpy_helper.from_array(np.array(number, np.float64)))
            ]
            sources += [self._node("Cast", [name], to=TensorProto.DOUBLE) for name in names]
            for source in sources:
                nodes.extend([source, self._node("SequenceInsert", [tape, source.output[0]])])
                tape = nodes[-1].output[0]
            return tape

        tape = append(tape, NO_SITE, [])
        for node in graph.node:
            for site in self._sites(node, {*stored}, set(), scope):
                names = [name for name in site.always if name not in stored]
                self.inner.append(Exposed(site, stored, names))
                tape = append(tape, len(self.inner) - 1, names)
            if self._can_tape(node):
                tape = self._through(node, tape, stored)
            nodes.append(node)
        graph.ClearField("node")
        graph.node.extend(nodes)
        return tape

    def _node(self, op: str, inputs: list[str], **attributes: object) -> NodeProto:
        return helper.make_node(op, inputs, [self._names.fresh("tape")], **attributes)  # type: ignore[arg-type]


def _matrices(stored: Stored) -> set[str]:
    return {name for name, tensor in stored.items() if len(tensor.dims) == 2}


def _tape_type(name: str) -> ValueInfoProto:
    return helper.make_tensor_sequence_value_info(name, TensorProto.DOUBLE, None)
