"""Where an ELF file's segments and sections lie, in the file and once loaded."""

from functools import cached_property

import numpy as np

from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Image, Kind, Region, Section
from trimtab.binary.core.reading import Bytes
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import ElfFile, SectionHeader

ARCHITECTURES = {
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
GPU_CODE = (".nv_fatbin", "__nv_relfatbin")
_LARGE_THREAD_DATA = 1 << 16


def section_kind(name: str, kind: int, flags: int) -> Kind:
    is_table = name.removeprefix(".bolt.org").startswith(_TABLES) or name in GPU_CODE
    if is_table or not flags & elf.SHF_ALLOC or kind not in (elf.SHT_PROGBITS, elf.SHT_NOBITS):
        return "other"
    return "code" if flags & elf.SHF_EXECINSTR else "data"


def object_segment(flags: int) -> str:
    access = "".join(letter for letter, bit in zip("AWX", (2, 1, 4), strict=True) if flags & bit)
    return f"Section [{access}]"


class ElfLayout(Image):
    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.file = file = ElfFile(data)
        self.order = file.order
        self.word = file.word
        self.architecture = ARCHITECTURES.get(file.machine, f"ELF machine {file.machine}")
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
        loads = [each for each in file.programs if each.type == elf.PT_LOAD]
        for section in file.of_type(elf.SHT_NOBITS) if loads else ():
            # A linker script can set RAM aside, for a stack or a heap, that no segment mentions.
            end = section.address + section.size
            is_loaded = any(
                each.address < end and section.address < each.address + each.memory_size for each in loads
            )
            if self.takes_addresses(section) and not is_loaded:
                zeros = self.space.load(section.address, 0, 0, section.size)
                self.segments += [Region("[in no segment]", *each) for each in zeros]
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
            self.segments.append(Region(object_segment(section.flags), start, start + section.size))
            self._add(section, start, start + section.size, start)

    def _add(self, header: SectionHeader, start: int, end: int, address: int) -> None:
        kind = section_kind(header.name, header.type, header.flags)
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
