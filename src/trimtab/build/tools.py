"""The tools that a project is built with."""

import os
from pathlib import Path

from trimtab.base.config.load import Config, locate_compiler
from trimtab.base.errors import InputError, ToolMissingError
from trimtab.base.store.files import digest
from trimtab.systems.builder import Builder
from trimtab.toolchain.compiler import find_compilers
from trimtab.toolchain.programs import first_found, stamp, versions_on_path

_BUILD_VARIABLES = (
    *("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "ASMFLAGS", "CUDAFLAGS"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "PKG_CONFIG_PATH"),
    *("AR", "LIBS", "INCLUDE", "LIB", "RUSTC", "RUSTFLAGS", "RUSTUP_TOOLCHAIN"),
    *("RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"),
    *("CC_LD", "CXX_LD", "PKG_CONFIG_LIBDIR", "LDSHARED", "MAKEFILES"),
)
_BUILD_PREFIXES = (
    *("CMAKE_", "CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_ENCODED_", "CARGO_TARGET_"),
    *("SKBUILD_", "MATURIN_", "PYO3_", "SETUPTOOLS_RUST_"),
)


def tools_key(config: Config, builder: Builder) -> str:
    """Changes with the tools, and with the variables that they take without asking the C library."""
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _BUILD_VARIABLES or name.startswith(_BUILD_PREFIXES)
    }
    usual = [stamp(first_found([name])) for name in ("cc", "c++", "ld")]
    return digest(builder.versions(), variables, usual, config.device)


def choose_compilers(config: Config, builder: Builder) -> tuple[Path | None, Path | None]:
    """With no compiler named, the project's build picks its own."""
    if config.project.compiler:
        return named_compilers(config, builder, config.project.compiler)
    named = "CC" in os.environ or any(
        "COMPILER" in each or "TOOLCHAIN" in each for each in config.project.configure
    )
    if not (named or first_found(["cc", "gcc", "clang", *versions_on_path("clang")])):
        raise ToolMissingError("No C compiler was found.", "Install one: apt install g++")
    return None, None


def named_compilers(config: Config, builder: Builder, name: str) -> tuple[Path, Path | None]:
    found = find_compilers(locate_compiler(name, config.folder) or name)
    if (found[0].stem == "rustc") != builder.compiles_rust:
        hint = "Its profiles are for rustc, and CC names its C compiler. " if builder.compiles_rust else ""
        raise InputError(
            f"This {builder.system} project can't be built with {found[0].name}.",
            f"{hint}Correct 'compiler'.",
        )
    return found
