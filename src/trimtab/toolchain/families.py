"""Picks the toolchain for a compiler."""

from pathlib import Path

from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.clang import Clang
from trimtab.toolchain.compiler import Family, identify
from trimtab.toolchain.gcc import Gcc

_TOOLCHAINS: dict[Family, type[Clang] | type[Gcc]] = {"clang": Clang, "gcc": Gcc}


def toolchain_for(compiler: Path) -> Toolchain:
    found = identify(compiler)
    return _TOOLCHAINS[found.family](found)
