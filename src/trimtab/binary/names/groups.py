"""Sources of the user's own, which gather another source's rows by pattern."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from trimtab.base.errors import InputError


class Rewrite(NamedTuple):
    pattern: re.Pattern[str]
    replacement: str


class Group(NamedTuple):
    base: str
    rewrites: Sequence[Rewrite]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(
            f"The pattern '{pattern}' is invalid: {error}.", "Patterns are Python's regular expressions."
        ) from None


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
