"""The source file of the code at given places in an ELF file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trimtab.base.errors import InputError
from trimtab.binary.core.arrays import ints
from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.layers import EVIDENCE_BITS, Layer
from trimtab.binary.core.reading import DAMAGE, Bytes, describe
from trimtab.binary.dwarf.sources import SourceFiles
from trimtab.binary.formats.elf.image import ElfImage
from trimtab.binary.names.paths import unit_path


class Located(NamedTuple):
    described: set[str]  # every source file in the debug information
    sources: list[str | None]  # for each offset


def locate(ran: Path, offsets: Sequence[int], linked: Path) -> Located:
    """The offsets are in the file that `ran`. That may be a stripped copy, laid out anew, of `linked`."""
    try:
        addresses = _image(ran).space.addresses(ints(offsets))
        image = _image(linked)
        if not (sections := image.debug_sections()):
            return Located(set(), [None] * len(offsets))
        files = SourceFiles(sections, image.context)
        ranges, _ = files.code()
        # The linker leaves the ranges of discarded code at address 0 or thereabouts.
        first = min(section.address for section in image.sections if section.kind == "code")
        codes = Layer.of(ranges.where(ranges.start >= first)).at(addresses).tolist()
    except DAMAGE as damage:
        raise InputError(f"{linked.name} can't be read: {describe(damage)}.") from None
    paths = list(map(unit_path, files.names))
    return Located(set(paths), [paths[code >> EVIDENCE_BITS] if code >= 0 else None for code in codes])


def _image(path: Path) -> ElfImage:
    return ElfImage(Bytes.of_file(str(path)), Context(Reading([], []), path.name, str(path)))
