"""The searches, against what they mean."""

import random
from itertools import pairwise

import numpy as np
import pytest

from trimtab.binary.graph.traversal import ROOT, Edges, dominators, search


def random_graph(seed):
    chance = np.random.default_rng(seed)
    count = random.Random(seed).choice([2, 9, 40, 400])
    edges = Edges.of(count, *chance.integers(count, size=(2, int(count * chance.uniform(0.8, 3)))))
    return edges, np.unique(chance.integers(count, size=2)), chance.random(count) < 0.7


@pytest.mark.parametrize("seed", range(40))
def test_a_node_retains_what_goes_when_it_is_removed(seed):
    edges, roots, is_step = random_graph(seed)
    weights, reached = 1 + np.arange(edges.count) ** 2, search(edges, roots, is_step).reached
    retained = dominators(edges, roots).sums(weights)
    for node in np.flatnonzero(reached)[:60]:
        without = search(edges, roots, is_step, np.arange(edges.count) == node).reached
        assert retained[node] == weights[reached & ~without].sum()


@pytest.mark.parametrize("seed", range(40))
def test_each_way_is_real_and_has_the_fewest_steps(seed):
    edges, roots, is_step = random_graph(seed)
    pairs, least = set(zip(edges.source.tolist(), edges.target.tolist(), strict=True)), {}
    pending = [(each, int(is_step[each])) for each in roots.tolist()]
    while pending:
        node, steps = pending.pop(0)
        if steps < least.get(node, 1e9):
            least[node] = steps
            pending += [(to, steps + int(is_step[to])) for at, to in pairs if at == node]
    found = search(edges, roots, is_step)
    assert np.flatnonzero(found.reached).tolist() == sorted(least)
    for node, steps in least.items():
        way = found.way_to(node)
        assert (found.parent[way[0]], is_step[way].sum()) == (ROOT, steps)
        assert set(pairwise(way)) <= pairs
