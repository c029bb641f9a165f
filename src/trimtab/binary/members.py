"""Goes through an input and the archives within it, and tallies each binary that it meets."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from posixpath import splitext
from typing import NamedTuple

import numpy as np

from trimtab.binary.attribute.sources import Attribution
from trimtab.binary.attribute.totals import Packing, sum_labels
from trimtab.binary.core import limits
from trimtab.binary.core.arrays import Ints, ints
from trimtab.binary.core.container import Container, Member
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Region
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import EVIDENCE_BITS, KNOWN, UNKNOWN
from trimtab.binary.core.reading import DAMAGE, Bytes, Malformed, describe
from trimtab.binary.core.space import Space
from trimtab.binary.formats.detect import Reader, find_reader, is_bitcode
from trimtab.binary.tally import Column, SizeTally

WORTH_JOINING = 8  # members

_BATCH_BYTES = 2 << 20  # its arrays take many times that in memory


class MemberPlace(NamedTuple):
    """Where some bytes lie within the input."""

    context: Context
    path: tuple[str, ...] = ()
    packing: Packing | None = None  # None where they take their own size there

    @property
    def member(self) -> str:
        """A member of a member is written as linkers write it: lib.a(x.o)."""
        return "(".join(self.path) + ")" * (len(self.path) - 1) if self.path else "[None]"


class _Whole(NamedTuple):
    """Bytes that aren't split further, and have one label for every source."""

    member: str
    label: str
    filesize: int
    unpacked: int
    vmsize: int = 0
    evidence: int = KNOWN


class Walk:
    def __init__(self, sources: tuple[str, ...], name: str) -> None:
        self._sources, self._name = sources, name
        self._images: list[SizeTally] = []
        self._wholes: list[_Whole] = []
        self._packed = False
        self._members = self._unpacked = 0

    def visit(self, reader: Reader, data: Bytes, place: MemberPlace) -> None:
        found = reader(data, place.context)
        if isinstance(found, Container):
            self._container(found, data.size, place)
            return
        labels, space = Attribution(found, self._sources, self._name, place.member).all_labels(), found.space
        del found  # and with it all that was read to find the labels
        self._add(labels, space, place)
        data.release()

    def _add(self, labels: dict[str, Labels], space: Space, place: MemberPlace) -> None:
        loaded, twice = space.loaded()
        self._images.append(sum_labels(labels, space, loaded, place.packing))
        if twice:
            self._wholes.append(_Whole(place.member, "[Loaded twice]", 0, 0, twice))

    def _objects_together(self, members: Sequence[Member], place: MemberPlace) -> set[int]:
        """Gives the numbers of those that it read."""
        if len(members) < WORTH_JOINING or place.context.reading.debug_files:
            return set()
        from trimtab.binary.formats.elf.objects import ElfObjects, plain_machine

        needs_dwarf = not {"units", "inlines"}.isdisjoint(self._sources)
        batches, size, done = defaultdict(list), 0, set()
        for number, member in enumerate(members):
            with suppress(*DAMAGE):
                data = member.unpack().data
                if member.size < _BATCH_BYTES and (machine := plain_machine(data, not needs_dwarf)):
                    size += member.size
                    batches[machine, size // _BATCH_BYTES].append((number, data))
        for (machine, _), batch in batches.items():
            named = [(place._replace(path=(*place.path, members[n].name)).member, data) for n, data in batch]
            with suppress(*DAMAGE):
                image = ElfObjects(named, machine, place.context)
                batch[0][1].release()
                self._add(Attribution(image, self._sources, self._name).all_labels(), image.space, place)
                done |= {number for number, _ in batch}
        return done

    def _container(self, found: Container, size: int, place: MemberPlace) -> None:
        self._members += len(found.members)
        self._unpacked += sum(member.size for member in found.members) if found.packed else 0
        self._packed |= found.packed
        limits.check_archive(len(place.path) + 1, self._members, self._unpacked)

        parts: list[Member | Region] = [*found.members, *found.tables]
        start, end = ints([*(each.start for each in parts), 0]), ints([*(each.end for each in parts), size])
        order = np.lexsort((end[:-1], start[:-1]))
        if (start[order][1:] < end[order][:-1]).any():
            raise Malformed("its members overlap")
        own = (end - start).tolist()
        packed = (place.packing(end) - place.packing(start)).tolist() if place.packing else own.copy()
        for sizes in (own, packed):
            sizes[-1] -= sum(sizes[:-1])
        done = set() if found.packed or place.packing else self._objects_together(found.members, place)
        for number, member in enumerate(found.members):
            if number not in done:
                self._member(member, packed[number], place)
        for number, label in enumerate(
            [*(each.name for each in found.tables), found.rest], len(found.members)
        ):
            unpacked = 0 if found.packed else own[number]
            self._wholes.append(
                _Whole(place.member if place.path else label, label, packed[number], unpacked)
            )

    def _member(self, member: Member, packed: int, outer: MemberPlace) -> None:
        reading, name, path = outer.context
        place = MemberPlace(
            Context(reading, f"{name}({member.name})", member.path or path), (*outer.path, member.name)
        )
        if not (member.size and (reader := find_reader(member.head()))):
            self.count_whole(member, packed, place)
            return
        data, marks = member.unpack()
        if marks or outer.packing or packed != data.size:
            marks = marks or (ints([0, data.size]), ints([0, member.end - member.start]))
            place = place._replace(packing=partial(_packed_offsets, outer.packing, member.start, *marks))
        images, wholes = len(self._images), len(self._wholes)
        try:
            self.visit(reader, data, place)
        except DAMAGE as damage:
            del self._images[images:], self._wholes[wholes:]
            place.context.warn(f"truncated or corrupt ({describe(damage)}), so it is counted whole.")
            self._wholes.append(
                _Whole(place.member, "[damaged files]", packed, member.size, evidence=UNKNOWN)
            )

    def count_whole(self, member: Member, packed: int, place: MemberPlace) -> None:
        suffix = splitext(member.name)[1]
        label, evidence = f"[{suffix if suffix[1:].isalnum() else 'other'} files]", KNOWN
        if is_bitcode(member.head()):
            label, evidence = "[LLVM bitcode]", UNKNOWN
        self._wholes.append(_Whole(place.member, label, packed, member.size, evidence=evidence))

    def tally(self) -> SizeTally:
        tallies = self._images + ([self._tally_of(self._wholes)] if self._wholes else [])
        whole = tallies[0] if len(tallies) == 1 else SizeTally.join(tallies).summed()
        return whole._replace(packed=self._packed)

    def _tally_of(self, rows: Sequence[_Whole]) -> SizeTally:
        members, labels, filesize, unpacked, vmsize, evidence = map(list, zip(*rows, strict=True))
        codes = np.arange(len(rows)) << EVIDENCE_BITS
        columns = {"inputfiles": Column(0 * codes, [self._name]), "armembers": Column(codes, members)}
        other = Column(codes | np.array(evidence), labels)
        return SizeTally(
            {each: columns.get(each, other) for each in self._sources}, np.array([filesize, vmsize, unpacked])
        )


def _packed_offsets(outer: Packing | None, start: int, unpacked: Ints, packed: Ints, offsets: Ints) -> Ints:
    """Reads between the marks, in whole bytes, so that the parts still sum to the packed size."""
    mark = unpacked.searchsorted(offsets, "right") - 1
    rise, run = np.diff(packed, append=int(packed[-1])), np.diff(unpacked, append=int(unpacked[-1]) + 1)
    found = start + packed[mark] + ints((offsets - unpacked[mark]) * (rise / run)[mark])
    return outer(found) if outer else found
