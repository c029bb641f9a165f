"""Holds whatever JSON a command prints, in any test, to the fields that it had when it was released."""

import json
from functools import cache
from pathlib import Path

RELEASE = Path(__file__).parent / "b3dfa5f"


@cache
def _released():
    """By command, and then by an object's path, its keys."""
    found = {}
    for commands, paths in json.loads((RELEASE / "results.json").read_text()).items():
        keys = {}
        for path in paths:
            parent, _, key = path.rpartition(".")
            if key.isidentifier():
                keys.setdefault(parent, []).append(key)
        found |= dict.fromkeys(commands.split(","), keys)
    return found


def missing(arguments, result):
    keys = _released().get(" ".join(arguments[: 2 if arguments[0] == "history" else 1]), {})

    def walk(value, path):
        if isinstance(value, list):
            for each in value[:3]:
                yield from walk(each, f"{path}[]")
        elif isinstance(value, dict):
            for key in keys.get(path, []):
                yield from walk(value[key], f"{path}.{key}") if key in value else [f"{path}.{key}"]

    return list(walk(result, ""))
