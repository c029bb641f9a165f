"""Reads the interface of a program, a shared library, an archive or an object."""

from contextlib import suppress
from pathlib import Path

from trimtab.toolchain.interface.constructors import read_constructors
from trimtab.toolchain.interface.exports import dynamic_exports, object_exports, pe_exports
from trimtab.toolchain.interface.linker_script import LinkerScript
from trimtab.toolchain.interface.model import Export, Interface
from trimtab.toolchain.interface.sections import (
    add_sections,
    pe_data_sections,
    read_registries,
    read_sections,
)
from trimtab.toolchain.interface.vectors import read_vectors
from trimtab.toolchain.tables import bitcode, elf, pe
from trimtab.toolchain.tables.contents import DAMAGED, Contents, has_members, mapped, members


def read_interface(
    shipped: Path, linked: Path | None = None, script: LinkerScript | None = None
) -> Interface | None:
    """None if it can't be read. `linked` is the file before BOLT and stripping."""
    linked = linked or shipped
    with suppress(*DAMAGED, OSError), mapped(shipped) as data, mapped(linked) as original:
        if data[:2] == pe.MAGIC:
            file = pe.PeTables(data)
            found = Interface("library", True, pe_exports(file), libraries=list(file.imported_libraries()))
            add_sections(found, pe_data_sections(file))
            return found
        if data[:4] == elf.MAGIC and (tables := elf.ElfTables(data)).type != elf.ET_REL:
            return _linked(tables, elf.ElfTables(original), script or LinkerScript())
        found = Interface("archive")
        objects = members(data, linked.parent) if has_members(data) else [data]
        were_read = [_add_object(found, each) for each in objects]
        return found if any(were_read) or not were_read else None  # an archive may hold other files too
    return None


def _linked(file: elf.ElfTables, original: elf.ElfTables, script: LinkerScript) -> Interface | None:
    if not file.sections:
        return None
    soname = next(iter(file.dynamic_names(elf.DT_SONAME)), None)
    starts = any(each.type == elf.PT_INTERP for each in file.segments)
    is_program = file.type == elf.ET_EXEC or (starts and not soname)
    needed = {
        index: (each.library, each.name) for index, each in file.needed_versions().items() if not each.is_weak
    }
    users: dict[tuple[str, str], list[str]] = {each: [] for each in needed.values()}
    for symbol, (index, _) in zip(file.dynamic_symbols, file.symbol_versions(), strict=True):
        if index in needed:
            users[needed[index]].append(symbol.name)
    exports = dynamic_exports(file, is_program=is_program)
    return Interface(
        "program" if is_program else "library",
        exports=exports,
        versions=set(file.defined_versions().values()),
        soname=soname,
        libraries=file.dynamic_names(elf.DT_NEEDED),
        imports={each.name for each in file.dynamic_symbols} - {name for name, _ in exports},
        needed_versions=users,
        constructors=read_constructors(original),
        sections=read_sections(original, script),
        vectors={
            each.name: read_vectors(original, each)
            for each in original.sections
            if each.name in script.fixed
            and each.type == elf.SHT_PROGBITS
            and script.starts_by_name(each.name)
        },
        has_symbols=bool(original.symbols),
        registries=read_registries(original),
    )


def _add_object(archive: Interface, data: Contents) -> bool:
    if bitcode.is_bitcode(data):
        archive.bitcode_members += 1
        return True
    if data[:4] == elf.MAGIC:
        file = elf.ElfTables(data)
        exports = object_exports(file)
        archive.constructors += read_constructors(file)
        add_sections(archive, read_sections(file, LinkerScript()).items())
    elif name := pe.imported_name(data):
        exports = {(name, ""): Export()}
    elif pe.is_coff(data):
        coff = pe.PeTables(data)
        exports, archive.is_pe = pe_exports(coff), True
        add_sections(archive, pe_data_sections(coff))
    else:
        return False
    archive.exports |= exports
    return True
