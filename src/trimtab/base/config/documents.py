"""Parses TOML and JSON from outside, within limits, and writes TOML."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from trimtab.base.config import limits
from trimtab.base.config.text import read_text, with_plain_line_ends
from trimtab.base.errors import InputError

_LIST_WIDTH = 88
# tomllib's time and memory grow with the square of a dotted key's parts.
_DEEP_KEY = rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{limits.DEPTH}}}"""


def read_toml(path: Path) -> dict[str, Any]:
    """The caller explains an OSError."""
    text = with_plain_line_ends(read_text(path, limits.CONFIG_BYTES))
    if re.search(_DEEP_KEY, text):
        raise _too_deep(str(path))
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", _toml_hint(text, str(error))) from None
    except ValueError:  # Python's own limit
        raise InputError(f"{path} holds a number of thousands of digits.", "Correct it.") from None
    except RecursionError:
        raise _too_deep(str(path)) from None
    _check_depth(table, str(path))
    return table


def toml_text(table: dict[str, Any]) -> str:
    """With no last line end. A table within it gets a header, and a long list at its top a line per item."""
    import tomlkit  # few commands write TOML, and all would wait for it

    document = tomlkit.item(table)
    for value in document.values():
        if isinstance(value, tomlkit.items.Array):
            value.multiline(len(value.as_string()) > _LIST_WIDTH)
    return tomlkit.dumps(document).removesuffix("\n")


def json_at(text: str, start: int, name: str) -> tuple[Any, int]:
    """The value at `start`, with floats for all numbers, and its end. Raises JSONDecodeError."""
    if text.count("[", start) + text.count("{", start) > limits.JSON_BRACKETS:
        raise InputError(f"{name} holds over {limits.JSON_BRACKETS:,} lists and objects.", "Make it smaller.")
    try:
        value, end = json.JSONDecoder(parse_int=float).raw_decode(text, start)
    except RecursionError:
        raise _too_deep(name) from None
    _check_depth(value, name)
    return value, end


def broken_json(error: json.JSONDecodeError) -> str:
    if not error.doc[error.pos :].strip():
        return "Its JSON is cut short."
    line = error.doc[error.pos - error.colno + 1 :][:60].partition("\n")[0].strip()
    return f"Its JSON is broken at line {error.lineno}: '{line}'."


def _too_deep(name: str) -> InputError:
    return InputError(
        f"{name} is nested too deeply: over {limits.DEPTH} levels.", "Check that it is the right one."
    )


def _check_depth(document: object, name: str) -> None:
    """Python's own limit depends on its release, and on the caller."""
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(limits.DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for values in inner for each in values if isinstance(each, dict | list)]
    if level:
        raise _too_deep(name)


def _toml_hint(text: str, problem: str) -> str:
    """Text that was pasted from a page has quotes and spaces that only look right."""
    if place := re.search(r"at line (\d+), column (\d+)", problem):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii() and not found.isalnum():
            return f"Type that line again: it has a {unicodedata.name(found, ascii(found)).lower()} there."
    if problem.startswith(("Unescaped '\\'", "Invalid hex value")):
        return "Put text that has backslashes in single quotes."
    return "Correct that line."
