"""The retained size and the chain of every symbol at once."""

from collections.abc import Sequence

import numpy as np

from trimtab.base.model.why import Retention
from trimtab.binary.core.arrays import take
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.reading import graph_of, open_image
from trimtab.binary.names.symbols import Style


def retention(path: str, style: Style, debug_files: Sequence[str], debug_folders: Sequence[str]) -> Retention:
    with open_image(path, debug_files, debug_folders) as (image, context):
        graph = graph_of(image, context)
        names, ways = NodeNames(graph), graph.ways
        nodes = np.flatnonzero(graph.is_named & ways.reached)
        place = np.full(len(graph.start), -1)
        place[nodes] = np.arange(len(nodes))
        retained = graph.dominators.sums(graph.weight)[nodes].tolist()
        before = take(place, take(ways.nearest(graph.is_named), np.maximum(ways.parent[nodes], -1)))
        kinds = {node: kind for kind, each in reversed(graph.roots.items()) for node in each.tolist()}
        origin = ways.nearest(ways.parent < 0)[nodes].tolist()
        rows: dict[str, tuple[int, int]] = {}
        for name, each in zip(style.demangled(names.raw), place[names.nodes].tolist(), strict=True):
            best, count = rows.get(name, (-1, 0))
            is_better = each >= 0 and (best < 0 or retained[each] > retained[best])
            rows[name] = (each if is_better else best, count + 1)
        return Retention(
            names.of(nodes.tolist()),
            before.tolist(),
            retained,
            {each: kinds[origin[each]] for each in np.flatnonzero(before < 0).tolist()},
            rows,
            graph.is_inferred,
            not graph.blind_spots,
        )
