"""A compiler launcher that hands out another build's objects, for a system that needs no other wrapper."""

from pathlib import Path

from trimtab.systems.builder import EarlierObjects
from trimtab.systems.wrapped.wrappers import CompilerWrappers, Tool

_NAME = "launcher"


def launcher_of(build: Path) -> Path:
    return CompilerWrappers(build).folder / _NAME


def install_launcher(build: Path, earlier: EarlierObjects | None) -> Path:
    CompilerWrappers(build).install({_NAME: Tool("launcher", "")}, earlier.plan if earlier else {})
    return launcher_of(build)
