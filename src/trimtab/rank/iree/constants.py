"""Finds the weights: the values that no input can change."""

from collections.abc import Iterable

from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation, Value

_PURE = (
    "affine.apply",
    "arith.",
    "complex.",
    "flow.tensor.",
    "linalg.",
    "math.",
    "tensor.",
    "util.optimization_barrier",
)


def find_constants(module: Operation, functions: Iterable[Operation]) -> dict[Value, str | None]:
    """Each with the name of a global that it comes from, if any."""
    immutable = {
        mlir.text_of(each, "sym_name")
        for each in mlir.children(module)
        if each.name == "util.global" and "is_mutable" not in each.attributes
    }
    constants: dict[Value, str | None] = {}

    def visit(parent: Operation) -> None:
        for operation in mlir.children(parent):
            if operation.name == "util.global.load":
                if (name := mlir.text_of(operation, "global")) in immutable:
                    constants[operation.result] = name
            elif operation.name.startswith(_PURE):
                if all(value in constants for value in operation.operands):
                    used = _used(operation)
                    if all(value in constants for value in used):
                        name = next(filter(None, (constants[value] for value in used)), None)
                        constants.update(dict.fromkeys(operation.results, name))
            else:
                visit(operation)

    for function in functions:
        visit(function)
    return constants


def _used(operation: Operation) -> list[Value]:
    """Its operands, and what its body takes from outside."""
    inside = [operation, *mlir.descendants(operation)]
    blocks = [block for each in inside for region in each.regions for block in region.blocks]
    own = {value for each in inside for value in each.results} | {
        value for block in blocks for value in block.arguments
    }
    return [value for each in inside for value in each.operands if value not in own]
