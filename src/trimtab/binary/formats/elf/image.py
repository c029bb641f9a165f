"""An ELF executable, library or object, with all that attribution asks of it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, distinct, find, following, joined, take
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.image import Section, Symbols
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, Spans
from trimtab.binary.core.linking import Linking
from trimtab.binary.core.reading import DAMAGE, describe
from trimtab.binary.formats.elf.layout import GPU_CODE, ElfLayout
from trimtab.binary.formats.elf.relocations import Links, read_links
from trimtab.binary.formats.elf.symbols import read_symbols
from trimtab.binary.formats.unwind import Frames, Index, read_frames, read_index


class ElfImage(ElfLayout):
    def symbols(self) -> Symbols:
        return read_symbols(self)

    @cached_property
    def _links(self) -> Links:
        return read_links(self)

    def _unwind_sections(self, name: str) -> list[Section]:
        """BOLT keeps the old one beside its own."""
        return [each for each in self.sections if each.name.removeprefix(".bolt.org") == name][:2]

    @cached_property
    def _indexes(self) -> list[tuple[Section, Index]]:
        sections = self._unwind_sections(".eh_frame_hdr")
        return [(each, read_index(self.contents(each), each.address, self.order)) for each in sections]

    @cached_property
    def _frames(self) -> list[tuple[Section, Frames]]:
        found, indexed = [], joined(index.records for _, index in self._indexes)
        for section in self._unwind_sections(".eh_frame"):
            try:
                frames = read_frames(self.contents(section), section.address, self.order, self.word, indexed)
            except DAMAGE as damage:
                self.context.warn(f"{section.name} is damaged, and was not used: {describe(damage)}.")
                continue
            if self.is_object:
                function = self._relocated_to(frames.records.start + section.start + 8)
                frames = Frames(frames.records.valued(function), frames.sizes, 0 * frames.handlers)
            found.append((section, frames))
        return found

    def _relocated_to(self, positions: Ints) -> Ints:
        order = np.argsort(self._links.source)
        return take(self._links.target[order], find(self._links.source[order], positions))

    def functions(self) -> Spans:
        return Spans.join(
            self.space.spans(
                Spans(each.records.value, each.records.value + each.sizes, 0 * each.sizes + KNOWN)
            )
            for _, each in self._frames
        )

    def attachments(self) -> list[Spans]:
        positions = self.space.positions
        found = [self._links.entries]
        for section, frames in self._frames:
            found.append(frames.records.valued(positions(frames.records.value)).moved(section.start))
        for section, index in self._indexes:
            found.append(index.entries.valued(positions(index.entries.value)).moved(section.start))
        return found + self._all_exception_tables()

    def _all_exception_tables(self) -> list[Spans]:
        sections = self._unwind_sections(".gcc_except_table")
        return [self._exception_tables(section, frames) for section in sections for _, frames in self._frames]

    def linking(self) -> Linking:
        from trimtab.binary.formats.elf.linking import read_linking

        return read_linking(self, Spans.join(self._all_exception_tables()))

    def _exception_tables(self, section: Section, frames: Frames) -> Spans:
        """They are packed end to end, so each runs up to the next."""
        start = np.where(frames.handlers != 0, self.space.positions(frames.handlers), NONE)
        end = np.minimum(following(distinct(start), start), section.end)
        tables = Spans(start, end, self.space.positions(frames.records.value))
        return tables.where((start >= section.start) & (start < section.end))

    def pointers(self) -> Iterator[tuple[Ints, Ints]]:
        yield self._links.source, self._links.target

    def debug_sections(self) -> DebugSections | None:
        from trimtab.binary.formats.elf.debug_sections import find_debug_sections

        return find_debug_sections(self)

    def embedded(self, source: str) -> Labels:
        fat_binaries = [each for each in self.sections if each.name in GPU_CODE and self.stored(each)]
        if not fat_binaries:
            return NO_LABELS
        from trimtab.binary.formats.elf.cuda import label_gpu_code

        return label_gpu_code(self, fat_binaries, source)

    def advice(self) -> str:
        return "For more, build with -g, install its debug package, or pass --debug-file."
