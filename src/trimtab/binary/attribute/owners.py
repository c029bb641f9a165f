"""Which symbol owns each byte of an image: its body, what it refers to, and the tables that serve it."""

from functools import cached_property

import numpy as np

from trimtab.binary.attribute.bodies import Ground, find_bodies
from trimtab.binary.attribute.references import follow_references
from trimtab.binary.core.arrays import NONE, Ints, take
from trimtab.binary.core.image import Image
from trimtab.binary.core.labels import Labels
from trimtab.binary.core.layers import EVIDENCE_BITS, EVIDENCE_MASK, INFERRED, Layer, Spans, coded

PADDING = "[padding]"
NUMBERS = "[numbers in names]"

_MOST_PADDING = 64


class Owners:
    def __init__(self, image: Image, users: bool) -> None:
        self.image = image
        self.symbols = image.symbols()
        image.context.reading.on_symbols(self.symbols.names)
        self.ground = Ground.of(image)
        self.bodies = find_bodies(image, self.symbols, self.ground)
        referred = follow_references(image, self.ground, self.bodies, self.symbols.complete, users)
        self.user = referred.user
        self.held = self.bodies.firm.over(referred.layer)  # codes of bodies, over code and data
        self.layers = [
            self.held,
            *(Layer.of(each.valued(self.held.at(each.value))) for each in image.attachments()),
        ]

    def labels(self) -> Labels:
        bodies = self.bodies
        first_name = bodies.members[bodies.first] << EVIDENCE_BITS
        layers = []
        for edges, values in self.layers:
            body = values >> EVIDENCE_BITS
            layers.append(
                self._shared_by_aliases(Layer(edges, values), np.flatnonzero(take(bodies.aliases, body) > 1))
            )
            layers.append(Layer(edges, take(first_name, body) | values & EVIDENCE_MASK))
        layers += self.symbols.entries
        # Without a row of their own, a symbol would seem to change whenever its number gained a digit.
        numbers = Labels.stack([Layer.of(self.symbols.numbers)], [NUMBERS])
        return numbers.over(Labels.stack(layers, bodies.names)).over(self.padding)

    def _shared_by_aliases(self, layer: Layer, runs: Ints) -> Layer:
        """Each run of a body's bytes is split evenly among its names."""
        bodies, codes = self.bodies, layer.values[runs]
        spans, body = Spans(layer.edges[runs], layer.edges[runs + 1], codes), codes >> EVIDENCE_BITS
        pieces = spans.shared(bodies.first[body], bodies.aliases[body])
        return Layer.of(
            pieces.valued(coded(bodies.members[pieces.value], layer.at(pieces.start) & EVIDENCE_MASK))
        )

    @cached_property
    def padding(self) -> Labels:
        """A short gap between owners, where the second starts on a boundary that explains it."""
        (edges, values), data = self.held, self.image.data
        gap = np.flatnonzero(values[1:-1] == NONE) + 1
        start, end = edges[gap], edges[gap + 1]
        address = self.image.space.addresses(end)
        short = end - start < np.minimum(address & -address, _MOST_PADDING)
        start, end = start[short], end[short]
        in_data = self.ground.data.at(start) > end
        stored = np.flatnonzero(in_data & (end <= data.size))
        in_data[stored] = data.gather("u1", start[stored]) | data.gather("u1", end[stored] - 1) == 0
        gaps = Spans(start, end, np.full(len(start), INFERRED)).where(
            in_data | (self.ground.code.at(start) > end)
        )
        return Labels.stack([Layer.of(gaps)], [PADDING])
