"""Ranks arrays that another framework hands over."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from trimtab.errors import InputError
from trimtab.model.rank import RankReport
from trimtab.rank.analysis.collector import Collector
from trimtab.rank.analysis.threads import analysis_workers
from trimtab.rank.arrays.elements import Array, fingerprint, is_numeric, type_of
from trimtab.rank.capture.calls import Call, Capture, Place
from trimtab.rank.capture.contraction import matmul_readings
from trimtab.rank.request import check_error
from trimtab.rank.stored import OP, as_stack, why_not_a_matrix


def rank_arrays(given: Any, error: float) -> RankReport:
    check_error(error)
    places: dict[tuple[str, int], Place] = {}
    seen: set[bytes] = set()
    with analysis_workers() as workers:
        collector = Collector(workers, error)
        for number, named in enumerate(_inputs(given), 1):
            sites = {str(name): _operands(str(name), value) for name, value in named.items()}
            stacks = {name: _stacks(name, arrays) for name, arrays in sites.items()}
            identity = fingerprint(*(array for arrays in sites.values() for array in arrays))
            collector.start_input(f"input {number}", is_repeat=identity in seen)
            seen.add(identity)
            for name, arrays in sites.items():
                place = places.setdefault((name, len(arrays)), Place(name, "matmul" if arrays[1:] else OP))
                captures = [
                    Capture((place, side), number, False, type_of(arrays[side]), stack.view)
                    for side, stack in enumerate(stacks[name])
                ]
                collector.add(Call(place, captures))
            collector.settle()  # the caller may now write over its arrays
        if not places:
            raise InputError("No arrays were given.", "Give an array, or a dict of them by name.")
        return collector.report()


def _inputs(given: Any) -> Iterable[Mapping[Any, Any]]:
    if isinstance(given, Mapping):
        yield given
    elif (
        _is_array(given)
        or not isinstance(given, Iterable)
        or (isinstance(given, list) and given and isinstance(given[0], list))
    ):
        yield {"array": given}
    else:
        yield from (each if isinstance(each, Mapping) else {"array": each} for each in given)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "__dlpack__")


def _operands(name: str, value: Any) -> list[Array]:
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(map(_is_array, value))
    try:
        return [_to_numpy(each) for each in (value if is_pair else [value])]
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


def _stacks(name: str, arrays: list[Array]) -> list[Array]:
    if len(arrays) == 1:
        if reason := why_not_a_matrix(arrays[0]):
            raise InputError(f"'{name}' is not a matrix: {reason}.", "Give numbers, with two axes or more.")
        return [as_stack(arrays[0])]
    lhs, rhs = arrays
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
