"""Sources of the user's own, which gather another source's rows by pattern."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trimtab.base.errors import InputError

# RE2, which Bloaty uses, has these within square brackets. Python would read them as plain letters.
_CLASSES = {
    "alnum": "0-9A-Za-z", "alpha": "A-Za-z", "ascii": r"\x00-\x7f", "blank": r"\t ",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9", "graph": "!-~", "lower": "a-z", "print": " -~", "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ", "upper": "A-Z", "word": "0-9A-Za-z_", "xdigit": "0-9A-Fa-f",
}  # fmt: skip
_SET = re.compile(r"\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*+\]", re.DOTALL)


class Rewrite(NamedTuple):
    pattern: re.Pattern[str]
    replacement: str


class Group(NamedTuple):
    base: str
    rewrites: Sequence[Rewrite]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_SET.sub(_with_classes, pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(
            f"The pattern '{pattern}' is invalid: {error}.", "Patterns are Python's regular expressions."
        ) from None


def _with_classes(found: re.Match[str]) -> str:
    def spelled(named: re.Match[str]) -> str:
        if not named[2]:
            return named[0]
        if named[2] not in _CLASSES:
            raise re.error(f"there is no class [:{named[2]}:]")
        if not named[1]:
            return _CLASSES[named[2]]
        others = (each for each in range(128) if not re.match(f"[{_CLASSES[named[2]]}]", chr(each)))
        return "".join(rf"\x{each:02x}" for each in others) + r"\x80-\U0010ffff"

    return found[0][0] + re.sub(r"\\.|\[:(\^?)(\w+):\]", spelled, found[0][1:])


def rewrite(pattern: str, replacement: str) -> Rewrite:
    compiled = compile_pattern(pattern)
    for reference in re.findall(r"\\(\d)", replacement):
        if int(reference) > compiled.groups:
            raise InputError(
                f"'{replacement}' uses group {reference}, which '{pattern}' lacks.", "Add the group."
            )
    return Rewrite(compiled, replacement)


def regrouped(name: str, rewrites: Sequence[Rewrite]) -> str:
    """The first pattern that matches replaces the whole name, with its groups for \\1 to \\9."""
    for pattern, replacement in rewrites:
        if found := pattern.search(name):
            return _filled(replacement, found) if "\\" in replacement else replacement
    return name


def _filled(replacement: str, found: re.Match[str]) -> str:
    return re.sub(r"\\(\d)", lambda reference: found[int(reference[1])] or "", replacement)
