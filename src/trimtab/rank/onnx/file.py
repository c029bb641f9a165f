"""An ONNX model on disk. Its external data stays there until it is needed, and must lie beside it."""

import math
import os
from collections.abc import Container, Iterable
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, TensorProto

from trimtab.base.errors import InputError
from trimtab.base.store.files import fresh_copy
from trimtab.rank import limits
from trimtab.rank.arrays.elements import Array, element_name
from trimtab.rank.arrays.signature import Argument, Signature
from trimtab.rank.onnx.graphs import all_tensors, feeding_nodes, subgraphs
from trimtab.rank.onnx.naming import name_nodes

_SMALL = 1024  # elements; shape inference reads such tensors, and can't when they are external


class _Extent(NamedTuple):
    path: Path
    offset: int
    length: int


def opset_of(model: ModelProto) -> int:
    return max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)


class OnnxFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = _parse(path)
        self.data_folder = path.parent.resolve()
        external = [each for each in all_tensors(self.model.graph) if _is_external(each)]
        self.data_files = self._resolve(external)
        for tensor in external:
            self._extent(tensor)
            if math.prod(tensor.dims) < _SMALL:
                self._load(tensor)
        self.numbered_names = name_nodes(self.model.graph)

    @property
    def size(self) -> int:
        return sum(path.stat().st_size for path in (self.path, *self.data_files))

    def signature(self) -> Signature:
        stored = {each.name for each in self.model.graph.initializer}
        return Signature([_argument(each) for each in self.model.graph.input if each.name not in stored])

    def feeders(self, layers: Container[str]) -> dict[str, frozenset[str | None]]:
        return feeding_nodes(self.model.graph, layers)

    def array(self, tensor: TensorProto) -> Array:
        if _is_external(tensor):
            tensor = TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=self._read(tensor))
        try:
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"A tensor of {self.path} is corrupt: {error}.", "Export the model again."
            ) from None

    def load_data(self, model: ModelProto) -> None:
        """Into a model made from this one."""
        for tensor in filter(_is_external, all_tensors(model.graph)):
            self._load(tensor)

    def save(self, model: ModelProto, path: Path) -> None:
        """Saves, and changes, a model made from this one. If this has external data, that has PATH.data."""
        if self.data_files:
            with data_path(path).open("wb") as file:
                for tensor in all_tensors(model.graph):
                    if _is_external(tensor) or (tensor.raw_data and math.prod(tensor.dims) >= _SMALL):
                        offset = file.tell()
                        length = file.write(self._read(tensor) if _is_external(tensor) else tensor.raw_data)
                        _point(tensor, location=data_path(path).name, offset=str(offset), length=str(length))
        path.write_bytes(model.SerializeToString())

    def check_destination(self, name: str | None) -> Path | None:
        """For a model made from this one."""
        if not name:
            return None
        path = Path(name)
        if {self.path.resolve(), *self.data_files} & {path.resolve(), data_path(path).resolve()}:
            raise InputError(f"Writing {path} would overwrite the model or its data.", "Name another file.")
        return path

    def copy_to(self, path: Path) -> None:
        """Of a model that was saved under the same name, in another folder."""
        if self.data_files:
            fresh_copy(data_path(self.path), data_path(path))
        fresh_copy(self.path, path)

    def _resolve(self, external: list[TensorProto]) -> list[Path]:
        """Points each tensor at its file's real path, from a folder that holds them all."""
        locations = {_fields(tensor).get("location", "") for tensor in external}
        real = {location: self._beside_model(location) for location in locations}
        if real:
            self.data_folder = Path(os.path.commonpath([path.parent for path in real.values()]))
        for tensor in external:
            fields = _fields(tensor)
            location = real[fields.get("location", "")].relative_to(self.data_folder).as_posix()
            _point(tensor, **{**fields, "location": location})
        return sorted({*real.values()})

    def _beside_model(self, location: str) -> Path:
        """A model hub's cache links both the model and its data to another folder, which is allowed."""
        written = PureWindowsPath(location)  # it knows both kinds of root, and of separator
        if location and "\0" not in location and not written.anchor and ".." not in written.parts:
            path = (self.path.parent / location).resolve()
            if any(map(path.is_relative_to, (self.path.parent.resolve(), self.path.resolve().parent))):
                if not path.is_file():
                    raise InputError(
                        f"{self.path} keeps its weights in '{location}', which is missing.",
                        "Put that file beside the model.",
                    )
                return path
        raise InputError(
            f"{self.path} takes external data from '{location}', which is outside its folder.",
            "trimtab reads only files beside the model. Save the model again with its data there.",
        )

    def _extent(self, tensor: TensorProto) -> _Extent:
        fields = _fields(tensor)
        path = self.data_folder / fields["location"]
        size, offset, length = path.stat().st_size, fields.get("offset", "0"), fields.get("length", "0")
        if not (offset.isdecimal() and length.isdecimal()) or int(offset) + int(length) > size:
            raise InputError(
                f"{path} is too short for the tensor '{tensor.name}' of {self.path}.",
                "Save or download it again.",
            )
        whole = math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        return _Extent(path, int(offset), int(length) or whole)

    def _read(self, tensor: TensorProto) -> bytes:
        extent = self._extent(tensor)
        with extent.path.open("rb") as file:
            file.seek(extent.offset)
            return file.read(extent.length)

    def _load(self, tensor: TensorProto) -> None:
        tensor.raw_data = self._read(tensor)
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")


def data_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.data")


def _parse(path: Path) -> ModelProto:
    if path.stat().st_size > limits.ONNX_BYTES:
        raise InputError(
            f"{path} is over ONNX's limit of {limits.ONNX_BYTES >> 30} GiB.", "Save it with external data."
        )
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
        if not model.graph.output:
            raise ValueError("it has no graph with outputs")
        if _inlined_nodes(model) > limits.ONNX_NODES:
            raise InputError(
                f"{path} has over {limits.ONNX_NODES:,} nodes, with its functions inlined.",
                "Export a part of it.",
            )
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except (DecodeError, ValueError, RuntimeError, onnx.checker.ValidationError) as error:
        raise InputError(
            f"{path} is corrupt, or is not an ONNX model: {str(error)[:200]}.", "Export or download it again."
        ) from None


def _inlined_nodes(model: ModelProto) -> int:
    """Each function that calls another twice doubles them. One that calls itself is a RecursionError."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}

    @cache
    def of_call(key: tuple[str, str, str]) -> int:
        return count(functions[key].node) if key in functions else 0

    def count(nodes: Iterable[NodeProto]) -> int:
        return sum(
            1
            + of_call((node.domain, node.op_type, node.overload))
            + sum(count(each.node) for each in subgraphs(node))
            for node in nodes
        )

    return count(model.graph.node)


def _argument(value: onnx.ValueInfoProto) -> Argument:
    tensor = value.type.tensor_type
    if tensor.elem_type not in onnx.helper.get_all_tensor_dtypes() or tensor.elem_type == TensorProto.STRING:
        raise InputError(
            f"The model's input '{value.name}' is not a tensor of numbers.", "Export it with one."
        )
    sizes = (
        each.dim_value if each.HasField("dim_value") and each.dim_value >= 0 else None
        for each in tensor.shape.dim
    )
    element = element_name(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return Argument(value.name, element, tuple(sizes) if tensor.HasField("shape") else None)


def _is_external(tensor: TensorProto) -> bool:
    return bool(tensor.data_location == TensorProto.EXTERNAL)


def _fields(tensor: TensorProto) -> dict[str, str]:
    return {
        each.key: str(each.value)
        for each in tensor.external_data
        if each.key in ("location", "offset", "length")
    }


def _point(tensor: TensorProto, **fields: str) -> None:
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in fields.items():
        tensor.external_data.add(key=key, value=value)
