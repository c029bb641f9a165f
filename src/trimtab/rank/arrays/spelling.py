"""Reads a call's arguments as iree-run-module spells them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from trimtab.base.errors import InputError
from trimtab.rank import limits
from trimtab.rank.arrays.elements import Array, dtype_named
from trimtab.rank.arrays.files import check_file, read_npy_series

Value = Array | int | float

_TYPED = re.compile(r"((?:\d{1,18}x){0,64})([a-z][\w<>]*)\s*(?:=(.*))?", re.DOTALL)
_HINT = "Write an input as 2x2xf32=1,2,3,4, 1x3xi64=[[1 2 3]], 4x4xf32=0.5, @file.npy or 2x2xf32=@file.bin."


def parse_arguments(spellings: Iterable[str], folder: Path) -> list[Value]:
    """`@` takes a .npy file's first array, `+` its next, and `*` all that are left."""
    values: list[Value] = []
    unread: dict[Path, list[Array]] = {}
    for spelling in map(str.strip, spellings):
        if spelling[:1] not in ("@", "+", "*") or _number(spelling) is not None:
            values.append(_literal(spelling, folder))
            continue
        path = folder / spelling[1:]
        if path.suffix.lower() != ".npy":
            raise InputError(
                f"The input '{spelling}' is not a .npy file.",
                "Give a .npz or .safetensors file to --inputs, and raw bytes as 2x2xf32=@file.bin.",
            )
        if spelling[0] == "@" or path not in unread:
            unread[path] = read_npy_series(path)
        if not unread[path]:
            raise InputError(f"The input '{spelling}' reads past the file's last array.", _HINT)
        taken = len(unread[path]) if spelling[0] == "*" else 1
        values += unread[path][:taken]
        del unread[path][:taken]
    return values


def _number(text: str) -> int | float | None:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return None


def _literal(spelling: str, folder: Path) -> Value:
    if (number := _number(spelling)) is not None:
        return number
    shown = spelling if len(spelling) <= 60 else f"{spelling[:57]}..."
    match = _TYPED.fullmatch(spelling)
    dtype = dtype_named(match[2]) if match else None
    if not match or dtype is None:
        raise InputError(f"The input '{shown}' does not start with a shape and an element type.", _HINT)
    shape, text = tuple(map(int, match[1].split("x")[:-1])), (match[3] or "").strip()
    try:
        if text.startswith("@"):
            return _raw(folder / text[1:], shape, dtype)
        return _listed(re.findall(r"[^\s,\[\]]+", text), shape, dtype)
    except (ValueError, OverflowError, MemoryError) as error:
        raise InputError(
            f"The input '{shown}' can't be read: {str(error)[:200].rstrip('.')}.", _HINT
        ) from None


def _raw(path: Path, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if not path.is_file():
        check_file(path)
    needed = math.prod(shape) * dtype.itemsize
    if path.stat().st_size != needed:
        raise ValueError(f"it needs {needed:,} bytes, and the file has {path.stat().st_size:,}")
    return np.frombuffer(path.read_bytes(), dtype).reshape(shape)


def _listed(words: list[str], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """No values mean zeros, and one fills the tensor."""
    if len(words) not in (0, 1, math.prod(shape)):
        raise ValueError(f"its shape holds {math.prod(shape):,} values, and it lists {len(words):,}")
    if math.prod(shape) * dtype.itemsize > limits.SPELLED_BYTES:
        raise ValueError(f"it is over the limit of {limits.SPELLED_BYTES >> 30} GiB")
    parse = int if dtype.kind in "biu" else complex if dtype.kind == "c" else float
    with np.errstate(over="ignore"):
        values = np.array([parse(word) for word in words or ["0"]], dtype)
    return np.full(shape, values[0], dtype) if len(values) == 1 else values.reshape(shape)
