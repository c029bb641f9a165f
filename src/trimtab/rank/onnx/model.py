"""A model on ONNX Runtime."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import onnx

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import Skipped
from trimtab.rank.arrays.elements import Array
from trimtab.rank.capture.calls import CallPlace, Listener
from trimtab.rank.onnx.expose import NO_SITE, Exposed, Exposure, Stored
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.graphs import all_graphs
from trimtab.rank.onnx.session import Session, tensors_among


@dataclass(frozen=True)
class _Tensors:
    file: OnnxFile
    stored: Stored
    fetched: Mapping[str, Array]
    version: int

    def outline(self, name: str) -> Array:
        if name not in self.stored:
            return self.fetched[name]
        tensor = self.stored[name]
        return _outline(tensor.dims, onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type))

    def array(self, name: str) -> Array:
        return self.file.array(self.stored[name]) if name in self.stored else self.fetched[name]


class OnnxModel:
    def __init__(self, file: OnnxFile) -> None:
        self.signature = file.signature()
        self.places: list[CallPlace] = []
        self.skipped: list[Skipped] = []
        self._file = file
        self._versions = count()
        self._weights: dict[str, Array] | None = None  # outlines of those that the graph computes

    def build(self, progress: Progress) -> None:
        with progress.step("Loading the model"):
            self._plain = Session(self._file)
        with progress.step("Loading it with its operands as outputs") as step:
            exposed = onnx.ModelProto()
            exposed.CopyFrom(self._file.model)
            self._exposure = Exposure(exposed)
            self._traced = Session(self._file, exposed)
            self._types = _element_types(self._file.model) if self._exposure.inner else {}
            self.places = [place for site in self._exposure.sites for place in site.places]
            self.skipped = self._exposure.skipped
            step.outcome = f"{len(self.places)} sites"

    def run_plain(self, values: Sequence[Array]) -> list[Array]:
        return self._plain(values)

    def run_traced(self, values: Sequence[Array], listener: Listener) -> list[Array]:
        always = self._exposure.wanted(is_first=False)
        wanted = self._exposure.wanted(is_first=True) if self._weights is None else always
        fetched = (self._weights or {}) | self._traced.fetch(values, [*self._traced.outputs, *wanted])
        version = next(self._versions)
        for step in self._exposure.steps:
            calls = (
                self._on_tape(iter(fetched.pop(step)))
                if isinstance(step, str)
                else [(step, fetched, version)]
            )
            for exposed, arrays, number in calls:
                for call in exposed.site.calls(_Tensors(self._file, exposed.stored, arrays, number)):
                    listener(call)
        if self._weights is None:
            self._weights = {
                name: _outline(fetched[name].shape, fetched[name].dtype) for name in {*wanted} - {*always}
            }
        return tensors_among(fetched, self._traced.outputs)

    def _on_tape(self, entries: Iterator[Array]) -> Iterator[tuple[Exposed, dict[str, Array], int]]:
        for number in map(int, entries):
            if number != NO_SITE:
                exposed = self._exposure.inner[number]
                arrays = {
                    name: next(entries).astype(self._types.get(name, np.float32)) for name in exposed.taped
                }
                yield exposed, arrays, next(self._versions)


def _outline(shape: Sequence[int], dtype: np.dtype[np.generic]) -> Array:
    return np.broadcast_to(np.zeros((), dtype), tuple(shape))


def _element_types(model: onnx.ModelProto) -> dict[str, np.dtype[np.generic]]:
    """A tape holds float64, whatever the tensors were."""
    graphs = all_graphs(onnx.shape_inference.infer_shapes(model).graph)
    return {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        for graph in graphs
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type
    }
