"""Sums the labelled positions of one image into a tally."""

from collections.abc import Callable, Iterator

import numpy as np

from trimtab.binary.core.arrays import Ints, joined
from trimtab.binary.core.labels import Labels, sweep
from trimtab.binary.core.layers import EVIDENCE_BITS, Layer
from trimtab.binary.core.space import Space
from trimtab.binary.tally import Column, SizeTally

Packing = Callable[[Ints], Ints]  # from offsets in some bytes to offsets in the input that holds them


def sum_labels(labels: dict[str, Labels], space: Space, loaded: Layer, packing: Packing | None) -> SizeTally:
    """It empties `labels`, to free their memory early."""
    windows = _windows(list(labels.values()), space, loaded, packing)
    rows = [0, 1, 2 if packing else 0]
    if len(labels) > 1:
        found = list(windows)
        sizes = np.array([joined(each[row] for _, each in found) for row in rows])
        codes = [joined(each[column] for each, _ in found) for column in range(len(labels))]
        del found
        columns = {
            source: Column(codes[number], labels[source].names) for number, source in enumerate(labels)
        }
        return SizeTally(columns, sizes).summed()

    # With one source, its codes can index the sums, and no window need be kept.
    ((source, (_, names)),) = labels.items()
    sums = [np.zeros(len(names) << EVIDENCE_BITS, np.int64) for _ in set(rows)]
    for (code,), parts in windows:
        for total, part in zip(sums, parts, strict=True):
            np.add.at(total, code, part)
    labels.clear()
    used = np.flatnonzero(np.logical_or.reduce([each != 0 for each in sums]))
    sums = [each[used] for each in sums]
    return SizeTally({source: Column(used, names).trimmed()}, np.array([sums[row] for row in rows]))


def _windows(
    stacks: list[Labels], space: Space, loaded: Layer, packing: Packing | None
) -> Iterator[tuple[list[Ints], list[Ints]]]:
    for edges, (*codes, in_memory) in sweep([*stacks, Labels.stack([loaded], [])], space.end):
        offsets = np.minimum(edges, space.file_size)
        sizes = [offsets[1:] - offsets[:-1], np.where(in_memory >= 0, edges[1:] - edges[:-1], 0)]
        if packing:
            offsets = packing(offsets)
            sizes = [offsets[1:] - offsets[:-1], sizes[1], sizes[0]]
        yield codes, sizes
