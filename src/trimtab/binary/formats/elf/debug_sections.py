"""The DWARF sections of an ELF image, and of the further files that they lean on."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from trimtab.binary.core.context import Context
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.formats.elf import file as elf
from trimtab.binary.formats.elf.file import ElfFile, SectionHeader
from trimtab.binary.formats.elf.layout import ElfLayout
from trimtab.binary.formats.elf.relocations import relocated


def find_debug_sections(image: ElfLayout) -> DebugSections | None:
    file, context = image.file, image.context
    if file.has_debug_information:
        holder, path = file, context.path
    elif image.found_debug_file and image.found_debug_file[0].has_debug_information:
        holder, path = image.found_debug_file
    else:
        return None
    sections, headers = _sections(holder), _headers(holder)
    if holder is file:
        sections.places = {name: (each.offset, each.size) for name, each in headers.items()}
        if file.type == elf.ET_REL:
            sections.loaders = {name: partial(relocated, image, each) for name, each in headers.items()}
    if holder.named(".gnu_debugaltlink") or holder.named(".debug_sup"):
        from trimtab.binary.formats.elf.debug_files import shared_debug_file

        sections.shared = _sections(shared) if (shared := shared_debug_file(holder, path, context)) else None
    sections.find_split = partial(_split_files, context, lru_cache(8)(partial(_open_split, context)))
    return sections


def _headers(file: ElfFile, split: bool = False) -> dict[str, SectionHeader]:
    """By the name after '.debug_'. A section in a group holds a type, not a compile unit."""
    return {
        each.name.partition("_")[2].removesuffix(".dwo"): each
        for each in file.sections
        if each.name.startswith((".debug_", ".zdebug_")) and each.stored and not each.flags & elf.SHF_GROUP
        if each.name.endswith((".dwo", "_index")) == split
    }


def _sections(file: ElfFile, split: bool = False) -> DebugSections:
    headers = _headers(file, split)
    return DebugSections({name: partial(file.contents, each) for name, each in headers.items()}, file.order)


def _open_split(context: Context, path: str) -> DebugSections | None:
    from trimtab.binary.formats.elf.debug_files import open_each

    return next((_sections(file, split=True) for file, _ in open_each([path], context)), None)


def _split_files(
    context: Context, opened: Callable[[str], DebugSections | None], name: str, folder: str
) -> Iterator[DebugSections]:
    """The package, then the unit's own file: where it was built, or where it moved with the binary."""
    beside = os.path.dirname(context.path)
    places = [beside, *context.reading.debug_folders]
    paths = [f"{context.path}.dwp", os.path.join(beside, folder, name)]
    paths += [os.path.join(place, each) for place in places for each in (name, os.path.basename(name))]
    return filter(None, map(opened, paths))
