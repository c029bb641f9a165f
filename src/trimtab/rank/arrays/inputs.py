"""Finds a model's inputs. An input is the arguments of one call, and is read only when it is used."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from trimtab.errors import InputError
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.files import SUFFIXES, Unreadable, check_file, read_arrays, read_npy_series
from trimtab.rank.arrays.signature import Signature
from trimtab.rank.arrays.spelling import Value, parse_arguments


@dataclass(frozen=True)
class Input:
    label: str
    read: Callable[[], Sequence[Value] | Mapping[str, Array]]

    def values(self, signature: Signature) -> list[Array]:
        return signature.bind(self.label, self.read())


def find_inputs(arguments: Sequence[str], paths: Sequence[str]) -> list[Input]:
    """With nothing given, the one input is a call with no arguments."""
    found = [each for path in paths for each in _inputs_at(Path(path))]
    if arguments or not found:
        found.insert(0, Input("--input", partial(parse_arguments, arguments, Path())))
    return found


def _inputs_at(path: Path) -> list[Input]:
    if path.is_dir():
        files = [each for each in path.iterdir() if each.suffix.lower() in SUFFIXES and each.name[0] != "."]
        found = [_stored(each) for each in sorted(files, key=_natural_order)]
    else:
        check_file(path)
        found = [_stored(path)] if path.suffix.lower() in SUFFIXES else [*_listed(path)]
    if not found:
        raise InputError(
            f"{path} holds no inputs.",
            "Name a .npz file, a folder of them, or a text file with the arguments of one call on each line.",
        )
    return found


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path.name)


def _stored(path: Path) -> Input:
    def read_named() -> dict[str, Array]:
        arrays = {}
        for name, array in read_arrays(path):
            if isinstance(array, Unreadable):
                raise InputError(
                    f"'{name}' in {path} can't be read: {array.reason}.", "Save arrays of numbers."
                )
            arrays[name] = array
        return arrays

    return Input(str(path), partial(read_npy_series, path) if path.suffix.lower() == ".npy" else read_named)


def _listed(path: Path) -> Iterator[Input]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is neither UTF-8 text nor a {', '.join(SUFFIXES)} file.", "Save it as one of those."
        ) from None
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.lstrip().startswith("#"):
            label = f"{path}:{number}"
            yield Input(label, partial(_read_line, label, line, path.parent))


def _read_line(label: str, line: str, folder: Path) -> list[Value]:
    words = shlex.shlex(line, posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""  # a backslash is in Windows paths
    try:
        return parse_arguments([word.removeprefix("--input=") for word in words], folder)
    except ValueError as error:
        raise InputError(f"{label}: {error}.", "Close the quote.") from None
    except InputError as error:
        raise InputError(
            f"{label}: {error.message}", f"{error.hint} Put quotes around one that has spaces."
        ) from None
