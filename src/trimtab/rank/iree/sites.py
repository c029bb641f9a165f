"""Recognises sites by what an operation computes, not by its name, and says how to read their operands."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from trimtab.rank.capture.contraction import Axes, extents_of, loops_of, plain_loop
from trimtab.rank.iree import mlir
from trimtab.rank.iree.mlir import Operation, Value

ATTENTIONS = ("iree_linalg_ext.attention", "iree_linalg_ext.online_attention")

_ADDS = ("arith.addf", "arith.addi", "arith.ori", "complex.add")
_MULTIPLIES = ("arith.mulf", "arith.muli", "arith.andi", "complex.mul")
_SUBTRACTS = ("arith.subf", "arith.subi")
_UNSIGNED = ("arith.extui", "arith.uitofp")
_CASTS = ("arith.extf", "arith.extsi", "arith.sitofp", "arith.truncf", "arith.trunci", *_UNSIGNED)
_ODD_INDEXING = "its indices are not sums of loop counters"


@dataclass(frozen=True)
class Factor:
    value: Value
    axes: Axes
    is_unsigned: bool = False
    zero_point: Value | None = None
    packed_type: str | None = None  # if `value` is what the operand was packed from


@dataclass(frozen=True)
class MatrixProduct:
    lhs: Factor
    rhs: Factor
    output: list[int]  # its loops
    extents: dict[int, int] = field(default_factory=dict)  # those that the output's type gives


@dataclass(frozen=True)
class Attention:
    query: Factor
    key: Factor
    value: Factor
    scale: Value
    mask: Factor | None
    output: list[int]
    is_plain: bool  # whether its probabilities follow from the operands above


class Obstacle(NamedTuple):
    reason: str


def recognise(operation: Operation) -> Iterator[MatrixProduct | Attention | Obstacle]:
    """One operation can hold several products."""
    if operation.name in ATTENTIONS:
        yield _attention(operation)
    elif operation.name.startswith("linalg.") and len(operation.regions) and len(operation.operands) > 2:
        body = operation.regions[0].blocks[0]
        results = list(mlir.children(operation)[-1].operands)
        for index, result in enumerate(results, len(body.arguments) - len(results)):
            multiply = _accumulated_product(result, body.arguments[index]) if index >= 2 else None
            if multiply is not None and (found := _product(operation, multiply, index)):
                yield found


def kind_of(operation: Operation, site: MatrixProduct | Attention | Obstacle) -> str:
    if isinstance(site, Attention):
        return "attention"
    if operation.name != "linalg.generic":
        return str(operation.name).partition(".")[2]
    axes = site.lhs.axes + site.rhs.axes if isinstance(site, MatrixProduct) else ()
    return "convolution" if any(len(axis) > 1 for axis in axes) else "contraction"


def _attention(operation: Operation) -> Attention | Obstacle:
    operands, maps = list(operation.operands), mlir.indexing(operation)
    if None in maps:
        return Obstacle(_ODD_INDEXING)
    factors = [Factor(value, axes or ()) for value, axes in zip(operands, maps, strict=True)]
    inputs = len(operands) - (1 if operation.name == ATTENTIONS[0] else 3)
    changes_scores = len(mlir.children(operation)) > 1 or any(
        "causal" in name for name in operation.attributes
    )
    mask = factors[4] if inputs > 4 else None
    query, key, value = factors[:3]
    return Attention(query, key, value, operands[3], mask, loops_of(factors[inputs].axes), not changes_scores)


def _accumulated_product(result: Value, accumulator: Value) -> Operation | None:
    add = mlir.producer(result)
    if add is None or add.name not in _ADDS or accumulator not in list(add.operands):
        return None
    terms = (mlir.producer(_uncast(value)[0]) for value in add.operands)
    return next((term for term in terms if term is not None and term.name in _MULTIPLIES), None)


def _uncast(value: Value) -> tuple[Value, bool]:
    """What it was cast from, and whether that was read as unsigned."""
    is_unsigned = False
    while (cast := mlir.producer(value)) is not None and cast.name in _CASTS:
        value, is_unsigned = cast.operands[0], cast.name in _UNSIGNED
    return value, is_unsigned


def _product(operation: Operation, multiply: Operation, output: int) -> MatrixProduct | Obstacle | None:
    maps = mlir.indexing(operation)
    if not maps:
        return None
    if None in maps:
        return Obstacle(_ODD_INDEXING)
    every = [axes or () for axes in maps]
    kept = loops_of(every[output])
    summing = [{*loops_of(axes)} for axes in every if {*loops_of(axes)} - {*kept}]
    is_elementwise = all(loops == summing[0] for loops in summing)  # such as a sum of squares
    if len(summing) < 2 or (is_elementwise and operation.name == "linalg.generic"):
        return None
    if not mlir.is_tensor(operation.operands[output]):
        return Obstacle("it works on buffers, not on tensors")
    found = [_factor(operation, every, value) for value in multiply.operands]
    if not (found[0] and found[1]):
        return Obstacle("an operand is computed inside the operation")
    (_, lhs), (_, rhs) = sorted((found[0], found[1]), key=lambda pair: pair[0])
    batch = {*loops_of(lhs.axes)} & {*loops_of(rhs.axes)} & {*kept}
    extents = extents_of(every[output], mlir.shape_of(operation.operands[output]))
    return MatrixProduct(_origin(lhs, batch), _origin(rhs, batch), kept, extents)


def _factor(operation: Operation, maps: list[Axes], value: Value) -> tuple[int, Factor] | None:
    """An element of an operand, perhaps less a zero point; with the operand's index."""
    arguments = list(operation.regions[0].blocks[0].arguments)
    value, is_unsigned = _uncast(value)
    zero_point = None
    if (subtract := mlir.producer(value)) is not None and subtract.name in _SUBTRACTS:
        (value, is_unsigned), (zero_point, _) = map(_uncast, subtract.operands)
        if zero_point in arguments:
            zero_point = operation.operands[arguments.index(zero_point)]
        elif (source := mlir.producer(zero_point)) is not None and source.parent == operation:
            return None
        if mlir.shape_of(zero_point):
            return None
    if value not in arguments or not mlir.is_tensor(operation.operands[index := arguments.index(value)]):
        return None
    return index, Factor(operation.operands[index], maps[index], is_unsigned, zero_point)


def _origin(factor: Factor, batch: set[int]) -> Factor:
    """Looks back past what only rearranges an operand, which the compiler would not have stored."""
    while (source := mlir.producer(factor.value)) is not None:
        axes = (
            _unpacked(source, factor.axes)
            if source.name == "linalg.pack"
            else _uncopied(source, factor.axes, batch)
        )
        if axes is None:
            break
        packed_type = mlir.static_type(factor.value) if source.name == "linalg.pack" else None
        factor = replace(
            factor, value=source.operands[0], axes=axes, packed_type=factor.packed_type or packed_type
        )
    return factor


def _unpacked(pack: Operation, axes: Axes) -> Axes | None:
    """The outer loops stand for the whole dimensions, which have no padding."""
    rank = len(mlir.shape_of(pack.operands[0]))
    order = list(pack.attributes["outer_dims_perm"]) if "outer_dims_perm" in pack.attributes else []
    order = order or list(range(rank))
    outer = tuple(axes[order.index(axis)] for axis in range(rank))
    return None if None in map(plain_loop, axes) else outer


def _uncopied(source: Operation, axes: Axes, batch: set[int]) -> Axes | None:
    """Past a transpose, or a broadcast over the batch."""
    if (
        source.name not in ("linalg.generic", "linalg.broadcast", "linalg.transpose")
        or len(source.operands) != 2
    ):
        return None
    body = mlir.children(source)
    is_copy = len(body) == 1 and body[0].operands[0] == source.regions[0].blocks[0].arguments[0]
    read, written = mlir.indexing(source)
    if not is_copy or not read or not written or any(plain_loop(axis) is None for axis in written):
        return None
    by_axis = dict(zip(written, axes, strict=True))
    dropped = [axis for own, axis in by_axis.items() if own not in read]
    if any(axis and axis not in by_axis for axis in read) or any(
        plain_loop(axis) not in batch for axis in dropped
    ):
        return None
    return tuple(by_axis.get(axis, ()) for axis in read)
