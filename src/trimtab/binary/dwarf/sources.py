"""What debug information says of source files: their names, their code and their variables."""

from collections import Counter

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, find, ints, joined
from trimtab.binary.core.context import Context
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.layers import EVIDENCE_BITS, INFERRED, KNOWN, Spans, coded
from trimtab.binary.core.reading import DAMAGE, describe
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.costs import Costs
from trimtab.binary.dwarf.lines import line_table
from trimtab.binary.dwarf.origins import ARTIFICIAL, Origins
from trimtab.binary.dwarf.ranges import address_ranges
from trimtab.binary.dwarf.split import split_unit
from trimtab.binary.dwarf.units import Unit, read_units
from trimtab.binary.dwarf.variables import pooled_addresses, written_addresses
from trimtab.binary.names.paths import unit_label

_RELEASE_BITS = 21


def warn_of_damage(context: Context, damage: Exception) -> None:
    context.warn(
        f"its debug information is damaged ({describe(damage)}), so the view is coarser. Rebuild it."
    )


def whole_units(sections: DebugSections, context: Context) -> list[Unit]:
    """Those whose header and first entry can be read."""
    units = []
    try:
        for unit in read_units(sections):
            try:
                if unit.root.tag:
                    units.append(unit)
            except DAMAGE as damage:
                warn_of_damage(context, damage)
            if unit.offset >> _RELEASE_BITS != unit.end >> _RELEASE_BITS:
                sections["info"].release()
    except DAMAGE as damage:
        warn_of_damage(context, damage)
    sections.release()
    return units


class SourceFiles:
    """Values are codes into `names`. Whatever is damaged is left out, with a warning."""

    def __init__(self, sections: DebugSections, context: Context) -> None:
        self._sections, self._context = sections, context
        self._units = whole_units(sections, context)
        self.names: list[str] = []
        self._numbers: dict[Unit | str, int] = {}
        self._artificial: set[Unit] = set()
        self._ranges: list[tuple[int, int, int]] = []
        self._variables: list[tuple[int, int]] = []
        self._lto_ranges: list[tuple[int, int, int]] = []
        self._shares: dict[int, Counter[int]] = {}  # each source's bytes of code in an artificial unit
        self._origins = Origins(self._units, self._artificial)
        for step in (self._read_root, self._trace_origins):
            for unit in self._units:
                try:
                    step(unit)
                except DAMAGE as damage:
                    warn_of_damage(context, damage)
        self._codes = coded(ints(self._numbers.get(unit, NONE) for unit in self._units), KNOWN)

    def _read_root(self, unit: Unit) -> None:
        if unit.root.tag not in (codes.TAG_COMPILE_UNIT, codes.TAG_SKELETON_UNIT):
            return
        name, folder = unit.text(unit.root, codes.AT_NAME), unit.text(unit.root, codes.AT_COMP_DIR) or ""
        if split_file := unit.text(unit.root, codes.AT_DWO_NAME, codes.AT_GNU_DWO_NAME):
            name = name or self._split_name(unit, split_file, folder)
        if not name:
            return
        number = self._number(unit, unit_label(name, folder))
        if name == ARTIFICIAL:
            self._artificial.add(unit)
        found = self._lto_ranges if name == ARTIFICIAL else self._ranges
        found += [(start, end, number) for start, end in address_ranges(unit, unit.root)]

    def _split_name(self, unit: Unit, file_name: str, folder: str) -> str:
        if (other := split_unit(unit, file_name, folder)) and (name := other.text(other.root, codes.AT_NAME)):
            return name
        self._context.warn(
            "some of its .dwo files are missing or of another build, so their units are named from the line "
            "tables. Put them, or a .dwp, beside it."
        )
        table = line_table(unit)
        return next(filter(None, table.files if table else ()), file_name)

    def _trace_origins(self, unit: Unit) -> None:
        if unit not in self._artificial:
            return
        folder = unit.text(unit.root, codes.AT_COMP_DIR) or ""
        shares = self._shares[self._numbers[unit]] = Counter()
        for source, ranges, address in self._origins.definitions(unit):
            number = (
                self._number(source, unit_label(source, folder))
                if isinstance(source, str)
                else self._numbers.get(source)
            )
            if number is not None:
                self._ranges += [(start, end, number) for start, end in ranges]
                shares[number] += sum(min(max(0, end - start), 1 << 32) for start, end in ranges) + 1
                self._variables += [(address, number)] if address else []

    def _number(self, source: Unit | str, label: str) -> int:
        if source not in self._numbers:
            self._numbers[source] = len(self.names)
            self.names.append(label)
        return self._numbers[source]

    def code(self) -> list[Spans]:
        """Ranges of addresses: those of real source files, then those of GCC's artificial units."""
        return [
            each.valued(coded(each.value, KNOWN)) for each in map(Spans.of, (self._ranges, self._lto_ranges))
        ]

    def variables(self) -> tuple[Ints, Ints]:
        """Addresses at which a variable may start, and its source. Where two name one, the first is right."""
        addresses = [ints(address for address, _ in self._variables)]
        sources = [coded(ints(number for _, number in self._variables), KNOWN)]
        real = np.where([unit in self._artificial for unit in self._units], NONE, self._codes)
        source_of = dict(zip(self._units, real.tolist(), strict=True))
        try:
            for size in {unit.address_size for unit in self._units}:
                offsets, found = written_addresses(self._sections, size)
                addresses.append(found)
                sources.append(
                    real[ints(unit.offset for unit in self._units).searchsorted(offsets, "right") - 1]
                )
            for unit, found in pooled_addresses(self._sections, self._units):
                addresses.append(found)
                sources.append(np.full(len(found), source_of[unit]))
        except DAMAGE as damage:
            warn_of_damage(self._context, damage)
        return joined(addresses), joined(sources)

    def costs(self) -> Spans:
        """The positions of debug information in the measured file."""
        found: list[Spans] = []
        try:
            found.extend(Costs(self._sections, self._units).placed(self._codes) if self._units else ())
        except DAMAGE as damage:
            warn_of_damage(self._context, damage)
        spans = Spans.join(found)
        artificial = find(ints(sorted(self._shares)), spans.value >> EVIDENCE_BITS) >= 0
        return Spans.join(
            [
                spans.where(~artificial),
                *map(self._shared_out, *(each.tolist() for each in spans.where(artificial))),
            ]
        )

    def _shared_out(self, start: int, end: int, code: int) -> Spans:
        """An artificial unit describes its sources' code, so they pay for it in proportion."""
        shares = self._shares[code >> EVIDENCE_BITS] or {code >> EVIDENCE_BITS: 1}
        running = np.cumsum([0, *shares.values()])
        edges = start + ints(running / running[-1] * (end - start))
        return Spans(edges[:-1], edges[1:], coded(ints(shares), INFERRED))
