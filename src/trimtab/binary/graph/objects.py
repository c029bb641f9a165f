"""Without section GC a linker takes whole objects, and so keeps much that nothing reaches."""

from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import Ints, distinct, joined, totals
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.traversal import Edges, dominators, search


class KeptWhole(NamedTuple):
    entry: int  # the one symbol of its file that other files refer to
    files: list[int]  # that file, and those that only it brings in
    unreachable_bytes: int


def linked_by(graph: Graph, names: NodeNames, nodes: Ints) -> list[str]:
    """The shortest chain to unreachable nodes, where any symbol brings in the rest of its source file."""
    file, labels = names.sources
    count, members = (
        len(graph.start),
        np.flatnonzero((file >= 0) & graph.is_named),
    )  # files share their strings
    dead = members[~graph.ways.reached[members]]
    edges = Edges.of(
        count + len(labels),
        joined([graph.edges.source, members, count + file[dead]]),
        joined([graph.edges.target, count + file[members], dead]),
    )
    ways = search(edges, graph.all_roots, np.append(graph.is_named, np.ones(len(labels), bool)))
    if not len(nodes := nodes[ways.reached[nodes]]):
        return []
    way = ways.way_to(int(nodes[ways.depth[nodes].argmin()]))
    steps = (
        names.along([node]) if node < count else [f"[the rest of {names.source_of(way[place - 1])}]"]
        for place, node in enumerate(way)
    )
    return [name for step in steps for name in step]


def kept_whole(graph: Graph, names: NodeNames, most: int) -> list[KeptWhole]:
    """The files that are used for one symbol, by the unreachable bytes that come with them."""
    file, labels = names.sources
    # A slot of the GOT, or a string that files share, stands for itself.
    own = np.where((file >= 0) & graph.is_named, file, len(labels) + np.arange(len(file)))
    count, source, target = len(labels) + len(file), graph.edges.source, graph.edges.target
    unused = np.setdiff1d(np.flatnonzero(graph.is_named & (file < 0)), target)
    tree = dominators(
        Edges.of(count, own[source], own[target]), distinct(own[joined([graph.all_roots, unused])])
    )
    dead = np.flatnonzero(graph.unreachable)
    sizes = tree.sums(totals(own[dead], graph.weight[dead], count))

    is_outside = (own[source] != own[target]) & (tree.parent[own[source]] != own[target])
    entries = distinct(target[is_outside & (own[target] < len(labels))])
    uses = np.bincount(own[distinct(np.append(entries, graph.all_roots))], minlength=count)
    entries = entries[uses[own[entries]] == 1]
    # A file that leads to another such file is not the one to change, unless that one is only its tables.
    is_cause = np.ones(count, bool)
    for each in own[entries[graph.is_code[entries]]].tolist():
        above = each
        while (above := tree.parent.item(above)) >= 0 and 2 * sizes[each] >= sizes[above]:
            is_cause[above] = False
    entries, found = entries[is_cause[own[entries]]], []
    for node in entries[np.argsort(-sizes[own[entries]], kind="stable")][:most].tolist():
        inside = {int(own[node]): None}
        for each in tree.order:
            if tree.parent.item(each) in inside:
                inside[each] = None
        found.append(KeptWhole(node, [each for each in inside if each < len(labels)], int(sizes[own[node]])))
    return found
