"""Which source file owns each byte: its code by the debug information, and the rest through its symbols."""

import numpy as np

from trimtab.binary.attribute.owners import Owners
from trimtab.binary.core.arrays import NONE, Ints, find, firsts, order_of, take
from trimtab.binary.core.debug_sections import DebugSections
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import EVIDENCE_BITS, INFERRED, Layer, Spans, coded, recoded
from trimtab.binary.core.reading import DAMAGE
from trimtab.binary.dwarf.sources import SourceFiles, warn_of_damage
from trimtab.binary.names.paths import unit_label


def debug_sections(owners: Owners) -> DebugSections | None:
    image = owners.image
    try:
        sections = image.debug_sections()
    except DAMAGE as damage:
        warn_of_damage(image.context, damage)
        return None
    if not sections and any(each.kind == "code" for each in image.sections):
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
    names = names + _guess_the_rest(owners, source, len(names))

    layers += [Layer(edges, recoded(values, source)).merged() for edges, values in owners.layers]
    listed = take(source, owners.held.at(symbols.start) >> EVIDENCE_BITS)
    layers += [Layer(edges, recoded(codes, listed)).merged() for edges, codes in symbols.entries]
    return Labels.stack(layers, names).over(owners.padding)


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
    for _ in range(2):  # a table's user may itself be a local table
        guess = (source < 0) & (file >= 0)
        source[guess] = coded(take(source, owners.user[guess]) >> EVIDENCE_BITS, INFERRED)

    neighbour = np.full(len(symbols.names), NONE)
    neighbour[file[(source >= 0) & (file >= 0)]] = source[(source >= 0) & (file >= 0)] >> EVIDENCE_BITS
    guess = (source < 0) & (file >= 0)
    lone = sorted(set(file[guess & (take(neighbour, file) < 0)].tolist()))
    neighbour[lone] = known + np.arange(len(lone))
    source[guess] = coded(neighbour[file[guess]], INFERRED)
    return [unit_label(symbols.names[each], "") for each in lone]
