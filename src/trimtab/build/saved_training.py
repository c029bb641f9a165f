"""The training file: a zip of PGO counts, any BOLT samples, and what they were made with."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

import msgspec

from trimtab.base.errors import InputError
from trimtab.base.model.profile import KnobValue
from trimtab.base.store.files import empty_folder, replacing
from trimtab.base.store.zips import check_zip

COUNTS = "counts"
SAMPLES = "bolt"
LARGEST_UNPACKED = 8 << 30
LARGEST_MANIFEST = 256 << 20

_FORMAT = 1
_MANIFEST = "manifest.json"
_MAKE_ONE = "Make one: trimtab build --profile pgo --save-training FILE"


class _Version(msgspec.Struct):
    format: int


class Manifest(msgspec.Struct, kw_only=True):
    format: int = _FORMAT
    project: str
    family: str
    compiler_version: str
    small: bool  # counts fit only the optimisation level that they were made at
    opt: KnobValue | None = None
    functions: int  # those that the counts hold
    reached: int
    unmatched: list[str]  # code with no counts even when they were fresh, such as what was never linked
    in_scope: int | None = None  # functions, with those of programs that never ran
    lost: tuple[str, ...] = ()  # programs
    lost_by_bolt: tuple[str, ...] = ()
    recounted: int = 0  # functions that a second training reached, after inlining


def save_training(path: Path, manifest: Manifest, counts: Path, samples: Path | None) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), msgspec.json.encode(manifest), zipfile.ZIP_DEFLATED)
        for name, folder in ((COUNTS, counts), (SAMPLES, samples)):
            for file in sorted(folder.rglob("*")) if folder else []:
                if folder and file.is_file():
                    # Undated, so that it is reproducible.
                    entry = zipfile.ZipInfo(f"{name}/{file.relative_to(folder)}")
                    archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)


def read_manifest(path: Path) -> Manifest:
    with _opened(path) as archive:
        with archive.open(_MANIFEST) as file:
            data = file.read(LARGEST_MANIFEST)  # with no size, zipfile unpacks all before it cuts
        if msgspec.json.decode(data, type=_Version).format > _FORMAT:
            raise InputError(f"{path} was saved by a newer trimtab.", "Upgrade trimtab, or train again.")
        return msgspec.json.decode(data, type=Manifest)


def unpack_training(path: Path, folder: Path) -> None:
    with _opened(path) as archive:
        empty_folder(folder)
        for entry in (each for each in archive.infolist() if not each.is_dir()):
            file = folder / entry.filename
            file.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as source, file.open("wb") as target:
                shutil.copyfileobj(source, target)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise InputError(f"There is no training file {path}.", _MAKE_ONE)
    try:
        with zipfile.ZipFile(path) as archive:
            _check(archive, path)
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        RuntimeError,
        ValueError,
        msgspec.DecodeError,
    ) as error:
        raise InputError(f"{path} is not a whole training file: {error}.", _MAKE_ONE) from None


def _check(archive: zipfile.ZipFile, path: Path) -> None:
    check_zip(archive)
    if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED:
        raise InputError(f"{path} unpacks to over {LARGEST_UNPACKED >> 30} GiB.", _MAKE_ONE)
    if archive.getinfo(_MANIFEST).file_size > LARGEST_MANIFEST:
        raise InputError(f"The manifest of {path} is over {LARGEST_MANIFEST >> 20} MiB.", _MAKE_ONE)
    for name in map(PureWindowsPath, archive.namelist()):  # it knows both kinds of root, and of separator
        if name.anchor or ".." in name.parts or not name.parts:
            raise zipfile.BadZipFile(f"it holds the path {name.as_posix()}")
