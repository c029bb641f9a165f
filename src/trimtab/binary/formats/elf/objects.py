"""Many ELF objects, end to end, as one image. A static library's members are too small to read one by one."""

import struct
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from trimtab.binary.core.arrays import NONE, Array, Ints, expand, find, ints, order_of, take
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Image, Region, Section, Symbols
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, Layer, Spans, coded
from trimtab.binary.core.reading import Bytes, Malformed
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.layout import ARCHITECTURES, GPU_CODE, object_segment, section_kind
from trimtab.binary.formats.elf.relocations import X86_64_PC32, Links
from trimtab.binary.formats.elf.symbols import classify
from trimtab.binary.formats.string_table import read_names
from trimtab.binary.formats.unwind import read_frames

_START = b"\x7fELF\2\1"  # 64 bits, the low byte first
_HEADER = struct.Struct("<16xHH20xQ8xH2sHH")
_HEADER_BYTES = _SECTION_BYTES = 64
_MEMBER_BITS = 32  # each member's addresses start at a multiple of this, as if it stood alone
_SECTION = np.dtype(
    [
        *(("name", "<u4"), ("type", "<u4"), ("flags", "<i8"), ("address", "<i8"), ("offset", "<i8")),
        *(("size", "<i8"), ("link", "<u4"), ("info", "<u4"), ("rest", "V16")),
    ]
)
_SYMBOL = np.dtype([(name, f"<{kind}") for name, kind in elf.SYMBOL_FIELDS[8]])
_RELOCATION = np.dtype([("offset", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])


def plain_machine(data: Bytes, with_debug_information: bool) -> int | None:
    """The machine of an object that can be read along with others."""
    if data.size < _HEADER_BYTES or data.read(0, len(_START)) != _START:
        return None
    kind, machine, table, programs, entry_size, count, names = _HEADER.unpack(data.read(0, _HEADER.size))
    is_plain = (kind, programs, entry_size) == (elf.ET_REL, 0, b"\x40\0") and 0 < names < count
    if (
        not is_plain
        or machine not in (elf.EM_X86_64, elf.EM_AARCH64)
        or table + count * _SECTION_BYTES > data.size
    ):
        return None
    text = data.read(*data.unpack("<QQ", table + names * _SECTION_BYTES + 24))
    others = [*map(str.encode, GPU_CODE), *([] if with_debug_information else [b"debug_"])]
    if b".symtab\0" not in text:  # an empty file gives none. One with code was stripped, and gets a note
        rows = data.part(table, count * _SECTION_BYTES).array(_SECTION)
        is_plain = not rows["size"][rows["flags"] & elf.SHF_EXECINSTR > 0].any()
    return int(machine) if is_plain and not any(each in text for each in others) else None


class _Joined:
    """Sections' contents end to end, with the way back to their places."""

    def __init__(self, data: Bytes, start: Ints, size: Ints) -> None:
        if size.sum() > data.size:
            raise Malformed("its sections overlap")
        self.data = Bytes(b"".join(map(data.read, start.tolist(), size.tolist())))
        self.first = np.cumsum(size) - size
        self._shift = start - self.first

    def placed(self, spans: Spans) -> Spans:
        shift = take(self._shift, self.first.searchsorted(spans.start, "right") - 1)
        return Spans(spans.start + shift, spans.end + shift, spans.value)


class ElfObjects(Image):
    """Raises what DAMAGE lists. Its members must then be read singly, to tell which is at fault."""

    is_object, address_mask = True, (1 << _MEMBER_BITS) - 1

    def __init__(self, members: Sequence[tuple[str, Bytes]], machine: int, context: Context) -> None:
        super().__init__(data := Bytes(b"".join(each.view() for _, each in members)), context)
        self.architecture, self._machine = ARCHITECTURES[machine], machine
        self._names, size = [name for name, _ in members], ints(each.size for _, each in members)
        self._start, self._end = np.cumsum(size) - size, np.cumsum(size)
        table = self._start + data.gather("<i8", self._start + 40)
        self._counts = data.gather("<u2", self._start + 60)
        self._member, self._first = expand(self._counts)[0], np.cumsum(self._counts) - self._counts
        self._rows = rows = _Joined(data, table, self._counts * _SECTION_BYTES).data.array(_SECTION)
        self._offset = rows["offset"] + self._start[self._member]
        self._is_stored = ~np.isin(rows["type"], (elf.SHT_NULL, elf.SHT_NOBITS)) & (rows["size"] > 0)
        self._is_loaded = rows["flags"] & elf.SHF_ALLOC > 0
        is_inside = (rows["offset"] >= 0) & (rows["size"] <= size[self._member] - rows["offset"])
        is_unusual = np.isin(rows["type"], (elf.SHT_REL, elf.SHT_RELR, elf.SHT_DYNSYM, elf.SHT_SYMTAB_SHNDX))
        if is_unusual.any() or (rows["size"] >> 31).any() or (self._is_stored & ~is_inside).any():
            raise Malformed("a section ends past the end")
        self.headers = [Region("[ELF Header]", each, each + _HEADER_BYTES) for each in self._start.tolist()]
        ends = (table + self._counts * _SECTION_BYTES).tolist()
        self.headers += [
            Region("[ELF Section Headers]", *each) for each in zip(table.tolist(), ends, strict=True)
        ]
        self._lay_out(self._first + data.gather("<u2", self._start + 62))

    def _contents(self, sections: Ints, entry_size: int = 1) -> _Joined:
        size = np.where(self._is_stored[sections], self._rows["size"][sections], 0)
        return _Joined(self.data, self._offset[sections], size - size % entry_size)

    def _linked(self, sections: Ints, field: str) -> Ints:
        """The sections that these name, each within its own member."""
        number, member = ints(self._rows[field][sections]), self._member[sections]
        if (number >= self._counts[member]).any():
            raise Malformed("a section names one that is not there")
        return ints(self._first[member] + number)

    def _lay_out(self, name_tables: Ints) -> None:
        rows, space, strings = self._rows, self.space, self._contents(name_tables)
        self._section_names = strings.data.texts(rows["name"] + strings.first[self._member])[0]
        is_zeros = (rows["type"] == elf.SHT_NOBITS) & self._is_loaded
        zeros = np.where(is_zeros, rows["size"], 0)
        self._position = np.where(self._is_stored, self._offset, space.end + np.cumsum(zeros) - zeros)
        self._zeros = self._zeros_of_members(zeros)
        stored, unstored = (
            each.end - each.start for each in (Spans(self._start, self._end, self._end), self._zeros)
        )
        addresses = np.arange(len(stored)) << _MEMBER_BITS
        space.place_all(Spans(addresses, stored, self._start))
        space.place_all(Spans(addresses + stored, unstored, self._zeros.start).where(unstored > 0))
        listed = np.flatnonzero((self._is_stored | is_zeros) & (rows["size"] > 0))
        extents = Spans(self._position, self._position + rows["size"], self._member)
        space.load_all(extents.where(listed[self._is_loaded[listed]]))

        self._extents, self._flags = extents.where(listed), rows["flags"][listed].tolist()
        names, start = [self._section_names[each] for each in listed.tolist()], self._extents.start.tolist()
        if not all(names):
            raise Malformed("a section has no name")
        kinds = map(cache(section_kind), names, rows["type"][listed].tolist(), self._flags)
        self.sections = [
            *map(Section._make, zip(names, start, self._extents.end.tolist(), kinds, start, strict=True))
        ]

    def check_overlap(self) -> None:
        if self._rows["size"][self._is_stored].sum() > 2 * self.data.size:
            raise Malformed("its sections overlap")

    def _zeros_of_members(self, zeros: Ints) -> Spans:
        end = self.space.end + np.cumsum(np.add.reduceat(zeros, self._first))
        return Spans(np.append(self.space.end, end[:-1]), end, end)

    @cached_property
    def _symbol_table(self) -> tuple[Ints, _Joined, Array, Ints, Ints]:
        """The tables; and of each symbol its entry, its table and its position."""
        tables = np.flatnonzero(self._rows["type"] == elf.SHT_SYMTAB)
        if not (len(tables) and np.diff(self._member[tables]).all()):
            raise Malformed("a member has two symbol tables, or none has one")
        listing = self._contents(tables, _SYMBOL.itemsize)
        rows = listing.data.array(_SYMBOL)
        table = expand(np.diff(listing.first, append=listing.data.size) // _SYMBOL.itemsize)[0]
        member = self._member[tables][table]
        number = ints(rows["section"])
        section = self._first[member] + np.where(number < self._counts[member], number, 0)
        is_placed = self._is_loaded[section] & (self._rows["size"][section] > 0)
        return (
            tables,
            listing,
            rows,
            table,
            np.where(is_placed, self._position[section] + ints(rows["value"]), NONE),
        )

    def symbols(self) -> Symbols:
        tables, listing, rows, table, position = self._symbol_table
        strings = self._contents(self._linked(tables, "link"))
        names, naming, numbers = read_names(strings.data, rows["name"] + strings.first[table])
        named, source = classify(rows, names, naming)
        owner = coded(np.where(named, np.arange(len(rows)), NONE), KNOWN)
        start = np.where(named, position, NONE)
        entries = [
            listing.placed(Spans.entries(0, _SYMBOL.itemsize, owner)),
            strings.placed(naming.valued(owner)),
        ]
        size = np.clip(ints(rows["size"]), 0, self.space.end)
        file = np.where(table[source] == table, source, NONE)  # not an earlier object's
        return Symbols(
            names, start, size, start >= 0, file, [*map(Layer.of, entries)], True, strings.placed(numbers)
        )

    @cached_property
    def _links(self) -> Links:
        symbol_tables, symbols, _, _, position = self._symbol_table
        tables = np.flatnonzero(self._rows["type"] == elf.SHT_RELA)
        tables = tables[self._is_loaded[self._linked(tables, "info")]]
        listing, changed = self._contents(tables, _RELOCATION.itemsize), self._linked(tables, "info")
        rows = listing.data.array(_RELOCATION)
        table = expand(np.diff(listing.first, append=listing.data.size) // _RELOCATION.itemsize)[0]
        source = self._position[changed][table] + rows["offset"]
        first = symbols.first[find(symbol_tables, self._linked(tables, "link"))] // _SYMBOL.itemsize
        symbol = position[first[table] + rows["symbol"]]
        in_code = (self._rows["flags"][changed] & elf.SHF_EXECINSTR > 0)[table]
        past = 4 * ((self._machine == elf.EM_X86_64) & in_code & (rows["type"] == X86_64_PC32))
        entries = listing.placed(Spans.entries(0, _RELOCATION.itemsize, source))
        return Links(entries, source, np.where(symbol < 0, NONE, symbol + rows["addend"] + past))

    @cached_property
    def _frames(self) -> tuple[Spans, Ints]:
        """Each record, with the position of its function, and that function's size."""
        named = (number for number, name in enumerate(self._section_names) if name == ".eh_frame")
        tables = self._contents(ints(named))
        frames = read_frames(tables.data, 0, self.order, self.word, ints([]))
        records, links = tables.placed(frames.records), self._links
        order = order_of(links.source)
        return records.valued(
            take(links.target[order], find(links.source[order], records.start + 8))
        ), frames.sizes

    def functions(self) -> Spans:
        records, sizes = self._frames
        return Spans(records.value, records.value + sizes, 0 * sizes + KNOWN).where(
            (records.value >= 0) & (sizes > 0)
        )

    def attachments(self) -> list[Spans]:
        return [self._links.entries, self._frames[0]]

    def pointers(self) -> Iterator[tuple[Ints, Ints]]:
        yield self._links.source, self._links.target

    def embedded(self, source: str) -> Labels:
        if source == "segments":  # they are as many as the sections, so they wait until they are asked for
            layer = Layer.of(self._extents.valued(coded(np.arange(len(self._flags)), KNOWN)))
            return Labels.stack([layer], [*map(cache(object_segment), self._flags)])
        if source != "armembers":
            return NO_LABELS
        codes = coded(np.arange(len(self._names)), KNOWN)
        spans = Spans.join([Spans(self._start, self._end, codes), self._zeros.valued(codes)])
        return Labels.stack([Layer.of(spans)], self._names)

    def advice(self) -> str:
        return "For more, build with -g."
