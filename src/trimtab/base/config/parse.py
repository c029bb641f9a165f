"""Turns the bytes of trimtab.toml into its schema, or into an error that names the key."""

import difflib
import re
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import inspect

from trimtab.base.config import limits
from trimtab.base.config.documents import read_toml
from trimtab.base.config.schema import ConfigFile
from trimtab.base.errors import InputError, did_you_mean

T = TypeVar("T")

_STARTER = "Run 'trimtab init' in the project's folder to write one, or name yours with --config."


def parse_config(path: Path) -> ConfigFile:
    try:
        table = read_toml(path)
    except FileNotFoundError:
        raise InputError(f"There is no {path}.", _STARTER) from None
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.", "Name the file with --config.") from None
    return parse_table(path, "", table, ConfigFile)


def parse_table(path: Path, name: str, table: object, kind: type[T]) -> T:
    try:
        _check(table, inspect.type_info(kind), name)
        return msgspec.convert(table, kind)
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.hint) from None
    except msgspec.ValidationError as error:
        raise _explain(path, name, str(error)) from None


def _check(value: object, kind: inspect.Type, where: str) -> None:
    """Finds the mistakes for which there is a better hint than msgspec's: misspelt keys and choices."""
    if isinstance(value, str) and "\0" in value:
        raise InputError(f"'{where}' holds a NUL character.", "Remove it.")
    if isinstance(value, str) and len(value) > limits.CONFIG_VALUE_CHARACTERS:
        raise InputError(
            f"'{where}' is over {limits.CONFIG_VALUE_CHARACTERS:,} characters.", "Move it into a script."
        )
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InputError(f"'{where}' is a number of over 64 bits.", "Correct it.")
    match kind, value:
        case inspect.StructType(fields=fields), dict():
            known = {field.name: field.type for field in fields}
            for key, item in value.items():
                if key not in known:
                    place = f"in [{where}]" if where else "at the top level"
                    raise InputError(f"unknown key '{key}' {place}.", _key_hint(key, list(known)))
                _check(item, known[key], f"{where}.{key}" if where else key)
        case inspect.DictType(value_type=inner), dict():
            for key, item in value.items():
                _check(item, inner, f"{where}.{key}")
        case inspect.VarTupleType(item_type=inspect.StructType()), dict():
            raise InputError(f"there can be several '{where}' tables.", f"Write [[{where}]], not [{where}].")
        case inspect.VarTupleType(item_type=inner), list():
            for item in value:
                _check(item, inner, where)
        case inspect.UnionType(types=options), _:
            for option in options:
                _check(value, option, where)
        case inspect.LiteralType(values=choices), str() if value not in choices:
            raise InputError(f"'{where}' can't be '{value}'.", did_you_mean(value, map(str, choices)))


def _key_hint(key: str, known: list[str]) -> str:
    if not difflib.get_close_matches(key, known, cutoff=0.8):
        for table in inspect.type_info(ConfigFile).fields:  # type: ignore[attr-defined]
            if any(field.name == key for field in getattr(table.type, "fields", ())):
                return f"It belongs in [{table.name}]."
    return did_you_mean(key, known)


def _explain(path: Path, table: str, message: str) -> InputError:
    problem, _, where = message.partition(" - at `$.")
    where = ".".join(filter(None, [table, where.rstrip("`").replace("[...]", ".*")]))
    for theirs, ours in (("array", "a list"), ("str", "text"), ("object", "a table"), (" | null", "")):
        problem = re.sub(rf"(?<=[`| ]){theirs}\b" if ours else re.escape(theirs), ours, problem)
    problem = problem.replace("`", "").replace("Object missing required field", "It lacks the key")
    hint = "'trimtab schema' gives the form of each key."
    if where.startswith("decision.") and not where.endswith("prefer"):
        hint = 'Write a percentage in quotes, such as "5%".'
    elif problem == "Expected a list, got text":
        hint = 'Put it in brackets: ["..."].'
    return InputError(f"{path}: '{where}' is wrong. {problem}.", hint)
