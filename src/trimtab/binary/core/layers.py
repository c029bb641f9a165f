"""A layer gives each position at most one value. Every source is a layer, so rows always sum to the file."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import (
    EMPTY,
    NONE,
    Bools,
    Ints,
    expand,
    firsts,
    ints,
    joined,
    order_of,
    ranks,
    take,
)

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
        return cls(*map(ints, zip(*triples, strict=True))) if triples else NO_SPANS

    @classmethod
    def entries(cls, offset: int, size: int, value: Ints) -> "Spans":
        """The entries of a table, each with a value."""
        start = offset + np.arange(len(value)) * size
        return cls(start, start + size, value)

    def where(self, chosen: Bools | Ints) -> "Spans":
        if chosen.dtype == bool:
            if chosen.all():
                return self
            chosen = np.flatnonzero(chosen)  # three lookups by index are quicker than three by mask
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
        start, end, value = spans.where((spans.start >= 0) & (spans.end > spans.start) & (spans.value >= 0))
        if not len(start):
            return NO_LAYER
        if (start[1:] < end[:-1]).any():
            start, end, value = Spans(start, end, value).where(order_of(start))
            np.maximum(start[1:], np.maximum.accumulate(end[:-1]), out=start[1:])
            start, end, value = Spans(start, end, value).where(end > start)
        before_gap = np.flatnonzero(end[:-1] != start[1:])
        place = np.zeros(len(start), np.int64)
        place[before_gap + 1] = 1
        place = np.cumsum(place) + np.arange(1, len(start) + 1)
        edges, values = np.zeros(place[-1] + 2, np.int64), np.full(place[-1] + 2, NONE)
        edges[place + 1], edges[place], values[place] = end, start, value
        first = int(start[0] == 0)
        return cls(edges[first:], values[first:])

    def merged(self) -> "Layer":
        changes = firsts(self.values)
        return self if changes.all() else Layer(self.edges[changes], self.values[changes])

    def at(self, positions: Ints) -> Ints:
        """A negative position reads the last value, NONE."""
        return self.values[ranks(self.edges, positions, "right") - 1]

    def over(self, lower: "Layer") -> "Layer":
        if len(lower.edges) == 1:
            return self
        if len(self.edges) == 1:
            return lower
        edges, (ours, theirs) = align([self, lower])
        return Layer(edges, np.where(ours >= 0, ours, theirs)).merged()

    def spans(self) -> Spans:
        return Spans(self.edges[:-1], self.edges[1:], self.values[:-1]).where(self.values[:-1] >= 0)


NO_LAYER = Layer(np.array([0]), np.array([NONE]))


def align(layers: Sequence[Layer]) -> tuple[Ints, list[Ints]]:
    """The edges of all the layers, and each layer's values between them."""
    edges = np.sort(joined(layer.edges for layer in layers), kind="stable")  # merges the sorted runs
    edges = edges[np.flatnonzero(firsts(edges))]
    return edges, [_stretched(layer, edges) for layer in layers]


def _stretched(layer: Layer, edges: Ints) -> Ints:
    if len(layer.edges) == len(edges):
        return layer.values
    if len(layer.edges) == 1:
        return np.full(len(edges), layer.values[0])
    starts = np.zeros(len(edges), np.int64)
    starts[edges.searchsorted(layer.edges[1:])] = 1
    return layer.values[np.cumsum(starts, out=starts)]
