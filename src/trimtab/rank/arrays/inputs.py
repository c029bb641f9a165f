"""Finds a model's inputs. An input is the arguments of one call, and is read only when it is used."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from trimtab.base.config import limits
from trimtab.base.config.text import read_text, with_plain_line_ends
from trimtab.base.errors import InputError
from trimtab.rank.arrays.elements import Array
from trimtab.rank.arrays.files import (
    SUFFIXES,
    Unreadable,
    array_files,
    check_file,
    read_arrays,
    read_npy_series,
)
from trimtab.rank.arrays.signature import Signature
from trimtab.rank.arrays.spelling import Value, parse_arguments

_CALL = re.compile(r"^[^\S\n]*+[^\s#].*", re.MULTILINE)
# shlex takes time in the square of a word's length, and a word may list a whole image.
_QUOTED = re.compile(r""""([^"]*+)"|'([^']*+)'""")
_WORD = re.compile(r"""(?:[^\s"']++|"[^"]*+"|'[^']*+')++|(["'])""")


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
        found = [_stored(each) for each in array_files(path)]
    else:
        check_file(path)
        found = [_stored(path)] if path.suffix.lower() in SUFFIXES else [*_listed(path)]
    if not found:
        raise InputError(
            f"{path} holds no inputs.",
            "Name a .npz file, a folder of them, or a text file with the arguments of one call on each line.",
        )
    return found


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
    text = with_plain_line_ends(read_text(path, limits.CALLS_BYTES))
    if "\0" in text:
        raise InputError(
            f"{path} is neither text nor a {', '.join(SUFFIXES)} file.", "Save it as one of those."
        )
    if any(islice(_CALL.finditer(text), limits.CALLS, None)):
        raise InputError(f"{path} lists over {limits.CALLS:,} calls.", "Give a sample of them.")
    number, counted_to = 1, 0
    for line in _CALL.finditer(text):
        number, counted_to = number + text.count("\n", counted_to, line.start()), line.start()
        label = f"{path}:{number}"
        if line.end() - line.start() > limits.CALL_CHARACTERS:
            raise InputError(
                f"{label} is over {limits.CALL_CHARACTERS:,} characters.", "Save its values in a .npy file."
            )
        yield Input(label, partial(_read_line, label, line[0], path.parent))


def _read_line(label: str, line: str, folder: Path) -> list[Value]:
    """A backslash escapes nothing, since it is in Windows paths."""
    words = []
    for word in _WORD.finditer(line):
        if word[1]:
            raise InputError(f"{label}: No closing quotation.", "Close the quote.")
        words.append(_QUOTED.sub(r"\1\2", word[0]).removeprefix("--input="))
    try:
        return parse_arguments(words, folder)
    except InputError as error:
        raise InputError(
            f"{label}: {error.message}", f"{error.hint} Put quotes around one that has spaces."
        ) from None
