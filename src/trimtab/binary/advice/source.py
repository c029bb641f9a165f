"""Savings that take a change of the source."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from trimtab.base.errors import some_of
from trimtab.base.model.advice import Saving
from trimtab.binary.advice.copies import alike
from trimtab.binary.advice.inlining import inlined_code
from trimtab.binary.advice.link import MOST_NAMES, MOST_OF_A_KIND
from trimtab.binary.core.arrays import Ints
from trimtab.binary.core.layers import Layer, Spans
from trimtab.binary.graph.graph import Graph
from trimtab.binary.graph.names import NodeNames
from trimtab.binary.graph.why import largest

_LEAST_DUPLICATE, _LEAST_SPARSE, _ZERO_SHARE = 64, 1024, 0.9
_LEAST_POINTERS, _LEAST_INSTANCES, _LEAST_FAMILY = 32, 3, 256
_LEAST_RETAINED, _RETAINED_SHARE, _LEVERAGE, _MOST_OWN = 4096, 0.01, 16, 1024
_MOST_OF_IT, _SMALL_PROGRAM = 0.8, 64 << 10
_OFFSET_BYTES = 4


def source_findings(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    live = graph.is_named & ~graph.unreachable & (graph.stored > 0)
    data = np.flatnonzero(live & ~graph.is_code)
    for found in (
        _duplicate_data(graph, names, data),
        _nearly_zero(graph, names, data),
        _pointer_tables(graph, names),
        _template_families(graph, names),
        _retainers(graph, names),
        inlined_code(graph),
    ):
        yield from heapq.nlargest(MOST_OF_A_KIND, found, key=lambda each: each.bytes)


def _top(nodes: Ints, sizes: Ints) -> list[int]:
    """To name and describe every one would take longer than all the rest."""
    found: list[int] = nodes[np.argsort(-sizes, kind="stable")[:MOST_OF_A_KIND]].tolist()
    return found


def _files(names: NodeNames, nodes: Iterable[int]) -> list[str]:
    return [*dict.fromkeys(filter(None, map(names.source_of, nodes)))]


def _placed(names: NodeNames, node: int) -> str:
    return names.of([node])[0] + "".join(f" in {each}" for each in _files(names, [node]))


def _duplicate_data(graph: Graph, names: NodeNames, data: Ints) -> Iterator[Saving]:
    """Variables that start alike may come to differ, so only constants count."""
    sections = (
        each
        for each in graph.image.sections
        if any(map(each.name.__contains__, ("rodata", "rdata", "rel.ro")))
    )
    constant = Layer.of(Spans.of([(each.start, each.end, 0) for each in sections]))
    data = data[(graph.body_size[data] >= _LEAST_DUPLICATE) & (constant.at(graph.start[data]) >= 0)]
    for group in heapq.nlargest(
        MOST_OF_A_KIND, alike(graph, data), key=lambda each: graph.weight[each[1:]].sum()
    ):
        listed, files = [*dict.fromkeys(names.of(group))], _files(names, group)
        yield Saving(
            kind="duplicate-data",
            title=f"{some_of(listed, 2)} is stored {len(group)} times"
            + f", in {some_of(files)}" * bool(files),
            names=[*listed[:MOST_NAMES], *files[:MOST_NAMES]],
            bytes=int(graph.weight[group[1:]].sum()),
            cost="Other files then can't fold its values as they compile, except under LTO.",
            fix="Define it in one file, and declare it extern in the header. In C++17, make it inline.",
        )


def _nearly_zero(graph: Graph, names: NodeNames, data: Ints) -> Iterator[Saving]:
    word = graph.image.word
    holder = graph.node_at(graph.references.sure.source)  # a pointer may be zeros until it is loaded
    pointers = np.bincount(holder[holder >= 0], minlength=len(graph.start))
    data = data[graph.body_size[data] >= _LEAST_SPARSE]
    sizes = graph.body_size[data]
    contents = map(graph.image.data.read, graph.start[data].tolist(), sizes.tolist())
    zeros = np.array([each.count(0) for each in contents], np.int64) - word * pointers[data]
    is_sparse = zeros >= _ZERO_SHARE * sizes
    counts = dict(zip(data.tolist(), zeros.tolist(), strict=True))
    for node in _top(data[is_sparse], zeros[is_sparse]):
        share = 100 * counts[node] // graph.body_size[node]
        yield Saving(
            kind="nearly-zero-data",
            title=f"{_placed(names, node)} is {share}% zeros, which the file holds",
            names=[*names.of([node]), *_files(names, [node])],
            bytes=counts[node],
            cost="It takes a little time at the start, and a constant becomes writable.",
            fix="Give it no initial value, so that it goes to .bss, and set the others at the start.",
        )


def _pointer_tables(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    linking = graph.linking
    holder = graph.node_at(linking.relative_pointers)
    counts = np.bincount(holder[holder >= 0], minlength=len(graph.start))
    tables = np.flatnonzero((counts >= _LEAST_POINTERS) & graph.is_named & ~graph.unreachable)
    # The compiler lays out a vtable.
    raw = [names.raw[each] for each in names.first_places(tables).tolist()]
    tables = tables[np.array([not each.startswith("_ZT") for each in raw], bool)]
    for node in _top(tables, counts[tables]):
        yield Saving(
            kind="pointer-table",
            title=f"{_placed(names, node)} holds {counts[node]:,} pointers, and each needs a relocation",
            names=[*names.of([node]), *_files(names, [node])],
            bytes=int(counts[node]) * (linking.relocation_bytes + graph.image.word - _OFFSET_BYTES),
            cost="Each use takes one more addition.",
            fix="Store 32-bit offsets into one array in their place, or use a switch.",
        )


def _template_families(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    """A short name has no template arguments, so all instances share it."""
    places = names.first_places(np.flatnonzero(graph.is_named & graph.is_code & ~graph.unreachable))
    by_name = defaultdict(list)
    for place in places.tolist():
        if names.raw[place].startswith(("_Z", "_R", "?")) and ".cold" not in names.raw[place]:
            by_name[names.short[place]].append(names.nodes.item(place))
    for name, nodes in by_name.items():
        weights = graph.weight[nodes]
        if len(nodes) >= _LEAST_INSTANCES and (saving := int(weights.sum() - weights.max())) >= _LEAST_FAMILY:
            full = names.of(nodes, short=False)
            # Rust's older names differ only in a hash. In C++, those with no '<' are overloads.
            if sum("<" in each.partition("(")[0] or "::h" in each[-20:] for each in full) >= _LEAST_INSTANCES:
                yield Saving(
                    kind="template-family",
                    title=f"{name} has {len(nodes):,} instances",
                    names=[name, *full[: MOST_NAMES - 1]],
                    bytes=saving,
                    cost="Shared code may be slower. The figure is the most that it could save.",
                    fix="Move what doesn't depend on the types into one plain function, or use fewer types.",
                )


def _retainers(graph: Graph, names: NodeNames) -> Iterator[Saving]:
    """Of a run of functions that each only lead to the next, the last is the one to look at."""
    tree, weight = graph.dominators, graph.weight
    retained, code = tree.sums(weight), tree.sums(weight * graph.is_code)
    whole, all_code = weight[graph.ways.reached].sum(), (weight * graph.is_code)[graph.ways.reached].sum()
    is_found = graph.is_named & graph.is_code & graph.ways.reached & (retained >= _LEVERAGE * weight)
    is_found &= weight <= _MOST_OWN
    is_found &= retained >= max(_LEAST_RETAINED, _RETAINED_SHARE * whole)
    # Much of a large program hangs from its first calls, which are its very purpose.
    is_found &= (code < max(_SMALL_PROGRAM, all_code // 5)) | (2 * code < retained)
    chosen = is_found.copy()
    for node in np.flatnonzero(is_found).tolist():
        above = node
        while (above := tree.parent.item(above)) >= 0 and retained[node] >= _MOST_OF_IT * retained[above]:
            chosen[above] = False
    nodes = np.flatnonzero(chosen)
    for node in _top(nodes, retained[nodes]):
        chain = names.along(graph.ways.way_to(node))
        if chain[-1] in ("main", "_start"):
            continue
        inside = np.zeros(len(weight), bool)
        inside[node] = True
        held = largest(
            graph, names, graph.ways.reached & ~graph.search(inside).reached & ~inside, MOST_NAMES - 1
        )
        callers = graph.edges.source[graph.edges.target == node]
        callers = names.along(callers[graph.ways.reached[callers]].tolist())
        use = f"the use of it in {some_of(callers)}" if callers else "it, or its export"
        yield Saving(
            kind="retainer",
            title=f"{_placed(names, node)}, of {weight[node]:,} bytes, alone keeps "
            + (
                some_of([each.name for each in held[:2]]) + " and more" * (len(held) > 2)
                or "data with no name"
            ),
            names=[chain[-1], *(each.name for each in held)],
            bytes=int(retained[node]),
            cost="The program loses what that function does.",
            fix=f"Remove {use}, or put that behind an option. Link with -Wl,--gc-sections.",
            chain=chain,
        )
