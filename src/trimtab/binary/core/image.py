"""What a format's reader says of one binary. Attribution needs nothing else."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from trimtab.binary.core.arrays import EMPTY, NONE, Bools, Ints, find, joined, order_of, take
from trimtab.binary.core.context import Context
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.labels import NO_LABELS, Labels
from trimtab.binary.core.layers import KNOWN, NO_SPANS, Layer, Spans, coded, recoded
from trimtab.binary.core.linking import Linking
from trimtab.binary.core.reading import Bytes, Malformed
from trimtab.binary.core.space import Space

IMPORTS = "[imports]"

Kind = Literal["code", "data", "other"]


class Region(NamedTuple):
    name: str
    start: int
    end: int


class Section(NamedTuple):
    name: str
    start: int
    end: int
    kind: Kind = "other"  # "data" is the program's own, not a table for the loader or the unwinder
    address: int = 0


class Symbols(NamedTuple):
    names: list[str]
    start: Ints  # NONE where it has no place in this image
    size: Ints  # 0 where the file doesn't say
    claims: Bools  # False for a mere label, or a second listing of a symbol
    file: Ints  # for a local symbol, the symbol that names its source file
    entries: list[Layer]  # the bytes that list and name each symbol, with its code
    complete: bool  # False where only exports are named
    numbers: Spans = NO_SPANS  # within the entries, the digits that a compiler added to a name

    def followed_by(self, other: "Symbols") -> "Symbols":
        """With a second table, whose symbols claim only what this one's don't."""
        claiming = np.flatnonzero(self.claims)
        claiming = claiming[order_of(self.start[claiming])]
        listed = take(claiming, find(self.start[claiming], other.start))
        # Where both have one name, the first stands for both, and is demangled once.
        same = [
            at >= 0 and self.names[at] == name for at, name in zip(listed.tolist(), other.names, strict=True)
        ]
        number = np.where(same, listed, len(self.names) + np.arange(len(listed)))
        return Symbols(
            names=self.names
            + ["" if is_same else name for is_same, name in zip(same, other.names, strict=True)],
            start=joined([self.start, other.start]),
            size=joined([self.size, other.size]),
            claims=np.concatenate([self.claims, other.claims & (listed < 0)]),
            file=joined([self.file, np.full(len(other.names), NONE)]),
            entries=self.entries
            + [Layer(edges, recoded(codes, coded(number, KNOWN))) for edges, codes in other.entries],
            complete=self.complete,
            numbers=Spans.join([self.numbers, other.numbers]),
        )


NO_SYMBOLS = Symbols([], EMPTY, EMPTY, EMPTY > 0, EMPTY, [], False)


class Image:
    """A file of no known format, as an archive may hold. Each format overrides what it knows."""

    architecture = "[None]"
    instructions: str | None = None  # the architecture, if the code is linked and so can be scanned
    order = "<"
    word = 8
    is_object = False  # not yet linked, and so from one source file
    address_mask = -1  # the bits of an address that the file itself has
    fixed_addresses = False  # pointers are plain numbers, which no relocation marks

    def __init__(self, data: Bytes, context: Context) -> None:
        self.data = data
        self.context = context
        self.space = Space(data.size)
        self.segments: list[Region] = []
        self.sections: list[Section] = []
        self.headers: list[Region] = []  # named in square brackets

    @property
    def is_go(self) -> bool:
        return any(
            each.name.endswith(("go.buildinfo", "go_buildinfo", "gopclntab")) for each in self.sections
        )

    def symbols(self) -> Symbols:
        return NO_SYMBOLS

    def functions(self) -> Spans:
        """The extents of functions by the unwind tables. The value is how sure each is."""
        return NO_SPANS

    def attachments(self) -> list[Spans]:
        """A few tables of bytes that serve others, as a relocation does. The value is the position served."""
        return []

    def pointers(self) -> Iterator[tuple[Ints, Ints]]:
        """Positions that refer to others, and those others, apart from what a scan of the code finds."""
        return iter(())

    def linking(self) -> Linking | None:
        """None where its references can't be followed."""
        return None

    def debug_sections(self) -> DebugSections | None:
        return None

    def listed_sources(self) -> Labels:
        """The source file of each part, where something other than DWARF tells it."""
        return NO_LABELS

    def embedded(self, source: str) -> Labels:
        """Labels for what the binary carries within it, which win over all others."""
        return NO_LABELS

    def advice(self) -> str:
        """How to get symbols and debug information for this format."""
        return "Measure a build that has symbols and debug information (-g)."

    def check_overlap(self) -> None:
        """Headers that name the same bytes over and over would have them read over and over."""
        if sum(map(self.stored, self.sections)) > 2 * self.data.size:
            raise Malformed("its sections overlap")

    def contents(self, section: Section) -> Bytes:
        return self.data.part(min(section.start, self.data.size), self.stored(section))

    def stored(self, section: Section) -> int:
        return max(0, min(section.end, self.data.size) - section.start)
