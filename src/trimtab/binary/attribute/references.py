"""Gives data that has no symbol, such as a string or a jump table, to whatever refers to it."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from trimtab.binary.attribute.bodies import Bodies, Ground
from trimtab.binary.attribute.extents import measure_extents
from trimtab.binary.attribute.scan import scan
from trimtab.binary.core.arrays import (
    NONE,
    Ints,
    distinct,
    find,
    firsts,
    following,
    joined,
    order_of,
    take,
)
from trimtab.binary.core.image import Image
from trimtab.binary.core.layers import EVIDENCE_BITS, INFERRED, Layer, Spans, coded

_STEPS = 4  # from a symbol to a table with no name, and on to what that points at


class Referred(NamedTuple):
    layer: Layer  # codes of bodies, with the loose bodies as they are left
    user: Ints  # for each body of data, a body that refers to it, or NONE


def follow_references(image: Image, ground: Ground, bodies: Bodies, complete: bool, users: bool) -> Referred:
    user = np.full(len(bodies.start) if users else 0, NONE)
    source, target = _references(image, ground, bodies, user)
    if not len(target):
        return Referred(bodies.loose, user)
    loose = bodies.loose if complete else _cut_at(bodies.loose, target)
    items = _items(image, ground, bodies, loose, target[firsts(target)])
    target = find(items.start, target)
    source, target = source[target >= 0], target[target >= 0]
    pairs = _owners(items, source, target, (bodies.firm, loose))
    del source, target
    first = np.flatnonzero(firsts(pairs >> 32))
    pieces = items.where(pairs[first] >> 32).shared(first, np.diff(first, append=len(pairs)))
    return Referred(
        Layer.of(pieces.valued(coded(pairs[pieces.value] & 0xFFFFFFFF, INFERRED))).over(loose), user
    )


def _references(image: Image, ground: Ground, bodies: Bodies, user: Ints) -> tuple[Ints, Ints]:
    """Those to data that no sized symbol covers, by target. The others only fill in `user`."""
    sources, targets = [], []
    for source, target in chain(image.pointers(), scan(image)):
        body = bodies.firm.at(target) >> EVIDENCE_BITS
        loose = np.flatnonzero(body < 0)
        loose = loose[ground.data.at(target[loose]) >= 0]
        sources.append(source[loose])
        targets.append(target[loose])
        if len(user):
            used = np.flatnonzero(body >= 0)
            user[body[used]] = source[used]
    user[:] = bodies.firm.at(user) >> EVIDENCE_BITS
    order = order_of(target := joined(targets))
    return joined(sources)[order], target[order]


def _cut_at(loose: Layer, references: Ints) -> Layer:
    """With only exports named, the next reference is likelier a neighbour than a part of the same data."""
    start, end, value = loose.spans()
    return Layer.of(Spans(start, np.minimum(end, following(references, start)), value))


def _items(image: Image, ground: Ground, bodies: Bodies, loose: Layer, start: Ints) -> Spans:
    limit = np.minimum(following(bodies.firm.edges, start), following(bodies.loose.edges, start))
    extents = measure_extents(image, ground.code, start, np.minimum(limit, ground.data.at(start)))
    # A string that something points at is no part of the unsized symbol before it.
    own = np.flatnonzero((loose.at(start) < 0) | (extents.whole_string & (find(loose.edges, start) < 0)))
    return Spans(start[own], extents.end[own], np.arange(len(own)))


def _owners(items: Spans, source: Ints, item: Ints, bodies: tuple[Layer, Layer]) -> Ints:
    """Each item with each of the nearest bodies that refer to it, as one number. They share it evenly."""
    owner = bodies[0].at(source) >> EVIDENCE_BITS
    owner[owner < 0] = bodies[1].at(source[owner < 0]) >> EVIDENCE_BITS
    item_owner, pairs = np.full(len(items.start), NONE), []
    for step in range(_STEPS):
        found = np.flatnonzero(owner >= 0)
        pairs.append(item[found] << 32 | owner[found])
        item_owner[item[found]] = owner[found]
        waiting = np.flatnonzero(item_owner[item] < 0)
        item, source = item[waiting], source[waiting]
        if not (len(item) and len(found)):
            break
        source = source if step else Layer.of(items).at(source)  # from now on, the item that it lies in
        owner = take(item_owner, source)
    return distinct(joined(pairs))
