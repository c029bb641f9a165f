"""Reads the command lines of Cargo and rustc."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

# rustc's options that Cargo must know of, by their keys in a profile.
_PROFILE_KEYS = {
    "lto": "lto",
    "opt-level": "opt-level",
    "codegen-units": "codegen-units",
    "debuginfo": "debug",
    "strip": "strip",
    "panic": "panic",
    "debug-assertions": "debug-assertions",
    "overflow-checks": "overflow-checks",
}


def split_flags(flags: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The settings for a Cargo profile, and the flags that are left for rustc."""
    settings, rest = {}, []
    for flag in joined(flags):
        name, _, value = flag.removeprefix("-C").partition("=")
        if flag.startswith("-C") and name in _PROFILE_KEYS and value:
            settings[_PROFILE_KEYS[name]] = value
        else:
            rest.append(flag)
    return settings, rest


def option_value(options: Sequence[str], name: str) -> str | None:
    words = [
        part for each in options for part in (each.split("=", 1) if each.startswith(f"{name}=") else [each])
    ]
    return next((value for word, value in pairwise(words) if word == name), None)


def without_options(options: Sequence[str], *names: str) -> list[str]:
    """Each of those options takes a value."""
    words, kept = iter(options), []
    for word in words:
        if word in names:
            next(words, None)
        elif word.partition("=")[0] not in names:
            kept.append(word)
    return kept


def chosen_profile(options: Sequence[str]) -> str:
    return option_value(options, "--profile") or "release"


def output_folder(options: Sequence[str]) -> str:
    """Within the target folder."""
    return "/".join(filter(None, [option_value(options, "--target"), chosen_profile(options)]))


def output_stem(arguments: Sequence[str]) -> str:
    """What rustc names a crate's files after, given its `joined` arguments."""
    return f"{option_value(arguments, '--crate-name')}{option_value(arguments, '-Cextra-filename') or ''}"


def joined(words: Sequence[str]) -> Iterator[str]:
    """`-C lto` is `-Clto`."""
    remaining = iter(words)
    for word in remaining:
        yield (
            word + next(remaining, "") if word == "-C" else word.replace("-C ", "-C", word.startswith("-C "))
        )
