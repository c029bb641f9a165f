"""Tells firmware from programs that a system loads, and finds the linked file behind an image of it."""

from pathlib import Path

from trimtab.base.model.graph import Target
from trimtab.base.model.platform import Platform
from trimtab.build.folder import Build
from trimtab.toolchain.interface.linker_script import script_names

_IMAGE_SUFFIXES = (".bin", ".hex", ".ihex", ".srec", ".s19", ".uf2", ".dfu", ".img")


def is_firmware(platform: Platform, build: Build) -> bool:
    """A compiler for Linux makes firmware too, given a linker script and no start-up code of its own."""
    linked = [each for name in build.scope.inside if (each := build.graph.targets[name]).is_linked]
    return platform.is_bare_metal or (bool(linked) and all(map(_is_freestanding, linked)))


def _is_freestanding(target: Target) -> bool:
    words = target.link_arguments
    starts_itself = not {"-nostdlib", "-nostartfiles"}.isdisjoint(words)
    return target.kind == "executable" and starts_itself and bool(script_names(words))


def linked_file_of(image: Path, build: Build) -> Path | None:
    """That from which objcopy or the like made it: its namesake, or the only one in scope."""
    if image.suffix not in _IMAGE_SUFFIXES:
        return None
    linked = [*build.linked_files(build.scope.inside).values()]
    found = [each for each in linked if image.stem in (each.stem, each.name)] or linked
    return found[0] if len(found) == 1 and image not in linked else None


def link_folders(place: Path, build: Build) -> list[Path]:
    """Where the link of a file may have run."""
    return [*(each for each in place.parents if each.is_relative_to(build.path)), build.graph.source]
