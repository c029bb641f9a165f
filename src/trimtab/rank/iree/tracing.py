"""Puts flow.tensor.trace operations in a module, with keys that index the list of what they deliver."""

from collections.abc import Sequence
from typing import NamedTuple

from iree.compiler import ir
from iree.compiler.dialects import arith, flow, scf, util

from trimtab.rank.arrays.elements import dtype_named
from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation, Value
from trimtab.rank.iree.probes import Probe, Tensor, Trace

KEY_PREFIX = "trimtab."

_HOST = (
    "util.func",
    "util.initializer",
    "scf.for",
    "scf.if",
    "scf.while",
    "scf.index_switch",
    "scf.execute_region",
    "builtin.module",
)


class Wanted(NamedTuple):
    value: Value
    is_unsigned: bool


def trace_point(operation: Operation, values: Sequence[Value]) -> Operation | None:
    """Where the host can trace these operands. None if they exist only inside a dispatch."""
    region = operation.parent
    if region.name == "flow.dispatch.region":
        if any(mlir.producer(value) in mlir.children(region) for value in values):
            return None
        operation = region
    parent = operation.parent
    while parent is not None and parent.name in _HOST:
        parent = parent.parent
    return operation if parent is None else None


class Tracer:
    def __init__(self, module: Operation) -> None:
        self.traces: list[Trace] = []
        self._module = module
        self._tensors: dict[Wanted, Tensor] = {}
        self._wanted: list[Wanted] = []

    def tensor(self, value: Value, is_unsigned: bool = False) -> Tensor:
        wanted = Wanted(value, is_unsigned)
        if wanted not in self._tensors:
            element = _traced_element(mlir.element_of(value))
            is_unsigned = is_unsigned and element != "i1" and element.startswith("i")
            self._tensors[wanted] = Tensor(len(self._wanted), f"u{element}" if is_unsigned else element)
            self._wanted.append(wanted)
        return self._tensors[wanted]

    def trace(self, before: Operation, tensors: list[Tensor], probe: Probe) -> None:
        with ir.InsertionPoint(before), before.location:
            self._emit(Trace(tensors, probe))

    def trace_once(self, before: Operation, tensors: list[Tensor]) -> None:
        """A trace copies its tensors, which for weights would cost more than the model."""
        flag, name = ir.IntegerType.get_signless(1), f"__trimtab_untraced_{len(self.traces)}"
        with ir.InsertionPoint.at_block_begin(self._module.regions[0].blocks[0]):
            initial = ir.BoolAttr.get(True)
            util.GlobalOp(
                name, ir.TypeAttr.get(flag), sym_visibility="private", is_mutable=True, initial_value=initial
            )
        with ir.InsertionPoint(before), before.location:
            branch = scf.IfOp(util.GlobalLoadOp(flag, name).result)
            with ir.InsertionPoint(branch.then_block):
                self._emit(Trace(tensors))
                util.GlobalStoreOp(arith.constant(flag, 0), name)
                scf.YieldOp([])

    def _emit(self, trace: Trace) -> None:
        values = [_traceable(self._wanted[tensor.number]) for tensor in trace.tensors]
        index = ir.IndexType.get()
        sizes = [
            ir.Operation.create("tensor.dim", [index], [value, arith.constant(index, axis)]).result
            for value in values
            for axis, size in enumerate(mlir.shape_of(value))
            if size < 0
        ]
        flow.TensorTraceOp(f"{KEY_PREFIX}{len(self.traces)}", values, sizes)
        self.traces.append(trace)


def _traced_element(element: str) -> str:
    """A type that NumPy lacks, such as i4, is widened first."""
    return element if dtype_named(element) is not None else "i32" if element.startswith("i") else "f32"


def _traceable(wanted: Wanted) -> Value:
    value, element = wanted.value, mlir.element_of(wanted.value)
    if not mlir.is_tensor(value):
        value = flow.TensorSplatOp(ir.RankedTensorType.get([], value.type), value, []).result
    if (traced := _traced_element(element)) == element:
        return value
    widen = "arith.extf" if traced == "f32" else "arith.extui" if wanted.is_unsigned else "arith.extsi"
    result = ir.RankedTensorType.get(mlir.shape_of(value), ir.Type.parse(traced))
    return ir.Operation.create(widen, [result], [value]).result
