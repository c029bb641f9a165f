"""Opens a model on the runtime that was chosen. Each is imported only then."""

from pathlib import Path
from typing import TYPE_CHECKING

from trimtab.base.config.text import as_utf8
from trimtab.base.model.rank import RankRequest
from trimtab.rank.capture.calls import Runner, TracedModel

if TYPE_CHECKING:
    from trimtab.rank.iree.model import IreeModel
    from trimtab.rank.onnx.file import OnnxFile


def read_onnx(path: Path) -> "OnnxFile":
    from trimtab.rank.onnx.file import OnnxFile

    return OnnxFile(path)


def open_model(request: RankRequest, file: "OnnxFile | None", folder: Path) -> TracedModel:
    """`file` is None for MLIR."""
    if file and request.runtime == "onnxruntime":
        from trimtab.rank.onnx.model import OnnxModel

        return OnnxModel(file)
    return _on_iree(request, file, folder)


def open_plain(request: RankRequest, file: "OnnxFile", folder: Path) -> Runner:
    if request.runtime == "onnxruntime":
        from trimtab.rank.onnx.session import Session

        return Session(file)
    return _on_iree(request, file, folder).build_plain()


def _on_iree(request: RankRequest, file: "OnnxFile | None", folder: Path) -> "IreeModel":
    from trimtab.rank.iree.model import IreeModel

    if not file:
        return IreeModel(as_utf8(Path(request.file), folder), request, folder)
    from trimtab.rank.iree.from_onnx import import_onnx

    names = [each.name for each in file.signature().arguments]
    import_onnx(file, source := folder / "imported.mlirbc")
    try:
        return IreeModel(source, request, folder, names)
    finally:
        source.unlink()
