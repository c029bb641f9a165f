"""Which source file owns each byte: its code by the debug information, and the rest through its symbols."""

import numpy as np

from trimtab.binary.attribute.extents import UNSHAPED_BYTES
from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.arrays import NONE, Bools, Ints, find, firsts, number_rows, order_of, take
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import (
    EVIDENCE_BITS,
    EVIDENCE_MASK,
    INFERRED,
    KNOWN,
    Layer,
    Spans,
    coded,
    recoded,
)
from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.dwarf.sources import SourceFiles, warn_of_damage
from trimtab.binary.names.paths import unit_label

_USUAL_SHARE = 0.95  # folding gives a few functions to other files


def debug_sections(owners: Owners) -> DebugSections | None:
    image = owners.image
    try:
        sections = image.debug_sections()
    except DAMAGE as damage:
        warn_of_damage(image.context, damage)
        return None
    if not (sections or image.listed_sources().names) and any(each.kind == "code" for each in image.sections):
        image.context.note(
            f"no debug information, so source files and lines are mostly unknown. {image.advice()}"
        )
    return sections


def code_layer(owners: Owners, ranges: Spans) -> Layer:
    """The linker leaves the ranges of discarded code at address 0 or thereabouts, which is not code."""
    spans = owners.image.space.spans(ranges)
    return Layer.of(spans.where(owners.ground.code.at(spans.start) >= 0))


def label_source_files(owners: Owners, sections: DebugSections | None) -> Labels:
    bodies, symbols = owners.bodies, owners.symbols
    names: list[str] = []
    layers, source = [], np.full(len(bodies.start), NONE)
    if sections:
        files = SourceFiles(sections, owners.image.context)
        real, artificial = (code_layer(owners, each) for each in files.code())
        names, layers = files.names, [real]
        source = np.maximum(
            real.over(artificial).at(bodies.start), _variable_sources(owners, *files.variables())
        )
        if owners.image.is_object and len(names) == 1:
            source[:] = 0
            whole = owners.ground.code.over(owners.ground.data).spans()
            layers = [Layer.of(whole.valued(0 * whole.value))]
        layers.append(Layer.of(files.costs()))
    elif (parts := owners.image.listed_sources()).names:
        names, layers = parts.names, [Layer.of(parts.spans())]
        source = layers[0].at(bodies.start)
        # Under LTO, a PDB has no file for a variable.
        source = np.where(source < 0, coded(take(source, owners.user) >> EVIDENCE_BITS, INFERRED), source)
    names = names + _guess_the_rest(owners, source, len(names))

    layers += [Layer(edges, recoded(values, source)).merged() for edges, values in owners.layers]
    listed = take(source, owners.held.at(symbols.start) >> EVIDENCE_BITS)
    layers += [Layer(edges, recoded(codes, listed)).merged() for edges, codes in symbols.entries]
    if sections and not owners.image.is_go:  # Go's linker merges all packages' constants into its tables
        layers.append(_rest_of_tables(owners, source))
    return Labels.stack(layers, names).over(owners.padding)


def _rest_of_tables(owners: Owners, source: Ints) -> Layer:
    """A compiler gives a constant no symbol, however large. It runs to whatever is referred to next.

    That holds only where every other variable has a symbol, and the referrer's file is known.
    """
    edges, held = owners.held
    gap = np.flatnonzero(held[1:-1] == NONE) + 1
    start, before = edges[gap], held[gap - 1]
    end = np.minimum(edges[gap + 1], owners.ground.data.at(start))
    user = take(source, before >> EVIDENCE_BITS)
    is_table = owners.bodies.firm.at(start - 1) < 0
    is_table &= (owners.ground.data.at(start - 1) > start) & (end - start >= UNSHAPED_BYTES)
    is_table &= owners.symbols.complete & (user & EVIDENCE_MASK == KNOWN) & (not owners.image.is_object)
    return Layer.of(Spans(start, end, coded(user >> EVIDENCE_BITS, INFERRED)).where(is_table))


def _variable_sources(owners: Owners, addresses: Ints, sources: Ints) -> Ints:
    positions = owners.image.space.positions(addresses)
    usable = (sources >= 0) & (owners.ground.data.at(positions) >= 0)
    order = order_of(positions[usable])
    positions, sources = positions[usable][order], sources[usable][order]
    first = firsts(positions)
    return take(sources[first], find(positions[first], owners.bodies.start))


def _guess_the_rest(owners: Owners, source: Ints, known: int) -> list[str]:
    """Fills in `source` for local symbols, and gives any further names.

    Only its own source file can refer to a local symbol. Failing that, the symbol table names the file.
    """
    bodies, symbols = owners.bodies, owners.symbols
    symbol = bodies.members[bodies.first]
    file = take(symbols.file, np.where(symbol < len(symbols.names), symbol, NONE))
    is_mixed = _usual_sources(file, source, len(symbols.names))[1]
    file[is_mixed[file]] = NONE
    for _ in range(2):  # a table's user may itself be a local table
        guess = (source < 0) & (file >= 0)
        source[guess] = coded(take(source, owners.user[guess]) >> EVIDENCE_BITS, INFERRED)

    neighbour = _usual_sources(file, source, len(symbols.names))[0]
    guess = (source < 0) & (file >= 0)
    lone = sorted(set(file[guess & (take(neighbour, file) < 0)].tolist()))
    neighbour[lone] = known + np.arange(len(lone))
    source[guess] = coded(neighbour[file[guess]], INFERRED)
    return [unit_label(symbols.names[each], "") for each in lone]


def _usual_sources(file: Ints, source: Ints, count: int) -> tuple[Ints, Bools]:
    """For each file symbol, the source of most of its symbols, and whether it has many sources.

    LTO and Go's linker list the local symbols of the whole program under one file.
    """
    known = (source >= 0) & (file >= 0)
    file, source = file[known], source[known] >> EVIDENCE_BITS
    numbers, rows = number_rows(file, source)
    counts = np.bincount(numbers, minlength=len(rows))
    order = np.argsort(counts, kind="stable")
    usual, most = np.full(count, NONE), np.zeros(count + 1, np.int64)
    usual[file[rows][order]], most[file[rows][order]] = source[rows][order], counts[order]
    return usual, most < _USUAL_SHARE * np.bincount(file, minlength=count + 1)
