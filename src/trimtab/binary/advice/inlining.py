"""Functions that were inlined many times, by the debug information's record of each copy."""

import heapq
import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from trimtab.base.model.advice import Saving
from trimtab.binary.advice.link import MOST_OF_A_KIND
from trimtab.binary.attribute.source_files import debug_sections
from trimtab.binary.core.arrays import totals
from trimtab.binary.core.layers import Spans
from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.dwarf import codes
from trimtab.binary.dwarf.lines import line_table
from trimtab.binary.dwarf.ranges import address_ranges
from trimtab.binary.dwarf.sources import warn_of_damage, whole_units
from trimtab.binary.dwarf.units import DebugEntry, Unit
from trimtab.binary.graph.graph import Graph

MOST_DEBUG_BYTES = 32 << 20

_LEAST_COPIES, _LEAST_SAVING = 4, 512
_CALL_BYTES = 16  # with its arguments
_MOST_HOPS = 4


def inlined_code(graph: Graph) -> Iterator[Saving]:
    context, sections = graph.image.context, debug_sections(graph.owners)
    if not sections:
        return
    if sections["info"].size > MOST_DEBUG_BYTES:
        context.note(f"its .debug_info is over {MOST_DEBUG_BYTES >> 20} MiB, so inlined code was not sought.")
        return
    origins, ranges, copies = _Origins(whole_units(sections, context)), [], list[int]()
    by_function = defaultdict(list)
    try:
        for unit in origins.units:
            for entry in unit.entries_with(codes.TAG_INLINED_SUBROUTINE):
                if (origin := _referred(unit, entry, codes.AT_ABSTRACT_ORIGIN)) is not None:
                    ranges += [(start, end, len(copies)) for start, end in address_ranges(unit, entry)]
                    copies.append(origin)
        spans = graph.image.space.spans(Spans.of(ranges))
        spans = spans.where(np.append(graph.is_code & ~graph.unreachable, False)[graph.node_at(spans.start)])
        sizes = totals(spans.value, spans.end - spans.start, len(copies)).tolist()
        for origin, size in zip(copies, sizes, strict=True):
            if size > _CALL_BYTES:
                by_function[origins.describe(origin)].append(size)
    except DAMAGE as damage:
        warn_of_damage(context, damage)
    savings = {key: sum(each) - max(each) - _CALL_BYTES * len(each) for key, each in by_function.items()}
    many = (key for key, each in by_function.items() if key[0] and len(each) >= _LEAST_COPIES)
    for key in heapq.nlargest(MOST_OF_A_KIND, many, key=savings.__getitem__):
        if savings[key] >= _LEAST_SAVING:
            name, file, _ = key
            yield Saving(
                kind="inlined-code",
                title=f"{name}{f' of {file}' * bool(file)} is inlined {len(by_function[key]):,} times",
                names=[name, *[file] * bool(file)],
                bytes=savings[key],
                cost="Each use becomes a call, which may be slower.",
                fix="Define it in one source file, or mark it noinline. In Rust, that is #[inline(never)].",
            )


def _referred(unit: Unit, entry: DebugEntry, *names: int) -> int | None:
    """An offset in .debug_info."""
    form, at = next((entry.attributes[each] for each in names if each in entry.attributes), (0, None))
    if not isinstance(at, int) or form in codes.SHARED_REFERENCE_FORMS:
        return None
    return at if form == codes.FORM_REF_ADDR else unit.offset + at


class _Origins:
    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self._known: dict[int, tuple[str, str, int]] = {}
        self._files: dict[Unit, list[str]] = {}

    def describe(self, origin: int) -> tuple[str, str, int]:
        """Its name, file and line, which are the same in each unit that includes it."""
        if origin not in self._known:
            name, file, line = "", "", 0
            at: int | None = origin
            for _ in range(_MOST_HOPS):
                if at is None or (name and file):
                    break
                unit = self.units[bisect_right(self.units, at, key=lambda each: each.offset) - 1]
                entry = unit.entry(at)
                name, line = (
                    name or unit.text(entry, codes.AT_NAME) or "",
                    line or entry.number(codes.AT_DECL_LINE) or 0,
                )
                if not file and (number := entry.number(codes.AT_DECL_FILE)) is not None:
                    if unit not in self._files:
                        self._files[unit] = table.files if (table := line_table(unit)) else []
                    file = "".join(self._files[unit][number : number + 1])
                at = _referred(unit, entry, codes.AT_ABSTRACT_ORIGIN, codes.AT_SPECIFICATION)
            self._known[origin] = (
                name.partition("<")[0] or name,
                posixpath.normpath(file) if file else "",
                line,
            )
        return self._known[origin]
