"""Bodies: the runs of bytes that symbols and unwind tables mark out. Aliases share one."""

import re
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import (
    Ints,
    find,
    firsts,
    following,
    joined,
    order_of,
    take,
)
from trimtab.binary.core.image import Image, Symbols
from trimtab.binary.core.layers import EVIDENCE_MASK, INFERRED, KNOWN, Layer, Spans, coded

LEAF_BYTES = 4096

_LOOSE, _NAMELESS = 4, 8  # flags, above the bits of evidence

# Labels of the assembler and the linker mark a place, and own nothing there.
_LOCAL_LABEL = re.compile(r"\$[adtx]|\.L|ltmp\d|LBB|Lloh")
_BOUNDARY = re.compile(
    r"(?:_+(?:edata|etext|end|(?:start|stop)_\w+|\w+_(?:start|end|END)|TMC_LIST|global_pointer\$|mh_\w+_header)_*"
    r"|data_start|edata|etext"
    # Go's linker marks the tables that it makes for all packages.
    r"|runtime\.(?:e?(?:text|rodata|types|pclntab|symtab|(?:noptr|gc)?(?:data|bss)|covctrs)|end)"
    r"|(?:type|go)[:.](?:\w*\.?\*|funcdesc))$"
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
    spans, kind, names = _marked_out(image, symbols, ground)
    # The longest span at each start is a body, and all that start there and are as long are its names.
    order = order_of(spans.start)
    if not firsts(spans.start[order]).all():
        order = order_of(spans.start - spans.end)
        order = order[order_of(spans.start[order])]
    spans, kind = spans.where(order), kind[order]
    new, members = firsts(spans.start, spans.end), spans.value
    first = np.flatnonzero(new)
    count = np.diff(first, append=len(new))
    _sort_aliases(members, np.cumsum(new), np.flatnonzero(np.repeat(count > 1, count)), names)
    spans, kind = spans.where(new), kind[first]
    bodies = spans.valued(coded(np.arange(len(first)), kind & EVIDENCE_MASK))
    firm = Layer.of(bodies.where(kind <= EVIDENCE_MASK)).over(Layer.of(bodies.where(kind & _NAMELESS > 0)))
    return Bodies(firm, Layer.of(bodies.where(kind & _LOOSE > 0)), bodies.start, first, count, members, names)


def _marked_out(image: Image, symbols: Symbols, ground: Ground) -> tuple[Spans, Ints, list[str]]:
    """Spans of indexes into the names, and each one's evidence and flags."""
    frames = image.functions()
    frames = frames.where(ground.code.at(frames.start) >= 0)
    frames = frames.where(order_of(frames.start))
    frames = frames.where(firsts(frames.start))

    index = np.flatnonzero(symbols.claims & (symbols.size > 0))
    index = index[order_of(symbols.start[index])]
    start = symbols.start[index]
    sized = Spans(start, np.minimum(start + symbols.size[index], ground.sections.at(start)), index)
    covered = Layer.of(sized)
    unsized, evidence = _unsized(symbols, ground, covered, frames)

    nameless = frames.where((covered.at(frames.start) < 0) & (find(np.sort(unsized.start), frames.start) < 0))
    addresses = (image.space.addresses(nameless.start) & image.address_mask).view(np.uint64).tolist()
    loose = evidence + _LOOSE * (ground.data.at(unsized.start) >= 0)
    return (
        Spans.join([sized, unsized, nameless.valued(len(symbols.names) + np.arange(len(addresses)))]),
        joined([np.full(len(index), KNOWN), loose, nameless.value + _NAMELESS]),
        symbols.names + [f"[function at {address:#x}]" for address in addresses],
    )


def _unsized(symbols: Symbols, ground: Ground, covered: Layer, frames: Spans) -> tuple[Spans, Ints]:
    """A symbol with no size ends with its unwind entry, or else at the next symbol or function."""
    index = np.flatnonzero(symbols.claims & (symbols.size == 0))
    start = symbols.start[index]
    section_end = np.maximum(ground.code.at(start), ground.data.at(start))
    index = index[(section_end >= 0) & (covered.at(start) < 0)]
    index = index[np.array([not _LOCAL_LABEL.match(symbols.names[each]) for each in index.tolist()], bool)]
    labels = np.sort(symbols.start[index])

    has_frame = find(frames.start, symbols.start[index]) >= 0
    owns = np.array([not _BOUNDARY.match(symbols.names[each]) for each in index.tolist()], bool)
    index = index[owns | has_frame]
    start = symbols.start[index]
    frame = find(frames.start, start)
    stops = [following(each, start) for each in (covered.edges, labels, frames.start)]
    end = np.minimum.reduce([*stops, ground.sections.at(start)])
    if not symbols.complete:  # megabytes of code with neither names nor unwind entries may follow
        end = np.where((frame < 0) & (ground.code.at(start) >= 0), np.minimum(end, start + LEAF_BYTES), end)
    end = np.where(frame >= 0, np.minimum(end, take(frames.end, frame)), end)
    return Spans(start, end, index), np.where(frame >= 0, take(frames.value, frame), INFERRED)


def _sort_aliases(members: Ints, body: Ints, rows: Ints, names: list[str]) -> None:
    """By name, so that the link order doesn't decide who gets a byte that can't be split."""
    aliases = members[rows].tolist()
    keyed = sorted(zip(body[rows].tolist(), map(names.__getitem__, aliases), aliases, strict=True))
    members[rows] = [alias for _, _, alias in keyed]
