"""The new references that pulled a file's new symbols in. Of the base, only its symbols' names are needed."""

from collections.abc import Sequence

import numpy as np

from trimtab.base.errors import InputError
from trimtab.base.model.why import LEAST_GROWTH, NewReference
from trimtab.binary.core.arrays import take, totals
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.reading import graph_of, open_image

_MOST = 3


def new_references(
    path: str, base: Sequence[str], debug_files: Sequence[str] = (), debug_folders: Sequence[str] = ()
) -> list[NewReference]:
    """None where either side has no symbols, or the file no graph: the diff itself says why."""
    if sum(each.startswith("[function at ") for each in base) >= sum(each[:1] != "[" for each in base):
        return []
    try:
        with open_image(path, debug_files, debug_folders, may_match_none=True) as (image, context):
            graph = graph_of(image, context)
            return _found(graph, base) if graph.owners.symbols.complete else []
    except InputError:
        return []


def _found(graph: Graph, base: Sequence[str]) -> list[NewReference]:
    names, ways = NodeNames(graph), graph.ways
    is_new = np.append(graph.is_named & ways.reached, False)
    is_new[names.are_among(base)] = False
    owner = ways.nearest(graph.is_named)
    referrer = take(owner, np.maximum(ways.parent, -1))
    # A static symbol that a new one leads to is new too, if its name may have matched another's.
    unsure = names.with_namesakes()
    while len(found_new := unsure[is_new[referrer[unsure]] & ~is_new[unsure]]):
        is_new[found_new] = True
    entry = ways.nearest(is_new[:-1] & ~is_new[referrer])
    counted = np.flatnonzero(is_new[owner])
    weight = graph.weight + graph.zeros
    sums, found = totals(entry[counted], weight[counted], len(entry)), []
    for node in np.argsort(-sums, kind="stable")[:_MOST].tolist():
        if sums[node] >= LEAST_GROWTH:
            own = counted[(entry[counted] == node) & graph.is_named[counted]]
            way = ways.way_to(int(own[weight[own].argmax()]))
            start = names.of([referrer[node]])[0] if referrer[node] >= 0 else f"[{graph.root_kind(way[0])}]"
            path = [start, *names.along(way[way.index(node) :])]
            found.append(NewReference(start, path[1], int(sums[node]), path))
    return found
