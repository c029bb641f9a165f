"""An ELF image's symbols, from .symtab (its own or its debug file's) and .dynsym."""

import numpy as np

from trimtab.binary.core.arrays import NONE, Array, Bools, Ints, ints
from trimtab.binary.core.image import IMPORTS, NO_SYMBOLS, Symbols
from trimtab.binary.core.layers import KNOWN, NO_SPANS, Layer, Spans, coded
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import ElfFile, SectionHeader
from trimtab.binary.formats.elf.layout import ElfLayout
from trimtab.binary.formats.string_table import read_names

_STT_FUNC, STT_SECTION, STT_FILE, _STT_TLS = 2, 3, 4, 6
_SHT_GNU_HASH, _SHT_GNU_VERSYM = 0x6FFFFFF6, 0x6FFFFFFF


def read_symbols(image: ElfLayout) -> Symbols:
    own = image.file
    holder = own if own.of_type(elf.SHT_SYMTAB) else image.debug_file or own
    full = [_read(image, holder, table) for table in holder.of_type(elf.SHT_SYMTAB)[:1]]
    exported = [_read(image, own, table) for table in own.of_type(elf.SHT_DYNSYM)[:1]]
    if not (full and exported):
        return (full or exported or [NO_SYMBOLS])[0]
    return full[0].followed_by(exported[0])


def symbol_addresses(image: ElfLayout, file: ElfFile, table: SectionHeader) -> Ints:
    """In an object, an offset into a section that isn't loaded stays an offset."""
    address = ints(file.symbols(table)["value"]).copy()
    if file.type == elf.ET_REL:
        address += image.object_addresses[file.symbol_sections(table)]
    return address


def _read(image: ElfLayout, file: ElfFile, table: SectionHeader) -> Symbols:
    rows, strings = file.symbols(table), file.sections[table.link]
    names, naming, numbers = read_names(file.raw(strings), ints(rows["name"]))
    named, source = classify(rows, names, naming)
    start = np.where(named, symbol_positions(image, file, table), NONE)
    owner = coded(np.where(named, np.arange(len(rows)), NONE), KNOWN)
    entries = []
    if file is image.file:
        listing = Spans.entries(table.offset, rows.itemsize, owner)
        naming = naming.valued(owner).moved(strings.offset)
        entries = list(map(Layer.of, [listing, naming, *_parallel_tables(file, table, owner)[:2]]))
    size = np.clip(ints(rows["size"]), 0, image.space.end)
    file.raw(table).release()
    return Symbols(
        names=names,
        start=start,
        size=size,
        claims=start >= 0,
        file=source,
        entries=entries,
        complete=table.type == elf.SHT_SYMTAB,
        numbers=numbers.moved(strings.offset) if file is image.file else NO_SPANS,
    )


def classify(rows: Array, names: list[str], naming: Spans) -> tuple[Bools, Ints]:
    """Which symbols name something, and each local one's file symbol. It renames the undefined in `names`."""
    kind, has_name = rows["info"] & 0xF, naming.end > naming.start + 1
    named = has_name & (kind != STT_SECTION) & (kind != STT_FILE)
    for each in np.flatnonzero(named & (rows["section"] == 0)).tolist():
        names[each] = IMPORTS
    source = np.maximum.accumulate(np.where(kind == STT_FILE, np.arange(len(rows)), NONE))
    # gold makes hidden symbols local too, and lists them after the last file's.
    local = (rows["info"] >> 4 == 0) & (rows["other"] & 3 == 0) & has_name[source]
    return named, np.where(local, source, NONE)


def symbol_positions(image: ElfLayout, file: ElfFile, table: SectionHeader) -> Ints:
    kind, section = file.symbols(table)["info"] & 0xF, file.symbol_sections(table)
    address = symbol_addresses(image, file, table)
    if file.machine == elf.EM_ARM:
        address[kind == _STT_FUNC] &= ~1  # the low bit marks Thumb code
    if template := next((each for each in file.programs if each.type == elf.PT_TLS), None):
        address[kind == _STT_TLS] += ints([template.address])
    if file.machine == elf.EM_PPC64 and file.type != elf.ET_REL and (opd := image.file.named(".opd")):
        offset = address - ints([opd.address])  # under the first ABI, a function's symbol is its descriptor
        described = (kind == _STT_FUNC) & (offset >= 0) & (offset <= opd.size - 8)
        address[described] = ints(image.file.raw(opd).words(file.word_type)[offset[described]])
    placed = np.array([image.takes_addresses(each) for each in file.sections])
    return np.where(placed[section], image.space.positions(address), NONE)


def _parallel_tables(file: ElfFile, table: SectionHeader, owner: Ints) -> list[Spans]:
    """Versions and hash chains have an entry for each symbol."""
    found = []
    for section in file.of_type(_SHT_GNU_VERSYM, _SHT_GNU_HASH):
        if section.link != table.number:
            continue
        if section.type == _SHT_GNU_VERSYM:
            found.append(Spans.entries(section.offset, 2, owner[: section.size // 2]))
        else:
            buckets, first, blooms = file.raw(section).unpack(file.order + "III")
            chain = 16 + blooms * file.word + 4 * buckets
            count = max(0, section.size - chain) // 4
            found.append(Spans.entries(section.offset + chain, 4, owner[first : first + count]))
    return found
