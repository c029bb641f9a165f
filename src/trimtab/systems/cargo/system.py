"""Cargo's row in the registry."""

from collections.abc import Iterator
from contextlib import suppress

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.doctor import ToolStatus
from trimtab.systems.cargo.builder import Cargo
from trimtab.systems.cargo.inspector import cargo_switches, inspect_cargo
from trimtab.systems.cargo.tests import CargoTests
from trimtab.systems.cargo.writer import CargoWriter
from trimtab.systems.system import BuildSystem, OwnRunner
from trimtab.toolchain.families import toolchain_for
from trimtab.toolchain.programs import tool_status, which


def _tools() -> Iterator[ToolStatus]:
    yield tool_status("cargo", "Cargo projects", which("cargo"), "cargo")
    with suppress(ToolMissingError):
        if rustc := which("rustc"):
            tool = toolchain_for(rustc).tools()["counts"]
            yield tool_status("llvm-profdata for rustc", "PGO of Cargo projects", tool.path, tool.package)


CARGO = BuildSystem(
    Cargo,
    CargoWriter,
    ("Cargo.toml",),
    inspect_cargo,
    OwnRunner(lambda settings, _: CargoTests(settings)),
    _tools,
    switches=cargo_switches,
    option_example="--features=fast",
)
