"""A model on IREE.

Traces go in before dispatches are formed, where every operand is still a whole, unpacked tensor with its
zero point. The plain program, compiled beside the traced one, gives the dispatches' names and the outputs
to check against.
"""

import gc
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trimtab.base.errors import InputError
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import RankRequest, Skipped
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.signature import Signature
from trimtab.rank.capture.calls import CallPlace, Listener, Runner
from trimtab.rank.iree import mlir
from trimtab.rank.iree.compiler import IreeCompiler
from trimtab.rank.iree.dispatches import find_dispatches
from trimtab.rank.iree.entry import EntryPoint
from trimtab.rank.iree.instrument import Instrumenter
from trimtab.rank.iree.probes import Delivered, TracedValue
from trimtab.rank.iree.runtime import IreeDevice, Program, copy_of
from trimtab.rank.iree.tracing import KEY_PREFIX


class IreeModel:
    def __init__(self, source: Path, request: RankRequest, folder: Path, names: Sequence[str] = ()) -> None:
        """It keeps its files in `folder`. `names` are the arguments', where the source has lost them."""
        self.places: list[CallPlace] = []
        self.skipped: list[Skipped] = []
        self._folder, self._lowered = folder, folder / "lowered.mlirbc"
        self._compiler = IreeCompiler(request.compile_flags, request.file)
        self._device = IreeDevice(request.device, request.parameters)
        self._function, self.signature = self._lower(source, request.function)
        if names:
            pairs = zip(self.signature.arguments, names, strict=True)
            self.signature = replace(
                self.signature, arguments=[replace(each, name=name) for each, name in pairs]
            )
        self._traces: list[TracedValue] = []
        self._keys_seen: set[str] = set()
        self._delivered = Delivered()
        self._traced: Program | None = None
        self._listener: Listener
        self._failure: BaseException | None = None

    def build(self, progress: Progress) -> None:
        formed, traced = self._folder / "formed.mlirbc", self._folder / "traced.mlirbc"
        with progress.step("Finding the sites") as step:
            self._instrument(formed, traced)
            gc.collect()  # MLIR holds a copy of the weights
            step.outcome = f"{len(self.places)} to capture"
        with progress.step("Compiling the model"):
            self._compiler.finish(formed, self._folder / "plain.vmfb", "flow")
            formed.unlink()
            self._plain = self._load("plain.vmfb")
        with progress.step("Compiling it with traces"):
            try:
                self._compiler.finish(traced, self._folder / "traced.vmfb", "abi")
            except InputError as error:
                hint = "It compiles without them. Try other flags, or for ONNX, --runtime onnxruntime."
                raise InputError(f"With traces, {error.message}", hint) from None
            traced.unlink()

    def build_plain(self) -> Runner:
        """In place of `build`, for a model that is only to be run."""
        self._compiler.finish(self._lowered, self._folder / "plain.vmfb", "abi")
        return self._load("plain.vmfb")

    def run_plain(self, values: Sequence[Array]) -> list[Array]:
        return self._plain(values)

    def run_traced(self, values: Sequence[Array], listener: Listener) -> list[Array]:
        self._listener = listener
        self._delivered.run += 1
        self._traced = self._traced or self._load("traced.vmfb")  # not before: an initializer may hold sites
        outputs = self._traced(values)
        if self._failure:
            raise self._failure
        return outputs

    def _lower(self, source: Path, function: str | None) -> tuple[str, Signature]:
        """IREE makes float64 into float32 by default. That is kept, unless the user would see it."""
        keep_float64 = self._compiler.may_keep_float64
        self._compiler.lower(source, self._lowered, keep_float64=keep_float64)
        with mlir.opened(self._lowered) as module:
            entry = EntryPoint(module, function)
            name, signature = entry.name, entry.signature()
            is_incidental = (
                keep_float64
                and not any(each.element in ("f64", "complex<f64>") for each in signature.arguments)
                and any(
                    mlir.element_of(value) == "f64"
                    for each in mlir.descendants(module)
                    for value in each.results
                )
                and not Instrumenter(module, entry).multiplies("f64")
            )
        if is_incidental:
            self._compiler.lower(source, self._lowered, keep_float64=False)
        return name, signature

    def _instrument(self, formed: Path, traced: Path) -> None:
        with mlir.opened(self._lowered) as module:
            instrumenter = Instrumenter(module, EntryPoint(module, self._function))
            instrumenter.tag()
            mlir.save(module, traced)
            self._compiler.form_dispatches(traced, formed)
            with mlir.opened(formed) as dispatched:
                dispatches = find_dispatches(dispatched)
            instrumenter.trace(dispatches)
            mlir.save(module, traced)
        self.places, self.skipped = instrumenter.places, instrumenter.skipped
        self._traces = instrumenter.tracer.traces

    def _load(self, name: str) -> Program:
        return Program(self._device, self._folder / name, self._function, self.signature, self._receive)

    def _receive(self, key: str, views: list[Any]) -> None:
        if self._failure or not key.startswith(KEY_PREFIX):  # the model may have traces of its own
            return
        try:
            trace = self._traces[int(key.removeprefix(KEY_PREFIX))]
            tensors = trace.varying if key in self._keys_seen else trace.varying + trace.weights
            self._keys_seen.add(key)
            for tensor, view in zip(tensors, views, strict=False):
                self._delivered.add(tensor, copy_of(view, tensor.element))
            for call in trace.probe.calls(self._delivered):
                self._listener(call)
            self._delivered.arrays.clear()
        except BaseException as error:  # IREE would make it a status, and lose its type
            self._failure = error
