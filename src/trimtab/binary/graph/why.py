"""What keeps one symbol, source file or archive member in a file, and what would go with it."""

from collections.abc import Sequence

import numpy as np

from trimtab.base.model.why import Held, WhyReport
from trimtab.binary.core.arrays import Bools, Ints
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.objects import linked_by
from trimtab.binary.graph.reading import graph_of, open_image
from trimtab.binary.graph.traversal import Edges, Ways, search

_MOST_PATHS, _MOST_HELD = 5, 10
_UNSEEN = (
    "A symbol that is found by name while the program runs, and is not exported.",
    "A symbol that the source marks as retained, or that a linker script keeps within an ordinary section.",
    "Code that was inlined, which counts as part of its caller.",
)
_UNSEEN_IN_CODE = "An address that the code works out, or that a table holds as a distance."


def why(
    path: str, name: str, debug_files: Sequence[str] = (), debug_folders: Sequence[str] = ()
) -> WhyReport:
    with open_image(path, debug_files, debug_folders) as (image, context):
        graph = graph_of(image, context)
        names = NodeNames(graph)
        subject = names.find(name)
        inside = np.zeros(len(graph.start), bool)
        inside[subject.nodes] = True
        without, reached = graph.search(inside), graph.ways.reached
        going = inside | (reached & ~without.reached)
        if not (is_reachable := bool(reached[inside].any())):
            going = _only_its_own(graph, inside)
        ways, referrers = _ways_in(graph, inside, without)
        can_tell = not graph.blind_spots
        notes = context.reading.notes.lines()
        if graph.is_inferred:
            notes.append(
                f"Its references are inferred from its code and data. {graph.linking.advice}".strip()
            )
        if is_reachable and not graph.is_sure[inside].any():
            notes.append("Each chain has a guess in it, such as a reference that points just before a table.")
        return WhyReport(
            file=context.name,
            name=subject.name,
            kind=subject.kind,
            inferred=graph.is_inferred,
            reachable=is_reachable or (False if can_tell else None),
            paths=[
                _named(names, way, subject.name if subject.kind == "symbol" else None, graph) for way in ways
            ],
            roots=[graph.root_kind(way[0]) for way in ways],
            linked_by=[] if is_reachable else linked_by(graph, names, subject.nodes),
            referrers=referrers,
            bytes=int(graph.weight[inside].sum()),
            retained_bytes=int(graph.weight[going].sum()),
            retained_zero_bytes=int(graph.zeros[going].sum()),
            retained=largest(graph, names, going, _MOST_HELD),
            unreachable_bytes=int(graph.weight[graph.unreachable].sum()) if can_tell else None,
            unreachable=largest(graph, names, graph.unreachable, _MOST_HELD) if can_tell else [],
            unseen=[*graph.blind_spots, *[_UNSEEN_IN_CODE] * graph.is_inferred, *_UNSEEN],
            notes=notes,
            warnings=context.reading.warnings.lines(),
        )


def largest(graph: Graph, names: NodeNames, chosen: Bools, most: int) -> list[Held]:
    nodes = np.flatnonzero(chosen & graph.is_named & (graph.weight > 0))
    nodes = nodes[np.argsort(-graph.weight[nodes], kind="stable")[:most]]
    return [*map(Held, names.of(nodes.tolist()), graph.weight[nodes].tolist())]


def _named(names: NodeNames, way: list[int], end: str | None, graph: Graph) -> list[str]:
    """It ends with the name that was asked for, of the several that its last node may have."""
    listed = names.along(way)
    return [*listed[: len(listed) - bool(graph.is_named[way[-1]])], end] if end else listed


def _only_its_own(graph: Graph, inside: Bools) -> Bools:
    """For unreachable code: what it leads to, and neither the roots nor other such code do."""
    own = search(graph.edges, np.flatnonzero(inside), graph.is_named).reached
    others = np.flatnonzero(~own | graph.ways.reached)
    return inside | (own & ~search(graph.edges, others, graph.is_named, inside).reached)


def _ways_in(graph: Graph, inside: Bools, without: Ways) -> tuple[list[list[int]], int]:
    """The shortest through each symbol that refers to it, and the count of those symbols."""
    edges, ways = graph.edges, []
    # Back over stubs and strings, to the symbols or the roots that use them.
    passable = ~graph.is_named & without.reached
    ends = (inside | passable)[edges.target]
    inward = Edges.of(edges.count, edges.target[ends], edges.source[ends])
    back = search(inward, np.flatnonzero(inside), graph.is_named, ~(inside | without.reached))
    is_root = np.zeros(len(inside), bool)
    is_root[graph.all_roots] = True
    users: Ints = np.flatnonzero(back.reached & ~inside & graph.is_named)
    direct = np.flatnonzero(back.reached & is_root & (inside | ~graph.is_named))
    for node in direct[:_MOST_PATHS].tolist():
        ways.append(back.way_to(node)[::-1])
    for node in users[np.argsort(without.depth[users], kind="stable")[: _MOST_PATHS - len(ways)]].tolist():
        ways.append(without.way_to(node) + back.way_to(node)[-2::-1])
    return ways, len(users)
