"""CUDA fat binaries: the same kernels over again, once for each GPU architecture.

NVIDIA doesn't document the layout. The tests check it against cuobjdump.
"""

from collections.abc import Iterator

from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Image, Section
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import UNKNOWN
from trimtab.binary.core.reading import DAMAGE, Bytes, Malformed, describe
from trimtab.binary.formats.elf.file import MAGIC, ElfFile

_MAGIC = b"\x50\xed\x55\xba"
_KINDS = {1: "compute", 2: "sm", 8: "lto"}  # as nvcc's -gencode names PTX, machine code and LTO's IR
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_ENTRY = "<HxxIQ12xI8xQ"
_KERNEL_SECTIONS = (".text.", ".nv.info.", ".nv.constant0.", ".nv.capmerc.text.", ".nv.merc.nv.info.")


class FatBinaryImage(Image):
    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        self.sections = [Section("fatbin", 0, data.size)]
        list(_entries(data))  # alone in its file, a damaged one is refused

    def embedded(self, source: str) -> Labels:
        return label_gpu_code(self, self.sections, source)


def label_gpu_code(image: Image, sections: list[Section], source: str) -> Labels:
    if source in ("segments", "armembers", "inputfiles"):
        return NO_LABELS
    entries, kernels = [], []
    for section in sections:
        contents = image.contents(section)
        try:
            for architecture, start, payload, end in _entries(contents):
                name = {"archs": architecture, "sections": f"{section.name} [{architecture}]"}
                entries.append(
                    (name.get(source, f"[CUDA {architecture}]"), section.start + start, section.start + end)
                )
                if source == "rawsymbols" and contents.read(payload, 4) == MAGIC:
                    kernels += _kernels(contents.part(payload, end - payload), section.start + payload)
        except DAMAGE as damage:
            image.context.warn(f"{section.name} is damaged ({describe(damage)}), and is split only in part.")
        contents.release()
    if source in ("archs", "sections"):
        return Labels.of(entries)
    return Labels.of(kernels).over(Labels.of(entries, UNKNOWN))


def _entries(data: Bytes) -> Iterator[tuple[str, int, int, int]]:
    """Each one's architecture, and the offsets of its header, its payload and its end."""
    at = 0
    while (at := data.find(_MAGIC, at)) >= 0:
        header, size = data.unpack("<6xHQ", at)
        at, end = at + max(header, 16), at + max(header, 16) + size
        while at < end:
            kind, header, size, number, flags = data.unpack(_ENTRY, at)
            if header < 48 or at + header + size > min(end, data.size):
                raise Malformed("an entry of the fat binary ends past the end")
            suffix = "".join(letter for bit, letter in _SUFFIXES.items() if flags & bit)
            yield f"{_KINDS.get(kind, f'kind{kind}')}_{number}{suffix}", at, at + header, at + header + size
            at += header + size


def _kernels(cubin: Bytes, position: int) -> list[tuple[str, int, int]]:
    return [
        (each.name.removeprefix(prefix), position + each.offset, position + each.offset + each.size)
        for each in ElfFile(cubin).sections
        for prefix in _KERNEL_SECTIONS
        if each.stored and each.name.startswith(prefix)
    ]
