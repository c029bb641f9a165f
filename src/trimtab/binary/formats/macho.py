"""Mach-O executables, libraries and objects, and the fat files that hold several."""

import os
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trimtab.binary.core.arrays import NONE, following, ints
from trimtab.binary.core.container import Container, Member
from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.image import IMPORTS, NO_SYMBOLS, Image, Kind, Region, Section, Symbols
from trimtab.binary.core.layers import KNOWN, NO_SPANS, Layer, Spans, coded
from trimtab.binary.core.reading import DAMAGE, Bytes, Cursor, Malformed, decode, describe
from trimtab.binary.formats.detect import find_reader
from trimtab.binary.formats.string_table import read_names

_PROCESSORS = {
    7: "x86",
    0x1000007: "x86_64",
    12: "arm",
    0x100000C: "arm64",
    0x200000C: "arm64_32",
    18: "ppc",
    0x1000012: "ppc64",
}
_VARIANTS = {("arm64", 2): "arm64e", ("x86_64", 8): "x86_64h", ("arm", 9): "armv7", ("arm", 11): "armv7s"}
_MH_OBJECT = 1
_LC_SEGMENT, _LC_SYMTAB, _LC_DYSYMTAB, _LC_SEGMENT_64, _LC_UUID, _LC_DYLD_INFO, _LC_FUNCTION_STARTS = (
    1,
    2,
    0xB,
    0x19,
    0x1B,
    0x22,
    0x26,
)
_LINK_DATA = {
    0x1D: "Code Signature",
    0x1E: "Segment Split Info",
    _LC_FUNCTION_STARTS: "Function Start Addresses",
    0x29: "Table of Non-instructions",
    0x2E: "Optimization Hints",
    0x33: "Export Info",
    0x34: "Chained Fixups",
}
_DYLD_INFO = ("Rebase Info", "Binding Info", "Weak Binding Info", "Lazy Binding Info", "Export Info")
_ZERO_FILLED, _POINTERS_AND_STUBS = (1, 0xC, 0x12), (6, 7, 8)
_INSTRUCTIONS, _DEBUG = 0x80000400, 0x02000000
_TABLES = ("__unwind_info", "__compact_unwind", "__eh_frame", "__gcc_except_tab", "__stub_helper")
_N_STAB, _N_TYPE, _N_SECT, _N_EXT = 0xE0, 0x0E, 0x0E, 1


def _architecture(processor: int, variant: int) -> str:
    name = _PROCESSORS.get(processor, f"processor {processor:#x}")
    return _VARIANTS.get((name, variant & 0xFF), name)


def _name(field: bytes) -> str:
    return decode(field.partition(b"\0")[0])


def read_fat(data: Bytes, context: Context) -> Container:
    magic, count = data.unpack(">II")
    layout, size = (">IIII", 20) if magic == 0xCAFEBABE else (">IIQQ", 32)
    slices = [data.unpack(layout, 8 + size * number) for number in range(count)]
    members = [Member.stored(_architecture(*each[:2]), data, *each[2:]) for each in slices]
    return Container(members, [Region("[Mach-O Headers]", 0, 8 + size * count)], "[padding]")


class MachOImage(Image):
    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.order = ">" if data.read(0, 1) == b"\xfe" else "<"
        magic, processor, variant, kind, count, size = data.unpack(self.order + "6I")
        self.word = 8 if magic & 1 else 4
        self.architecture = _architecture(processor, variant)
        self.is_object = kind == _MH_OBJECT
        if not self.is_object:
            self.instructions = {0x1000007: "x86_64", 0x100000C: "aarch64"}.get(processor)
        self.uuid, self._text_address = b"", 0
        self._tables: dict[str, Bytes] = {}
        self._relocations: list[tuple[Section, int]] = []  # with the address of the section that they change
        self._debug: dict[str, tuple[int, int]] = {}
        at = 24 + self.word
        self.headers = [Region("[Mach-O Headers]", 0, at + data.part(at, size, "the load commands").size)]
        for _ in range(count):
            command, length = data.unpack(self.order + "II", at)
            if length < 8 or at + length > self.headers[0].end:
                raise Malformed("a load command has an invalid size")
            self._read_command(command & 0x7FFFFFFF, data.part(at + 8, length - 8))
            at += length
        self._named_debug_file = self._find_debug_file(context.reading.debug_files)

    def _read_command(self, command: int, fields: Bytes) -> None:
        words = fields.part(0, min(fields.size, 72)).array(self.order + "u4").tolist()
        if command in (_LC_SEGMENT, _LC_SEGMENT_64):
            self._read_segment(fields, "Q" if command == _LC_SEGMENT_64 else "I")
        elif command == _LC_SYMTAB:
            self._add_table("Symbol Table", words[0], words[1] * (8 + self.word))
            self._add_table("String Table", words[2], words[3])
        elif command == _LC_DYSYMTAB:
            self._add_table("Indirect Symbol Table", words[12], words[13] * 4)
        elif command == _LC_DYLD_INFO:
            for number, name in enumerate(_DYLD_INFO):
                self._add_table(name, words[2 * number], words[2 * number + 1])
        elif command in _LINK_DATA:
            self._add_table(_LINK_DATA[command], words[0], words[1])
        elif command == _LC_UUID:
            self.uuid = fields.read(0, 16)

    def _add_table(self, name: str, offset: int, size: int) -> None:
        if size:
            self._tables[name] = self.data.part(offset, size, f"the {name.lower()}")
            self.sections.append(Section(name, offset, offset + size))

    def _read_segment(self, fields: Bytes, word: str) -> None:
        name, address, memory, offset, stored, access, count = fields.unpack(f"{self.order}16s4{word}I4xI")
        first, stride = (64, 80) if word == "Q" else (48, 68)
        if _name(name) == "__TEXT":
            self._text_address = address
        if not self.is_object and (access or stored):  # __PAGEZERO only reserves addresses
            ranges = [(offset, offset + self.data.part(offset, stored, "a segment").size)]
            ranges += self.space.load(address, offset, stored, memory)
            self.segments += [Region(_name(name), *each) for each in ranges]
        for number in range(count):
            self._read_section(*fields.unpack(f"{self.order}16s16s2{word}I4x3I", first + stride * number))

    def _read_section(self, short: bytes, segment: bytes, address: int, size: int, *rest: int) -> None:
        (offset, relocations, count, flags), name = rest, f"{_name(segment)},{_name(short)}"
        is_stored = offset and flags & 0xFF not in _ZERO_FILLED
        ranges = (
            [(offset, offset + self.data.part(offset, size, f"the section {name}").size)] if is_stored else []
        )
        kind: Kind = "code" if flags & _INSTRUCTIONS else "data"
        if flags & _DEBUG or _name(segment) == "__DWARF":
            kind, self._debug[_name(short)] = "other", (offset, size if is_stored else 0)
        elif self.is_object:
            ranges = self.space.load(address, offset, size if is_stored else 0, size)
        elif not is_stored:
            ranges = list(self.space.ranges(address, size))
        if flags & 0xFF in _POINTERS_AND_STUBS or _name(short) in _TABLES:
            kind = "other"
        self.sections += [Section(name, *each, kind, address) for each in ranges]
        if self.is_object:
            self.segments += [Region(_name(segment), *each) for each in ranges]
        if count:
            self._add_table("Relocations", relocations, 8 * count)
            self._relocations += [(self.sections[-1], address)] if kind != "other" else []

    def _find_debug_file(self, paths: list[str]) -> "MachOImage | None":
        for path in paths if self.uuid else ():
            data, context = Bytes.of_file(path), Context(Reading([], []), path, path)
            try:
                reader = find_reader(data.read(0, 32))
                slices = (
                    [each.unpack().data for each in read_fat(data, context).members]
                    if reader is read_fat
                    else [data]
                )
                images = [
                    MachOImage(each, context)
                    for each in slices
                    if find_reader(each.read(0, 32)) is MachOImage
                ]
            except DAMAGE as damage:
                self.context.warn(f"{path} is damaged, and was not used: {describe(damage)}.")
                continue
            if found := next((each for each in images if each.uuid == self.uuid), None):
                self.context.reading.used_debug_files.add(path)
                return found
        return None

    @cached_property
    def _debug_file(self) -> "MachOImage | None":
        path = self.context.path
        beside = f"{path}.dSYM/Contents/Resources/DWARF/{os.path.basename(path)}"
        return self._named_debug_file or self._find_debug_file([beside] if os.path.isfile(beside) else [])

    def symbols(self) -> Symbols:
        own = self._read_symbols(self)
        if own.complete or not self._debug_file:
            return own
        return self._read_symbols(self._debug_file).followed_by(own)

    def _read_symbols(self, holder: "MachOImage") -> Symbols:
        table, strings = holder._tables.get("Symbol Table"), holder._tables.get("String Table")
        if not (table and strings):
            return NO_SYMBOLS
        fields = [
            ("name", "u4"),
            ("type", "u1"),
            ("section", "u1"),
            ("flags", "u2"),
            ("value", f"u{holder.word}"),
        ]
        rows = table.array(np.dtype([(name, holder.order + kind) for name, kind in fields]))
        stored, naming, numbers = read_names(strings, ints(rows["name"]))
        real, offset = rows["type"] & _N_STAB == 0, strings.start - self.data.start
        defined = real & (rows["type"] & _N_TYPE == _N_SECT) & (naming.end > naming.start + 1)
        names = [
            name.removeprefix("_") if is_defined else IMPORTS
            for name, is_defined in zip(stored, defined.tolist(), strict=True)
        ]
        start = np.where(defined, self.space.positions(ints(rows["value"])), NONE)
        owner, entries = coded(np.where(real, np.arange(len(rows)), NONE), KNOWN), []
        if holder is self:
            naming = naming.valued(owner).moved(offset)
            entries = [
                Layer.of(Spans.entries(table.start - self.data.start, rows.itemsize, owner)),
                Layer.of(naming),
            ]
        complete = self.is_object or bool((defined & (rows["type"] & _N_EXT == 0)).any())
        return Symbols(
            names,
            start,
            0 * start,
            start >= 0,
            0 * start + NONE,
            entries,
            complete,
            numbers.moved(offset) if holder is self else NO_SPANS,
        )

    def functions(self) -> Spans:
        if "Function Start Addresses" not in self._tables:
            return NO_SPANS
        start = self.space.positions(
            ints(self._function_starts()) & (~1 if self.architecture.startswith("armv") else -1)
        )
        ends = Layer.of(Spans.of([(each.start, each.end, each.end) for each in self.sections]))
        return Spans(start, np.minimum(following(np.sort(start), start), ends.at(start)), 0 * start + KNOWN)

    def _function_starts(self) -> Iterator[int]:
        cursor, address = Cursor(self._tables["Function Start Addresses"]), self._text_address
        while not cursor.done and (step := cursor.uleb()):
            address += step
            yield address

    def attachments(self) -> list[Spans]:
        found = []
        for table, address in self._relocations:
            offsets = ints(self.contents(table).array(self.order + "i4")[::2])
            found.append(Spans.entries(table.start, 8, self.space.positions(offsets + ints([address]))))
        return [Spans.join(found)]

    def debug_sections(self) -> DebugSections | None:
        if not (holder := self if "__debug_info" in self._debug else self._debug_file):
            return None
        # A section's name ends at 16 letters.
        places = {name.replace("str_offs", "str_offsets"): each for name, each in holder._debug.items()}
        sections = DebugSections.within(holder.data, places, "__debug_", self.order)
        if sections and holder is not self:
            sections.places = {}
        return sections

    def advice(self) -> str:
        return "For more, build with -g and keep the .dSYM from dsymutil beside it, or pass --debug-file."
