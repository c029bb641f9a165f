"""Reads the command lines of GCC, Clang, clang-cl and rustc, in which the last of two contrary flags wins."""

import re
from collections.abc import Iterable, Sequence

_SETTINGS = {
    "optimisation": r"-O.*|/O[12dstx]|-Copt-level=.*",
    "lto": r"-flto(=.*)?|-fno-lto|-Clto(=.*)?",
    "profile-use": r"-f(no-)?profile(-instr)?-use(=.*)?|-Cprofile-use=.*",
    "profile-generate": r"-f(no-)?profile(-instr)?-generate(=.*)?|-Cprofile-generate=.*",
    "function-sections": r"-f(no-)?function-sections",
    "linker": r"-fuse-ld=.*",
    "gc": r"-Wl,--?(no-)?gc-sections",
    "icf": r"-Wl,--?icf=.*",
    "relocations": r"(-Clink-arg=)?-Wl,--emit-relocs",
}
_SAME_EFFECT = {"-Oz": "-Os", "-Clto": "-Clto=fat", "-flto=full": "-flto", "-Wl,--icf=all": "-Wl,--icf=safe"}


def settings(arguments: Iterable[str]) -> dict[str, str]:
    """The flag that decides each setting that profiles care about. A macro's key is `macro NAME`."""
    found = {}
    for argument in _normalised(arguments):
        if macro := re.match(r"-[DU](\w+)", argument):
            found[f"macro {macro[1]}"] = argument
        for name, pattern in _SETTINGS.items():
            if re.fullmatch(pattern, argument):
                found[name] = argument
    return found


def overridden(wanted: Sequence[str], actual: Iterable[str]) -> dict[str, str | None]:
    """The wanted flags that don't hold on a command line, each with the flag that won, if any did."""
    found = settings(actual)
    return {
        flag: found.get(name)
        for name, flag in settings(wanted).items()
        if _effect(found.get(name, "")) != _effect(flag)
    }


def _effect(flag: str) -> str:
    return _SAME_EFFECT.get(flag) or re.sub(r"^-flto=(auto|jobserver|\d+)$", "-flto", flag)


def _normalised(arguments: Iterable[str]) -> Iterable[str]:
    words = iter(arguments)
    for word in words:
        if word in ("-D", "-U"):
            yield word + next(words, "")
        elif word.startswith("-Wl,"):
            yield from (f"-Wl,{part}" for part in word.split(",")[1:])
        else:
            yield word


def chosen_linker(link_arguments: Iterable[str]) -> str | None:
    return settings(link_arguments).get("linker", "").removeprefix("-fuse-ld=") or None


def strips_symbols(link_arguments: Iterable[str]) -> bool:
    return not {"-s", "-Wl,-s", "-Wl,--strip-all"}.isdisjoint(_normalised(link_arguments))
