"""What a model wants to be called with, and whether a call gives it that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trimtab.base.errors import InputError, some_of
from trimtab.rank.arrays.elements import Array, dtype_named, type_of, type_text
from trimtab.rank.arrays.spelling import Value


@dataclass(frozen=True)
class Argument:
    """None stands for what the model leaves open."""

    name: str
    element: str | None = None
    shape: tuple[int | None, ...] | None = None
    is_scalar: bool = False  # a plain number, not a tensor

    @property
    def type(self) -> str:
        if self.element is None:
            return "any tensor"
        if self.shape is None:
            return f"{self.element} of any shape"
        return type_text(("?" if size is None else size for size in self.shape), self.element)


@dataclass(frozen=True)
class Signature:
    arguments: Sequence[Argument]
    is_signless: bool = False  # MLIR's i8 takes unsigned bytes too

    @property
    def wants(self) -> str:
        listed = some_of((f"{each.name}: {each.type}" for each in self.arguments), 12)
        return f"The model wants ({listed})." if listed else "The model takes no arguments."

    def bind(self, label: str, given: Sequence[Value] | Mapping[str, Array]) -> list[Array]:
        """The values in the model's order, or an error that says what it wants."""
        values = self._in_order(label, given) if isinstance(given, Mapping) else given
        if len(values) != len(self.arguments):
            raise InputError(
                f"{label} gives {len(values)} argument{'' if len(values) == 1 else 's'}, and the model takes "
                f"{len(self.arguments)}. {self.wants}",
                "Give one --input for each argument of one call, and further calls with --inputs.",
            )
        return [self._checked(label, *pair) for pair in zip(self.arguments, values, strict=True)]

    def _in_order(self, label: str, given: Mapping[str, Array]) -> list[Array]:
        names = [each.name for each in self.arguments]
        if set(names) <= set(given):
            return [given[name] for name in names]
        # A file's own order is no guide, since safetensors sorts its arrays.
        numbered = [f"arr_{index}" for index in range(len(given))]
        if set(given) == set(numbered):
            return [given[name] for name in numbered]
        if len(given) == 1 and len(names) == 1:
            return [*given.values()]
        raise InputError(
            f"{label} has arrays named {some_of(given, 12)}. {self.wants}",
            "Give the arrays those names, or save them in that order with numpy.savez(file, first, second).",
        )

    def _checked(self, label: str, argument: Argument, value: Value) -> Array:
        dtype = dtype_named(argument.element) if argument.element else None
        array = _as_array(value, dtype)
        if dtype is not None and self._differs_only_in_name(array.dtype, dtype):
            array = array.view(dtype)
        if (dtype is not None and array.dtype != dtype) or not _fits(array.shape, argument.shape):
            raise InputError(
                f"{label} gives {type_of(array)} for {argument.name}, which must be {argument.type}.",
                self.wants,
            )
        return array

    def _differs_only_in_name(self, given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
        is_raw = given.type is np.void and not given.names and wanted.kind == "V"  # how .npy holds bfloat16
        is_integer = self.is_signless and given.kind in "iu" and wanted.kind in "iu"
        return (is_raw or is_integer) and given.itemsize == wanted.itemsize


def _as_array(value: Value, wanted: np.dtype[Any] | None) -> Array:
    if isinstance(value, np.ndarray):
        return np.asarray(
            value, value.dtype.newbyteorder("=") if not value.dtype.isnative else None, order="C"
        )
    if wanted is None or (isinstance(value, float) and wanted.kind in "biu"):
        return np.array(value)
    try:
        return np.array(value, wanted)
    except OverflowError:
        return np.array(value)


def _fits(shape: tuple[int, ...], wanted: tuple[int | None, ...] | None) -> bool:
    return wanted is None or (
        len(shape) == len(wanted)
        and all(want in (size, None) for size, want in zip(shape, wanted, strict=True))
    )
