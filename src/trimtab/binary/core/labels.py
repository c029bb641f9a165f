"""Named layers, stacked so that each fills the gaps in those above it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trimtab.binary.core.arrays import NONE, Ints, distinct, joined
from trimtab.binary.core.layers import EVIDENCE_BITS, KNOWN, Layer, Spans, align, coded

_WINDOWS = 100
_LEAST_WINDOW = 1 << 12  # edges of one layer


class Labels(NamedTuple):
    """A layer's value, plus its shift, is the code of a name. A name may be listed twice."""

    layers: list[tuple[Layer, int]]
    names: list[str]

    @classmethod
    def stack(cls, layers: Iterable[Layer], names: list[str]) -> "Labels":
        return cls([(layer, 0) for layer in layers], names)

    @classmethod
    def of(cls, ranges: Sequence[tuple[str, int, int]], evidence: int = KNOWN) -> "Labels":
        if not ranges:
            return NO_LABELS
        names, starts, ends = zip(*ranges, strict=True)
        spans = Spans(np.array(starts), np.array(ends), coded(np.arange(len(names)), evidence))
        return cls.stack([Layer.of(spans)], list(names))

    @classmethod
    def placed(cls, parts: Iterable[tuple[int, "Labels"]]) -> "Labels":
        """The labels of things that are embedded at these positions."""
        names: list[str] = []
        spans = []
        for position, part in parts:
            own = part.spans()
            spans.append(own.valued(own.value + (len(names) << EVIDENCE_BITS)).moved(position))
            names += part.names
        return cls.stack([Layer.of(Spans.join(spans))], names)

    def over(self, lower: "Labels") -> "Labels":
        shift = len(self.names) << EVIDENCE_BITS
        return Labels(
            self.layers + [(layer, own + shift) for layer, own in lower.layers], self.names + lower.names
        )

    def spans(self) -> Spans:
        end = max((int(layer.edges[-1]) for layer, _ in self.layers), default=0)
        found = Spans.join(Spans(edges[:-1], edges[1:], codes) for edges, (codes,) in sweep([self], end))
        return found.where(found.value >= 0)

    def regions(self) -> list[tuple[str, int, int]]:
        columns = (column.tolist() for column in Layer.of(self.spans()).spans())
        return [
            (self.names[code >> EVIDENCE_BITS], start, end) for start, end, code in zip(*columns, strict=True)
        ]


NO_LABELS = Labels([], [])


def sweep(stacks: Sequence[Labels], end: int) -> Iterator[tuple[Ints, list[Ints]]]:
    """Goes from position 0 to `end`, and gives edges, with each stack's codes between them.

    It goes a window at a time. Few layers have anything in any one window, and the arrays stay small.
    """
    every = [layer.edges for each in stacks for layer, _ in each.layers]
    step = max(_LEAST_WINDOW, sum(map(len, every)) // _WINDOWS)
    bounds = distinct(joined([np.array([0, end]), *(edges[::step] for edges in every)]))
    bounds = bounds[bounds <= end]
    cut = [
        [
            (
                layer,
                shift,
                layer.edges.searchsorted(bounds, "right").tolist(),
                layer.edges.searchsorted(bounds).tolist(),
            )
            for layer, shift in each.layers
            if len(layer.edges) > 1
        ]
        for each in stacks
    ]
    for window, (low, high) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        parts: list[list[Layer]] = [[] for _ in stacks]
        for visible, layers in zip(parts, cut, strict=True):
            for layer, shift, first, last in layers:
                edges, values = (each[first[window] - 1 : last[window + 1]] for each in layer)
                if len(values) > 1 or values[0] >= 0:
                    visible.append(
                        Layer(
                            np.maximum(edges, low),
                            np.where(values < 0, NONE, values + shift) if shift else values,
                        )
                    )
                    if values.min() >= 0:
                        break
        edges, aligned = align(
            [Layer(np.array([low]), np.array([NONE])), *(layer for each in parts for layer in each)]
        )
        nothing, rest = aligned[0], iter(aligned[1:])
        yield np.append(edges, high), [_topmost([next(rest) for _ in each] or [nothing]) for each in parts]


def _topmost(layers: list[Ints]) -> Ints:
    codes = layers[-1]
    for upper in layers[-2::-1]:
        codes = np.where(upper >= 0, upper, codes)
    return codes
