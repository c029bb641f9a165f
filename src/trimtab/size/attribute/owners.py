"""Which symbol owns each byte of an image: its body, what it refers to, and the tables that serve it."""

from functools import cached_property

import numpy as np

from trimtab.size.attribute.bodies import Ground, find_bodies
from trimtab.size.attribute.references import follow_references
from trimtab.size.core.arrays import NONE
from trimtab.size.core.image import Image
from trimtab.size.core.layers import (
    EVIDENCE_BITS,
    EVIDENCE_MASK,
    INFERRED,
    KNOWN,
    Labels,
    Layer,
    Spans,
    coded,
)

PADDING = "[padding]"
NUMBERS = "[numbers in names]"

_MOST_PADDING = 64


class Owners:
    def __init__(self, image: Image, users: bool) -> None:
        self.image = image
        self.symbols = image.symbols()
        self.ground = Ground.of(image)
        self.bodies = find_bodies(image, self.symbols, self.ground)
        referred = follow_references(image, self.ground, self.bodies, self.symbols.complete, users)
        self.user = referred.user
        self.held = self.bodies.firm.over(referred.layer)  # codes of bodies, over code and data
        attached = image.attachments()
        self.layer = self.held.over(Layer.of(attached.valued(self.held.at(attached.value))))

    def labels(self) -> Labels:
        """Each run of a body's bytes is split evenly among its names."""
        bodies, spans = self.bodies, self.layer.spans()
        body, evidence = spans.value >> EVIDENCE_BITS, spans.value & EVIDENCE_MASK
        count = bodies.aliases[body]
        alone = spans.valued(coded(bodies.members[bodies.first[body]], evidence)).where(count == 1)
        parts = [alone, self.symbols.entries.valued(coded(self.symbols.entries.value, KNOWN))]
        for kind in (KNOWN, INFERRED):
            chosen = (count > 1) & (evidence == kind)
            pieces = spans.where(chosen).shared(bodies.first[body[chosen]], count[chosen])
            parts.append(pieces.valued(coded(bodies.members[pieces.value], kind)))
        # Otherwise a symbol would seem to change whenever its number gains a digit.
        numbers = Labels(Layer.of(self.symbols.numbers), [NUMBERS])
        return Labels.placed([(0, numbers), (0, self.padding)]).over(
            Labels(Layer.of(Spans.join(parts)), bodies.names)
        )

    @cached_property
    def padding(self) -> Labels:
        """A short gap between owners, where the second starts on a boundary that explains it."""
        edges, values = self.held
        gaps = Spans(edges[1:-1], edges[2:], values[1:-1]).where(values[1:-1] == NONE)
        address = self.image.space.addresses(gaps.end)
        gaps = gaps.where(gaps.end - gaps.start < np.minimum(address & -address, _MOST_PADDING))
        in_code = self.ground.code.at(gaps.start) > gaps.end
        in_data = self.ground.data.at(gaps.start) > gaps.end
        stored = np.flatnonzero(in_data & (gaps.end <= self.image.data.size))
        data = self.image.data.array()
        in_data[stored] = (data[gaps.start[stored]] == 0) & (data[gaps.end[stored] - 1] == 0)
        self.image.data.release()
        gaps = gaps.where(in_code | in_data)
        return Labels(Layer.of(gaps.valued(coded(0 * gaps.start, INFERRED))), [PADDING])
