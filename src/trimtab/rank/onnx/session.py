"""Loads a model in ONNX Runtime, on the CPU, and calls it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto

from trimtab.base.errors import InputError
from trimtab.rank.arrays.elements import Array
from trimtab.rank.capture.calls import RunError
from trimtab.rank.onnx.file import OnnxFile

_ONLY_FATAL = 4


class Session:
    """Its errors are of many classes, with only Exception in common."""

    def __init__(self, file: OnnxFile, model: ModelProto | None = None) -> None:
        """`model` is one made from the file's, with the same external data."""
        self._inputs = [each.name for each in file.signature().arguments]
        self.outputs = [each.name for each in file.model.graph.output]
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ONLY_FATAL
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(file.data_folder)
        )
        # Threads that spin after a call would take the cores from the analysis, or from another session.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            serialized = (model or file.model).SerializeToString()
            self._session = onnxruntime.InferenceSession(serialized, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise InputError(
                f"ONNX Runtime can't load {file.path}: {_reason(error)}.",
                "Fix the model, or try --runtime iree.",
            ) from None

    def __call__(self, values: Sequence[Array], weights: Mapping[str, Array] | None = None) -> list[Array]:
        """`weights` are for a model that takes them as further inputs."""
        return tensors_among(self.fetch(values, self.outputs, weights), self.outputs)

    def fetch(
        self, values: Sequence[Array], names: Sequence[str], weights: Mapping[str, Array] | None = None
    ) -> dict[str, Any]:
        """With the inputs too."""
        known = dict(zip(self._inputs, values, strict=True), **weights or {})
        wanted = [name for name in dict.fromkeys(names) if name not in known]
        try:
            return known | dict(zip(wanted, self._session.run(wanted, known), strict=False))
        except Exception as error:
            raise RunError(_reason(error)) from None


def tensors_among(fetched: dict[str, Any], names: Sequence[str]) -> list[Array]:
    """One for each name. An output that is a sequence or a map is empty here."""
    return [fetched[name] if isinstance(fetched[name], np.ndarray) else np.zeros(0) for name in names]


def _reason(error: Exception) -> str:
    """Without the error's code, and ONNX Runtime's own source lines."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", " ".join(str(error).split()))
    return re.sub(r"\S+\.(?:cc|h):\d+ [^()]*\([^()]*\)(?: const)? ", "", text)[:600].rstrip(".")
