"""What `cargo metadata` says of a workspace."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.process.query import query
from trimtab.systems.builder import BUILD_ENVIRONMENT
from trimtab.systems.cargo.artifacts import Crate
from trimtab.toolchain.programs import which


class CrateDependency(msgspec.Struct):
    path: str | None = None


class Package(msgspec.Struct):
    id: str
    name: str
    targets: list[Crate]
    features: dict[str, list[str]] = {}
    dependencies: list[CrateDependency] = []


class Metadata(msgspec.Struct):
    packages: list[Package]
    workspace_root: str
    workspace_default_members: list[str] | None = None  # from Cargo 1.71

    @property
    def default_packages(self) -> list[Package]:
        members = self.workspace_default_members
        return [each for each in self.packages if members is None or each.id in members]

    def selectors(self) -> Iterator[tuple[str, list[str]]]:
        """Each name, with the options that build it. A program wins over a library or a package."""
        yield from ((package.name, ["--package", package.name]) for package in self.packages)
        crates = [(package.name, crate) for package in self.packages for crate in package.targets]
        for package, crate in sorted(crates, key=lambda each: each[1].kind == ["bin"]):
            if crate.kind[0] in ("bin", "example", "test", "bench"):
                yield crate.name, ["--package", package, f"--{crate.kind[0]}", crate.name]
            elif crate.kind != ["custom-build"]:
                yield crate.name, ["--package", package, "--lib"]


def find_cargo() -> Path:
    if not (cargo := which("cargo")):
        raise ToolMissingError(
            "cargo was not found.", "Install Rust: https://rustup.rs, or apt install cargo"
        )
    return cargo


def read_metadata(source: Path) -> Metadata:
    answer = query([find_cargo(), "metadata", "--no-deps", "--format-version=1"], source, BUILD_ENVIRONMENT)
    if answer.status:
        raise BuildError(f"Cargo can't read the project: {' '.join(answer.errors.split())[:600]}")
    return msgspec.json.decode(answer.output, type=Metadata)


def wider_folder(crate: Path, source: Path) -> Path | None:
    """If a copy of `source` would lack the crate's workspace or a dependency, a folder that has them all."""
    metadata = read_metadata(crate)
    needed = (each.path for package in metadata.packages for each in package.dependencies if each.path)
    folders = [os.path.realpath(each) for each in (str(source), metadata.workspace_root, *needed)]
    top = Path(os.path.commonpath(folders))
    return top if top != source.resolve() else None
