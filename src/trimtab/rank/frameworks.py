"""Ranks arrays that another framework hands over."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from trimtab.base.errors import InputError
from trimtab.base.model.rank import RankReport, Skipped
from trimtab.rank.analysis.collector import Collector
from trimtab.rank.analysis.inheritance import mark_inherited
from trimtab.rank.analysis.threads import analysis_workers
from trimtab.rank.arrays.elements import Array, fingerprint, is_numeric, type_of
from trimtab.rank.capture.calls import Call, CallPlace, Capture
from trimtab.rank.capture.contraction import matmul_readings
from trimtab.rank.request import check_error
from trimtab.rank.stored import OP, as_stack, why_not_a_matrix, with_skipped


def rank_arrays(given: Any, error: float) -> RankReport:
    check_error(error)
    places: dict[tuple[str, int], CallPlace] = {}
    skipped: dict[str, Skipped] = {}
    seen: set[bytes] = set()
    with analysis_workers() as workers:
        collector = Collector(workers, error)
        for number, named in enumerate(_inputs(given), 1):
            calls, used = [], []
            for name, value in zip(map(str, named), named.values(), strict=True):
                arrays = _operands(name, value)
                place = places.setdefault(
                    (name, len(arrays)), CallPlace(name, "matmul" if arrays[1:] else OP)
                )
                if not arrays[1:] and (reason := why_not_a_matrix(arrays[0])):
                    skipped[name] = place.skipped(reason)
                else:
                    calls.append(_call(place, arrays, number))
                    used += arrays
            identity = fingerprint(*used)
            collector.start_input(f"input {number}", is_repeat=identity in seen)
            seen.add(identity)
            for call in calls:
                collector.add(call)
            collector.settle()  # the caller may now write over its arrays
        report = collector.report()
    mark_inherited(report.sites, {})
    return with_skipped(report, [*skipped.values()], "What was given")


def _call(place: CallPlace, arrays: list[Array], version: int) -> Call:
    stacks = _product(place.name, *arrays) if arrays[1:] else [as_stack(arrays[0])]
    return Call(
        place,
        [
            Capture((place, side), version, False, type_of(arrays[side]), stack.view)
            for side, stack in enumerate(stacks)
        ],
    )


def _inputs(given: Any) -> Iterable[Mapping[Any, Any]]:
    is_nested_lists = isinstance(given, list) and any(isinstance(row, list) for row in given)
    is_one = isinstance(given, Mapping) or _is_array(given) or _is_pair(given) or is_nested_lists
    every = [given] if is_one or not isinstance(given, Iterable) else given
    return (each if isinstance(each, Mapping) else {"array": each} for each in every)


def _is_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and all(map(_is_array, value))


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def _operands(name: str, value: Any) -> list[Array]:
    try:
        return [_to_numpy(each) for each in (value if _is_pair(value) else [value])]
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InputError(f"'{name}' can't be read as an array: {error}", "Convert it to NumPy's.") from None


def _to_numpy(value: Any) -> Array:
    if hasattr(
        value, "detach"
    ):  # PyTorch's, which may need a gradient, be on a GPU, or be of a type of its own
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()
    return (
        np.from_dlpack(value) if _is_array(value) and not hasattr(value, "__array__") else np.asarray(value)
    )


def _product(name: str, lhs: Array, rhs: Array) -> list[Array]:
    arrays = (lhs, rhs)
    is_product = (
        all(is_numeric(each.dtype) and each.ndim for each in arrays) and lhs.shape[-1] == rhs.shape[-2:][0]
    )
    sizes = zip(lhs.shape[-3::-1], rhs.shape[-3::-1], strict=False)
    if not is_product or any(left != right and 1 not in (left, right) for left, right in sizes):
        raise InputError(
            f"'{name}' is {type_of(lhs)} and {type_of(rhs)}, which can't be multiplied.",
            "Give the pair as they are in lhs @ rhs.",
        )
    return [
        each.matrices(array)
        for each, array in zip(matmul_readings(lhs.shape, rhs.shape), arrays, strict=True)
    ]
