"""Functions and variables that are alike, but for where they lie."""

from collections import defaultdict

import numpy as np

from trimtab.binary.core.arrays import Ints, distinct, order_of
from trimtab.binary.graph.graph import Graph


def alike(graph: Graph, nodes: Ints) -> list[list[int]]:
    """Groups of two or more with the same bytes, and references to the same places."""
    sizes = graph.body_size[nodes]
    _, numbers, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    source, target = graph.references.sure
    order = order_of(source)
    source, target = source[order], target[order]
    groups = defaultdict(list)
    for node in nodes[counts[numbers] > 1].tolist():
        start, size = graph.start.item(node), graph.body_size.item(node)
        data = np.frombuffer(graph.image.data.read(start, size), np.uint8).copy()
        first, last = source.searchsorted([start, start + size])
        fields, places = source[first:last] - start, target[first:last]
        places = np.where((places >= start) & (places < start + size), start - places - 1, places)
        for field in distinct(fields).tolist():
            data[field : field + (4 if graph.is_code[node] else graph.image.word)] = 0
        if graph.image.instructions == "aarch64" and graph.is_code[node]:
            code = data[: size - size % 4].view("<u4")
            code[code & 0x9F000000 == 0x90000000] &= 0x9F00001F  # ADRP counts from its own page
        groups[data.tobytes(), distinct(fields << 40 | places & (1 << 40) - 1).tobytes()].append(node)
    return [each for each in groups.values() if len(each) > 1]
