"""Builds a wheel in a copy of the source, and installs it in the build folder, a fresh environment."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from trimtab.base.config.load import Config
from trimtab.base.errors import BuildError, InputError, some_of
from trimtab.base.model.graph import BuildGraph, Target
from trimtab.base.model.profile import Flags
from trimtab.base.process.run import Environment, Finished, run
from trimtab.base.store.files import empty_folder, write_atomically
from trimtab.base.store.names import relative_name
from trimtab.systems.builder import BuildContext, BuildRequest, LinkCommand
from trimtab.systems.cargo.metadata import find_cargo, wider_folder
from trimtab.systems.cargo.relink import rustc_link_command
from trimtab.systems.cargo.wrapping import RUSTC_TOOLS, cargo_environment, refuse_scope, rust_plan
from trimtab.systems.wheel.archive import installed_files, repack
from trimtab.systems.wheel.backends import (
    build_system_table,
    crate_folder,
    declares_rust,
    package_folder,
    package_place,
    pip_options,
    profiles_rust,
)
from trimtab.systems.wheel.crates import WheelCrates
from trimtab.systems.wheel.environments import Environments, scripts_folder, site_packages
from trimtab.systems.wrapped.builder import Setup, WrappedCompilerBuilder
from trimtab.systems.wrapped.wrappers import CompilerWrappers, Tool
from trimtab.toolchain.elf import is_linked
from trimtab.toolchain.programs import version_of, which

_RUST_FILES = "rust-files.json"


class Wheel(WrappedCompilerBuilder):
    system = "wheel"
    default_runner = "pytest"
    copies_source = True
    installs_for_python = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._environments = Environments(context, build_system_table(package_folder(context.config)))
        self.can_relink = not self.compiles_rust
        self._cargo = find_cargo() if self.compiles_rust else which("cargo")

    @classmethod
    def is_for_rust(cls, config: Config) -> bool:
        return profiles_rust(config)

    def versions(self) -> dict[str, str]:
        cargo = {"cargo": version_of(find_cargo())} if self.compiles_rust else {}
        return {"python": self._environments.version, **cargo}

    def settings(self) -> object:
        return self._environments.key, self.compiles_rust

    def source_folder(self, build: Path) -> Path:
        return build / "source"

    def _package(self, build: Path) -> Path:
        return self.source_folder(build) / package_place(self.context.config)

    def more_wrappers(self, request: BuildRequest) -> tuple[dict[str, Tool], dict[str, object]]:
        """Under Cargo's wrapper there is none for C, so that no flag meant for a C extension gets there."""
        if not self._cargo:
            return {}, {}
        config = self.context.config
        if self.compiles_rust:
            refuse_scope(request, config)
        settings, plan = rust_plan(request.flags if self.compiles_rust else Flags(), config)
        names = ("RUSTC", "") if self.compiles_rust else ("CC", "CXX")
        named = zip(names, (request.c_compiler, request.cxx_compiler), strict=True)
        variables = {name: os.environ[name] for name in ("CC", "CXX") if name in os.environ}
        variables |= {name: str(path) for name, path in named if path}
        tools = {"cargo": Tool("cargo", str(self._cargo)), **RUSTC_TOOLS}
        plan["source_copy"] = os.path.realpath(self.source_folder(request.build))
        return tools, plan | {"cargo_settings": settings, "cargo_variables": variables}

    def environment(self, build: Path) -> Environment:
        if not self._cargo:
            return super().environment(build)
        objects = build / "cargo"
        # A build script of the package's own may look for Cargo's files in their usual place.
        target = str(objects) if declares_rust(package_folder(self.context.config)) else None
        return {
            **super().environment(build),
            **cargo_environment(build, objects),
            "CARGO": str(CompilerWrappers(build).program("cargo")),
            "CARGO_TARGET_DIR": target,
            "CARGO_BUILD_JOBS": str(self.context.jobs),
        }

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        config, package = self.context.config, package_folder(self.context.config)
        crate = crate_folder(package) if self.compiles_rust else None
        if crate and (top := wider_folder(crate, config.source)):
            place = package.resolve().relative_to(top).as_posix()
            raise InputError(
                f"Its Rust needs files from {top}, and a wheel is built in a copy of 'source' alone.",
                f'Under [project], set source = "{relative_name(top, config.folder)}", '
                f"and start 'configure' with \"./{place}\".",
            )
        self._environments.prepare_tools(self._package(request.build), self.environment(request.build), log)
        return 0.0  # it is shared by all profiles, and so is no part of one's build time

    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished:
        empty_folder(build / "dist")
        folders = [
            str(CompilerWrappers(build).folder),
            str(self._environments.tools.parent),
            os.environ.get("PATH", ""),
        ]
        env = {**self.environment(build), "PATH": os.pathsep.join(folders)}
        result = run(self.build_command(build, targets), cwd=self.source_folder(build), env=env, log=log)
        if result.ok:
            with CompilerWrappers(build).passive():  # a dependency may be built from source
                self._environments.install(build, wheel_in(build), log)
            found = _crates(build).find_in(_installed(build).values())
            write_atomically(CompilerWrappers(build).home / _RUST_FILES, msgspec.json.encode(found))
        return result

    def graph(self, build: Path) -> BuildGraph:
        crates, rust_files, has_c = _crates(build), _rust_files(build), bool(self._c_files(build))
        if self.compiles_rust and rust_files:
            return crates.graph(rust_files, self.source_folder(build), build)
        if crates.is_unoptimised and (self.compiles_rust or not has_c):
            raise BuildError(
                "Cargo compiled its Rust with no optimisation.",
                "Have the backend build a release, in pyproject.toml or with 'configure' under [project].",
            )
        if self.compiles_rust:
            raise BuildError(
                "Its wheel holds no library or program that Cargo linked.",
                'For its C and C++, set compiler = "cc" under [project].' if has_c else None,
            )
        if rust_files and not has_c:
            raise BuildError("All its native code is Rust.", 'Set compiler = "rustc" under [project].')
        return super().graph(build)

    def installed_files(self, build: Path, graph: BuildGraph) -> set[str]:
        installed = set(_installed(build).values())
        return {name for name, each in graph.targets.items() if each.output in installed}

    def warnings(self, build: Path) -> list[str]:
        if self.compiles_rust and (files := self._c_files(build)):
            names = some_of([each.name for each in files])
            return [f'Profiles reach its Rust, but not {names}. For C and C++ instead, set compiler = "cc".']
        if not self.compiles_rust and _crates(build):
            step = ' For that instead, set compiler = "rustc".' * bool(_rust_files(build))
            return [f"Profiles reach its C and C++, but not its Rust.{step}"]
        return []

    def link_command(self, build: Path, target: Target) -> LinkCommand:
        return (
            rustc_link_command(build, target) if self.compiles_rust else super().link_command(build, target)
        )

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        if (
            CompilerWrappers(build).home / "done"
        ).exists():  # a change in what it read would have emptied the folder
            return Finished(0, 0.0, "")
        return super().compile(build, targets, log)

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> None:
        return None

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        pip = [*self._environments.pip, "wheel", "--verbose", "--no-deps", "--no-build-isolation"]
        options = pip_options(self.context.config, self.setup(build).options)
        return [*pip, "--wheel-dir", str(build / "dist"), *options, str(self._package(build))]

    def locate(self, build: Path, linked: Path) -> Path | None:
        """The installed file of that name. Of several, the one whose packages are named alike."""
        namesakes = [path for path in _installed(build).values() if path.name == linked.name]
        best = max(
            namesakes, key=lambda path: len(set(path.parts[-4:]) & set(linked.parts[-4:])), default=None
        )
        return best or (linked if linked.is_file() and linked.is_relative_to(build) else None)

    def workload_environment(self, build: Path) -> dict[str, str]:
        path = os.pathsep.join([str(scripts_folder(build)), os.environ.get("PATH", os.defpath)])
        return {"PATH": path, "VIRTUAL_ENV": str(build)}

    def test_environment(self, build: Path) -> dict[str, str]:
        """Tests inside the package are imported from its installed copy, which pytest would refuse."""
        return self.workload_environment(build) | {"PY_IGNORE_IMPORTMISMATCH": "1"}

    def packaged_files(self, build: Path) -> list[Path]:
        """Only what the build linked: a library that it merely bundles stays as it is."""
        made = {*self._c_files(build), *map(Path, _rust_files(build))}
        return [path for path in _installed(build).values() if path in made]

    def _c_files(self, build: Path) -> list[Path]:
        made = {each.output for each in self.command_log(build).graph().targets.values()}
        return [path for path in _installed(build).values() if path in made and is_linked(path)]

    def package(self, build: Path, finished: dict[Path, Path], folder: Path) -> tuple[str, Path]:
        wheel = wheel_in(build)
        members = {member: finished[path] for member, path in _installed(build).items() if path in finished}
        repack(wheel, members, folder / wheel.name)
        patterns = self.context.config.project.artifacts
        if any(not each.endswith(".whl") for each in patterns):
            raise InputError(
                "What a wheel project ships is its wheel.", "Remove 'artifacts' under [project]."
            )
        return patterns[0] if patterns else f"{wheel.name.split('-')[0]}.whl", folder / wheel.name


def wheel_in(build: Path) -> Path:
    if not (wheels := sorted(build.glob("dist/*.whl"))):
        raise BuildError(f"pip made no wheel in {build / 'dist'}.", "Run again with --fresh.")
    return wheels[0]


def _crates(build: Path) -> WheelCrates:
    return WheelCrates(CompilerWrappers(build).records())


def _rust_files(build: Path) -> dict[str, str]:
    return msgspec.json.decode((CompilerWrappers(build).home / _RUST_FILES).read_bytes(), type=dict[str, str])


def _installed(build: Path) -> dict[str, Path]:
    return installed_files(wheel_in(build), site_packages(build), scripts_folder(build))
