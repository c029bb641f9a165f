"""The few facts about an ELF file that building needs."""

import hashlib
import struct
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from trimtab.base.errors import BuildError
from trimtab.base.store.files import file_digest
from trimtab.toolchain.tables import macho

SWITCHES_SECTION = ".GCC.command.line"

_NT_GNU_BUILD_ID = 3
_LARGEST_PAGE = 1 << 16
_CHUNK = 1 << 20
_DF_BIND_NOW = 0x8
_DF_1_NOW = 0x1
_DF_1_PIE = 0x8000000


@dataclass(frozen=True)
class ElfFacts:
    build_id: str | None
    sections: frozenset[str]
    hardening: frozenset[str]


@dataclass(frozen=True)
class Needs:
    libraries: list[str]
    folders: list[str]  # where it says to look for them


def is_elf(path: Path) -> bool:
    return _magic(path).startswith(b"\x7fELF")


def is_pe(path: Path) -> bool:
    return _magic(path).startswith(b"MZ")


def is_macho(path: Path) -> bool:
    return macho.is_macho(_magic(path))


def is_linked(path: Path) -> bool:
    """A program or a shared library, of any format."""
    return is_elf(path) or is_pe(path) or is_macho(path)


def is_archive(path: Path) -> bool:
    """False for a thin archive, which only names its members."""
    return _magic(path) == b"!<arch>\n"


def is_thin_archive(path: Path) -> bool:
    return _magic(path) == b"!<thin>\n"


def read_facts(path: Path) -> ElfFacts:
    with _opened(path) as elf:
        sections = frozenset(section.name for section in elf.iter_sections())
        return ElfFacts(_build_id(elf.iter_sections("SHT_NOTE")), sections, frozenset(_hardening(elf)))


def link_identity(path: Path) -> str:
    """The same for every copy of a linked file, stripped or not, and with any library search path."""
    with _opened(path) as elf:
        own = _build_id(
            each for each in elf.iter_sections("SHT_NOTE") if each["sh_flags"] & SH_FLAGS.SHF_ALLOC
        )
    return own or loaded_digest(path, without=(".dynamic", ".dynstr"))


def build_id_note(path: Path) -> bytes:
    """The contents of a section that gives this file a build id."""
    with _opened(path) as elf:
        order = "<" if elf.little_endian else ">"
    build_id = bytes.fromhex(file_digest(path))[:20]
    return struct.pack(f"{order}III4s", 4, len(build_id), _NT_GNU_BUILD_ID, b"GNU") + build_id


def _build_id(sections: Iterable[Any]) -> str | None:
    notes = (note for section in sections for note in section.iter_notes())
    return next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), None)


def read_needs(path: Path) -> Needs:
    with _opened(path) as elf:
        tags = [tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()]
    paths = [getattr(tag, "runpath", "") or getattr(tag, "rpath", "") for tag in tags]
    return Needs(
        [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"],
        [folder for each in paths for folder in each.split(":") if folder],
    )


def linked_by(path: Path, linker: str) -> bool | None:
    """None if a linker script has discarded the section that would tell."""
    return linker == linker_of(path) or (False if section_data(path, ".comment") else None)


def linker_of(path: Path) -> str:
    """GNU ld is the one that leaves no mark."""
    with _opened(path) as elf:
        comment = section.data() if (section := elf.get_section_by_name(".comment")) else b""
        is_gold = elf.get_section_by_name(".note.gnu.gold-version")
    marks = {
        "gold": is_gold,
        "lld": b"Linker: " in comment and b"LLD" in comment,
        "mold": b"mold " in comment,
    }
    return next((name for name, mark in marks.items() if mark), "bfd")


def packs_relocations(path: Path) -> bool | None:
    """None if it has no relative relocation."""
    with _opened(path) as elf:
        tags = {tag["d_tag"] for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()}
    return "DT_RELR" in tags or (False if tags & {"DT_RELACOUNT", "DT_RELCOUNT"} else None)


def needs_library(path: Path, name: str) -> bool | None:
    """None for a shared library, which is no program."""
    with _opened(path) as elf:
        tags = {
            tag["d_tag"]: tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()
        }
        is_pie = "DT_FLAGS_1" in tags and tags["DT_FLAGS_1"]["d_val"] & _DF_1_PIE
        is_program = elf["e_type"] == "ET_EXEC" or is_pie
    return any(each.startswith(f"lib{name}.") for each in read_needs(path).libraries) if is_program else None


def calls_shared_libc(path: Path) -> bool:
    """False for a static program, and for Go's, which make their own system calls."""
    with _opened(path) as elf:
        return any(elf.iter_segments("PT_INTERP")) and not elf.get_section_by_name(".go.buildinfo")


def recorded_switches(path: Path) -> list[str]:
    """The command lines that the compiler itself says it was given."""
    data = section_data(path, SWITCHES_SECTION)
    return [line.decode(errors="replace") for line in data.split(b"\0") if line]


def section_data(path: Path, name: str) -> bytes:
    with _opened(path) as elf:
        section = elf.get_section_by_name(name)
        data: bytes = section.data() if section else b""
    return data


def function_extents(path: Path) -> dict[str, tuple[int, int]]:
    """By name, the address and size of each function in the symbol table."""
    with _opened(path) as elf:
        return {
            symbol.name: (symbol["st_value"], symbol["st_size"])
            for table in elf.iter_sections("SHT_SYMTAB")
            for symbol in table.iter_symbols()
            if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_shndx"] != "SHN_UNDEF"
        }


def loaded_digest(path: Path, without: Collection[str] = ()) -> str:
    """A digest of the code and data as the loader would map them: by segment, not by section offset."""
    digest = hashlib.sha256()
    with _opened(path) as elf:
        loads = [segment.header for segment in elf.iter_segments("PT_LOAD")]
        for section in sorted(elf.iter_sections(), key=lambda section: section["sh_addr"]):
            address, size = section["sh_addr"], section["sh_size"]
            if not (size and section["sh_flags"] & SH_FLAGS.SHF_ALLOC):
                continue
            if section["sh_type"] in ("SHT_NOBITS", "SHT_NOTE") or section.name in without:
                continue
            digest.update(address.to_bytes(8))
            for load in loads:
                if not load.p_vaddr <= address <= load.p_vaddr + load.p_filesz - size:
                    continue
                # The loader maps whole pages, so offset and address must agree within one.
                if shift := (load.p_offset - load.p_vaddr) % min(load.p_align or 1, _LARGEST_PAGE):
                    digest.update(shift.to_bytes(8))
                if load.p_paddr not in (0, load.p_vaddr):  # where firmware keeps it in flash
                    digest.update((load.p_paddr + address - load.p_vaddr).to_bytes(8))
                elf.stream.seek(load.p_offset + address - load.p_vaddr)
                for done in range(0, size, _CHUNK):
                    digest.update(elf.stream.read(min(_CHUNK, size - done)))
    return digest.hexdigest()


def code_digest(path: Path) -> str:
    """Of an ELF file's instructions alone, which the names of folders don't reach. Of any other file, all."""
    if not is_elf(path):
        return hashlib.sha256(path.read_bytes()).hexdigest()
    digest = hashlib.sha256()
    with _opened(path) as elf:
        for section in elf.iter_sections("SHT_PROGBITS"):
            if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                digest.update(section.data())
    return digest.hexdigest()


def code_bytes(path: Path) -> int:
    with _opened(path) as elf:
        return sum(
            each["sh_size"] for each in elf.iter_sections() if each["sh_flags"] & SH_FLAGS.SHF_EXECINSTR
        )


def _hardening(elf: Any) -> Iterator[str]:
    if elf["e_type"] == "ET_DYN":
        yield "position independence"
    for segment in elf.iter_segments():
        if segment["p_type"] == "PT_GNU_RELRO":
            yield "RELRO"
        elif segment["p_type"] == "PT_GNU_STACK" and not segment["p_flags"] & P_FLAGS.PF_X:
            yield "a non-executable stack"
        elif segment["p_type"] == "PT_DYNAMIC":
            tags = {tag["d_tag"]: tag["d_val"] for tag in segment.iter_tags()}
            now = tags.get("DT_FLAGS", 0) & _DF_BIND_NOW or tags.get("DT_FLAGS_1", 0) & _DF_1_NOW
            if now or "DT_BIND_NOW" in tags:
                yield "immediate binding"


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        try:
            yield ELFFile(file)
        except ELFError as error:
            raise BuildError(f"{path} is a damaged ELF file: {error}.", "Run again with --fresh.") from None


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)
