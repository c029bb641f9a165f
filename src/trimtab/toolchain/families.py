"""Picks the toolchain for a compiler."""

from collections.abc import Sequence
from pathlib import Path

from trimtab.toolchain.base import Toolchain
from trimtab.toolchain.clang import Clang
from trimtab.toolchain.clang_cl import ClangCl
from trimtab.toolchain.compiler import Family, identify
from trimtab.toolchain.gcc import Gcc
from trimtab.toolchain.rustc import Rustc

_TOOLCHAINS: dict[Family, type[Clang | Gcc | Rustc]] = {
    "clang": Clang,
    "clang-cl": ClangCl,
    "gcc": Gcc,
    "rustc": Rustc,
}


def toolchain_for(compiler: Path, project_arguments: Sequence[str] = ()) -> Toolchain:
    found = identify(compiler, project_arguments)
    return _TOOLCHAINS[found.family](found)
