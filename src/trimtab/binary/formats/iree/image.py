"""An IREE module: bytecode, constants, executables, and the metadata that ties them together."""

from trimtab.binary.core.context import Context, Reading
from trimtab.binary.core.image import Image, Region, Section
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.reading import DAMAGE, Bytes, Malformed, describe
from trimtab.binary.formats.detect import module_offset
from trimtab.binary.formats.iree.executables import bytecode_functions, is_executable, label_executable
from trimtab.binary.formats.iree.flatbuffer import FlatTable
from trimtab.binary.formats.iree.metadata import metadata_parts
from trimtab.binary.formats.zip import list_entries

_SEGMENT_ALIGNMENT = 64


class IreeImage(Image):
    architecture = "vm"

    def __init__(self, data: Bytes, context: Context) -> None:
        super().__init__(data, context)
        start = module_offset(data.read(0, 30))
        flat = data.part(start, 4 + data.number("<I", start), "the module")
        self._module = FlatTable(flat, 4)
        names = {at: entry.filename for entry, at in list_entries(data)} if start else {}
        end = start + flat.size
        external = end + -end % _SEGMENT_ALIGNMENT

        self._constants: list[Region] = []
        self.executables: list[Region] = []
        for number, segment in enumerate(self._module.tables(9)):
            contents = segment.vector(2)
            if length := segment.number(4, "<Q"):
                contents = data.part(external + segment.number(3, "<Q"), length, f"rodata[{number}]")
            name = f"rodata[{number}]"
            if is_executable(contents):
                self.executables.append(self._region(names.get(contents.start - data.start, name), contents))
            else:
                self._constants.append(self._region(name, contents))
        if sum(each.end - each.start for each in self.executables) > data.size:
            raise Malformed("its executables overlap")

        parts = [self._region("bytecode", self._module.vector(14))]
        parts += [each._replace(name="constants") for each in self._constants]
        parts += [each._replace(name=f"executable {each.name}") for each in self.executables]
        rest = [
            Region("metadata", start, end),
            Region("[ZIP Headers]" if start else "[padding]", 0, data.size),
        ]
        self.headers = rest[1:]
        self.segments = [
            Region("module", start, end),
            *(each._replace(name="external data") for each in parts if each.start >= end),
        ]
        labels = Labels.of(parts).over(Labels.of(rest[:1]))
        self.sections = [Section(*each) for each in labels.regions()]

    def _region(self, name: str, part: Bytes) -> Region:
        return Region(name, part.start - self.data.start, part.start - self.data.start + part.size)

    def embedded(self, source: str) -> Labels:
        if source == "armembers":
            return Labels.of(self.executables)
        if source not in ("rawsymbols", "archs", "units", "inlines"):
            return NO_LABELS
        found = [(each.start, self._label(each, source)) for each in self.executables]
        if source == "rawsymbols":
            functions = [self._region(*each) for each in bytecode_functions(self._module)]
            found.append((0, Labels.of(functions + self._constants)))
            return Labels.placed(found).over(self.metadata())
        return Labels.placed(found)

    def metadata(self) -> Labels:
        try:
            return Labels.of([self._region(*each) for each in metadata_parts(self._module, self.data.size)])
        except DAMAGE as damage:
            self.context.warn(f"its metadata is damaged ({describe(damage)}), and is counted whole.")
            return NO_LABELS

    def _label(self, executable: Region, source: str) -> Labels:
        # Advice on debug files makes no sense for what IREE's compiler embeds.
        quiet = self.context._replace(reading=Reading([], []))
        try:
            return label_executable(
                self.data.part(executable.start, executable.end - executable.start), source, quiet
            )
        except DAMAGE as damage:
            self.context.warn(
                f"the executable {executable.name} is damaged ({describe(damage)}), and is counted whole."
            )
            return NO_LABELS
