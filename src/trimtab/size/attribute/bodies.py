"""Bodies: the runs of bytes that symbols and unwind tables mark out. Aliases share one."""

import re
from typing import NamedTuple

import numpy as np

from trimtab.size.core.arrays import (
    Bools,
    Ints,
    distinct,
    find,
    firsts,
    following,
    joined,
    order_of,
    take,
    which,
    widths,
)
from trimtab.size.core.image import Image, Symbols
from trimtab.size.core.layers import INFERRED, KNOWN, Layer, Spans, coded

LEAF_BYTES = 4096

# Labels of the assembler and the linker mark a place, and own nothing there.
_LOCAL_LABEL = re.compile(r"\$[adtx]|\.L|ltmp\d|LBB|Lloh")
_BOUNDARY = re.compile(
    r"(?:_+(?:edata|etext|end|(?:start|stop)_\w+|\w+_(?:start|end|END)|TMC_LIST|global_pointer\$|mh_\w+_header)_*"
    r"|data_start|edata|etext)$"
)


class Ground(NamedTuple):
    """Where an image's code and data lie. The values are the ends of the sections."""

    sections: Layer
    code: Layer
    data: Layer

    @classmethod
    def of(cls, image: Image) -> "Ground":
        spans = Spans.of([(each.start, each.end, each.end) for each in image.sections])
        kinds = np.array([each.kind for each in image.sections], str)
        return cls(Layer.of(spans), *(Layer.of(spans.where(kinds == kind)) for kind in ("code", "data")))


class Bodies(NamedTuple):
    firm: Layer  # codes of bodies
    loose: Layer  # data whose symbol gives no size, and which other evidence may cut into
    start: Ints
    first: Ints  # the names of body b are members[first[b]:][:aliases[b]]
    aliases: Ints
    members: Ints
    names: list[str]  # the symbols', and then those made up for functions that have none


def find_bodies(image: Image, symbols: Symbols, ground: Ground) -> Bodies:
    frames = image.functions()
    frames = frames.where(ground.code.at(frames.start) >= 0)
    frames = frames.where(order_of(frames.start))
    frames = frames.where(firsts(frames.start))

    index = which(symbols.claims & (symbols.size > 0))
    start = symbols.start[index]
    sized = Spans(start, np.minimum(start + symbols.size[index], ground.sections.at(start)), index)
    covered = Layer.of(sized)
    unsized, evidence = _unsized(symbols, ground, covered, frames)

    named = Spans.join([sized, unsized])
    evidence = joined([np.full(len(index), KNOWN), evidence])
    nameless = frames.where((covered.at(frames.start) < 0) & (find(np.sort(unsized.start), frames.start) < 0))
    names = symbols.names + [
        f"[function at {at:#x}]" for at in image.space.addresses(nameless.start).view(np.uint64).tolist()
    ]
    every = Spans.join([named, nameless.valued(len(symbols.names) + np.arange(len(nameless.start)))])
    is_loose = np.zeros(len(every.start), bool)
    is_loose[len(index) : len(named.start)] = ground.data.at(unsized.start) >= 0
    return _group(every, joined([evidence, nameless.value]), is_loose, names, len(named.start))


def _unsized(symbols: Symbols, ground: Ground, covered: Layer, frames: Spans) -> tuple[Spans, Ints]:
    """A symbol with no size ends with its unwind entry, or else at the next symbol or function."""
    index = which(symbols.claims & (symbols.size == 0))
    start = symbols.start[index]
    section_end = np.maximum(ground.code.at(start), ground.data.at(start))
    index = index[(section_end >= 0) & (covered.at(start) < 0)]
    index = index[np.array([not _LOCAL_LABEL.match(symbols.names[each]) for each in index.tolist()], bool)]
    stops = distinct(joined([covered.edges, symbols.start[index], frames.start]))

    has_frame = find(frames.start, symbols.start[index]) >= 0
    owns = np.array([not _BOUNDARY.match(symbols.names[each]) for each in index.tolist()], bool)
    index = index[owns | has_frame]
    start = symbols.start[index]
    frame = find(frames.start, start)
    end = np.minimum(following(stops, start), ground.sections.at(start))
    if not symbols.complete:  # megabytes of code with neither names nor unwind entries may follow
        end = np.where((frame < 0) & (ground.code.at(start) >= 0), np.minimum(end, start + LEAF_BYTES), end)
    end = np.where(frame >= 0, np.minimum(end, take(frames.end, frame)), end)
    return Spans(start, end, index), np.where(frame >= 0, take(frames.value, frame), INFERRED)


def _group(spans: Spans, evidence: Ints, is_loose: Bools, names: list[str], named: int) -> Bodies:
    """The longest span at each start is a body, and all that start there and are as long are its names."""
    order = order_of(spans.start - spans.end)
    order = order[order_of(spans.start[order])]
    start, end, members = spans.where(order)
    new = firsts(start, end)
    first = which(new)
    count = widths(first, len(new))
    _sort_aliases(members, np.cumsum(new), which(np.repeat(count > 1, count)), names)
    chosen = order[first]
    bodies = Spans(start[first], end[first], coded(np.arange(len(first)), evidence[chosen]))
    firm = Layer.of(bodies.where(~is_loose[chosen] & (chosen < named))).over(
        Layer.of(bodies.where(chosen >= named))
    )
    return Bodies(firm, Layer.of(bodies.where(is_loose[chosen])), bodies.start, first, count, members, names)


def _sort_aliases(members: Ints, body: Ints, rows: Ints, names: list[str]) -> None:
    """By name, so that the link order doesn't decide who gets a byte that can't be split."""
    aliases = members[rows].tolist()
    keyed = sorted(zip(body[rows].tolist(), map(names.__getitem__, aliases), aliases, strict=True))
    members[rows] = [alias for _, _, alias in keyed]
