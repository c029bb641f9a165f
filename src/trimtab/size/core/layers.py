"""A layer gives each position at most one value. Every source is a layer, so rows always sum to the file."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.size.core.arrays import EMPTY, NONE, Bools, Ints, expand, firsts, ints, joined, take, widths

KNOWN, INFERRED, UNKNOWN = range(3)
EVIDENCE_BITS = 2
EVIDENCE_MASK = (1 << EVIDENCE_BITS) - 1


def coded(index: Ints, evidence: int | Ints | Bools) -> Ints:
    """One number for a name's index and for how sure it is. NONE stays NONE."""
    return np.where(index < 0, NONE, index << EVIDENCE_BITS | evidence)


def recoded(codes: Ints, table: Ints) -> Ints:
    """Looks each code's index up in a table of codes, and keeps the weaker evidence."""
    found = take(table, codes >> EVIDENCE_BITS)
    return coded(found >> EVIDENCE_BITS, np.maximum(found & EVIDENCE_MASK, codes & EVIDENCE_MASK))


class Spans(NamedTuple):
    """Ranges in any order, which may overlap."""

    start: Ints
    end: Ints
    value: Ints

    @classmethod
    def join(cls, parts: Iterable["Spans"]) -> "Spans":
        listed = list(parts)
        return cls(*(joined(part[column] for part in listed) for column in range(3)))

    @classmethod
    def of(cls, triples: Sequence[tuple[int, int, int]]) -> "Spans":
        return cls(*(ints(triple[column] for triple in triples) for column in range(3)))

    @classmethod
    def entries(cls, offset: int, size: int, value: Ints) -> "Spans":
        """The entries of a table, each with a value."""
        start = offset + np.arange(len(value)) * size
        return cls(start, start + size, value)

    def where(self, chosen: Bools | Ints) -> "Spans":
        return Spans(self.start[chosen], self.end[chosen], self.value[chosen])

    def valued(self, value: Ints) -> "Spans":
        return Spans(self.start, self.end, value)

    def moved(self, distance: int) -> "Spans":
        return Spans(self.start + distance, self.end + distance, self.value)

    def shared(self, first: Ints, count: Ints) -> "Spans":
        """Cuts each span into `count` even pieces, whose values count up from `first`."""
        length = self.end - self.start
        count = np.minimum(count, length)
        rows, steps = expand(count)
        start, (each, spare) = self.start[rows], np.divmod(length[rows], count[rows])
        start += each * steps + np.minimum(steps, spare)
        return Spans(start, start + each + (steps < spare), first[rows] + steps)


NO_SPANS = Spans(EMPTY, EMPTY, EMPTY)


class Layer(NamedTuple):
    """`values[i]` holds from `edges[i]` to the next edge. The first edge is 0, and the last value NONE."""

    edges: Ints
    values: Ints

    @classmethod
    def of(cls, spans: Spans) -> "Layer":
        """Where spans overlap, the one that starts first wins, and then the one listed first."""
        spans = spans.where((spans.start >= 0) & (spans.end > spans.start) & (spans.value >= 0))
        start, end, value = spans.where(np.argsort(spans.start, kind="stable"))
        np.maximum(start[1:], np.maximum.accumulate(end[:-1]), out=start[1:])
        start, end, value = Spans(start, end, value).where(end > start)
        edges, values = np.zeros(2 * len(start) + 1, np.int64), np.full(2 * len(start) + 1, NONE)
        edges[1::2], edges[2::2], values[1::2] = start, end, value
        wide = widths(edges, 1 << 62) > 0
        return cls(edges[wide], values[wide]).merged()

    def merged(self) -> "Layer":
        changes = firsts(self.values)
        return Layer(self.edges[changes], self.values[changes])

    def at(self, positions: Ints) -> Ints:
        """A negative position reads the last value, NONE."""
        return self.values[self.edges.searchsorted(positions, "right") - 1]

    def over(self, lower: "Layer") -> "Layer":
        if len(lower.edges) == 1:
            return self
        if len(self.edges) == 1:
            return lower
        edges, (ours, theirs) = align([self, lower])
        return Layer(edges, np.where(ours >= 0, ours, theirs)).merged()

    def spans(self) -> Spans:
        return Spans(self.edges[:-1], self.edges[1:], self.values[:-1]).where(self.values[:-1] >= 0)


NO_LAYER = Layer.of(NO_SPANS)


def align(layers: Sequence[Layer]) -> tuple[Ints, list[Ints]]:
    """The edges of all the layers, and each layer's values between them."""
    edges = np.sort(joined(layer.edges for layer in layers), kind="stable")  # merges the sorted runs
    edges = edges[firsts(edges)]
    return edges, [
        np.repeat(layer.values, widths(edges.searchsorted(layer.edges), len(edges))) for layer in layers
    ]


class Labels(NamedTuple):
    """A layer of codes, and the names that they index. A name may be listed twice."""

    layer: Layer
    names: list[str]

    @classmethod
    def of(cls, ranges: Sequence[tuple[str, int, int]], evidence: int = KNOWN) -> "Labels":
        spans = Spans.of([(start, end, index) for index, (_, start, end) in enumerate(ranges)])
        return cls(Layer.of(spans.valued(coded(spans.value, evidence))), [name for name, _, _ in ranges])

    @classmethod
    def placed(cls, parts: Iterable[tuple[int, "Labels"]]) -> "Labels":
        """The labels of things embedded at these positions."""
        names: list[str] = []
        spans = []
        for position, part in parts:
            own = part.layer.spans()
            spans.append(own.valued(own.value + (len(names) << EVIDENCE_BITS)).moved(position))
            names += part.names
        return cls(Layer.of(Spans.join(spans)), names)

    def regions(self) -> list[tuple[str, int, int]]:
        columns = (column.tolist() for column in self.layer.spans())
        return [
            (self.names[code >> EVIDENCE_BITS], start, end) for start, end, code in zip(*columns, strict=True)
        ]

    def over(self, lower: "Labels") -> "Labels":
        if not self.names:
            return lower
        edges, values = lower.layer
        values = np.where(values < 0, NONE, values + (len(self.names) << EVIDENCE_BITS))
        return Labels(self.layer.over(Layer(edges, values)), self.names + lower.names)


NO_LABELS = Labels(NO_LAYER, [])
