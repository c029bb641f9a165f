"""The functions that run when a file is loaded or unloaded."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from trimtab.toolchain.interface.model import Difference, Interface, doubt, loss
from trimtab.toolchain.tables import bitcode, elf, pe
from trimtab.toolchain.tables.contents import DAMAGED, Contents

TABLES = re.compile(r"\.((preinit|init|fini)_array|ctors|dtors)(\.\d+)?")

_COFF_TABLES = re.compile(r"\.[cd]tors(\.\d+)?|\.CRT\$X.*")
_START_FILES = frozenset({"frame_dummy", "__do_global_dtors_aux", "__do_init", "__do_fini"})
# Compilers make these for C++ objects, and merge, rename or evaluate them as they like. So with Rust's.
_GENERATED = re.compile(
    r"_GLOBAL__|_sub_[ID]_|__cxx_global_|__static_init|\?\?__[EF]|_ZN.*17h[0-9a-f]{16}E|_R[CMXYNI]"
)
_BITCODE_TABLE = re.compile(rb"llvm\.global_[cd]tors")
_ANY_TABLE = re.compile(_BITCODE_TABLE.pattern + rb"|\.init_array|\.ctors|\.CRT\$X|\.gnu\.lto__GLOBAL__")


@dataclass(frozen=True)
class Compiles:
    """The objects of two builds, by source file. A build system may not tell them."""

    before: Mapping[str, list[Path]]
    after: Mapping[str, list[Path]]
    was_optimised: bool


def read_constructors(file: elf.ElfTables) -> list[frozenset[str]]:
    targets = list(_in_object(file) if file.type == elf.ET_REL else _in_linked(file))
    names: dict[tuple[int, int], set[str]] = defaultdict(set)
    wanted = set(targets)
    for each in file.symbols if wanted else ():
        place = (each.section if file.type == elf.ET_REL else 0, each.value)
        if place in wanted and each.type == elf.STT_FUNC:
            names[place].add(each.name.partition(".")[0])  # LTO adds suffixes
    return [frozenset(names[each]) for each in targets]


def _in_coff(data: Contents) -> Iterator[str]:
    file = pe.PeTables(data)
    tables = [each for each in file.sections if _COFF_TABLES.fullmatch(each.name)]
    symbols = file.symbols() if tables else {}
    pointers = chain.from_iterable(map(file.pointers, tables))
    targets = {(symbols[index].section, symbols[index].value + distance) for index, distance in pointers}
    for each in symbols.values():
        if each.is_function and each.section > 0 and (each.section, each.value) in targets:
            yield each.name.removeprefix(file.name_prefix).partition(".")[0]


def _in_object(file: elf.ElfTables) -> Iterator[tuple[int, int]]:
    for index, table in enumerate(file.sections):
        for place, number, addend in file.relocations(index) if TABLES.fullmatch(table.name) else ():
            symbol = file.symbols[number]
            offset = file.unpack("W", table.offset + place)[0] if addend is None else addend
            yield symbol.section, symbol.value + offset


def _in_linked(file: elf.ElfTables) -> Iterator[tuple[int, int]]:
    width, loaded = 8 if file.is_wide else 4, [each for each in file.sections if each.flags & elf.SHF_ALLOC]
    spans = [(each.address, each.address + each.size) for each in loaded if TABLES.fullmatch(each.name)]
    # A linker script may put them inside another section.
    marks = {each.name: each.value for each in file.symbols if "_array_" in each.name and each.section}
    for kind in ("preinit", "init", "fini"):
        spans.append((marks.get(f"__{kind}_array_start", 1 << 64), marks.get(f"__{kind}_array_end", 0)))
    slots = {
        place: file.unpack("W", each.offset + place - each.address)[0]
        for start, end in spans
        for each in loaded
        if each.type != elf.SHT_NOBITS and each.address <= start < end <= each.address + each.size
        for place in range(start, end, width)
    }
    for place, number, addend in file.relocations():
        if place in slots:
            base = file.dynamic_symbols[number].value if number else 0
            slots[place] = base + (slots[place] if addend is None else addend)
    ends = (0, (1 << 8 * width) - 1)  # they mark the ends of .ctors
    return ((0, each) for each in slots.values() if each not in ends)


def own_constructors(interface: Interface) -> list[frozenset[str]]:
    """Without those of the start files, where names tell them apart."""
    return [each for each in interface.constructors if each.isdisjoint(_START_FILES)]


def compare_constructors(
    old: Interface, new: Interface, compiles: Callable[[], Compiles | None], *, are_exposed: bool
) -> Iterator[Difference]:
    """LTO merges constructors and runs them at compile time, so a name that has gone proves nothing.

    The objects tell whether it was there before the link. `compiles` gives None if it must have been.
    """
    before = [min(each) for each in own_constructors(old) if each]
    missing = set(Counter(before) - Counter(name for each in new.constructors for name in each))
    if old.is_pe:  # only its C library knows where the tables are
        if objects := compiles():
            listed = _in_objects(chain(*objects.before.values()), None) if objects.before else None
            if listed is not None:
                yield from _trace(listed, objects)
            else:
                yield from doubt(
                    "has {} that were not compared, since its objects can't be read", ["constructors"]
                )
    elif are_exposed and before and not new.constructors:
        yield from loss("no longer runs any of its constructors, such as {}", [min(before)])
    elif not (old.has_symbols and new.has_symbols):
        if len(new.constructors) < len(old.constructors) and (objects := compiles()):
            if listed := _in_objects(chain(*objects.before.values()), None):
                yield from _trace(listed, objects)
            else:
                yield from doubt("has {}, and no symbols to tell which went", ["fewer constructors"])
    elif missing and (objects := compiles()):
        yield from _trace(missing, objects)


def _trace(missing: set[str], compiles: Compiles) -> Iterator[Difference]:
    """One that is in none of the baseline's objects came with code that is no longer linked."""
    written = {name for name in missing if not _GENERATED.match(name)}
    gone, sources = set[str](), set[str]()
    unsure = set() if compiles.before and compiles.after else set(written)
    for source, objects in compiles.before.items() if compiles.after else ():
        had, after = _in_objects(objects, missing), compiles.after.get(source, [])
        has = _in_objects(after, had) if had else had
        if had is None or has is None:
            unsure |= written & (had or written)
        else:
            # An optimiser may remove a constructor whose work it can do itself.
            (gone if compiles.was_optimised else unsure).update((written & had) - has)
            if had - written and compiles.was_optimised and not any(map(has_constructors, after)):
                sources.add(source)
    yield from loss("no longer runs the constructor or destructor {}", gone)
    yield from doubt(
        "no longer lists the constructor or destructor {}, which may be merged or lost", unsure - gone
    )
    yield from doubt("no longer has the static initialisers of {}", sources)


def _in_objects(objects: Iterable[Path], names: set[str] | None) -> set[str] | None:
    """Their constructors, of those named. None if one can't be read.

    Bitcode only tells whether it has a function of a given name.
    """
    found: set[str] = set()
    try:
        for data in (each.read_bytes() for each in objects):
            if pe.is_coff(data) and not bitcode.is_bitcode(data):
                found.update(_in_coff(data))
            elif not bitcode.is_bitcode(data):
                found = found.union(*read_constructors(elf.ElfTables(data)))
            elif names and (not data.startswith(bitcode.MAGICS) or _BITCODE_TABLE.search(data)):
                found |= {
                    name for name in names if name.encode() in data and bitcode.has_function(data, name)
                }
    except (*DAMAGED, OSError):
        return None
    return found if names is None else found & names


def has_constructors(path: Path) -> bool:
    return bool(_ANY_TABLE.search(path.read_bytes()))
