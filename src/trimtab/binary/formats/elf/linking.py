"""An ELF file's roots, its linker's tables, and the relocations that --emit-relocs keeps."""

import re
from collections import defaultdict

import numpy as np

from trimtab.base.model.why import RootKind
from trimtab.binary.core.arrays import NONE, Ints, ints, joined
from trimtab.binary.core.layers import Spans
from trimtab.binary.core.linking import Linking, Relocated
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import SectionHeader
from trimtab.binary.formats.elf.layout import ElfLayout
from trimtab.binary.formats.elf.relocations import ABSOLUTE, packed_offsets
from trimtab.binary.formats.elf.symbols import STT_SECTION, symbol_positions

_CONSTRUCTORS = re.compile(r"\.((pre)?init|fini)(_array)?|\.[cd]tors")
# The linker collects these. It keeps any other section by a script, or by its __start_ symbol.
_COLLECTED = re.compile(r"(\.bolt\.org)?\.(l?text|[ls]?(ro)?data|[ls]?bss|tm_clone_table)(\..*)?")
_SLOTS = re.compile(r"\.(got|i?plt)(\..*)?")
_DT_INIT, _DT_FINI, _BOLT_MARK = 12, 13, ".note.bolt_info"
_RELATIVE = {elf.EM_386: 8, elf.EM_ARM: 23, elf.EM_X86_64: 8, elf.EM_AARCH64: 1027, elf.EM_RISCV: 3}
_PC_RELATIVE = {elf.EM_X86_64: (2, 4), elf.EM_AARCH64: (261,)}  # of four bytes


def read_linking(image: ElfLayout, exception_tables: Spans) -> Linking:
    file, space = image.file, image.space
    ranges: dict[RootKind, list[tuple[int, int, int]]] = defaultdict(list)
    slots = []
    for each in image.sections:
        if _CONSTRUCTORS.fullmatch(each.name):
            ranges["constructor"].append((each.start, each.end, 0))
        elif _SLOTS.fullmatch(each.name):
            slots.append((each.start, each.end, image.word if ".got" in each.name else 16))
        elif each.kind != "other" and not _COLLECTED.fullmatch(each.name):
            ranges["kept section"].append((each.start, each.end, 0))
    entry = file.entry & ~(file.machine == elf.EM_ARM)
    exports = joined(symbol_positions(image, file, table) for table in file.of_type(elf.SHT_DYNSYM))
    points: dict[RootKind, Ints] = {
        "entry point": space.positions(ints([entry] if entry else [])),
        "export": exports,
    }
    dynamic = ints(file.raw(file.named(".dynamic")).array(np.dtype((file.word_type, 2))))
    named = space.positions(dynamic[np.isin(dynamic[:, 0], (_DT_INIT, _DT_FINI)), 1])  # as by -Wl,-init
    ranges["constructor"] += [(each, each + 1, 0) for each in named.tolist() if each >= 0]
    roots = {kind: Spans(at, at + 1, at).where(at >= 0) for kind, at in points.items()}
    roots |= {kind: Spans.of(each) for kind, each in ranges.items()}
    unseen = ["Go's runtime reaches functions and types by offsets."] * image.is_go
    unseen += ["BOLT has moved its code, and may have left the old copies."] * bool(file.named(_BOLT_MARK))
    return Linking(
        roots,
        Spans.of(slots),
        exception_tables,
        _relocated(image),
        *_relative_pointers(image),
        unseen,
        "For exact references, link it with -Wl,--emit-relocs and don't strip it.",
    )


def _relative_pointers(image: ElfLayout) -> tuple[Ints, int]:
    file, found, entry_size = image.file, [], 0
    for table in file.of_type(elf.SHT_RELA, elf.SHT_REL):
        if table.flags & elf.SHF_ALLOC:
            rows = file.relocations(table)
            found.append(rows.offset[rows.type == _RELATIVE.get(file.machine, NONE)])
            entry_size = rows.entry_size
    for table in file.of_type(elf.SHT_RELR):
        found.append(packed_offsets(file.raw(table), file.word_type))
        entry_size = 0
    return np.sort(image.space.positions(joined(found))), entry_size


def _relocated(image: ElfLayout) -> Relocated | None:
    file = image.file
    tables = [
        each
        for each in file.of_type(elf.SHT_RELA, elf.SHT_REL)
        if not each.flags & elf.SHF_ALLOC
        and image.takes_addresses(file.sections[each.info])
        and file.sections[each.link].type == elf.SHT_SYMTAB
    ]
    # BOLT moves the code, and leaves the old relocations where they were.
    if not any(file.sections[each.info].flags & elf.SHF_EXECINSTR for each in tables) or file.named(
        _BOLT_MARK
    ):
        return None
    symbols = file.sections[tables[0].link]
    positions = symbol_positions(image, file, symbols)
    found = [_of_table(image, table, symbols, positions) for table in tables]
    return Relocated(*(np.concatenate(column) for column in zip(*found, strict=True)))


def _of_table(image: ElfLayout, table: SectionHeader, symbols: SectionHeader, positions: Ints) -> Relocated:
    file, space, changed = image.file, image.space, image.file.sections[table.info]
    rows, listed = file.relocations(table), file.symbols(symbols)
    source, by_name = space.positions(rows.offset), listed["info"][rows.symbol] & 0xF != STT_SECTION
    is_distance = np.isin(rows.type, _PC_RELATIVE.get(file.machine, ()))
    if rows.addend is None:  # the link has put the address in the addend's place
        is_address = np.isin(rows.type, [*ABSOLUTE.get(file.machine, ())])
        place = np.where(is_address, space.positions(image.data.gather(file.word_type, source)), NONE)
    else:  # on x86, code counts from the end of the field
        past = is_distance * (4 if changed.flags & elf.SHF_EXECINSTR else 0)
        place = space.positions(ints(listed["value"][rows.symbol]) + rows.addend + past)
    is_data = not (changed.flags & elf.SHF_EXECINSTR or changed.name.startswith((".gcc_except", ".eh_")))
    in_table = is_distance & ~by_name & is_data
    return Relocated(source, np.where(by_name, positions[rows.symbol], place), by_name, in_table)
