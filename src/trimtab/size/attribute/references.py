"""Gives data that has no symbol, such as a string or a jump table, to whatever refers to it."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from trimtab.size.attribute.bodies import Bodies, Ground
from trimtab.size.attribute.extents import measure_extents
from trimtab.size.attribute.scan import scan
from trimtab.size.core.arrays import (
    NONE,
    Ints,
    distinct,
    find,
    firsts,
    following,
    joined,
    take,
    which,
    widths,
)
from trimtab.size.core.image import Image
from trimtab.size.core.layers import EVIDENCE_BITS, INFERRED, NO_LAYER, Layer, Spans, coded

_STEPS = 4  # from a symbol to a table with no name, and on to what that points at


class Referred(NamedTuple):
    layer: Layer  # codes of bodies, with the loose bodies as they are left
    user: Ints  # for each body of data, a body that refers to it, or NONE


def follow_references(image: Image, ground: Ground, bodies: Bodies, complete: bool, users: bool) -> Referred:
    free = Layer(bodies.firm.edges, np.where(bodies.firm.values >= 0, 0, NONE)).over(ground.data)
    user, sources, targets = np.full(len(bodies.start), NONE), [], []
    for source, target in chain(image.pointers(), scan(image)):
        where = free.at(target)  # 0 in a body, and the section's end in free data
        sources.append(source[where > 0])
        targets.append(target[where > 0])
        if users:
            source, target = source[where == 0], target[where == 0]
            user[bodies.firm.at(target) >> EVIDENCE_BITS] = bodies.firm.at(source) >> EVIDENCE_BITS
    source, target = joined(sources), joined(targets)
    if not len(target):
        return Referred(bodies.loose, user)

    start = distinct(target)
    stops = distinct(joined([start, free.edges, bodies.loose.edges]))
    extents = measure_extents(image, ground.code, start, following(stops, start))
    loose = bodies.loose if complete else _cut_at(bodies.loose, start)
    inside = loose.at(start) >= 0
    # A string that something points at is no part of the unsized symbol before it.
    own = ~inside | (extents.whole_string & (find(loose.edges, start) < 0))
    items = Spans(start, extents.end, np.arange(len(start))).where(own)
    item = start.searchsorted(target)
    layer = _share(items, source[own[item]], item[own[item]], bodies.firm.over(loose), len(start))
    return Referred(layer.over(loose), user)


def _cut_at(loose: Layer, references: Ints) -> Layer:
    """With only exports named, the next reference is likelier a neighbour than a part of the same data."""
    start, end, value = loose.spans()
    return Layer.of(Spans(start, np.minimum(end, following(references, start)), value))


def _share(items: Spans, source: Ints, item: Ints, owners: Layer, count: int) -> Layer:
    """The nearest owners that refer to an item share it evenly."""
    owner = owners.at(source) >> EVIDENCE_BITS
    within = Layer.of(items).at(source)
    item_owner, pairs = np.full(count, NONE), []
    for _ in range(_STEPS):
        found = (owner >= 0) & (item_owner[item] < 0)
        pairs.append(item[found] << 32 | owner[found])
        item_owner[item[found]] = owner[found]
        waiting = item_owner[item] < 0
        item, within = item[waiting], within[waiting]
        owner = take(item_owner, within)
    listed = distinct(joined(pairs))
    if not len(listed):
        return NO_LAYER
    first = which(firsts(listed >> 32))
    pieces = items.where(item_owner[items.value] >= 0).shared(first, widths(first, len(listed)))
    return Layer.of(pieces.valued(coded(listed[pieces.value] & 0xFFFFFFFF, INFERRED)))
