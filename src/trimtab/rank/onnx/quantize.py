"""ONNX Runtime's own dynamic quantization to int8."""

from pathlib import Path

from onnxruntime.quantization import quantize_dynamic

from trimtab.base.errors import InputError
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.graphs import all_nodes


def quantize(source: OnnxFile, path: Path) -> OnnxFile:
    """It writes a scratch file beside `source`, which must so be a copy."""
    try:
        # With all 8 bits, the sums saturate on x86 without VNNI, and quality would depend on the processor.
        quantize_dynamic(
            source.path,
            path,
            per_channel=True,
            reduce_range=True,
            use_external_data_format=bool(source.data_files),
        )
    except (OSError, MemoryError):
        raise
    except Exception as error:  # its checks raise many kinds
        raise InputError(
            f"ONNX Runtime can't quantize the model: {str(error)[:300].rstrip('.')}.", "Export it as float32."
        ) from None
    quantized = OnnxFile(path)
    if _integer_products(quantized) <= _integer_products(source):
        raise InputError("ONNX Runtime finds no float weight to quantize.", "Export the model as float32.")
    return quantized


def _integer_products(file: OnnxFile) -> int:
    kinds = ("MatMulInteger", "ConvInteger", "QAttention", "DynamicQuantizeLSTM")
    return sum(node.op_type in kinds for node in all_nodes(file.model.graph))
