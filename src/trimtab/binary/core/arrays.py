"""Array steps that NumPy lacks, or does more slowly."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

Array = np.ndarray[Any, Any]
Ints = np.ndarray[Any, np.dtype[np.int64]]
Bools = np.ndarray[Any, np.dtype[np.bool_]]

NONE = -1
EMPTY: Ints = np.zeros(0, np.int64)


def ints(values: Array | Iterable[int]) -> Ints:
    """Addresses from 2**63 up wrap to negative numbers, which keeps their order among themselves."""
    if isinstance(values, np.ndarray):
        return values.astype(np.int64, copy=False)
    listed = list(values)
    try:
        return np.array(listed, np.int64)
    except OverflowError:
        return np.array([signed(value) for value in listed], np.int64)


def signed(value: int) -> int:
    return (int(value) + (1 << 63)) % (1 << 64) - (1 << 63)


def joined(parts: Iterable[Ints]) -> Ints:
    return np.concatenate([EMPTY, *parts])


def firsts(*columns: Array) -> Bools:
    """True where a row differs from the one before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def distinct(values: Ints) -> Ints:
    """`np.unique` hashes, which is several times as slow."""
    ordered = np.sort(values)
    return ordered[firsts(ordered)]


def order_of(values: Ints) -> Ints:
    """A stable argsort. Sorting values with their places in the low bits is several times as quick."""
    bits = len(values).bit_length()
    if len(values) < 256 or int(np.abs(values).max()) >> (62 - bits):
        return np.argsort(values, kind="stable")
    keys = values << bits | np.arange(len(values))
    keys.sort()
    keys &= (1 << bits) - 1
    return keys


def ranks(ordered: Ints, values: Ints, side: Literal["left", "right"] = "left") -> Ints:
    """`searchsorted`, which is several times as quick when the values are in order too."""
    if (
        len(ordered) < 1024
        or len(values) < 1024
        or 8 * np.count_nonzero(values[1:] < values[:-1]) < len(values)
    ):
        return ordered.searchsorted(values, side)
    order, found = order_of(values), np.empty(len(values), np.int64)
    found[order] = ordered.searchsorted(values[order], side)
    return found


def number_rows(*columns: Ints) -> tuple[Ints, Ints]:
    """Numbers distinct rows in sorted order. Gives each row's number, and one row for each number."""
    key = columns[0]
    for column in columns[1:]:
        if (int(key.max(initial=0)) + 1) * (int(column.max(initial=0)) + 1) >> 62:
            key = number_rows(key)[0]
        key = key * (int(column.max(initial=0)) + 1) + column
    if (most := int(key.max(initial=0))) < 8 * len(key):  # dense enough to number with no sort
        row = np.full(most + 1, NONE)
        row[key] = np.arange(len(key))
        return (np.cumsum(row >= 0) - 1)[key], row[row >= 0]
    order = order_of(key)
    first = firsts(key[order])
    numbers = np.empty(len(key), np.int64)
    numbers[order] = np.cumsum(first) - 1
    return numbers, order[first]


def numbered(names: list[str]) -> tuple[Ints, list[str]]:
    """The distinct names, and each name's place among them."""
    last = dict(zip(names, range(len(names)), strict=True))
    if len(last) == len(names):
        return np.arange(len(names)), names
    places = np.empty(len(names), np.int64)
    places[np.fromiter(last.values(), np.int64, len(last))] = np.arange(len(last))
    return places[np.fromiter(map(last.__getitem__, names), np.int64, len(names))], list(last)


def expand(counts: Ints) -> tuple[Ints, Ints]:
    """For counts [2, 1], the rows [0, 0, 1] and the steps [0, 1, 0]."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def find(ordered: Ints, values: Ints) -> Ints:
    """Where each value is in `ordered`, or NONE."""
    if not len(ordered):
        return np.full(len(values), NONE)
    index = np.minimum(ranks(ordered, values), len(ordered) - 1)
    return np.where(ordered[index] == values, index, NONE)


def take(table: Ints, index: Ints) -> Ints:
    """`table[index]`, where NONE gives NONE."""
    return np.append(table, NONE)[index]


def following(ordered: Ints, values: Ints) -> Ints:
    """The least of `ordered` that is above each value."""
    return np.append(ordered, 1 << 62)[ranks(ordered, values, "right")]


def totals(groups: Ints, values: Ints, count: int) -> Ints:
    """The sum of each group, for one row of values or for each of several."""
    sums = np.zeros((*values.shape[:-1], count), np.int64)
    for total, row in zip(sums, values, strict=True) if values.ndim > 1 else [(sums, values)]:
        np.add.at(total, groups, ints(row))
    return sums
