"""The sections that something finds by name or by address, and not through a reference."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trimtab.toolchain.interface.linker_script import STANDARD_SECTION, LinkerScript
from trimtab.toolchain.interface.model import Difference, Interface, Placed, doubt, loss
from trimtab.toolchain.interface.vectors import compare_vectors
from trimtab.toolchain.tables import elf, pe

_BOUND = re.compile(r"__(?:start|stop)_(\w+)")
_STANDARD_IN_PE = re.compile(
    r"\.([pxie]data.*|didat|CRT|tls|reloc|buildid|00cfg|g[fi]ids|gehcont|gljmp|gxfg|sxdata|retplne|voltbl|fptable)"
    r"|_RDATA"
)


def read_sections(file: elf.ElfTables, script: LinkerScript) -> dict[str, Placed]:
    """A table goes by the name of the symbol at its start."""
    loaded = {index: each for index, each in enumerate(file.sections) if each.flags & elf.SHF_ALLOC}
    contents: dict[int, list[elf.ElfSymbol]] = defaultdict(list)
    for symbol in file.symbols:
        if symbol.size:
            contents[symbol.section].append(symbol)
    found = {
        each.name: _placed(file, each, each.address, each.size, contents[index])
        for index, each in loaded.items()
    }
    marks = {each.name: each for each in file.symbols if not each.size} if script.tables else {}
    for first, last in script.tables.items():
        if first in marks and last in marks and (start := marks[first]).section in loaded:
            size = marks[last].value - start.value
            found[first] = _placed(file, loaded[start.section], start.value, size, contents[start.section])
    return {name: each for name, each in found.items() if each.size > 0}


def _placed(
    file: elf.ElfTables, section: elf.ElfSection, start: int, size: int, symbols: Sequence[elf.ElfSymbol]
) -> Placed:
    objects: dict[str, int] = defaultdict(int)
    inside = [each for each in symbols if start <= each.value < start + size]
    for each in inside:
        if each.type == elf.STT_OBJECT:
            objects[each.name.partition(".")[0] or each.name] += each.size  # LTO adds suffixes
    # The lowest bit of a function's address marks Thumb code.
    heads = (each for each in inside if each.value - start <= 1)
    anchors = (each for each in heads if each.type == elf.STT_OBJECT or each.value == file.entry)
    first = min((each.name.partition(".")[0] for each in anchors), default=None)
    if section.type == elf.SHT_NOBITS:
        return Placed(start, size, "zeros", objects, first)
    if section.flags & elf.SHF_EXECINSTR and sum(objects.values()) * 2 < size:
        return Placed(start, size, "code", objects, first)
    return Placed(start, size, "variables" if section.flags & elf.SHF_WRITE else "constants", objects, first)


def pe_data_sections(file: pe.PeTables) -> Iterator[tuple[str, Placed]]:
    """The author's own. A linker joins those whose names differ only after a $."""
    for each in file.sections:
        name, size = each.name.partition("$")[0], each.memory_size or each.file_size
        if size and each.is_loaded and not (each.is_code or _STANDARD_IN_PE.fullmatch(name)):
            yield name, Placed(0, size, "variables" if each.is_writable else "constants", {}, None)


def add_sections(interface: Interface, sections: Iterable[tuple[str, Placed]]) -> None:
    """For a PE file or an archive, which doesn't tell what is found by a section's name."""
    for name, new in sections:
        if new.holds != "code" and not STANDARD_SECTION.fullmatch(name):
            old = interface.sections.get(name, replace(new, size=0, objects={}))
            objects = Counter(old.objects) + Counter(new.objects)
            interface.sections[name] = replace(old, size=old.size + new.size, objects=objects)


def read_registries(file: elf.ElfTables) -> set[str]:
    if not file.symbols:
        return {each.name for each in file.sections if each.name.isidentifier()}
    return {found[1] for each in file.symbols if (found := _BOUND.fullmatch(each.name))}


def watched_sections(old: Interface, script: LinkerScript) -> list[str]:
    return [name for name in old.sections if name in script.fixed or script.is_named(name)]


def compare_sections(old: Interface, new: Interface, script: LinkerScript) -> Iterator[Difference]:
    yield from doubt("is linked by {}, which could not be read", script.unread)
    for name in watched_sections(old, script):
        was, now = old.sections[name], new.sections.get(name)
        what = "the table at" if name in script.tables else "the section"
        if now and name in script.fixed:
            if now.address != was.address:
                yield from loss(
                    "moves the section {}", [f"{name} (from {was.address:#x} to {now.address:#x})"]
                )
            elif name in script.headed and was.first and new.has_symbols and not _starts_alike(was, now):
                yield from loss(f"no longer has all of {{}} at the start of {name}", [was.first])
                continue
            elif was.holds != "variables":
                yield from compare_vectors(old, new, name)
        elif name in script.fixed and name in script.headed and not script.is_named(name):
            # With no ENTRY and no KEEP, a linker drops all the code.
            yield from loss("no longer has the section {}", [name] * (was.holds in ("code", "constants")))
        is_sought = name in old.registries or name in script.kept
        if not script.is_named(name) or (was.holds == "zeros" and not is_sought):
            continue
        is_placed = is_sought or name in {*script.named, *script.fixed, *script.tables}
        if not now:
            if is_placed or was.holds != "code":
                is_sure = is_placed or (script.is_for_firmware and was.holds == "constants")
                yield from loss(f"no longer has {what} {{}}", [name], is_sure=is_sure)
        elif is_placed and was.holds != "code" and now.size < was.size:
            yield from _shrunk(f"{what} {name}", was, now, is_sure=is_sought or was.holds == "constants")
        elif (old.is_pe or old.kind == "archive") and now.size < was.size:
            yield from _shrunk(f"{what} {name}", was, now, is_sure=False)


def _starts_alike(was: Placed, now: Placed) -> bool:
    if was.holds in ("variables", "zeros"):  # nothing finds those by their order
        return True
    first = was.first or ""
    return now.first == first and now.objects.get(first, 0) >= was.objects.get(first, 0)


def _shrunk(what: str, was: Placed, now: Placed, *, is_sure: bool) -> Iterator[Difference]:
    """Alignment differs between levels of optimisation, so the objects count, not the gaps."""
    if not (was.objects and now.objects):
        yield from doubt("has fewer bytes in {}, and no symbols to tell what went", [what])
    elif sum(now.objects.values()) < sum(was.objects.values()):
        lost = [name for name, size in was.objects.items() if now.objects.get(name, 0) < size]
        yield from loss(f"no longer has all of {{}} in {what}", lost, is_sure=is_sure)
