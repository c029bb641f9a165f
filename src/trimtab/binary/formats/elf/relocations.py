"""What an ELF image's relocations say: who pays for each, and what points where."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, ints, joined
from trimtab.binary.core.layers import Spans
from trimtab.binary.core.reading import Bytes
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import SectionHeader
from trimtab.binary.formats.elf.layout import ElfLayout
from trimtab.binary.formats.elf.symbols import symbol_addresses

X86_64_PC32 = 2
# By machine, the types that store a plain address, with their widths.
ABSOLUTE = {
    elf.EM_386: {1: 4},
    elf.EM_MIPS: {2: 4, 18: 8},
    elf.EM_PPC: {1: 4},
    elf.EM_PPC64: {1: 4, 38: 8},
    elf.EM_S390: {4: 4, 22: 8},
    elf.EM_ARM: {2: 4},
    elf.EM_X86_64: {1: 8, 10: 4},
    elf.EM_AARCH64: {257: 8, 258: 4},
    elf.EM_RISCV: {1: 4, 2: 8},
}


class Links(NamedTuple):
    entries: Spans  # each relocation's own bytes, with the position that it changes
    source: Ints
    target: Ints


def read_links(image: ElfLayout) -> Links:
    found = list(_links(image))
    return Links(
        Spans.join(each.entries for each in found),
        joined(each.source for each in found),
        joined(each.target for each in found),
    )


def _links(image: ElfLayout) -> Iterator[Links]:
    file, space = image.file, image.space
    is_object = file.type == elf.ET_REL
    addresses: dict[int, Ints] = {}
    for table in file.of_type(elf.SHT_RELA, elf.SHT_REL):
        dynamic = table.flags & elf.SHF_ALLOC and not is_object
        if not dynamic and not image.takes_addresses(file.sections[table.info]):
            continue
        rows = file.relocations(table)
        source = space.positions(rows.offset + (image.object_addresses[table.info] if is_object else 0))
        if table.link not in addresses:
            addresses[table.link] = _loaded_symbols(image, file.sections[table.link])
        symbol = addresses[table.link].take(rows.symbol, mode="clip")
        addend = _stored_words(image, source) if rows.addend is None else rows.addend
        if not dynamic and file.machine == elf.EM_X86_64:
            from_code = file.sections[table.info].flags & elf.SHF_EXECINSTR
            addend = addend + np.where(rows.type == X86_64_PC32, 4 if from_code else 0, 0)
        target = np.where(symbol == NONE, NONE, space.positions(symbol + addend))
        if not (dynamic or is_object):  # kept by --emit-relocs: the scan of the code finds the same
            target[:] = NONE
        yield Links(Spans.entries(table.offset, rows.entry_size, source), source, target)
    for table in file.of_type(elf.SHT_RELR):
        source = space.positions(packed_offsets(file.raw(table), file.word_type))
        yield Links(Spans.of([]), source, space.positions(_stored_words(image, source)))


def _loaded_symbols(image: ElfLayout, table: SectionHeader) -> Ints:
    """Each symbol's address, or NONE. The null symbol stands for the load address, 0."""
    file = image.file
    if table.type not in (elf.SHT_SYMTAB, elf.SHT_DYNSYM):
        return np.zeros(1, np.int64)
    placed = np.array([image.takes_addresses(each) for each in file.sections])[file.symbol_sections(table)]
    return joined([np.zeros(1, np.int64), np.where(placed, symbol_addresses(image, file, table), NONE)[1:]])


def _stored_words(image: ElfLayout, positions: Ints) -> Ints:
    return image.data.gather(image.file.word_type, positions)


def packed_offsets(table: Bytes, word_type: str) -> Ints:
    """In SHT_RELR, an even entry is an address, and an odd one a bitmap of the words that follow."""
    entries = ints(table.array(word_type))
    word, index = np.dtype(word_type).itemsize, np.arange(len(entries))
    is_bitmap, bits = (entries & 1) == 1, 8 * word - 1
    leader = np.maximum.accumulate(np.where(is_bitmap, 0, index))
    base = (entries[leader] + word + (index - leader - 1) * bits * word)[is_bitmap]
    bitmaps = entries[is_bitmap]
    return joined(
        [entries[~is_bitmap], *(base[(bitmaps >> bit + 1) & 1 == 1] + bit * word for bit in range(bits))]
    )


def relocated(image: ElfLayout, section: SectionHeader) -> Bytes:
    """A debug section of an object, with its addresses and offsets filled in."""
    file, contents = image.file, image.file.contents(section)
    for table in file.of_type(elf.SHT_RELA, elf.SHT_REL):
        if table.info != section.number:
            continue
        contents, rows = Bytes(bytearray(contents.view())), file.relocations(table)
        symbol = symbol_addresses(image, file, file.sections[table.link])[rows.symbol]
        for kind, width in ABSOLUTE.get(file.machine, {}).items():
            chosen, words = rows.type == kind, contents.words(f"{file.order}u{width}")
            at = rows.offset[chosen]
            words[at] = symbol[chosen] + (ints(words[at]) if rows.addend is None else rows.addend[chosen])
    return contents
