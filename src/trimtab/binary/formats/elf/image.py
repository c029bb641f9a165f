"""An ELF executable, library or object, laid out for attribution."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, distinct, find, following, joined, take
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Image, Kind, Region, Section, Symbols
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, Spans
from trimtab.binary.core.reading import DAMAGE, Bytes, describe
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import ElfFile, SectionHeader
from trimtab.binary.formats.elf.relocations import Links, read_links
from trimtab.binary.formats.elf.symbols import read_symbols
from trimtab.binary.formats.unwind import Frames, Index, read_frames, read_index

if TYPE_CHECKING:
    from trimtab.binary.dwarf.sections import DebugSections

_ARCHITECTURES = {
    elf.EM_386: "x86",
    elf.EM_MIPS: "mips",
    elf.EM_PPC: "ppc",
    elf.EM_PPC64: "ppc64",
    elf.EM_S390: "s390",
    elf.EM_ARM: "arm",
    elf.EM_X86_64: "x86_64",
    elf.EM_AARCH64: "aarch64",
    elf.EM_RISCV: "riscv",
}
_TABLES = (".got", ".plt", ".iplt", ".interp", ".eh_frame", ".gcc_except_table", ".ARM.ex", ".relro_padding")
_GPU_CODE = (".nv_fatbin", "__nv_relfatbin")
_LARGE_THREAD_DATA = 1 << 16


class ElfImage(Image):
    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.file = file = ElfFile(data)
        self.order = file.order
        self.word = file.word
        self.architecture = _ARCHITECTURES.get(file.machine, f"ELF machine {file.machine}")
        self.fixed_addresses = file.type == elf.ET_EXEC
        self.object_addresses = np.zeros(len(file.sections), np.int64)
        self.headers = [Region("[ELF Header]", 0, file.header_size)]
        for name, table in (("Program", file.program_table), ("Section", file.section_table)):
            start = table.start - data.start
            self.headers.append(Region(f"[ELF {name} Headers]", start, start + table.size))
        self.is_object = file.type == elf.ET_REL
        if self.is_object:
            self._lay_out_object()
        else:
            self._lay_out_linked()
            self.instructions = self.architecture
        self._named_debug_file = None
        if context.reading.debug_files:
            from trimtab.binary.formats.elf.debug_files import named_debug_file

            self._named_debug_file = named_debug_file(file, context)

    def takes_addresses(self, section: SectionHeader) -> bool:
        """.tbss has an address, but shares it with what follows: each thread's copy is elsewhere."""
        per_thread = section.flags & elf.SHF_TLS and section.type == elf.SHT_NOBITS
        return bool(section.flags & elf.SHF_ALLOC) and (self.file.type == elf.ET_REL or not per_thread)

    def _lay_out_linked(self) -> None:
        file = self.file
        # eu-strip leaves a debug file the program's own segment table.
        emptied = any(each.flags & elf.SHF_EXECINSTR for each in file.of_type(elf.SHT_NOBITS))
        for number, segment in enumerate(file.programs):
            if segment.type == elf.PT_LOAD:
                access = "".join(
                    letter for letter, bit in zip("RWX", (4, 2, 1), strict=True) if segment.flags & bit
                )
                stored = 0 if emptied else segment.file_size
                for start, end in self.space.load(
                    segment.address, segment.offset, stored, segment.memory_size
                ):
                    self.segments.append(Region(f"LOAD #{number} [{access}]", start, end))
        for section in file.sections:
            if section.stored:
                self._add(section, section.offset, section.offset + section.size, section.address)
            elif self.takes_addresses(section):
                for start, end in self.space.ranges(section.address, section.size):
                    self._add(section, start, end, section.address)
            elif section.flags & elf.SHF_TLS and section.size >= _LARGE_THREAD_DATA:
                self.context.note(
                    f"each thread also gets {section.size:,} bytes of zeros ({section.name}), "
                    "which are in neither the file nor the loaded image."
                )

    def _lay_out_object(self) -> None:
        """An object has no addresses yet, so each section's position serves as one."""
        for section in self.file.sections:
            if section.type == elf.SHT_NULL or not section.size:
                continue
            start = section.offset if section.stored else self.space.end
            if section.flags & elf.SHF_ALLOC:
                self.object_addresses[section.number] = start
                self.space.load(start, start, section.size if section.stored else 0, section.size)
            elif not section.stored:
                continue
            access = "".join(
                letter for letter, bit in zip("AWX", (2, 1, 4), strict=True) if section.flags & bit
            )
            self.segments.append(Region(f"Section [{access}]", start, start + section.size))
            self._add(section, start, start + section.size, start)

    def _add(self, header: SectionHeader, start: int, end: int, address: int) -> None:
        kind: Kind = "other"
        is_table = header.name.removeprefix(".bolt.org").startswith(_TABLES) or header.name in _GPU_CODE
        if (
            header.flags & elf.SHF_ALLOC
            and header.type in (elf.SHT_PROGBITS, elf.SHT_NOBITS)
            and not is_table
        ):
            kind = "code" if header.flags & elf.SHF_EXECINSTR else "data"
        self.sections.append(Section(header.name, start, end, kind, address))

    @cached_property
    def found_debug_file(self) -> tuple[ElfFile, str] | None:
        if self.is_object:
            return None
        from trimtab.binary.formats.elf.debug_files import linked_debug_file

        return self._named_debug_file or linked_debug_file(self.file, self.context)

    @property
    def debug_file(self) -> ElfFile | None:
        return self.found_debug_file[0] if self.found_debug_file else None

    def symbols(self) -> Symbols:
        return read_symbols(self)

    @cached_property
    def _links(self) -> Links:
        return read_links(self)

    def _unwind_sections(self, name: str) -> list[Section]:
        """BOLT keeps the old one beside its own."""
        return [each for each in self.sections if each.name.removeprefix(".bolt.org") == name][:2]

    @cached_property
    def _indexes(self) -> list[tuple[Section, Index]]:
        sections = self._unwind_sections(".eh_frame_hdr")
        return [(each, read_index(self.contents(each), each.address, self.order)) for each in sections]

    @cached_property
    def _frames(self) -> list[tuple[Section, Frames]]:
        found, indexed = [], joined(index.records for _, index in self._indexes)
        for section in self._unwind_sections(".eh_frame"):
            try:
                frames = read_frames(self.contents(section), section.address, self.order, self.word, indexed)
            except DAMAGE as damage:
                self.context.warn(f"{section.name} is damaged, and was not used: {describe(damage)}.")
                continue
            if self.is_object:
                function = self._relocated_to(frames.records.start + section.start + 8)
                frames = Frames(frames.records.valued(function), frames.sizes, 0 * frames.handlers)
            found.append((section, frames))
        return found

    def _relocated_to(self, positions: Ints) -> Ints:
        order = np.argsort(self._links.source)
        return take(self._links.target[order], find(self._links.source[order], positions))

    def functions(self) -> Spans:
        return Spans.join(
            self.space.spans(
                Spans(each.records.value, each.records.value + each.sizes, 0 * each.sizes + KNOWN)
            )
            for _, each in self._frames
        )

    def attachments(self) -> list[Spans]:
        positions = self.space.positions
        found = [self._links.entries]
        for section, frames in self._frames:
            found.append(frames.records.valued(positions(frames.records.value)).moved(section.start))
        for section, index in self._indexes:
            found.append(index.entries.valued(positions(index.entries.value)).moved(section.start))
        for section in self._unwind_sections(".gcc_except_table"):
            found += [self._exception_tables(section, frames) for _, frames in self._frames]
        return found

    def _exception_tables(self, section: Section, frames: Frames) -> Spans:
        """They are packed end to end, so each runs up to the next."""
        start = np.where(frames.handlers != 0, self.space.positions(frames.handlers), NONE)
        end = np.minimum(following(distinct(start), start), section.end)
        tables = Spans(start, end, self.space.positions(frames.records.value))
        return tables.where((start >= section.start) & (start < section.end))

    def pointers(self) -> Iterator[tuple[Ints, Ints]]:
        yield self._links.source, self._links.target

    def debug_sections(self) -> "DebugSections | None":
        from trimtab.binary.formats.elf.debug_sections import find_debug_sections

        return find_debug_sections(self)

    def embedded(self, source: str) -> Labels:
        fat_binaries = [each for each in self.sections if each.name in _GPU_CODE and self.stored(each)]
        if not fat_binaries:
            return NO_LABELS
        from trimtab.binary.formats.cuda import label_gpu_code

        return label_gpu_code(self, fat_binaries, source)

    def advice(self) -> str:
        return "For more, build with -g, install its debug package, or pass --debug-file."
