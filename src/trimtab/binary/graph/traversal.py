"""Searches and dominators of a directed graph whose nodes are numbers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import NONE, Bools, Ints, distinct, expand

UNREACHED, ROOT = -2, NONE

_WORTH_ARRAYS = 48  # nodes at once. A long chain of calls has one at each step


@dataclass(frozen=True)
class Edges:
    """Node n leads to `target[first[n]:first[n + 1]]`."""

    first: Ints
    target: Ints

    @classmethod
    def of(cls, count: int, source: Ints, target: Ints) -> "Edges":
        keys = distinct((source << 32 | target)[(source != target) & (source >= 0) & (target >= 0)])
        return cls((keys >> 32).searchsorted(np.arange(count + 1)), keys & 0xFFFFFFFF)

    @property
    def count(self) -> int:
        return len(self.first) - 1

    @property
    def source(self) -> Ints:
        return np.repeat(np.arange(self.count), np.diff(self.first))


class Ways(NamedTuple):
    parent: Ints  # on a shortest way from a root, or ROOT, or UNREACHED
    depth: Ints

    @property
    def reached(self) -> Bools:
        return self.parent > UNREACHED

    def nearest(self, chosen: Bools) -> Ints:
        """For each node, the last of `chosen` on the way to it, itself included, or NONE."""
        found = np.append(np.where(chosen, np.arange(len(chosen)), np.maximum(self.parent, NONE)), NONE)
        while ((further := found[found]) != found).any():
            found = further
        return found[:-1]

    def way_to(self, node: int) -> list[int]:
        found = [node]
        while (node := self.parent.item(node)) >= 0:
            found.append(node)
        return found[::-1]


def search(edges: Edges, roots: Ints, is_step: Bools, barred: Bools | None = None) -> Ways:
    """Breadth first. Only the nodes in `is_step` add to a way's length, and none goes through `barred`."""
    parent, depth = np.full(edges.count, UNREACHED), np.zeros(edges.count, np.int64)
    is_open = np.ones(edges.count, bool) if barred is None else ~barred
    roots = distinct(roots[is_open[roots]])
    parent[roots], is_open[roots] = ROOT, False

    def onward(nodes: list[int]) -> list[int]:
        if len(nodes) < _WORTH_ARRAYS:
            found = []
            for node in nodes:
                for each in edges.target[edges.first[node] : edges.first[node + 1]].tolist():
                    if is_open[each]:
                        parent[each], is_open[each] = node, False
                        found.append(each)
            return found
        listed = np.array(nodes)
        rows, steps = expand(edges.first[listed + 1] - edges.first[listed])
        target = edges.target[edges.first[listed][rows] + steps]
        new = np.flatnonzero(is_open[target])[::-1]
        parent[target[new]], is_open[target] = listed[rows[new]], False
        onwards: list[int] = distinct(target[new]).tolist()
        return onwards

    steps, level = is_step.tolist(), 0
    nodes: list[int] = roots.tolist()
    while nodes:
        named = [each for each in nodes if steps[each]]
        while nodes := [each for each in nodes if not steps[each]]:
            nodes = onward(nodes)
            named += [each for each in nodes if steps[each]]
        depth[named], level = level, level + 1
        nodes = onward(named)
    return Ways(parent, depth)


class Dominators(NamedTuple):
    parent: Ints  # the nearest node that every way to each goes through, or ROOT, or UNREACHED
    order: list[int]  # the nodes that are reached, each after its parent

    def sums(self, weights: Ints) -> Ints:
        """Each node's weight, with that of all that it dominates."""
        totals, parent = [*weights.tolist(), 0], self.parent.tolist()
        for node in reversed(self.order):
            totals[parent[node]] += totals[node]
        return np.array(totals[:-1], np.int64)


def dominators(edges: Edges, roots: Ints) -> Dominators:
    """By Semi-NCA (Georgiadis, Tarjan and Werneck, 2006). Below, a node is its place in the search."""
    top = edges.count  # it leads to every root
    edges = Edges(np.append(edges.first, len(edges.target) + len(roots)), np.append(edges.target, roots))
    first, target = edges.first.tolist(), edges.target.tolist()
    place, order, parent, pending = [NONE] * edges.count, list[int](), list[int](), [(top, 0)]
    while pending:
        node, above = pending.pop()
        if place[node] < 0:
            place[node] = here = len(order)
            order.append(node)
            parent.append(above)
            pending += [(each, here) for each in target[first[node] : first[node + 1]] if place[each] < 0]

    places = np.array(place)
    inward = Edges.of(len(order), places[edges.target], places[edges.source])
    first, target = inward.first.tolist(), inward.target.tolist()
    semi, least, ancestor = [*range(len(order))], [*range(len(order))], parent.copy()
    for node in range(len(order) - 1, 0, -1):
        for other in target[first[node] : first[node + 1]]:
            if other > node:
                way = [other]
                while ancestor[way[-1]] > node:
                    way.append(ancestor[way[-1]])
                for each in way[-2::-1]:
                    least[each] = min(least[each], least[ancestor[each]])
                    ancestor[each] = ancestor[ancestor[each]]
            semi[node] = min(semi[node], least[other])
        least[node] = semi[node]
    for node in range(1, len(order)):
        while parent[node] > semi[node]:
            parent[node] = parent[parent[node]]
    found = np.full(top, UNREACHED)
    found[order[1:]] = np.array([ROOT, *order[1:]])[parent[1:]]
    return Dominators(found, order[1:])
