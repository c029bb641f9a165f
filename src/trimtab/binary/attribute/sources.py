"""Labels every byte of one image, for each source that is read from the file."""

from functools import cached_property

from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.image import Image
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import KNOWN, UNKNOWN

UNMAPPED = "[Unmapped]"


class Attribution:
    def __init__(self, image: Image, sources: tuple[str, ...], file: str = "", member: str = "") -> None:
        image.check_overlap()
        self._image, self._sources = image, sources
        self._whole = {"inputfiles": file, "armembers": member, "archs": image.architecture}

    def all_labels(self) -> dict[str, Labels]:
        return {source: self.labels(source) for source in self._sources}

    def labels(self, source: str) -> Labels:
        image = self._image
        if source in self._whole:
            own = Labels.of([(self._whole[source], 0, image.space.end)])
        elif source == "segments":
            own = Labels.of(image.segments).over(self._outside_sections)
        elif source == "sections":
            own = Labels.of([each[:3] for each in image.sections], KNOWN).over(self._outside_sections)
        else:
            sections = [(f"[section {each.name}]", each.start, each.end) for each in image.sections]
            own = self._fine(source).over(Labels.of(sections, UNKNOWN).over(self._outside_sections))
        return image.embedded(source).over(own)

    @cached_property
    def _outside_sections(self) -> Labels:
        image = self._image
        segments = Labels.of([(f"[{name}]", start, end) for name, start, end in image.segments], UNKNOWN)
        return (
            Labels.of(image.headers).over(segments).over(Labels.of([(UNMAPPED, 0, image.space.end)], UNKNOWN))
        )

    def _fine(self, source: str) -> Labels:
        image = self._image
        if source == "rawsymbols":
            if not self._owners.symbols.complete and any(each.kind == "code" for each in image.sections):
                image.context.note(f"stripped, so only what it exports has a name. {image.advice()}")
            return self._owners.labels()
        if source == "inlines":
            from trimtab.binary.attribute.lines import label_lines

            return label_lines(self._owners, self._debug_sections)
        from trimtab.binary.attribute.source_files import label_source_files

        return label_source_files(self._owners, self._debug_sections)

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self._image, users="units" in self._sources)

    @cached_property
    def _debug_sections(self) -> DebugSections | None:
        from trimtab.binary.attribute.source_files import debug_sections

        return debug_sections(self._owners)
