"""A tally is the whole attribution, with the positions summed away: one row for each mix of labels."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import Ints, joined, number_rows, numbered, totals
from trimtab.binary.core.layers import EVIDENCE_BITS, EVIDENCE_MASK

FILE, VM, UNPACKED = range(3)

# The sources that are read from files. Every other source renames one of them.
STORED_SOURCES = (
    "inputfiles",
    "armembers",
    "archs",
    "segments",
    "sections",
    "units",
    "rawsymbols",
    "inlines",
)


class Column(NamedTuple):
    codes: Ints
    names: list[str]

    @classmethod
    def join(cls, columns: Sequence["Column"]) -> "Column":
        names: list[str] = []
        codes = []
        for column in columns:
            codes.append(column.codes + (len(names) << EVIDENCE_BITS))
            names += column.names
        return cls(joined(codes), names)

    @property
    def indexes(self) -> Ints:
        return self.codes >> EVIDENCE_BITS

    def trimmed(self) -> "Column":
        """Without the names that no row uses."""
        used = np.zeros(len(self.names), bool)
        used[self.indexes] = True
        return self.renumbered(np.cumsum(used) - 1, list(compress(self.names, used.tolist())))

    def renamed(self, names: list[str]) -> "Column":
        """With these names for its own, and those that are the same made one."""
        return self.renumbered(*numbered(names))

    def renumbered(self, places: Ints, names: list[str]) -> "Column":
        return Column(places[self.indexes] << EVIDENCE_BITS | self.codes & EVIDENCE_MASK, names)


class SizeTally(NamedTuple):
    columns: dict[str, Column]
    sizes: Ints  # a row each for FILE, VM and UNPACKED
    packed: bool = False

    @classmethod
    def join(cls, tallies: Sequence["SizeTally"]) -> "SizeTally":
        if len(tallies) == 1:
            return tallies[0]
        columns = {
            source: Column.join([each.columns[source] for each in tallies]) for source in tallies[0].columns
        }
        columns = {source: column.renamed(column.names) for source, column in columns.items()}
        sizes = np.concatenate([tally.sizes for tally in tallies], axis=1)
        return cls(columns, sizes, any(tally.packed for tally in tallies))

    def summed(self) -> "SizeTally":
        """With rows of the same labels made one, and no unused names."""
        numbers, rows = number_rows(*(column.codes for column in self.columns.values()))
        columns = {
            name: Column(each.codes[rows], each.names).trimmed() for name, each in self.columns.items()
        }
        return SizeTally(columns, totals(numbers, self.sizes, len(rows)), self.packed)
