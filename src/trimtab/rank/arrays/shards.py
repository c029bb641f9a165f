"""Finds the files of stored weights: those that are named, those in a folder, or an index's shards."""

from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

import msgspec

from trimtab.base.config.text import read_text
from trimtab.base.errors import InputError
from trimtab.rank import limits
from trimtab.rank.arrays.files import SUFFIXES, array_files, check_file

_INDEX = ".index.json"

Shards = dict[Path, set[str] | None]  # with the arrays that an index says each holds


class _Index(msgspec.Struct):
    weight_map: dict[str, str]


def is_stored(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith((*SUFFIXES, _INDEX))


def find_shards(names: Iterable[str]) -> Shards:
    """A file that is named twice is there once."""
    found: dict[Path, tuple[Path, set[str] | None]] = {}
    for name in names:
        for path, arrays in _shards_at(Path(name)).items():
            found.setdefault(path.resolve(), (path, arrays))
    return dict(found.values())


def _shards_at(path: Path) -> Shards:
    if path.is_dir():
        indexes = sorted(path.glob(f"*.safetensors*{_INDEX}"))
        if indexes[1:]:
            raise InputError(f"{path} has {len(indexes)} indexes.", f"Name one, such as {indexes[0]}.")
        if not (files := indexes or array_files(path)):
            raise InputError(
                f"{path} holds no stored matrices.",
                f"Give a model's own file, or a folder with {', '.join(SUFFIXES)} files.",
            )
        return _shards_at(indexes[0]) if indexes else dict.fromkeys(files)
    check_file(path)
    if not is_stored(path):
        raise InputError(
            f"{path} does not hold stored matrices, and only those can be ranked together.",
            "Give a model by itself, and its inputs with --inputs.",
        )
    return _indexed(path) if path.name.lower().endswith(_INDEX) else {path: None}


def _indexed(path: Path) -> Shards:
    try:
        index = msgspec.json.decode(read_text(path, limits.INDEX_BYTES), type=_Index)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not a safetensors index: {error}.", "Download it again.") from None
    arrays: dict[str, set[str]] = {}
    for name, shard in index.weight_map.items():
        arrays.setdefault(shard, set()).add(name)
    for shard in arrays:
        written = PureWindowsPath(shard)  # it knows both kinds of root, and of separator
        if "\0" in shard or written.anchor or ".." in written.parts or written.suffix != ".safetensors":
            raise InputError(
                f"{path} names '{shard}', which is not a .safetensors file in its folder.",
                "Save the weights again as safetensors, with the shards beside the index.",
            )
        if not (path.parent / shard).is_file():
            raise InputError(f"{path} names '{shard}', which is missing.", "Put that file beside the index.")
    return {path.parent / shard: names for shard, names in sorted(arrays.items())}
