"""Compilers number their copies of a function, and the numbers change from build to build."""

import re

_SUFFIXES = frozenset(
    {"llvm", "lto_priv", "part", "isra", "constprop", "cold", "warm", "localalias", "org"}
    | {"__uniq", "specialized", "argelim", "argprom"}
)
_NUMBERED = re.compile(r"(GCC_except_table|OUTLINED_FUNCTION(?=_)|anon(?=\.[0-9a-f]{32}))[._]?[0-9a-f]+")
_NAMELESS = "[function at "
_FIRST_LETTERS = frozenset({"GCC_", "OUTL", _NAMELESS[:4]})


def fold_all(names: list[str]) -> list[str]:
    return [_fold(name) if "." in name or name[:4] in _FIRST_LETTERS else name for name in names]


def _fold(name: str) -> str:
    if name.startswith(_NAMELESS):
        return "[unnamed functions]"
    stem, _, suffix = name.rpartition(".")
    while stem and (suffix.isdigit() or suffix in _SUFFIXES) and name[0] != "[":
        name = stem
        stem, _, suffix = name.rpartition(".")
    return numbered[1] if name[0] in "GOa" and (numbered := _NUMBERED.fullmatch(name)) else name
