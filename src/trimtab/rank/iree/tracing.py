"""Puts flow.tensor.trace operations in a module, with keys that index the list of what they deliver."""

from collections.abc import Sequence
from typing import NamedTuple

from iree.compiler import ir
from iree.compiler.dialects import arith, flow, util

from trimtab.rank.arrays.elements import dtype_named
from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation, Value
from trimtab.rank.iree.probes import Tensor, TracedValue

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


class IreeTracer:
    def __init__(self, module: Operation) -> None:
        self.traces: list[TracedValue] = []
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

    def trace(self, before: Operation, trace: TracedValue) -> None:
        """A trace copies its tensors, which for weights costs more than the model: they go whole only once.

        It is one trace, since IREE may reorder those that don't depend on each other. And weights shrink to
        no rows rather than being behind a branch, inside which IREE 3.14 can read a tensor too early.
        """
        with ir.InsertionPoint(before), before.location:
            values = [_traceable(self._wanted[tensor.number]) for tensor in trace.varying + trace.weights]
            if trace.weights:
                is_first = self._is_first_time()
                values[len(trace.varying) :] = [
                    _if(is_first, value) for value in values[len(trace.varying) :]
                ]
            sizes = [size for value in values for size in _dynamic_sizes(value)]
            flow.TensorTraceOp(f"{KEY_PREFIX}{len(self.traces)}", values, sizes)
        self.traces.append(trace)

    def _is_first_time(self) -> Value:
        """Each flag starts at a value of its own, or IREE would fuse them into one."""
        integer, number = ir.IntegerType.get_signless(32), len(self.traces) + 1
        name, initial = f"__trimtab_untraced_{number}", ir.IntegerAttr.get(integer, number)
        with ir.InsertionPoint.at_block_begin(self._module.regions[0].blocks[0]):
            util.GlobalOp(
                name,
                ir.TypeAttr.get(integer),
                sym_visibility="private",
                is_mutable=True,
                initial_value=initial,
            )
        flag, zero = util.GlobalLoadOp(integer, name).result, arith.constant(integer, 0)
        util.GlobalStoreOp(zero, name)
        return arith.cmpi(arith.CmpIPredicate.ne, flag, zero)


def _index(number: int) -> Value:
    return arith.constant(ir.IndexType.get(), number)


def _size(value: Value, axis: int) -> Value:
    return ir.Operation.create("tensor.dim", [ir.IndexType.get()], [value, _index(axis)]).result


def _dynamic_sizes(value: Value) -> list[Value]:
    return [_size(value, axis) for axis, size in enumerate(mlir.shape_of(value)) if size < 0]


def _if(condition: Value, value: Value) -> Value:
    """The tensor, or else none of its rows."""
    if not (shape := mlir.shape_of(value)):
        return value
    sizes = [_size(value, axis) for axis in range(len(shape))]
    sizes[0] = arith.select(condition, sizes[0], _index(0))
    shape[0] = ir.ShapedType.get_dynamic_size()
    dynamic = [size for size, known in zip(sizes, shape, strict=True) if known < 0]
    result = ir.RankedTensorType.get(shape, value.type.element_type)
    return flow.TensorSliceOp(
        result, value, _dynamic_sizes(value), [_index(0)] * len(shape), sizes, dynamic
    ).result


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
