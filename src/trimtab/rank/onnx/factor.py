"""Replaces a node that multiplies by a weight with two nodes, which multiply by its factors."""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from trimtab.rank.arrays.elements import Array, count_nonfinite, fingerprint, widened
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.graphs import UniqueNames, all_graphs, all_nodes, attributes_of, stored_tensors


class UnfactorableError(Exception):
    """Its message is the reason."""


@dataclass(frozen=True)
class Weight:
    node: NodeProto
    side: int  # which of the node's inputs it is
    tensor: Array
    is_transposed: bool  # whether the tensor's first axis is the one that is summed

    @property
    def matrix(self) -> Array:
        """(outputs, width), as the analysis reads it."""
        return self.tensor.T if self.is_transposed else self.tensor.reshape(len(self.tensor), -1)

    def laid_out(self, matrix: Array) -> Array:
        """Another matrix, as the node takes it."""
        return np.ascontiguousarray(matrix.T if self.is_transposed else matrix.reshape(self.tensor.shape))


def factors(matrix: Array, rank: int, directions: Array | None) -> tuple[Array, Array]:
    """(outputs, rank) and (rank, width): by the truncated SVD, or through the activations' directions."""
    wide = widened(matrix)
    basis = (
        np.linalg.svd(wide, full_matrices=False)[2][:rank] if directions is None else directions[:, :rank].T
    )
    return (wide @ basis.T).astype(matrix.dtype), basis.astype(matrix.dtype)


class Factoring:
    def __init__(self, file: OnnxFile) -> None:
        self.model = onnx.ModelProto()
        self.model.CopyFrom(file.model)
        self._file, self._graph = file, self.model.graph
        self._names = UniqueNames(self._graph)
        self._stored = stored_tensors(self._graph)
        self._producers = {name: node for node in self._graph.node for name in node.output}
        self._replaced: set[str] = set()
        self._added: dict[bytes, str] = {}  # so that tied weights stay tied

    def weight(self, layer: str) -> Weight:
        node = next((each for each in self._graph.node if each.name == layer), None)
        if node is None:
            raise UnfactorableError("it is not a node of the main graph")
        if node.op_type not in ("MatMul", "Gemm", "Conv"):
            raise UnfactorableError("only MatMul, Gemm and Conv are factored")
        attributes = attributes_of(node)
        for side in (1, 0) if node.op_type == "MatMul" else (1,):
            if (tensor := self._stored_value(node.input[side])) is None:
                continue
            if tensor.dtype.kind in "iub":
                raise UnfactorableError("its weight is of integers")
            if attributes.get("group", 1) != 1 or (node.op_type != "Conv" and tensor.ndim != 2):
                raise UnfactorableError("its weight is not one matrix")
            if not tensor.size or count_nonfinite(tensor):
                raise UnfactorableError("its weight is empty, or holds NaN or infinity")
            return Weight(
                node, side, tensor, node.op_type != "Conv" and side == 1 and not attributes.get("transB")
            )
        raise UnfactorableError("it has no weight that is stored as it is used")

    def replace(self, weight: Weight, outer: Array, inner: Array) -> None:
        node, attributes = weight.node, attributes_of(weight.node)
        data, middle = node.input[1 - weight.side], self._names.fresh(f"{node.name}/reduced")
        first, second = dict(attributes), dict(attributes)
        if node.op_type == "Conv":
            window = weight.tensor.shape[2:]
            inner, outer = (
                inner.reshape(-1, *weight.tensor.shape[1:]),
                outer.reshape(*outer.shape, *[1] * len(window)),
            )
            second = {}
        elif weight.is_transposed:
            inner, outer = inner.T, outer.T
        first.pop("alpha", None)
        second.pop("transA", None)
        order = 1 if weight.side else -1
        first_inputs = [data, self._add(f"{node.name}/inner", inner)][::order]
        second_inputs = [*[middle, self._add(f"{node.name}/outer", outer)][::order], *node.input[2:]]
        if node.op_type == "Gemm":  # before opset 11, it must have a bias
            first_inputs.append(self._add(f"{node.name}/zero", np.zeros(1, inner.dtype)))
        index = next(index for index, each in enumerate(self._graph.node) if each.name == node.name)
        self._replaced.add(node.input[weight.side])
        reduce = helper.make_node(
            node.op_type, first_inputs, [middle], self._names.fresh(f"{node.name}/reduce"), **first
        )
        node.CopyFrom(helper.make_node(node.op_type, second_inputs, list(node.output), node.name, **second))
        self._graph.node.insert(index, reduce)

    def as_input(self, weight: Weight) -> str:
        """Makes the node take its weight from a new input of the model, and gives that input's name."""
        name = self._names.fresh(f"{weight.node.name}/weight")
        element = helper.np_dtype_to_tensor_dtype(weight.tensor.dtype)
        self._graph.input.append(helper.make_tensor_value_info(name, element, weight.tensor.shape))
        self._replaced.add(weight.node.input[weight.side])
        weight.node.input[weight.side] = name
        return name

    def finish(self) -> onnx.ModelProto:
        """Drops the weights that nothing uses any more."""
        while self._replaced:
            used = {name for node in all_nodes(self._graph) for name in node.input}
            used |= {each.name for graph in all_graphs(self._graph) for each in graph.output}
            unused, self._replaced = self._replaced - used, set()
            for name in unused & self._producers.keys():
                self._replaced.update(self._producers[name].input)
                self._graph.node.remove(self._producers[name])
            for values in (self._graph.initializer, self._graph.input, self._graph.value_info):
                for index in reversed([index for index, each in enumerate(values) if each.name in unused]):
                    del values[index]
        return self.model

    def _stored_value(self, name: str) -> Array | None:
        if name in self._stored:
            return self._file.array(self._stored[name])
        node = self._producers.get(name)
        if node is None or node.op_type not in ("Identity", "Transpose"):
            return None
        source = self._stored_value(node.input[0])
        return (
            source
            if source is None or node.op_type == "Identity"
            else source.transpose(attributes_of(node).get("perm"))
        )

    def _add(self, stem: str, array: Array) -> str:
        if (key := fingerprint(array)) not in self._added:
            self._added[key] = name = self._names.fresh(stem)
            self._graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
            if self.model.ir_version < 4:  # every initializer was an input too
                stored = self._graph.initializer[-1]
                self._graph.input.append(helper.make_tensor_value_info(name, stored.data_type, array.shape))
        return self._added[key]
