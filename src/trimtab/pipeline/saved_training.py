"""The training file: a zip of PGO counts, any BOLT samples, and what they were made with."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import msgspec

from trimtab.errors import InputError
from trimtab.store.files import empty_folder, replacing

COUNTS = "counts"
SAMPLES = "bolt"

_FORMAT = 1
_MANIFEST = "manifest.json"
_LARGEST_UNPACKED = 8 * 1024**3
_LARGEST_MANIFEST = 256 * 1024**2
_MAKE_ONE = "Make one: trimtab build --profile pgo --save-training FILE"


class _Version(msgspec.Struct):
    format: int


class Manifest(msgspec.Struct, kw_only=True):
    format: int = _FORMAT
    project: str
    family: str
    compiler_version: str
    small: bool  # counts fit only the optimisation level that they were made at
    functions: int
    reached: int
    unmatched: list[str]  # code with no counts even when they were fresh, such as what was never linked


def save_training(path: Path, manifest: Manifest, counts: Path, samples: Path | None) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), msgspec.json.encode(manifest), zipfile.ZIP_DEFLATED)
        for name, folder in ((COUNTS, counts), (SAMPLES, samples)):
            for file in sorted(folder.rglob("*")) if folder else []:
                if folder and file.is_file():
                    entry = zipfile.ZipInfo(
                        f"{name}/{file.relative_to(folder)}"
                    )  # undated, so it is reproducible
                    archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        if archive.getinfo(_MANIFEST).file_size > _LARGEST_MANIFEST:
            raise zipfile.BadZipFile("its manifest is too large")
        data = archive.read(_MANIFEST)
        if msgspec.json.decode(data, type=_Version).format > _FORMAT:
            raise InputError(f"{path} was saved by a newer trimtab.", "Upgrade trimtab, or train again.")
        return msgspec.json.decode(data, type=Manifest)


def unpack_training(path: Path, folder: Path) -> None:
    with _opened(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        if sum(entry.file_size for entry in entries) > _LARGEST_UNPACKED:
            raise zipfile.BadZipFile("it unpacks to more than 8 GiB")
        empty_folder(folder)
        for entry in entries:
            name = PurePosixPath(entry.filename)
            if name.is_absolute() or ".." in name.parts:
                raise zipfile.BadZipFile(f"it holds the path {name}")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, (folder / name).open("wb") as target:
                shutil.copyfileobj(source, target)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise InputError(f"There is no training file {path}.", _MAKE_ONE)
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a whole training file: {error}.", _MAKE_ONE) from None
