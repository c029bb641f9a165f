"""Loads a compiled module, with the user's parameters, and calls it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from iree import runtime

from trimtab.base.errors import InputError
from trimtab.rank.arrays.elements import Array, dtype_named
from trimtab.rank.arrays.files import check_file
from trimtab.rank.arrays.signature import Signature
from trimtab.rank.capture.calls import RunError

Sink = Callable[[str, list[Any]], None]  # a trace's key, and its buffer views


class IreeDevice:
    def __init__(self, uri: str | None, parameters: Sequence[str]) -> None:
        self.instance = runtime.VmInstance()
        self.providers = _providers(parameters)
        try:
            self.hal = runtime.get_device(uri or "local-task")
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"IREE can't open the device '{uri}': {_status(error)}.",
                f"Its drivers are: {', '.join(runtime.query_available_drivers())}.",
            ) from None


class Program:
    def __init__(
        self, device: IreeDevice, path: Path, function: str, signature: Signature, sink: Sink
    ) -> None:
        """Initializers run here, and so do their traces."""
        self._device, self._signature = device, signature
        try:
            module = runtime.VmModule.mmap(device.instance, str(path))
            modules = [
                runtime.create_io_parameters_module(device.instance, *device.providers),
                runtime.create_hal_module(
                    device.instance, device.hal, debug_sink=runtime.HalModuleDebugSink(sink)
                ),
                module,
            ]
            self._context = runtime.VmContext(device.instance, modules)
        except (RuntimeError, ValueError, IndexError) as error:
            is_parameter = re.search("parameter|provider", _status(error))
            raise InputError(
                f"IREE can't load the model: {_status(error)}.",
                "Give its parameter files with --parameters [SCOPE=]FILE."
                if is_parameter
                else "Check that --device suits the compile flags.",
            ) from None
        self._function = module.lookup_function(function)

    def __call__(self, values: Sequence[Array]) -> list[Array]:
        arguments, results = runtime.VmVariantList(len(values)), runtime.VmVariantList(1)
        with _running():
            for argument, value in zip(self._signature.arguments, values, strict=True):
                if not argument.is_scalar:
                    arguments.push_ref(self._to_device(value))
                elif value.dtype.kind == "f":
                    arguments.push_float(float(value))
                else:
                    arguments.push_int(int(value))
            self._context.invoke(self._function, arguments, results)
            outputs = (self._to_host(results.get_variant(index)) for index in range(len(results)))
            return [output for output in outputs if output is not None]

    def _to_device(self, value: Array) -> Any:
        return self._device.hal.allocator.allocate_buffer_copy(
            memory_type=runtime.MemoryType.DEVICE_LOCAL,
            allowed_usage=runtime.BufferUsage.DEFAULT,
            device=self._device.hal,
            buffer=value,
            element_type=runtime.dtypes.map_dtype_to_hal_element_type(value.dtype),
        )

    def _to_host(self, result: Any) -> Array | None:
        """None for what is neither a tensor nor a number."""
        if isinstance(result, int | float):
            return np.array(result)
        view = result.deref(runtime.HalBufferView, True) if isinstance(result, runtime.VmRef) else None
        return None if view is None else np.array(runtime.DeviceArray(self._device.hal, view).to_host())


def copy_of(view: Any, element: str) -> Array:
    """A traced buffer is the host's to read, but only during the trace."""
    dtype = dtype_named(element)
    assert dtype is not None
    if not view.byte_length:
        return np.zeros(view.shape, dtype)
    data: Array = view.map().asarray([view.byte_length], np.dtype(np.uint8))
    return data.view(dtype).reshape(view.shape).copy()


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        raise RunError(_status(error)) from None


def _status(error: Exception) -> str:
    """Without IREE's own source lines and stack."""
    line = str(error).strip().partition("\n")[0]
    return re.sub(r"^.*?\b[A-Z_]{6,}; ", "", line).partition("; while invoking")[0].rstrip("; .")[:600]


def _providers(parameters: Sequence[str]) -> list[Any]:
    indexes: dict[str, Any] = {}
    for each in parameters:
        scope, _, name = ("", "", each) if Path(each).exists() or "=" not in each else each.partition("=")
        check_file(Path(name))
        try:
            indexes.setdefault(scope, runtime.ParameterIndex()).load(name)
        except (RuntimeError, ValueError, IndexError) as error:
            raise InputError(
                f"IREE can't read the parameters in {name}: {_status(error)}.",
                "Give a whole .irpa, .safetensors or .gguf file.",
            ) from None
    return [index.create_provider(scope=scope) for scope, index in indexes.items()]
