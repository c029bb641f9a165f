"""The reference graph: each function, variable, string or slot of a table is a node."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np

from trimtab.base.model.why import RootKind
from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.arrays import (
    Bools,
    Ints,
    distinct,
    expand,
    find,
    following,
    ints,
    joined,
    take,
    totals,
)
from trimtab.binary.core.layers import EVIDENCE_BITS, Layer, Spans
from trimtab.binary.core.linking import Linking
from trimtab.binary.graph.instructions import MACHINES
from trimtab.binary.graph.references import Pairs, find_references
from trimtab.binary.graph.traversal import Dominators, Edges, Ways, dominators, search

_MOST_PADDING = 64
# The start files bring these along, and the unwinder alone knows of a personality routine.
_ALWAYS_LINKED = re.compile(
    r"_dl_relocate_static_pie|_IO_stdin_used|__dso_handle|__wrap_main|.*_personality(_\w+0)?|call_weak_fn"
)
_COLD = re.compile(r"(.*)\.cold(\.\d+)?")


class Graph:
    """Nodes are in the order of their positions. One that starts no body has no name."""

    def __init__(self, owners: Owners, linking: Linking) -> None:
        self.owners, self.linking, self.image = owners, linking, owners.image
        self.references = sure, guessed = find_references(owners, linking)
        self.start, self.end = self._cut(sure.target)
        self.body = find(owners.bodies.start, self.start)
        self.is_named: Bools = self.body >= 0
        if linking.relocated:  # it keeps the assembler's labels of strings too
            bodies = owners.bodies
            names = bodies.members[bodies.first[self.body[self.is_named]]].tolist()
            self.is_named[self.is_named.copy()] = [not bodies.names[each].startswith(".L") for each in names]
        self.is_code: Bools = owners.ground.code.at(self.start) >= 0
        self.roots = self._roots()

        count, firm = len(self.start), Pairs(*map(self.node_at, sure))
        sure_edges = Edges.of(count, *firm)
        is_reached = search(sure_edges, self.all_roots, np.ones(count, bool)).reached
        loose = Pairs.join(
            [Pairs(*map(self.node_at, guessed)), self._runs_on(firm), self._cold_parts(~is_reached)]
        )
        loose = loose.where(~is_reached[loose.target])
        self.edges = Edges.of(count, *Pairs.join([firm, loose])) if len(loose.source) else sure_edges
        self.is_sure: Bools = is_reached  # with no guess on the way

    @property
    def is_inferred(self) -> bool:
        return self.linking.relocated is None

    @property
    def blind_spots(self) -> list[str]:
        """Why it can't tell what is unreachable."""
        machine = self.image.architecture
        unread = f"The code of {machine} is not read, so a call that needs no relocation is not seen."
        return [*self.linking.unseen, *([] if machine in MACHINES else [unread])]

    @property
    def all_roots(self) -> Ints:
        return joined(self.roots.values())

    def node_at(self, positions: Ints) -> Ints:
        return self._nodes.at(positions)

    def search(self, barred: Bools | None = None) -> Ways:
        return search(self.edges, self.all_roots, self.is_named, barred)

    @cached_property
    def ways(self) -> Ways:
        return self.search()

    @cached_property
    def dominators(self) -> Dominators:
        return dominators(self.edges, distinct(self.all_roots))

    @cached_property
    def unreachable(self) -> Bools:
        """Bytes with no name that no symbol leads to are more likely in use, in some unseen way."""
        named = np.flatnonzero(self.is_named & ~self.ways.reached)
        return search(self.edges, named, self.is_named, self.ways.reached).reached & (
            Layer.of(self.linking.slots).at(self.start) < 0
        )

    def root_kind(self, node: int) -> RootKind:
        return next(kind for kind, nodes in self.roots.items() if node in nodes)

    @cached_property
    def stored(self) -> Ints:
        """Each node's own bytes in the file."""
        size = self.image.space.file_size
        return ints(np.minimum(self.end, size) - np.minimum(self.start, size))

    @cached_property
    def body_size(self) -> Ints:
        """Without the padding after it."""
        ends = following(self.owners.bodies.firm.edges, self.start)
        return ints(np.minimum(ends - self.start, self.stored))

    @property
    def zeros(self) -> Ints:
        return self.end - self.start - self.stored

    @cached_property
    def weight(self) -> Ints:
        """What each node adds to the loaded bytes, with its unwind entries, relocations and export."""
        symbols, loaded = self.owners.symbols, self.image.space.loaded()[0]
        listed = (each.spans() for each in symbols.entries)
        served = Spans.join(
            [
                *self.image.attachments(),
                *(each.valued(take(symbols.start, each.value >> EVIDENCE_BITS)) for each in listed),
            ]
        )
        served = served.where(loaded.at(served.start) >= 0)
        served = served.valued(self.node_at(served.value))
        served = served.where((served.value >= 0) & (self.node_at(served.start) < 0))
        return self.stored + totals(served.value, served.end - served.start, len(self.start))

    @cached_property
    def _nodes(self) -> Layer:
        return Layer.of(Spans(self.start, self.end, np.arange(len(self.start))))

    def _cut(self, targets: Ints) -> tuple[Ints, Ints]:
        """At each body, and between bodies at each place that something refers to."""
        bodies, ground, linking = self.owners.bodies, self.owners.ground, self.linking
        parts = Spans.join(
            [
                ground.code.spans(),
                ground.data.spans(),
                linking.slots,
                linking.exception_tables,
                *(each.where(each.end - each.start > 1) for each in linking.roots.values()),
            ]
        )
        inside = Layer.of(parts.valued(parts.end))
        tables = linking.slots.where(linking.slots.value > 0)
        rows, steps = expand((tables.end - tables.start) // tables.value)
        slots = tables.start[rows] + steps * tables.value[rows]
        loose = joined([targets, slots, *(each.start for each in linking.roots.values())])
        meant = distinct(joined([bodies.start, loose[bodies.firm.at(loose) < 0], parts.start, parts.end]))
        ends = bodies.firm.edges
        gap = np.append(meant, 1 << 62)[meant.searchsorted(ends)] - ends
        cuts = distinct(joined([meant, ends[gap >= _MOST_PADDING]]))  # a body takes the padding after it
        is_inside = inside.at(cuts[:-1]) >= 0
        return cuts[:-1][is_inside], cuts[1:][is_inside]

    def _roots(self) -> dict[RootKind, Ints]:
        found: dict[RootKind, Ints] = {}
        for kind, spans in self.linking.roots.items():
            first = self.end.searchsorted(spans.start, "right")
            rows, steps = expand(np.maximum(self.start.searchsorted(spans.end) - first, 0))
            found[kind] = first[rows] + steps
        symbols = self.owners.symbols
        names = [
            number
            for number, name in enumerate(symbols.names)
            if (len(name) < 24 or "personality" in name) and _ALWAYS_LINKED.fullmatch(name)
        ]
        nodes = self.node_at(symbols.start[ints(names)])
        found["kept section"] = joined([found.get("kept section", ints([])), nodes[nodes >= 0]])
        return found

    def _runs_on(self, firm: Pairs) -> Pairs:
        """Bytes with no name may be the rest of what lies before them, whose size nothing gave."""
        is_referred = np.zeros(len(self.start) + 1, bool)
        is_referred[firm.target] = True
        in_unsized = self.owners.bodies.loose.at(self.start) >= 0
        later = np.flatnonzero(~self.is_named & (~is_referred[:-1] | in_unsized))
        later = later[(later > 0) & (self.end[later - 1] == self.start[later])]
        later = later[Layer.of(self.linking.slots).at(self.start[later]) < 0]
        return Pairs(later - 1, later)

    def _cold_parts(self, is_unreached: Bools) -> Pairs:
        """A jump table may be the only way into a function's cold part."""
        bodies, cold = self.owners.bodies, defaultdict[str, list[int]](list)
        nodes = np.flatnonzero(self.is_named & self.is_code)
        names = bodies.members[bodies.first[self.body[nodes]]]
        for node, name in zip(
            nodes[is_unreached[nodes]].tolist(), names[is_unreached[nodes]].tolist(), strict=True
        ):
            if found := _COLD.fullmatch(bodies.names[name]):
                cold[found[1]].append(node)
        symbols = self.owners.symbols
        pairs = [
            (symbols.start.item(number), part)
            for number, name in enumerate(symbols.names if cold else ())
            for part in cold.get(name, ())
        ]
        return Pairs(self.node_at(ints(each for each, _ in pairs)), ints(each for _, each in pairs))

    def first_symbol(self, node: int) -> int:
        """Of a node that has a name: an index into the names of the bodies."""
        bodies = self.owners.bodies
        return int(bodies.members[bodies.first[self.body[node]]])
