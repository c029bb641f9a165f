"""Builds a wheel in a copy of the source, and installs it in the build folder, a fresh environment."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trimtab.base.config.documents import read_toml
from trimtab.base.errors import BuildError, InputError
from trimtab.base.process.run import Finished, run
from trimtab.base.store.files import empty_folder
from trimtab.systems.builder import BuildContext, BuildRequest
from trimtab.systems.wheel.archive import installed_files, repack
from trimtab.systems.wheel.environments import Environments, scripts_folder, site_packages
from trimtab.systems.wrapped.builder import Setup, WrappedCompilerBuilder
from trimtab.systems.wrapped.wrappers import CompilerWrappers
from trimtab.toolchain.elf import is_linked

_DRIVERS = ("scikit_build_core.build", "mesonpy")


def pyproject_table(source: Path, *keys: str) -> dict[str, Any]:
    """Empty if the file or the table is absent."""
    path = source / "pyproject.toml"
    table = read_toml(path) if path.is_file() else {}
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table


def build_system_table(source: Path) -> dict[str, Any]:
    return pyproject_table(source, "build-system")


def drives_another_system(source: Path) -> bool:
    """Whether its CMakeLists.txt or meson.build is run by its build backend."""
    return build_system_table(source).get("build-backend") in _DRIVERS


def fixed_build_folder(source: Path) -> list[str]:
    """Those backends would build in a temporary folder, and GCC finds its counts by an object's path."""
    return ["--config-settings=build-dir=build/optimized"] if drives_another_system(source) else []


class Wheel(WrappedCompilerBuilder):
    system = "wheel"
    default_runner = "pytest"
    copies_source = True
    installs_for_python = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._environments = Environments(context, build_system_table(context.config.source))

    def versions(self) -> dict[str, str]:
        return {"python": self._environments.version}

    def settings(self) -> object:
        return self._environments.key

    def source_folder(self, build: Path) -> Path:
        return build / "source"

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        self._environments.prepare_tools(
            self.source_folder(request.build), self.environment(request.build), log
        )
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
        return result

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
        options = [*fixed_build_folder(self.context.config.source), *self.setup(build).options]
        return [*pip, "--wheel-dir", str(build / "dist"), *options, str(self.source_folder(build))]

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
        made = {each.output for each in self.graph(build).targets.values()}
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


def _installed(build: Path) -> dict[str, Path]:
    return installed_files(wheel_in(build), site_packages(build), scripts_folder(build))
