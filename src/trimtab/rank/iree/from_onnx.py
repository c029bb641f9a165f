"""Imports an ONNX model in this process, since iree-import-onnx's output drops the nodes' names."""

from pathlib import Path

import onnx
from iree.compiler import ir
from iree.compiler.extras import onnx_importer

from trimtab.base.errors import InputError
from trimtab.rank.iree import mlir
from trimtab.rank.onnx.file import OnnxFile, opset_of

_OLDEST_OPSET = 17  # IREE lacks the older forms of such operators as Unsqueeze


def import_onnx(file: OnnxFile, output: Path) -> None:
    try:
        model = file.model
        if opset_of(model) < _OLDEST_OPSET:
            model = onnx.version_converter.convert_version(model, _OLDEST_OPSET)
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        model.graph.name = model.graph.name or "main"
        file.load_data(model)
        described = onnx_importer.ModelInfo(model)
        module = described.create_module(context=ir.Context())
        onnx_importer.NodeImporter.define_function(described.main_graph, module.operation).import_all()
    except (OSError, MemoryError):
        raise
    except Exception as error:  # the converter and the importer also assert
        reason = str(error).strip().partition("\n")[0][:400] or type(error).__name__
        raise InputError(f"IREE can't import {file.path}: {reason}", "Try --runtime onnxruntime.") from None
    mlir.save(module.operation, output)
