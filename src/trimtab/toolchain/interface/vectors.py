"""A vector table: the addresses of functions at the start of a section, which only the processor reads."""

from collections import defaultdict
from collections.abc import Iterator

from trimtab.toolchain.interface.model import Difference, Handler, Interface, loss
from trimtab.toolchain.tables import elf

_MOST_ENTRIES = 512


def read_vectors(file: elf.ElfTables, section: elf.ElfSection) -> dict[int, Handler]:
    """By their place in the table. Assembly may give it no symbol, so it can also end at other data."""
    functions: dict[int, list[elf.ElfSymbol]] = defaultdict(list)
    for each in file.symbols:
        if each.type == elf.STT_FUNC and each.section:
            functions[each.value].append(each)
    width = 8 if file.is_wide else 4
    inside = [each for each in file.symbols if each.size and 0 <= each.value - section.address < section.size]
    own = [each.size for each in inside if each.value == section.address and each.type == elf.STT_OBJECT]
    length = max(own) if own else min((each.value - section.address for each in inside), default=section.size)
    found = {}
    for index, (word,) in enumerate(file.rows("W", section.offset, min(length // width, _MOST_ENTRIES))):
        if word and word in functions:
            found[index] = Handler(_names(functions[word], weak=False), _names(functions[word], weak=True))
        elif word and index and not own:  # the first may be the stack's address
            break
    return found


def _names(symbols: list[elf.ElfSymbol], *, weak: bool) -> frozenset[str]:
    """Without the suffixes that LTO adds."""
    return frozenset(
        each.name.partition(".")[0] for each in symbols if (each.binding == elf.STB_WEAK) == weak
    )


def compare_vectors(old: Interface, new: Interface, section: str) -> Iterator[Difference]:
    now = new.vectors.get(section, {})
    lost = [
        min(was.strong or was.weak)
        for index, was in old.vectors.get(section, {}).items()
        if new.has_symbols and not (index in now and _is_same(was, now[index]))
    ]
    return loss(f"no longer has {{}} in the vector table at the start of {section}", lost)


def _is_same(was: Handler, now: Handler) -> bool:
    """A handler that has given way to a weak default of its name is lost."""
    return bool((was.strong | was.weak) & now.strong or was.weak & now.weak)
