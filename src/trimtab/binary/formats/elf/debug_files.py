"""Finds the separate file that holds an ELF file's symbols and debug information.

Paths are strings: pathlib would add a twentieth to the time that a small file takes.
"""

import os
from collections.abc import Iterator, Sequence
from os.path import basename, dirname, join, realpath

from trimtab.base.errors import InputError
from trimtab.binary.core.context import Context
from trimtab.binary.core.reading import DAMAGE, Bytes, describe
from trimtab.binary.formats.elf.file import MAGIC, SHF_ALLOC, ElfFile

_SYSTEM_FOLDER = "usr/lib/debug"

Found = tuple[ElfFile, str]


def named_debug_file(file: ElfFile, context: Context) -> Found | None:
    """The one of the user's debug files that belongs to this build."""
    for path in context.reading.debug_files:
        data = Bytes.of_file(path)
        if data.read(0, 4) != MAGIC:
            continue
        try:
            candidate = ElfFile(data)
        except DAMAGE as damage:
            raise InputError(
                f"The debug file {path} is truncated or corrupt: {describe(damage)}.", "Get a whole copy."
            ) from None
        if _same_build(file, candidate):
            context.reading.used_debug_files.add(path)
            return candidate, path
    return None


def linked_debug_file(file: ElfFile, context: Context) -> Found | None:
    path, link = realpath(context.path), file.raw(file.named(".gnu_debuglink"))
    beside = dirname(path)
    places = [beside, join(beside, ".debug"), dirname(context.path), *context.reading.debug_folders]
    places += [join(folder, os.path.relpath(beside, root)) for root, folder in _debug_folders(path, context)]
    candidates = [join(place, basename(link.text(0))) for place in places if link.size]
    candidates += _by_build_id(file.build_id, path, context)
    if file.build_id:
        candidates.append(f"{path}.debug")
    for candidate, where in open_each(candidates, context):
        if os.path.samefile(where, path):
            continue
        if _same_build(file, candidate):
            return candidate, where
        context.warn(f"{where} is of another build, and was not used. Make it again from this one.")
    return None


def shared_debug_file(file: ElfFile, location: str, context: Context) -> ElfFile | None:
    """The file into which dwz moved what several files' debug information has in common."""
    link, supplement = file.raw(file.named(".gnu_debugaltlink")), file.raw(file.named(".debug_sup"))
    name = link.text(0) if link.size else supplement.text(3)
    build_id = link.read(link.find(b"\0") + 1, 64).hex() or None
    path = realpath(location)
    candidates = [join(dirname(path), name), join(dirname(path), basename(name))]
    inner = name.removeprefix(f"/{_SYSTEM_FOLDER}").lstrip("/")
    candidates += [join(folder, inner) for _, folder in _debug_folders(path, context)]
    candidates += _by_build_id(build_id, path, context)
    for candidate, where in open_each([*candidates, *context.reading.debug_files], context):
        if (
            candidate.build_id == build_id
            if build_id
            else candidate.named(".debug_sup") and not os.path.samefile(where, path)
        ):
            context.reading.used_debug_files.add(where)
            return candidate
    context.warn(
        f"its debug information needs the shared file {name}, which was not found, so some source files "
        "have no name. Install it, or pass --debug-dir."
    )
    return None


def open_each(paths: Sequence[str], context: Context) -> Iterator[Found]:
    for path in dict.fromkeys(paths):
        try:
            if os.path.isfile(path):
                yield ElfFile(Bytes.of_file(path)), path
        except OSError as error:
            context.warn(f"{path} can't be read, and was not used: {error.strerror}.")
        except DAMAGE as damage:
            context.warn(f"{path} is damaged, and was not used: {describe(damage)}.")


def _parents(path: str) -> list[str]:
    found = [dirname(path)]
    while dirname(found[-1]) != found[-1]:
        found.append(dirname(found[-1]))
    return found


def _debug_folders(path: str, context: Context) -> list[tuple[str, str]]:
    """Each root with its debug folder. Any parent may be the root of an unpacked package or a sysroot."""
    roots = _parents(path)
    folders = [(roots[-1], folder) for folder in context.reading.debug_folders]
    return folders + [(root, join(root, _SYSTEM_FOLDER)) for root in roots]


def _by_build_id(build_id: str | None, path: str, context: Context) -> list[str]:
    if not build_id:
        return []
    folders = [*(folder for _, folder in _debug_folders(path, context)), *_parents(path)]
    return [join(folder, ".build-id", build_id[:2], f"{build_id[2:]}.debug") for folder in folders]


def _same_build(file: ElfFile, candidate: ElfFile) -> bool:
    if file.build_id or candidate.build_id:
        return file.build_id == candidate.build_id
    link = file.raw(file.named(".gnu_debuglink"))
    if link.size >= 4 and not candidate.named(".text"):
        import zlib

        return zlib.crc32(candidate.data.view()) == link.number(file.order + "I", link.size - 4)
    code = candidate.raw(candidate.named(".text"))
    same_code = not code.size or code.view() == file.raw(file.named(".text")).view()
    return same_code and _layout(file) == _layout(candidate)


def _layout(file: ElfFile) -> list[tuple[str, int, int]]:
    return [(each.name, each.address, each.size) for each in file.sections if each.flags & SHF_ALLOC]
