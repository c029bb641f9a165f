"""Windows executables and libraries (PE), and objects (COFF)."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trimtab.base.model.why import RootKind
from trimtab.binary.core.arrays import NONE, Ints, ints
from trimtab.binary.core.context import Context
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.image import IMPORTS, Image, Kind, Region, Section, Symbols
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, NO_SPANS, Spans
from trimtab.binary.core.linking import Linking
from trimtab.binary.core.reading import NOTHING, Bytes, decode
from trimtab.binary.formats.listed_symbols import SymbolList
from trimtab.binary.formats.pdb import Extent, PdbContents, find_pdb
from trimtab.binary.names.paths import unit_label

_MACHINES = {0x8664: "x86_64", 0x14C: "x86", 0xAA64: "aarch64", 0x1C4: "arm"}
_EXPORTS, _EXCEPTIONS, _CERTIFICATES, _BASE_RELOCATIONS, _IMPORT_ADDRESSES = 0, 3, 4, 5, 12
_DEBUG, _THREAD_LOCAL, _LOAD_CONFIG, _CODEVIEW = 6, 9, 10, 2
_EXECUTABLE, _DISCARDABLE, _NOT_LINKED, _MANY_RELOCATIONS = 0x20000000, 0x02000000, 0xA00, 0x01000000
_TABLES = (".pdata", ".xdata", ".idata", ".edata", ".rsrc", ".reloc", ".eh_frame")
_EXTERNAL, _STATIC, _FILE = 2, 3, 103
_POINTER_TYPES = {4: 3, 8: 10}  # by width, the base relocation that adjusts a whole pointer


class PeImage(Image):
    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.is_object = data.read(0, 2) != b"MZ"
        self._base, self._symbol_size = 0, 18
        self._directories: list[tuple[int, ...]] = []
        if data.read(0, 4) == b"\0\0\xff\xff":  # /bigobj
            machine, count, symbols_at, symbols = data.unpack("<6xH36xIII")
            table, self._symbol_size = 56, 20
        else:
            at = 0 if self.is_object else data.number("<I", 60) + 4
            machine, count, symbols_at, symbols, optional = data.unpack("<HH4xIIH", at)
            table = at + 20 + optional
            if not self.is_object:
                self._read_optional_header(data.part(at + 20, optional, "the header"))
        self.architecture = _MACHINES.get(machine, f"PE machine {machine:#x}")
        self.instructions = None if self.is_object else self.architecture
        self.fixed_addresses = self.instructions == "x86"
        self.headers.append(
            Region("[PE Headers]", 0, table + data.part(table, 40 * count, "the section table").size)
        )

        self._symbols = self._strings = NOTHING
        if symbols_at:
            self._symbols = data.part(symbols_at, symbols * self._symbol_size, "the symbol table")
            end = symbols_at + self._symbols.size
            self._strings = data.part(end, data.number("<I", end), "the string table")
            self.sections += [
                Section("Symbol Table", symbols_at, end),
                Section("String Table", end, end + self._strings.size),
            ]
        self._addresses: list[int] = []
        self._places: dict[str, tuple[int, int]] = {}
        self._relocations: list[tuple[Section, int]] = []  # with the position of the section that they change
        for number in range(count):
            self._read_section(*data.unpack("<8s5I4xH2xI", table + 40 * number))
        if context.reading.debug_files:  # one that no view reads must still be known to match
            _ = self._pdb

    def _read_optional_header(self, header: Bytes) -> None:
        self.word = 8 if header.number("<H") == 0x20B else 4
        self._base = header.number("<Q", 24) if self.word == 8 else header.number("<I", 28)
        self._entry = header.number("<I", 16)
        at, size = 76 + 4 * self.word, header.number("<I", 60)
        self._directories = [
            header.unpack("<II", at + 4 + 8 * each) for each in range(min(16, header.number("<I", at)))
        ]
        self.headers += [Region("[PE Headers]", *each) for each in self.space.load(self._base, 0, size, size)]
        offset, size = self._directory(_CERTIFICATES)  # the one that holds a file offset
        if size:
            self.sections.append(
                Section("Certificates", offset, offset + self.data.part(offset, size, "the signature").size)
            )

    def _read_section(
        self, field: bytes, memory: int, address: int, size: int, offset: int, *rest: int
    ) -> None:
        (relocations, count, flags), name = rest, decode(field.rstrip(b"\0"))
        if name[:1] == "/" and name[1:].isdecimal() and self._strings.size:
            name = self._strings.text(int(name[1:]))
        stored = self.data.part(offset, size, f"the section {name[:80]}").size if offset else 0
        ranges = [(offset, offset + stored)]
        if self.is_object:  # it has no addresses yet, so a section's position serves as one
            address, memory = offset or self.space.end, 0 if flags & (_DISCARDABLE | _NOT_LINKED) else size
        else:
            address, memory = address + self._base, memory or size
        ranges += self.space.load(address, offset, stored, memory)[bool(stored) :]
        kind: Kind = "code" if flags & _EXECUTABLE else "data"
        if flags & (_DISCARDABLE | _NOT_LINKED) or name.startswith(_TABLES):
            kind = "other"
        for start, end in ranges:
            self.sections.append(
                Section(name, start, end, kind, address + (0 if start == offset else stored))
            )
            self.segments.append(Region(name, start, end))
        self._addresses.append(address)
        self._places[name] = (offset, min(stored, memory or stored))
        if count and self.is_object:
            count = self.data.number("<I", relocations) if flags & _MANY_RELOCATIONS else count
            entries = self.data.part(relocations, 10 * count, "a table of relocations")
            self.sections.append(Section("Relocations", relocations, relocations + entries.size))
            self._relocations.append((self.sections[-1], offset))

    def _directory(self, number: int) -> tuple[int, int]:
        address, size = self._directories[number] if number < len(self._directories) else (0, 0)
        return address, size

    def _positions(self, relative: Ints) -> Ints:
        return self.space.positions(relative + ints([self._base]))

    def _at(self, relative: int, size: int) -> Bytes:
        return self.data.part(self.space.position(self._base + relative), size) if size else NOTHING

    def symbols(self) -> Symbols:
        listed, exported = SymbolList(), SymbolList()
        self._read_symbol_table(listed)
        for name, start, end in self._placed(self._pdb.symbols) if self._pdb and not listed.names else ():
            listed.add(name, start, end - start)
        self._read_exports(exported)
        address, size = self._directory(_IMPORT_ADDRESSES)
        if size:
            exported.add(IMPORTS, self.space.position(self._base + address), size)
        return listed.table(self._symbols.size > 0 or bool(self._pdb)).followed_by(exported.table(False))

    @cached_property
    def _pdb(self) -> PdbContents | None:
        entries = self._at(*self._directory(_DEBUG))
        for at in range(0, entries.size - 27, 28):
            kind, size, offset = entries.unpack("<12xII4xI", at)
            if kind == _CODEVIEW and size > 24 and self.data.read(offset, 4) == b"RSDS":
                return find_pdb(self.data.part(offset, size, "the record of its PDB"), self.context)
        return None

    def _placed(self, extents: list[Extent]) -> list[tuple[str, int, int]]:
        extents = [each for each in extents if 0 < each.place[0] <= len(self._addresses)]
        starts = self.space.positions(
            ints(self._addresses[each.place[0] - 1] + each.place[1] for each in extents)
        )
        return [
            (each.name, start, min(start + each.size, self.space.end))
            for each, start in zip(extents, starts.tolist(), strict=True)
            if start >= 0
        ]

    def listed_sources(self) -> Labels:
        if not self._pdb:
            return NO_LABELS
        return Labels.of(
            [(unit_label(name, ""), at, end) for name, at, end in self._placed(self._pdb.sources)]
        )

    def linking(self) -> Linking:
        exported = SymbolList()
        self._read_exports(exported)
        # Its C library walks the constructors' table, which the code or these directories lead to.
        kept = [address for address, size in map(self._directory, (_THREAD_LOCAL, _LOAD_CONFIG)) if size]
        points: dict[RootKind, Ints] = {
            "entry point": self._positions(ints([self._entry] if self._entry else [])),
            "export": exported.table(False).start,
            "kept section": self._positions(ints(kept)),
        }
        roots = {kind: Spans(at, at + 1, at).where(at >= 0) for kind, at in points.items()}
        roots["constructor"] = Spans.of(
            [(e.start, e.end, 0) for e in self.sections if e.name in (".CRT", ".ctors")]
        )
        unseen = "The handlers that a PE file's unwind tables name are not followed."
        return Linking(roots, unseen=[unseen])

    def _read_symbol_table(self, found: SymbolList) -> None:
        table, size, at, file = self._symbols, self._symbol_size, 0, NONE
        start, strings = table.start - self.data.start, self._strings.start - self.data.start
        while at < table.size:
            field, value, section, storage, more = table.unpack(f"<8sI{'h' if size == 18 else 'i'}2xBB", at)
            entry, at = at, at + size * (1 + more)
            name_at = int.from_bytes(field[4:], "little") if field[:4] == b"\0\0\0\0" else 0
            name = self._strings.text(name_at) if name_at else decode(field.rstrip(b"\0"))
            if storage == _FILE:
                file = found.add(decode(table.read(entry + size, size * more).rstrip(b"\0")))
            elif storage in (_EXTERNAL, _STATIC) and section >= 0 and name and name[0] not in ".$":
                position = self.space.position(self._addresses[section - 1] + value) if section else NONE
                shown = name.removeprefix("_") if self.architecture == "x86" else name
                symbol = found.add(
                    shown if section else IMPORTS, position, 0, file if storage == _STATIC else NONE
                )
                found.charge(symbol, start + entry, start + min(at, table.size))
                if name_at:
                    found.charge(
                        symbol, strings + name_at, strings + min(name_at + len(name) + 1, self._strings.size)
                    )

    def _read_exports(self, found: SymbolList) -> None:
        address, size = self._directory(_EXPORTS)
        if not size:
            return
        slots, count, slots_at, names_at, ordinals_at = self._at(address, 40).unpack("<20x5I")
        targets = ints(self._at(slots_at, 4 * slots).array("<u4"))[
            self._at(ordinals_at, 2 * count).array("<u2")
        ]
        forwarded = (targets >= address) & (targets < address + size)
        places = self._positions(ints(self._at(names_at, 4 * count).array("<u4")))
        if count:
            first = int(places.min())
            names, ends = self.data.part(first, min(size + count, self.data.size - first)).texts(
                places - first
            )
            starts = np.where(forwarded, NONE, self._positions(targets)).tolist()
            for name, start, place, end in zip(names, starts, places.tolist(), ends.tolist(), strict=True):
                found.charge(found.add(name, start), place, min(first + end + 1, self.data.size))

    @cached_property
    def _unwind(self) -> tuple[Spans, Spans]:
        """The functions, and the entries and unwind codes that describe them."""
        width, table = (
            {"x86_64": 3, "aarch64": 2}.get(self.architecture),
            self._at(*self._directory(_EXCEPTIONS)),
        )
        if not (width and table.size):
            return NO_SPANS, NO_SPANS
        rows = ints(table.array(np.dtype(("<u4", width))))
        start, codes = self._positions(rows[:, 0]), self._positions(rows[:, -1] & ~3)
        first = self.data.gather("<u4", codes)
        if width == 3:
            size, codes_size = rows[:, 1] - rows[:, 0], 4 + 4 * (((first >> 16 & 0xFF) + 1) // 2)
        else:
            packed = rows[:, 1] & 3 != 0
            size = 4 * np.where(packed, rows[:, 1] >> 2 & 0x7FF, first & 0x3FFFF)
            codes_size = np.where(packed, 0, 4 + 4 * (first >> 27))
        address = rows[:, 0] + ints([self._base])
        described = Spans(codes, np.minimum(codes + codes_size, self.data.size), start)
        entries = Spans.entries(table.start - self.data.start, 4 * width, start)
        return self.space.spans(Spans(address, address + size, 0 * size + KNOWN)), Spans.join(
            [entries, described]
        )

    def functions(self) -> Spans:
        return self._unwind[0]

    @cached_property
    def _pointers(self) -> Spans:
        """Base relocations, each with the position of the pointer that it adjusts."""
        table, at, found = self._at(*self._directory(_BASE_RELOCATIONS)), 0, []
        while at + 8 <= table.size and (size := table.number("<I", at + 4)) >= 8:
            entries = ints(table.part(at + 8, size - 8).array("<u2"))
            changed = np.where(
                entries >> 12 == _POINTER_TYPES[self.word],
                self._positions(table.number("<I", at) + (entries & 0xFFF)),
                NONE,
            )
            found.append(Spans.entries(table.start - self.data.start + at + 8, 2, changed))
            at += size
        return Spans.join(found)

    def attachments(self) -> list[Spans]:
        relocations = [
            Spans.entries(table.start, 10, ints(self.contents(table).words("<u4")[::10]) + offset)
            for table, offset in self._relocations
        ]
        return [self._unwind[1], self._pointers, Spans.join(relocations)]

    def pointers(self) -> Iterator[tuple[Ints, Ints]]:
        source = self._pointers.value[self._pointers.value >= 0]
        yield source, self.space.positions(self.data.gather(f"<u{self.word}", source))

    def debug_sections(self) -> DebugSections | None:
        return DebugSections.within(self.data, self._places, ".debug_")

    def advice(self) -> str:
        return "For more, put its PDB beside it or pass --debug-file, or build with MinGW's -g."
