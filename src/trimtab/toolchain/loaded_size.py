"""How much code and data a file holds, apart from its padding, headers and symbols."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trimtab.toolchain.tables import elf, macho, pe
from trimtab.toolchain.tables.contents import DAMAGED, Contents, has_members, mapped, members

_PADDING = ".relro_padding"  # lld and mold fill the last read-only page with it


@dataclass(frozen=True)
class LoadedSize:
    loaded: int  # the code and data that the file holds
    memory: int  # writable and zero-filled data


def loaded_size(path: Path, *, home: Path | None = None) -> LoadedSize:
    """A file that can't be read as a program, a library or a wheel counts its own length.

    For a copy of a thin archive, `home` is the folder of the original.
    """
    with mapped(path) as data:
        with suppress(*DAMAGED, zipfile.BadZipFile, FileNotFoundError):
            if path.suffix == ".whl":
                return _sum(map(_size, _linked_members(path)))
            if has_members(data):
                return _sum(_size(each, is_member=True) for each in members(data, home or path.parent))
        return _size(data)


def _size(data: Contents, *, is_member: bool = False) -> LoadedSize:
    with suppress(*DAMAGED):
        if data[:4] == elf.MAGIC:
            return _sum(_elf_parts(elf.ElfTables(data)))
        if macho.is_macho(data):
            return _sum(
                LoadedSize(each.size * (not each.is_zero_filled), each.size * each.is_writable)
                for each in macho.loaded_sections(data)
            )
        if data[:2] == pe.MAGIC or (is_member and pe.is_coff(data)):
            return _sum(_pe_parts(pe.PeTables(data)))
    return LoadedSize(len(data), 0)


def _elf_parts(file: elf.ElfTables) -> Iterator[LoadedSize]:
    sections = [each for each in file.sections if each.flags & elf.SHF_ALLOC and each.name != _PADDING]
    for section in sections:
        if section.type == elf.SHT_NOBITS:
            yield LoadedSize(0, section.size)
        else:
            yield LoadedSize(section.size, section.size if section.flags & elf.SHF_WRITE else 0)
    for segment in () if sections else file.segments:
        if segment.type == elf.PT_LOAD:
            yield LoadedSize(segment.file_size, segment.memory_size if segment.flags & elf.PF_W else 0)


def _pe_parts(file: pe.PeTables) -> Iterator[LoadedSize]:
    for section in (each for each in file.sections if each.is_loaded):
        size = section.memory_size if file.is_linked else section.file_size
        held = min(size, section.file_size) if section.offset else 0
        if 0 < held < size:  # nothing marks where the data ends and its padding starts
            held = len(file.data[section.offset : section.offset + held].rstrip(b"\0"))
        yield LoadedSize(held, size if section.is_writable else 0)


def _linked_members(wheel: Path) -> Iterator[bytes]:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                if (start := file.read(8)).startswith((elf.MAGIC, pe.MAGIC)) or macho.is_macho(start):
                    yield start + file.read()


def _sum(parts: Iterable[LoadedSize]) -> LoadedSize:
    listed = list(parts)
    return LoadedSize(sum(each.loaded for each in listed), sum(each.memory for each in listed))
