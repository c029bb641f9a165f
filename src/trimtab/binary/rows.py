"""Sums labelled sizes into a tree of rows. Only the rows that are shown become Python objects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trimtab.base.model.size import Change, SizeRow, SortBy
from trimtab.binary.core.arrays import Bools, Ints, firsts, number_rows, totals

# The rows of a matrix of sums. A diff has the base's three after the new side's.
FILE, VM, UNPACKED, INFERRED_FILE, INFERRED_VM, BASE_FILE, BASE_VM, BASE_UNPACKED = range(8)

PASS = "\0"  # stands in for the folders that a short path doesn't have


class Tier(NamedTuple):
    """One depth of the tree. Most sources have one, and `directories` has many."""

    indexes: Ints
    names: list[str]
    level: int


class Shape(NamedTuple):
    most: int
    sort: SortBy
    is_diff: bool
    packed: bool


class _Nodes(NamedTuple):
    parent: Ints
    name: Ints
    sums: Ints
    live: Bools  # it has a size; in a diff, it or something under it changed


def build_rows(tiers: Sequence[Tier], sums: Ints, shape: Shape) -> list[SizeRow]:
    depths = _sum_up(tiers, sums, shape)
    top: list[SizeRow] = []
    lists, shown = [top], np.zeros(1, np.int64)  # for each node of the depth above, its list of children
    for tier, nodes in zip(tiers, depths, strict=True):
        listed, hidden = _choose(nodes, shown, shape)
        below = []
        parents, names = shown[nodes.parent[listed]].tolist(), nodes.name[listed].tolist()
        for parent, name, values in zip(parents, names, nodes.sums[:, listed].T.tolist(), strict=True):
            if tier.names[name] == PASS:
                below.append(lists[parent])
            else:
                lists[parent].append(row := _row(tier.names[name], values, tier.level, shape))
                below.append(row.children)
        parent = shown[nodes.parent[hidden]]
        counts = totals(parent, np.ones_like(parent), len(lists))
        others = np.array([totals(parent, each[hidden], len(lists)) for each in nodes.sums])
        for each in np.flatnonzero(counts).tolist():
            lists[each].append(_row(f"[{counts[each]} Others]", others[:, each].tolist(), tier.level, shape))
        for rows in lists:
            if len(rows) > 1:
                rows.sort(key=lambda row: (-_signed_size(row, shape.sort), row.name))
        lists, shown = below, np.full(len(nodes.parent), -1)
        shown[listed] = np.arange(len(listed))
    return top


def _sum_up(tiers: Sequence[Tier], sums: Ints, shape: Shape) -> list[_Nodes]:
    depths, parent = [], np.zeros(sums.shape[1], np.int64)
    for tier in tiers:
        node, rows = number_rows(parent, tier.indexes)
        summed = totals(node, sums, len(rows))
        base = summed[BASE_FILE:] if shape.is_diff else 0
        depths.append(
            _Nodes(parent[rows], tier.indexes[rows], summed, (summed[:INFERRED_FILE] != base).any(axis=0))
        )
        parent = node
    for upper, lower in zip(depths[-2::-1], depths[:0:-1], strict=True):
        upper.live[lower.parent[lower.live]] = True
    return depths


def _choose(nodes: _Nodes, shown: Ints, shape: Shape) -> tuple[Ints, Ints]:
    """The largest children of each row that is shown, and the rest."""
    index = np.flatnonzero(nodes.live & (shown[nodes.parent] >= 0))
    if not shape.most:
        return index, index[:0]
    sizes = nodes.sums[:UNPACKED, index] - (
        nodes.sums[BASE_FILE:BASE_UNPACKED, index] if shape.is_diff else 0
    )
    size = np.abs(sizes[{"file": [FILE], "vm": [VM], "both": [FILE, VM]}[shape.sort]]).max(axis=0)
    index = index[np.lexsort((-size, nodes.parent[index]))]
    place = np.arange(len(index))
    rank = place - np.maximum.accumulate(np.where(firsts(nodes.parent[index]), place, 0))
    return index[rank < shape.most], index[rank >= shape.most]


def _row(name: str, sums: list[int], level: int, shape: Shape) -> SizeRow:
    file, vm, unpacked, inferred_file, inferred_vm = sums[:BASE_FILE]
    inferred = 2 * inferred_file > file if file >= vm else 2 * inferred_vm > vm
    row = SizeRow(name, file, vm, unpacked if shape.packed else None, inferred, inferred_file, level)
    if shape.is_diff:
        row.base_filesize, row.base_vmsize, base_unpacked = sums[BASE_FILE:]
        row.filesize, row.vmsize = file - row.base_filesize, vm - row.base_vmsize
        row.unpacked = unpacked - base_unpacked if shape.packed else None
        row.change = _change(any(sums[:INFERRED_FILE]), any(sums[BASE_FILE:]))
    return row


def _change(is_here: bool, was_there: bool) -> Change:
    return "changed" if is_here and was_there else "new" if is_here else "gone"


def _signed_size(row: SizeRow, sort: SortBy) -> int:
    by_memory = sort == "vm" or (sort == "both" and abs(row.vmsize) > abs(row.filesize))
    return row.vmsize if by_memory else row.filesize
