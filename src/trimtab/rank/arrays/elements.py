"""Element types, by MLIR's names for them, and what is asked of an array of any type."""

import hashlib
from collections.abc import Iterable
from importlib import import_module
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]

_WIDTHS = (8, 16, 32, 64)
_IN_NUMPY = {
    "i1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in _WIDTHS},
    **{f"ui{bits}": f"uint{bits}" for bits in _WIDTHS},
    **{f"f{bits}": f"float{bits}" for bits in _WIDTHS[1:]},
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
_IN_ML_DTYPES = {
    "bf16": "bfloat16",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E5M2": "float8_e5m2",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
}
_DTYPES = _IN_NUMPY | _IN_ML_DTYPES
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def dtype_named(name: str) -> np.dtype[Any] | None:
    if name in _IN_ML_DTYPES:
        import_module("ml_dtypes")  # it teaches NumPy their names
    known = _DTYPES.get(name[1:] if name.startswith("si") else name)
    return np.dtype(known) if known else None


def element_name(dtype: np.dtype[Any]) -> str:
    return _NAMES.get(dtype.name, dtype.name)


def type_text(shape: Iterable[object], element: str) -> str:
    return "x".join([*map(str, shape), element])


def type_of(array: Array) -> str:
    return type_text(array.shape, element_name(array.dtype))


def is_numeric(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufc" or dtype.type.__module__ == "ml_dtypes"


def computable(array: Array) -> Array:
    """The same numbers in a type that NumPy computes with: small floats become float32."""
    if array.dtype.type.__module__ == "ml_dtypes" or array.dtype.name == "float16":
        return array.astype(np.float32)
    return array


def widened(array: Array) -> Array:
    return computable(array).astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def count_nonfinite(array: Array) -> int:
    return (
        array.size - int(np.count_nonzero(np.isfinite(computable(array)))) if is_numeric(array.dtype) else 0
    )


def fingerprint(*arrays: Array) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(f"{array.shape}{array.dtype}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.digest()
