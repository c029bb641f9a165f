"""Reads the `custom_data_source` blocks of a Bloaty config, which is in protobuf's text format."""

import re
from collections.abc import Iterator
from pathlib import Path

from trimtab.base.config import limits
from trimtab.base.config.text import read_text, with_plain_line_ends
from trimtab.base.errors import InputError
from trimtab.binary.names.groups import Group, rewrite

_TOKEN = r"""\s+|#.*|[:,;]|("(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|\w+|\S)"""
_EXAMPLE = (
    'Write each as: custom_data_source: { name: "parts" base_data_source: "compileunits" '
    'rewrite: { pattern: "^src/" replacement: "ours" } }'
)

Message = list[tuple[str, "str | Message"]]


def read_custom_sources(path: str) -> dict[str, Group]:
    try:
        text = with_plain_line_ends(read_text(Path(path), limits.CONFIG_BYTES))
        return dict(_group(key, value) for key, value in _message(filter(None, re.findall(_TOKEN, text)), 0))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.", "Check the path after -c.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a config of groups: {error}.", _EXAMPLE) from None


def _message(tokens: Iterator[str], depth: int) -> Message:
    fields: Message = []
    for key in tokens:
        if key == "}" and depth:
            return fields
        value = next(tokens, "")
        if value == "{" and depth < 2:
            fields.append((key, _message(tokens, depth + 1)))
        elif len(value) > 1 and value[0] in "\"'" and value[-1] == value[0]:
            fields.append((key, re.sub(r"""\\([\\"'])""", r"\1", value[1:-1])))
        else:
            raise ValueError(f"'{key[:80]}' needs a value in quotes")
    if depth:
        raise ValueError("a '{' is not closed")
    return fields


def _group(key: str, fields: str | Message) -> tuple[str, Group]:
    if key != "custom_data_source" or isinstance(fields, str):
        raise ValueError(f"it may hold only custom_data_source blocks, not '{key}'")
    name, base = _strings([each for each in fields if each[0] != "rewrite"], "name", "base_data_source")
    rules = [_strings(value, "pattern", "replacement") for field, value in fields if field == "rewrite"]
    return name, Group(base, [rewrite(*rule) for rule in rules])


def _strings(fields: str | Message, *keys: str) -> list[str]:
    found = {} if isinstance(fields, str) else {key: value for key, value in fields if isinstance(value, str)}
    if len(fields) != len(keys) or found.keys() != set(keys):
        raise ValueError(f"a block needs just {' and '.join(keys)}")
    return [found[key] for key in keys]
