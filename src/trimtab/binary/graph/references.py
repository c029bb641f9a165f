"""The references of a linked file, from its relocations or else from its code and data."""

from typing import NamedTuple

import numpy as np

from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.arrays import Bools, Ints, distinct, expand, find, ints, joined
from trimtab.binary.core.layers import Layer, Spans
from trimtab.binary.core.linking import Linking, Relocated
from trimtab.binary.graph.instructions import ADDRESS, BRANCH, CALL, GUESS, JUMP, Mentions, mentions

# How far before a table the code may point, as for `table[i - 1]`. On AArch64, GCC also reaches a file's
# variables from the address of its first.
_BIAS, _BIAS_OF_FIXED, _ANCHOR_REACH = 32, 1024, 4096
_MOST_NEAR, _SAME_SECTION = 8, 8192


class Pairs(NamedTuple):
    source: Ints
    target: Ints

    @classmethod
    def join(cls, parts: "list[Pairs]") -> "Pairs":
        source, target = joined(each.source for each in parts), joined(each.target for each in parts)
        return cls(source, target).where((source >= 0) & (target >= 0))

    def where(self, chosen: Bools | Ints) -> "Pairs":
        return Pairs(self.source[chosen], self.target[chosen])


class References(NamedTuple):
    """Between positions."""

    sure: Pairs
    guessed: Pairs  # each counts only if nothing else reaches its target


def find_references(owners: Owners, linking: Linking) -> References:
    image, ground, slots = owners.image, owners.ground, Layer.of(linking.slots)
    stubs = [each for each in image.sections if "plt" in each.name and each.start in linking.slots.start]
    code = [each for each in image.sections if each.kind == "code"]
    found = mentions(image, code + [each for each in stubs if not each.name.startswith(".got")])
    starts, firm = owners.bodies.start, owners.bodies.firm
    inner = firm.at(found.source)
    found = found.where((found.kind == ADDRESS) | (inner < 0) | (inner != firm.at(found.target)))

    kind, at_start = found.kind, find(starts, found.target) >= 0
    in_code, in_slots = ground.code.at(found.target) >= 0, slots.at(found.target) >= 0
    is_nameless = in_code & (firm.at(found.target) < 0) & (not owners.symbols.complete)
    to_code = (in_code & at_start) | (in_slots & (found.target % 4 == 0)) | (is_nameless & (kind == CALL))
    is_sure = np.where(kind == ADDRESS, ~in_code | at_start | is_nameless, to_code | (kind == BRANCH))
    is_sure &= kind != GUESS
    is_guess = ~is_sure & np.where(kind == GUESS, at_start | (in_slots & ~in_code), in_code & (kind == JUMP))
    # Assembly may jump into a neighbour's middle. A jump from afar is chance, or leads to a cold part.
    is_near = np.abs(found.target - found.source) < _SAME_SECTION
    is_guess &= (kind == GUESS) | is_near | (not owners.symbols.complete)
    guessed = [Pairs(*found.where(is_guess)[:2])]

    pointers = [Pairs(*each) for each in image.pointers()]
    tables = linking.exception_tables
    sure = [*pointers, Pairs(tables.value, tables.start)]
    if linking.relocated:
        offsets, named = _confirmed(owners, linking.relocated, found, is_sure & (to_code | in_slots))
        sure += [offsets, named]
    else:
        offsets = Pairs(*found.where(is_sure)[:2])
        sure += [offsets, _stored_addresses(owners), _caught_types(owners, tables, Pairs.join(pointers))]
    guessed.append(_near_misses(owners, offsets))
    return References(Pairs.join(sure), Pairs.join(guessed))


def _confirmed(owners: Owners, kept: Relocated, found: Mentions, needs_none: Bools) -> tuple[Pairs, Pairs]:
    """Those by offset, and those by name. A call within a section, or to a stub, has no relocation.

    An x86 instruction tells its target better than an offset does, since a number may follow the field.
    """
    image = owners.image
    by_offset = find(np.sort(kept.source[~kept.by_name]), found.source) >= 0
    found = found.where(needs_none | (by_offset & (found.kind == ADDRESS)))
    is_decoded = ~kept.by_name & (find(np.sort(found.source), kept.source) >= 0)
    plain = Pairs(kept.source, kept.target).where(~(kept.by_name | is_decoded | kept.in_table))
    named = Pairs(kept.source, kept.target).where(kept.by_name)

    entries = kept.source[kept.in_table]
    heads = distinct(joined([ints([0]), owners.bodies.start, found.target, plain.target, named.target]))
    head = image.space.addresses(heads[heads.searchsorted(entries, "right") - 1])
    listed = Pairs(entries, image.space.positions(head + image.data.gather(f"{image.order}i4", entries)))
    return Pairs.join([Pairs(found.source, found.target), plain]), Pairs.join([named, listed])


def _stored_addresses(owners: Owners) -> Pairs:
    """Where no relocation marks a pointer, any word that holds the address of data or of a function."""
    image, found = owners.image, []
    for section in image.sections if image.fixed_addresses else ():
        if section.address and section.kind != "code" and not section.name.startswith((".eh_", ".rel")):
            words = ints(image.contents(section).array(f"{image.order}u{image.word}"))
            index = np.flatnonzero(words)
            found.append(Pairs(section.start + index * image.word, image.space.positions(words[index])))
    pairs = Pairs.join(found)
    in_code = owners.ground.code.at(pairs.target) >= 0
    return pairs.where(~in_code | (find(owners.bodies.start, pairs.target) >= 0))


def _caught_types(owners: Owners, tables: Spans, pointers: Pairs) -> Pairs:
    """An exception table ends with the types that it catches, each as an aligned distance or address."""
    image, first = owners.image, tables.start + -tables.start % 4
    rows, steps = expand(np.maximum(tables.end - first, 0) // 4)
    source = first[rows] + 4 * steps
    words = image.data.gather(f"{image.order}i4", source)
    readings = [words + image.space.addresses(source), *([words] if image.fixed_addresses else [])]
    pairs = Pairs.join([Pairs(source, image.space.positions(each)) for each in readings])
    known = distinct(joined([owners.bodies.start, pointers.source]))
    return pairs.where((find(known, pairs.target) >= 0) & (owners.ground.data.at(pairs.target) >= 0))


def _near_misses(owners: Owners, offsets: Pairs) -> Pairs:
    image, starts = owners.image, owners.bodies.start
    reach = _BIAS_OF_FIXED if image.fixed_addresses else _BIAS
    near = offsets.where(owners.ground.code.at(offsets.source) >= 0)
    if image.instructions == "aarch64":
        reach = _ANCHOR_REACH
    else:  # the start of a symbol or of a string is what was meant
        is_text = (image.data.gather("u1", near.target) >= ord(" ")) & (
            owners.bodies.firm.at(near.target) < 0
        )
        near = near.where((find(starts, near.target) < 0) & ~is_text)
    near = near.where(owners.ground.code.at(near.target) < 0)
    near = near.where(np.argsort(near.target, kind="stable"))
    data = starts[owners.ground.data.at(starts) >= 0]
    last = near.target.searchsorted(data)
    rows, steps = expand(np.minimum(last - near.target.searchsorted(data - reach), _MOST_NEAR))
    return Pairs(near.source[last[rows] - 1 - steps], data[rows])
