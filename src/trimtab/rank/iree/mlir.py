"""Small questions to ask of MLIR's operations."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from iree.compiler import ir
from iree.compiler.dialects import linalg

from trimtab.rank.capture.contraction import Axes, Axis

# The bindings have no types that mypy can use.
Operation = Any
Value = Any

_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"(?::(\d+))?')
_TERM = re.compile(r"d(\d+)(?: \* (\d+))?")


@contextmanager
def opened(path: Path) -> Iterator[Operation]:
    with ir.Context() as context, ir.Location.unknown():
        context.allow_unregistered_dialects = True
        module = ir.Module.parseFile(str(path))
        yield module.operation


def save(module: Operation, path: Path) -> None:
    with path.open("wb") as file:
        module.write_bytecode(file)


def children(operation: Operation) -> list[Operation]:
    blocks = (block for region in operation.regions for block in region.blocks)
    return [child.operation for block in blocks for child in block.operations]


def descendants(operation: Operation) -> Iterator[Operation]:
    for child in children(operation):
        yield child
        yield from descendants(child)


def producer(value: Value) -> Operation | None:
    """None for a block's argument."""
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def text_of(operation: Operation, attribute: str) -> str | None:
    return str(operation.attributes[attribute].value) if attribute in operation.attributes else None


def is_tensor(value: Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def element_of(value: Value) -> str:
    return str(value.type.element_type if is_tensor(value) else value.type)


def shape_of(value: Value) -> list[int]:
    """A dynamic size is negative."""
    return list(value.type.shape) if is_tensor(value) else []


def static_type(value: Value) -> str:
    return "x".join([*("?" if size < 0 else str(size) for size in shape_of(value)), element_of(value)])


def indexing(operation: Operation) -> list[Axes | None]:
    """For each operand. None where an index is more than a sum of loops."""
    is_linalg = operation.name.startswith("linalg.")
    maps = linalg.get_indexing_maps(operation) if is_linalg else operation.attributes["indexing_maps"]
    found = ([_axis(str(result)) for result in each.value.results] for each in maps or ())
    return [None if None in axes else tuple(axis or () for axis in axes) for axes in found]


def _axis(expression: str) -> Axis | None:
    if expression == "0":
        return ()
    terms = [_TERM.fullmatch(term) for term in expression.split(" + ")]
    return tuple((int(term[1]), int(term[2] or 1)) for term in terms if term) if all(terms) else None


def location_names(operation: Operation) -> list[str]:
    return [_unescaped(text) for text, line in _STRING.findall(str(operation.location)) if not line]


def location_line(operation: Operation) -> str | None:
    lines = (
        f"{Path(_unescaped(text)).name}:{line}"
        for text, line in _STRING.findall(str(operation.location))
        if line
    )
    return next(lines, None)


def _unescaped(text: str) -> str:
    """MLIR writes a byte that isn't printable as a backslash and two hex digits."""
    data = re.sub(
        rb"\\([0-9A-F]{2}|.)",
        lambda found: bytes.fromhex(found[1].decode()) if len(found[1]) == 2 else found[1],
        text.encode(),
    )
    return data.decode(errors="replace")
