"""Compilers number their copies of a function, and the numbers change from build to build."""

import re

_SUFFIXES = "llvm|lto_priv|part|isra|constprop|cold|warm|localalias|__uniq|specialized|argelim|argprom|org"
_NUMBERED = re.compile(r"(GCC_except_table|OUTLINED_FUNCTION_|anon\.(?=[0-9a-f]{32}))[0-9a-f]+")
_SUFFIX = re.compile(rf"{_SUFFIXES}|\d+(?:/\d+)?|(?:cold|warm)/\d+")


def fold(name: str) -> str:
    if name.startswith("[function at "):
        return "[unnamed functions]"
    while "." in name:
        stem, _, suffix = name.rpartition(".")
        if not (stem and _SUFFIX.fullmatch(suffix)):
            break
        name = stem
    return numbered[1].rstrip("._") if (numbered := _NUMBERED.fullmatch(name)) else name
