"""The dispatches within one of a module's executables."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trimtab.binary.attribute.sources import Attribution
from trimtab.binary.core.arrays import NONE, ints
from trimtab.binary.core.container import HEAD_BYTES
from trimtab.binary.core.context import Context
from trimtab.binary.core.image import Symbols
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, Layer, Spans, coded
from trimtab.binary.core.reading import Bytes, decode
from trimtab.binary.formats.detect import is_iree_module, module_offset
from trimtab.binary.formats.elf.file import MAGIC
from trimtab.binary.formats.elf.image import ElfImage
from trimtab.binary.formats.iree.flatbuffer import FlatTable
from trimtab.binary.formats.listed_symbols import SymbolList

_FILE_HEADER_BYTES = 64
_PTX_FUNCTION = re.compile(
    rb"^(?:\.\w+ )*\.(?:entry|func)\s+(?:\([^)]{0,200}\)\s*)?([\w$]+)|^\}", re.MULTILINE
)
_MOST_TABLE_FIELDS = 8


class _Schema(NamedTuple):
    """The places of the lists of exports and of modules. An export has its module's number, then its name."""

    exports: int
    modules: int
    word: int = 1


_SCHEMAS = {
    b"VKE1": _Schema(0, 3, word=4),
    b"CDA1": _Schema(0, 1),
    b"HIP1": _Schema(0, 1),
    b"MTL1": _Schema(0, 1),
    b"WGS1": _Schema(0, 1),
    b"AMD1": _Schema(1, 2),
}
_ARCHITECTURES = {
    b"VKE1": "spirv",
    b"CDA1": "ptx",
    b"HIP1": "amdgpu",
    b"AMD1": "amdgpu",
    b"MTL1": "metal",
    b"WGS1": "wgsl",
}


class DispatchLibrary(ElfImage):
    """A CPU executable has no symbols for its dispatches, only a table of pointers and one of names."""

    def symbols(self) -> Symbols:
        own, found = super().symbols(), SymbolList()
        for position, name in self._dispatches():
            found.add(name, position)
        return own.followed_by(found.table(False))

    def _dispatches(self) -> list[tuple[int, str]]:
        """The export table is a count, a pointer to that many functions, and later one to their names."""
        pointers = {
            source: target
            for sources, targets in self.pointers()
            for source, target in zip(sources.tolist(), targets.tolist(), strict=True)
        }
        code = [each for each in self.sections if each.kind == "code"]

        def is_code(position: int) -> bool:
            return any(each.start <= position < each.end for each in code)

        def listed(field: int, count: int) -> list[int]:
            return [pointers.get(pointers.get(field, NONE) + self.word * each, NONE) for each in range(count)]

        for field, first in sorted(pointers.items()):
            if field - self.word in pointers or not is_code(pointers.get(first, NONE)):
                continue
            count = self.data.number(self.order + "I", field - self.word)
            if not 0 < count <= len(pointers) or not all(map(is_code, functions := listed(field, count))):
                continue
            names = [f"dispatch {number}" for number in range(count)]
            for later in range(1, _MOST_TABLE_FIELDS):
                places = listed(field + self.word * later, count)
                if (
                    min(places) >= 0
                    and all(texts := list(map(self.data.text, places)))
                    and "".join(texts).isprintable()
                ):
                    names = texts
                    break
            return list(zip(functions, names, strict=True))
        return []


def is_executable(data: Bytes) -> bool:
    return data.read(0, 4) == MAGIC or data.read(0, 4) in _SCHEMAS or is_iree_module(data.read(0, HEAD_BYTES))


def label_executable(data: Bytes, source: str, context: Context) -> Labels:
    """Positions are offsets in `data`."""
    magic = data.read(0, 4)
    if magic == MAGIC:
        labels = Attribution(DispatchLibrary(data, context), (source,)).labels(source)
        stored = labels.spans()
        return Labels.stack([Layer.of(stored._replace(end=np.minimum(stored.end, data.size)))], labels.names)
    if source == "archs":
        return Labels.of([(_ARCHITECTURES.get(magic, "vmvx"), 0, data.size)])
    if source != "rawsymbols":
        return NO_LABELS
    if magic not in _SCHEMAS:  # VMVX's executable is a module in its turn
        module = FlatTable(data, module_offset(data.read(0, HEAD_BYTES)) + 4)
        return Labels.of(
            [
                (name, part.start - data.start, part.start - data.start + part.size)
                for name, part in bytecode_functions(module)
            ]
        )
    schema, root = _SCHEMAS[magic], FlatTable(data, _FILE_HEADER_BYTES)
    exports: dict[int, list[str]] = {}
    for export in root.tables(schema.exports) if magic != b"AMD1" else ():
        exports.setdefault(export.number(0), []).append(export.text(1))
    found = []
    for number, module in enumerate(root.tables(schema.modules)):
        for code in _payloads(module, magic, schema):
            found.append(
                (code.start - data.start, _label_module(code, magic, exports.get(number, []), context))
            )
    return Labels.placed(found)


def bytecode_functions(module: FlatTable) -> Iterator[tuple[str, Bytes]]:
    names = {export.number(1): export.text(0) for export in module.tables(7)}
    if database := module.table(15):
        names = {
            number: each.text(0) for number, each in enumerate(database.tables(2)) if each.text(0)
        } | names
    bytecode, descriptors = module.vector(14), module.vector(12, 20)
    for number in range(descriptors.size // 20):
        offset, length = descriptors.unpack("<ii", 20 * number)
        yield names.get(number, f"[function {number}]"), bytecode.part(offset, length, "a function")


def _payloads(module: FlatTable, magic: bytes, schema: _Schema) -> list[Bytes]:
    if magic != b"MTL1":
        return [module.vector(0, schema.word)]
    source = module.table(0)
    return [module.vector(1), module.vector(2), *([source.vector(1)] if source else [])]


def _label_module(code: Bytes, magic: bytes, exports: list[str], context: Context) -> Labels:
    if code.read(0, 4) == MAGIC:
        return label_executable(code, "rawsymbols", context)
    if magic == b"CDA1":
        marks = list(_PTX_FUNCTION.finditer(code.view()))
        return Labels.of(
            [
                (decode(bytes(start[1])), start.start(), end.end())
                for start, end in pairwise(marks)
                if start[1] and not end[1]
            ]
        )
    pieces = Spans.of([(0, code.size, 0)]).shared(ints([0]), ints([len(exports)]))
    return Labels.stack([Layer.of(pieces.valued(coded(pieces.value, KNOWN)))], exports)
