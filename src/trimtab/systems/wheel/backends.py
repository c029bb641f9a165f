"""What a package's files say of how it is built."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trimtab.base.config.documents import read_toml
from trimtab.base.config.load import Config

_DRIVERS = ("scikit_build_core.build", "mesonpy")
_RUST_BACKENDS = {"maturin", "setuptools-rust"}


def package_place(config: Config) -> str:
    """As with pip, an option such as ./python names the package's folder in the source."""
    first = next(iter(config.project.configure), "")
    return first if first.startswith("./") else "."


def package_folder(config: Config) -> Path:
    return config.source / package_place(config)


def pip_options(config: Config, options: Sequence[str]) -> list[str]:
    """All but the package's folder. `options` start with the project's own."""
    return [*_fixed_build_folder(config), *options[package_place(config) != "." :]]


def pyproject_table(source: Path, *keys: str) -> dict[str, Any]:
    """Empty if the file or the table is absent."""
    path = source / "pyproject.toml"
    table = read_toml(path) if path.is_file() else {}
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table


def build_system_table(source: Path) -> dict[str, Any]:
    return pyproject_table(source, "build-system")


def setup_script(source: Path) -> bytes:
    return path.read_bytes() if (path := source / "setup.py").is_file() else b""


def requirement_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def drives_another_system(source: Path) -> bool:
    """Whether its CMakeLists.txt or meson.build is run by its build backend."""
    return build_system_table(source).get("build-backend") in _DRIVERS


def _fixed_build_folder(config: Config) -> list[str]:
    """Those backends would build in a temporary folder, and GCC finds its counts by an object's path.

    It lies as deep as meson-python's own, so that __FILE__ is the same.
    """
    is_chosen = any(re.search(r"\bbuild-?dir=", each) for each in config.project.configure)
    is_needed = drives_another_system(package_folder(config)) and not is_chosen
    return ["--config-settings=build-dir=build-optimized"] if is_needed else []


def declares_rust(source: Path) -> bool:
    table = build_system_table(source)
    named = [
        table.get("build-backend"),
        *(table["requires"] if isinstance(table.get("requires"), list) else ()),
    ]
    names = {requirement_name(each) for each in named if isinstance(each, str)}
    return bool(names & _RUST_BACKENDS) or b"setuptools_rust" in setup_script(source)


def crate_folder(source: Path) -> Path | None:
    """That of a package's outermost Cargo.toml."""
    named = str(pyproject_table(source, "tool", "maturin").get("manifest-path", "Cargo.toml"))
    paths = [source / named, *sorted(source.glob("*/Cargo.toml")), *sorted(source.glob("src/*/Cargo.toml"))]
    return next((each.parent for each in paths if each.is_file()), None)


def has_rust_extension(source: Path) -> bool:
    """A program that only ships in a wheel is better built and tested by Cargo."""
    return declares_rust(source) and pyproject_table(source, "tool", "maturin").get("bindings") != "bin"


def profiles_rust(config: Config) -> bool:
    """A profile is for one compiler, so of a package with Rust and C, 'compiler' may choose the other."""
    named, folder = config.project.compiler, package_folder(config)
    if not named or build_system_table(folder).get("build-backend") == "maturin":
        return declares_rust(folder)
    return Path(named).stem == "rustc"
