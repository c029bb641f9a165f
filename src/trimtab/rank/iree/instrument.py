"""Gives each site of a lowered module a tag, and then a name and a probe."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from iree.compiler import ir

from trimtab.base.model.rank import Skipped
from trimtab.rank.capture.attention import SCORES, VALUES
from trimtab.rank.capture.calls import CallPlace
from trimtab.rank.capture.contraction import MatrixReading, extents_of, loops_of, readings
from trimtab.rank.iree import mlir
from trimtab.rank.iree.constants import find_constants
from trimtab.rank.iree.dispatches import Dispatch, layer_names, tag_name
from trimtab.rank.iree.entry import EntryPoint
from trimtab.rank.iree.mlir import Operation, Value
from trimtab.rank.iree.probes import AttentionProbe, ProductProbe, Side, TracedValue
from trimtab.rank.iree.sites import Attention, Factor, MatrixProduct, Obstacle, kind_of, recognise
from trimtab.rank.iree.tracing import IreeTracer, trace_point


@dataclass(frozen=True)
class _Found:
    operation: Operation
    site: MatrixProduct | Attention | Obstacle

    @property
    def factors(self) -> list[Factor]:
        if isinstance(self.site, Attention):
            return [self.site.query, self.site.key, self.site.value, *filter(None, [self.site.mask])]
        return [self.site.lhs, self.site.rhs] if isinstance(self.site, MatrixProduct) else []


class Instrumenter:
    def __init__(self, module: Operation, entry: EntryPoint) -> None:
        functions = entry.reached()
        self.places: list[CallPlace] = []
        self.skipped: list[Skipped] = []
        self.tracer = IreeTracer(module)
        self._function = entry.name
        self._constants = find_constants(module, functions)
        self._first_sites: dict[object, int] = {}  # by block, and under None for weights
        self._readers: Counter[Side] = Counter()
        self._found = [
            _Found(operation, site)
            for function in functions
            for operation in mlir.descendants(function)
            for site in recognise(operation)
        ]

    def multiplies(self, element: str) -> bool:
        return any(
            mlir.element_of(factor.value) == element for each in self._found for factor in each.factors
        )

    def tag(self) -> None:
        for number, found in enumerate(self._found):
            parent = found.operation.parent
            for operation in [found.operation, *([parent] if parent.name == "flow.dispatch.region" else [])]:
                operation.location = ir.Location.name(tag_name(number), operation.location)

    def trace(self, dispatches: Mapping[int, Dispatch]) -> None:
        for number, found in enumerate(self._found):
            site, dispatch = found.site, dispatches.get(number)
            place = self._place(number, found, dispatch)
            values = [each.value for each in found.factors]
            values += [each.zero_point for each in found.factors if each.zero_point is not None]
            point = trace_point(
                found.operation, [*values, site.scale] if isinstance(site, Attention) else values
            )
            if isinstance(site, Obstacle):
                self.skipped.append(place.skipped(site.reason))
            elif point is None:
                reason = (
                    "it is inside a dispatch or a parallel loop of the source, where nothing can be traced"
                )
                self.skipped.append(place.skipped(reason))
            elif any(each.value.type.encoding is not None for each in found.factors):
                self.skipped.append(place.skipped("the source gives its operands an encoding"))
            elif isinstance(site, MatrixProduct):
                self._trace_product(number, site, place, point, dispatch)
            else:
                self._trace_attention(number, site, place, point)

    def _place(self, number: int, found: _Found, dispatch: Dispatch | None) -> CallPlace:
        kind = kind_of(found.operation, found.site)
        weights = (self._constants.get(factor.value) for factor in found.factors)
        return CallPlace(
            name=dispatch.name if dispatch else f"{self._function}_{kind}_{number}",
            op=(dispatch and dispatch.packed_op) or kind,
            dispatch=dispatch.name if dispatch else None,
            layer=next(filter(None, [*layer_names(found.operation), *weights]), None),
            source=mlir.location_line(found.operation),
        )

    def _side(self, factor: Factor, reading: MatrixReading, site: int, block: object = None) -> Side:
        """With `block`, other sites there may share it: they run as often, and see the same values."""
        values: list[Value] = [factor.value, *([] if factor.zero_point is None else [factor.zero_point])]
        tensors = [self.tracer.tensor(value, factor.is_unsigned) for value in values]
        is_constant = all(value in self._constants for value in values)
        first = site
        if block is not None and not reading.has_windows:  # windows depend on the other operand
            first = self._first_sites.setdefault(None if is_constant else block, site)
        return Side(tensors[0], reading, tensors[1] if tensors[1:] else None, is_constant, first)

    def _trace_product(
        self, number: int, site: MatrixProduct, place: CallPlace, point: Operation, dispatch: Dispatch | None
    ) -> None:
        factors, pair = (site.lhs, site.rhs), readings(site.lhs.axes, site.rhs.axes, site.output)
        lhs, rhs = (
            self._side(factor, reading, number, point.block)
            for factor, reading in zip(factors, pair, strict=True)
        )
        self._readers.update((lhs, rhs))
        packed_types = [factor.packed_type for factor in factors]
        is_unpacked = any(packed_types)
        if dispatch and dispatch.packed_types and not is_unpacked:
            packed_types = [*_in_source_order(dispatch.packed_types, factors, pair)]
        probe = ProductProbe(place, (lhs, rhs), self._readers, site.extents, packed_types, is_unpacked)
        varying, weights = (
            [tensor for side in (lhs, rhs) if side.is_constant == wanted for tensor in side.tensors]
            for wanted in (False, True)
        )
        self.tracer.trace(point, TracedValue(probe, varying, weights))
        self.places.append(place)

    def _trace_attention(self, number: int, site: Attention, place: CallPlace, point: Operation) -> None:
        in_key, in_value = loops_of(site.key.axes), loops_of(site.value.axes)
        positions = tuple(loop for loop in in_key if loop in in_value and loop not in site.output)
        query, key = readings(site.query.axes, site.key.axes, [*site.output, *positions])
        width = tuple(loop for loop in in_value if loop not in in_key)
        sides = [
            self._side(site.query, query, number),
            self._side(site.key, key, number),
            self._side(site.value, MatrixReading(site.value.axes, key.batch, width, key.free), number),
        ]
        mask = None
        if site.mask:
            mask = self._side(
                site.mask, MatrixReading(site.mask.axes, key.batch, query.free, key.free), number
            )
        places = [replace(place, name=f"{place.name}:{part}") for part in (SCORES, VALUES)]
        if not site.is_plain or key.free != positions:
            self.skipped.append(places.pop().skipped("its scores are changed inside the operation"))
        scale = self.tracer.tensor(site.scale)
        tensors = [scale, *(side.tensor for side in [*sides, mask] if side)]
        probe = AttentionProbe(places, sides[0], sides[1], sides[2], scale, mask)
        self.tracer.trace(point, TracedValue(probe, tensors, []))
        self.places += places


def _in_source_order(
    types: tuple[str, ...], factors: tuple[Factor, Factor], pair: tuple[MatrixReading, MatrixReading]
) -> tuple[str, ...]:
    """Data tiling swaps the operands when the RHS is narrow, and only their sizes show it."""

    def fits(packed: str, factor: Factor, reading: MatrixReading) -> bool:
        tiles, _, tile = packed.split("x")[-5:-2]
        sizes = extents_of(reading.axes, mlir.shape_of(factor.value))
        vectors = math.prod(sizes.get(loop, 0) for loop in reading.free)  # 0 if dynamic
        return not vectors if "?" in (tiles, tile) else int(tiles) == math.ceil(vectors / int(tile))

    straight, swapped = (sum(map(fits, each, factors, pair)) for each in (types, types[::-1]))
    return types[::-1] if swapped > straight else types
