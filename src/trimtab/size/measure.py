"""Reads one input, and whatever it holds, into a tally."""

import os
from pathlib import Path, PurePosixPath

import numpy as np

from trimtab.errors import InputError
from trimtab.size.attribute.sources import Attribution
from trimtab.size.attribute.totals import Packing, sum_labels
from trimtab.size.core import limits
from trimtab.size.core.arrays import Ints, ints, widths
from trimtab.size.core.container import HEAD_BYTES, Container, Member
from trimtab.size.core.context import Context, Reading
from trimtab.size.core.image import Image, Region
from trimtab.size.core.layers import EVIDENCE_BITS, UNKNOWN
from trimtab.size.core.reading import DAMAGE, Bytes, Malformed, decode, describe
from trimtab.size.formats.detect import KNOWN_FORMATS, Reader, find_reader
from trimtab.size.tally import Column, Tally

NO_LABEL = "[None]"
SNAPSHOT_MAGIC = b"trimtab size snapshot "

_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")


def shown_name(path: Path) -> str:
    return decode(os.fsencode(path))


def measure(path: Path, sources: tuple[str, ...], reading: Reading) -> Tally:
    context = Context(reading, shown_name(path), path)
    try:
        data = Bytes.of_file(path)
    except OSError as error:
        raise InputError(
            f"Can't read {context.name}: {error.strerror}.", "Name a binary, an archive or a snapshot."
        ) from None
    head = data.read(0, HEAD_BYTES)
    try:
        if head.startswith(SNAPSHOT_MAGIC):
            from trimtab.size.snapshot import read_snapshot

            return read_snapshot(data, sources, context)
        if not (reader := find_reader(head)):
            raise InputError(f"{context.name} is {_what(head)}.", f"trimtab size reads {KNOWN_FORMATS}.")
        walk = _Walk(sources, context.name)
        walk.visit(reader, data, context, [], lambda offsets: offsets)
        return walk.tally()
    except DAMAGE as damage:
        raise InputError(
            f"{context.name} is truncated or corrupt: {describe(damage)}.", "Build or download it again."
        ) from None
    except limits.PastLimit as limit:
        raise InputError(
            f"{context.name} is past a limit: it {limit}.", "Unpack it, and measure the files inside."
        ) from None
    except MemoryError:
        raise InputError(
            f"{context.name} needs more memory than there is.", "Measure less at once."
        ) from None


def _what(head: bytes) -> str:
    if head.startswith(_BITCODE):
        return "LLVM bitcode, which has no machine code until it is linked"
    return "of no known format" if head else "empty"


class _Walk:
    def __init__(self, sources: tuple[str, ...], name: str) -> None:
        self._sources, self._name = sources, name
        self._images: list[Tally] = []
        self._plain: list[tuple[str, str, int, int, int]] = []  # member, label, evidence, size, unpacked
        self._packed = False
        self._members = self._unpacked = 0

    def visit(self, reader: Reader, data: Bytes, context: Context, path: list[str], packing: Packing) -> None:
        found = reader(data, context)
        if isinstance(found, Image):
            self._images.append(self._image(found, _member_name(path), packing))
        else:
            self._container(found, data, context, path, packing)
        data.release()

    def _image(self, image: Image, member: str, packing: Packing) -> Tally:
        attribution, space = Attribution(image, self._sources, self._name, member), image.space
        labels = {source: attribution.labels(source) for source in self._sources}
        del attribution
        loaded, twice = space.loaded()
        tally = sum_labels(labels, space, loaded, packing)
        if twice:
            tally = Tally.join([tally, self._rows([(member, "[Loaded twice]", 0, 0, 0)], vm=twice)])
        return tally

    def _container(
        self, found: Container, data: Bytes, context: Context, path: list[str], packing: Packing
    ) -> None:
        self._members += len(found.members)
        self._unpacked += sum(member.size for member in found.members) if found.packed else 0
        self._packed |= found.packed
        limits.check_members(self._members)
        if len(path) >= limits.ARCHIVE_DEPTH:
            raise limits.PastLimit(f"nests archives more than {limits.ARCHIVE_DEPTH} deep")
        if self._unpacked > limits.UNPACKED_BYTES:
            raise limits.PastLimit(f"unpacks to over {limits.UNPACKED_BYTES >> 30} GiB")

        parts: list[Member | Region] = [*found.members, *found.tables]
        start, end = ints(each.start for each in parts), ints(each.end for each in parts)
        order = np.lexsort((end, start))
        if (start[order][1:] < end[order][:-1]).any():
            raise Malformed("its members overlap")
        packed = (packing(end) - packing(start)).tolist()
        for member, size in zip(found.members, packed, strict=False):
            self._member(member, size, context, path, packing)
        first, last = packing(ints([0, data.size])).tolist()
        own = [
            (each.name, size, each.end - each.start)
            for each, size in zip(found.tables, packed[len(found.members) :], strict=True)
        ]
        own.append((found.rest, last - first - sum(packed), data.size - int((end - start).sum())))
        for label, size, unpacked in own:
            self._plain.append(
                (_member_name(path) if path else label, label, 0, size, 0 if found.packed else unpacked)
            )

    def _member(self, member: Member, packed: int, outer: Context, path: list[str], packing: Packing) -> None:
        head, path = member.head(), [*path, member.name]
        context = Context(outer.reading, f"{outer.name}({member.name})", member.path or outer.path)
        if member.size and (reader := find_reader(head)):
            data, marks = member.unpack()
            marks = marks or (ints([0, data.size]), ints([0, member.end - member.start]))
            images, plain = len(self._images), len(self._plain)
            try:
                self.visit(
                    reader, data, context, path, lambda at: packing(member.start + _between(at, *marks))
                )
                return
            except DAMAGE as damage:
                del self._images[images:], self._plain[plain:]
                context.warn(f"truncated or corrupt ({describe(damage)}), so it is counted whole.")
                label, evidence = "[damaged files]", UNKNOWN
        elif head.startswith(_BITCODE):
            label, evidence = "[LLVM bitcode]", UNKNOWN
        else:
            suffix = PurePosixPath(member.name).suffix
            label, evidence = f"[{suffix if suffix[1:].isalnum() else 'other'} files]", 0
        self._plain.append((_member_name(path), label, evidence, packed, member.size))

    def _rows(self, rows: list[tuple[str, str, int, int, int]], vm: int = 0) -> Tally:
        members, labels, evidence, sizes, unpacked = map(list, zip(*rows, strict=True))
        index = np.arange(len(rows)) << EVIDENCE_BITS
        columns = {"inputfiles": Column(0 * index, [self._name]), "armembers": Column(index, members)}
        other = Column(index | np.array(evidence), labels)
        return Tally(
            {source: columns.get(source, other) for source in self._sources},
            np.array([sizes, [vm] * len(rows), unpacked]),
        )

    def tally(self) -> Tally:
        tallies = self._images + ([self._rows(self._plain)] if self._plain else [])
        whole = tallies[0] if len(tallies) == 1 else Tally.join(tallies).summed()
        return whole._replace(packed=self._packed)


def _member_name(path: list[str]) -> str:
    """A member of a member is written as linkers write it: lib.a(x.o)."""
    return "(".join(path) + ")" * (len(path) - 1) if path else NO_LABEL


def _between(offsets: Ints, unpacked: Ints, packed: Ints) -> Ints:
    """Reads between the marks, in whole bytes, so that the parts still sum to the packed size."""
    mark = unpacked.searchsorted(offsets, "right") - 1
    rise, run = widths(packed, int(packed[-1])), widths(unpacked, int(unpacked[-1]) + 1)
    return packed[mark] + np.minimum(ints((offsets - unpacked[mark]) * (rise / run)[mark]), rise[mark])
