"""Reads .npy, .npz and .safetensors files, an array at a time. Nothing is ever unpickled."""

import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from trimtab.base.errors import InputError, TrimtabError
from trimtab.base.store.zips import check_zip
from trimtab.rank import limits
from trimtab.rank.arrays.elements import Array
from trimtab.rank.extra import require

SUFFIXES = (".npy", ".npz", ".safetensors")

_PICKLED = "it holds pickled Python objects, which are never loaded, since they can run code"


class Unreadable(NamedTuple):
    """Stands for one array of a file whose others may be sound."""

    reason: str


def check_file(path: Path) -> None:
    """Names the usual reasons why a file is not what its name says."""
    if not path.is_file():
        raise InputError(
            f"{path} {'is not a file' if path.exists() else 'does not exist'}.", "Check the path."
        )
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise InputError(f"{path} is empty.", "Save or download it again.")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a Git LFS pointer.", "Fetch the file with 'git lfs pull'.")
    if _is_pickle(path, start):
        raise InputError(
            f"{path} is a pickle, which trimtab never loads, since it can run code.",
            "If you trust it, load it yourself and save its arrays as .safetensors or .npz.",
        )


def array_files(folder: Path) -> list[Path]:
    """With numbers in their names in order, so that 2 comes before 10."""
    files = [each for each in folder.iterdir() if each.suffix.lower() in SUFFIXES and each.name[0] != "."]
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path.name))


def read_arrays(path: Path) -> Iterator[tuple[str, Array | Unreadable]]:
    check_file(path)
    with _reading(path):
        if path.suffix.lower() == ".safetensors":
            yield from _safetensors(path)
        elif path.suffix.lower() == ".npz":
            yield from _npz(path)
        else:
            with path.open("rb") as file:
                pickled = _holds_objects(file, path.stat().st_size)
            yield path.stem, Unreadable(_PICKLED) if pickled else np.asarray(np.load(path, mmap_mode="r"))


def read_npy_series(path: Path) -> list[Array]:
    """IREE's tools write several arrays to one .npy file, one after another."""
    check_file(path)
    arrays = []
    with _reading(path), path.open("rb") as file:
        while file.tell() < path.stat().st_size:
            if _holds_objects(file, path.stat().st_size):
                raise InputError(f"{path} can't be read: {_PICKLED}.", "Save an array of numbers.")
            arrays.append(np.lib.format.read_array(file))
    return arrays


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (TrimtabError, PermissionError):
        raise
    except MemoryError:
        raise InputError(f"{path} needs more memory than there is.", "Save a part of it.") from None
    except Exception as error:  # the parsers raise a dozen kinds, from zlib's to tokenize's
        raise InputError(
            f"{path} is corrupt, or is not a {path.suffix} file: {str(error)[:200].rstrip('.')}.",
            "Save or download it again.",
        ) from None


def _is_pickle(path: Path, start: bytes) -> bool:
    if start.startswith(b"PK"):  # PyTorch zips its pickles
        with _reading(path), zipfile.ZipFile(path) as archive:
            return any(name.endswith(".pkl") for name in archive.namelist())
    is_safetensors = start[4:9] == b"\0\0\0\0{"  # its header's length can look like a pickle's start
    return start[:1] == b"\x80" and start[1:2] in (b"\2", b"\3", b"\4", b"\5") and not is_safetensors


def _holds_objects(file: IO[bytes], size: int) -> bool:
    """Also checks the header against the file's `size`, since NumPy takes the memory before it reads."""
    start, formats = file.tell(), np.lib.format
    is_first_version = formats.read_magic(file)[0] == 1
    if int.from_bytes(file.read(2 if is_first_version else 4), "little") > limits.NPY_HEADER_BYTES:
        raise ValueError(f"its header is over {limits.NPY_HEADER_BYTES:,} bytes")
    file.seek(start + formats.MAGIC_LEN)
    read_header = formats.read_array_header_1_0 if is_first_version else formats.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):  # of headers that Python 2 wrote
        shape, _, dtype = read_header(file)
    if not dtype.hasobject and math.prod(shape) * dtype.itemsize > size - file.tell():
        raise ValueError("it holds fewer bytes than its header declares")
    file.seek(start)
    return dtype.hasobject


def _npz(path: Path) -> Iterator[tuple[str, Array | Unreadable]]:
    with zipfile.ZipFile(path) as archive:
        check_zip(archive)
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            if name == member.filename:
                yield name, Unreadable("it is not an array")
                continue
            if member.file_size > max(limits.PACKED_ARRAY_BYTES, path.stat().st_size):
                raise InputError(
                    f"'{name}' in {path} unpacks to over {limits.PACKED_ARRAY_BYTES >> 30} GiB.",
                    "Save it as a .npy file.",
                )
            with archive.open(member) as file:
                pickled = _holds_objects(file, member.file_size)
                yield name, Unreadable(_PICKLED) if pickled else np.lib.format.read_array(file)


def _safetensors(path: Path) -> Iterator[tuple[str, Array | Unreadable]]:
    require("Reading .safetensors", "safetensors", "ml_dtypes")
    with import_module("safetensors").safe_open(path, framework="numpy") as file:
        for name in file.offset_keys():
            element = file.get_slice(name).get_dtype()
            if element == "BF16":
                import_module("ml_dtypes")  # it teaches NumPy that type, and is slow to import
            try:
                array = file.get_tensor(name)
            except (TypeError, AttributeError):
                array = Unreadable(f"safetensors can't give its type, {element}, to NumPy")
            yield name, array
