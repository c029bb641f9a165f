"""The Python environments of a wheel project: one that builds, and a fresh one for each profile's wheel."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.process.query import query
from trimtab.base.process.run import Environment, adjusting_environment, run
from trimtab.base.store.files import digest, remove_folder
from trimtab.systems.builder import BUILD_ENVIRONMENT, BuildContext
from trimtab.systems.wheel.archive import installed_files
from trimtab.toolchain.programs import stamp, version_of, which

_LEGACY = {"requires": ["setuptools>=40.8.0"], "build-backend": "setuptools.build_meta:__legacy__"}
_ASK_BACKEND = """
import importlib, json, sys
output, backend, *paths = sys.argv[1:]
sys.path[:0] = paths
del sys.argv[1:]
module, _, name = backend.partition(":")
found = importlib.import_module(module)
for part in filter(None, name.split(".")):
    found = getattr(found, part)
wanted = getattr(found, "get_requires_for_build_wheel", list)()
with open(output, "w") as file:
    json.dump(wanted, file)
"""
# A script's own folder comes first on sys.path, so a source tree would hide the installed package.
INSTALLED_FIRST = """\
import sys
from importlib.machinery import PathFinder


class InstalledFirst:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{packages!r}]) if name in {names!r} else None


sys.meta_path.insert(0, InstalledFirst)
"""


def scripts_folder(environment: Path) -> Path:
    return environment / ("Scripts" if sys.platform == "win32" else "bin")


def python_in(environment: Path) -> Path:
    return scripts_folder(environment) / ("python.exe" if sys.platform == "win32" else "python")


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/*/site-packages"), environment / "Lib" / "site-packages")


class Environments:
    """All profiles share the tools that build, so that they differ in nothing but their flags."""

    def __init__(self, context: BuildContext, build_system: dict[str, Any]) -> None:
        config = context.config
        self._table, self._system = config.wheel, _LEGACY | build_system
        name = config.wheel.python or sys.executable
        if not (python := which(config.folder / name if "/" in name else name)):
            raise ToolMissingError(f"The Python '{name}' was not found.", "Correct 'python' under [wheel].")
        self.python, self.version = python, version_of(python)
        self._requires = [
            *config.wheel.requires,
            *(["pytest"] if config.tests.runner in (None, "pytest") else []),
        ]
        self.key = digest(python, stamp(python), self._table, self._system, self._requires)
        self._folder = context.workdir.source_copy("wheel-tools")
        self._stages = context.workdir.stages

    @property
    def tools(self) -> Path:
        """The Python that builds."""
        return python_in(self._folder) if self._table.isolated else self.python

    @property
    def pip(self) -> list[str]:
        return [str(self.tools), "-m", "pip", "--disable-pip-version-check", "--no-input"]

    def prepare_tools(self, source: Path, env: Environment, log: Path) -> None:
        if not self._table.isolated or (
            self._stages.load("wheel-tools", self.key, bool) and self.tools.exists()
        ):
            return
        self._stages.forget("wheel-tools")
        remove_folder(self._folder)
        _step("Making an environment", [self.python, "-m", "venv", self._folder], source, env, log)
        self._add(self._system["requires"], source, env, log)
        wanted, backend = self._folder / "wanted.json", self._system["build-backend"]
        path = os.pathsep.join([str(self.tools.parent), env.get("PATH") or ""])
        asking: list[Any] = [
            self.tools,
            "-c",
            _ASK_BACKEND,
            wanted,
            backend,
            *self._system.get("backend-path", []),
        ]
        _step("Asking the build backend what it needs", asking, source, {**env, "PATH": path}, log)
        self._add(msgspec.json.decode(wanted.read_bytes(), type=list[str]), source, env, log)
        self._stages.save("wheel-tools", self.key, True)

    def _add(self, requirements: Sequence[str], cwd: Path, env: Environment, log: Path) -> None:
        if requirements:
            _step("Installing what the build requires", [*self.pip, "install", *requirements], cwd, env, log)

    def install(self, environment: Path, wheel: Path, log: Path) -> None:
        making = [str(self.python), "-m", "venv", "--without-pip", str(environment)]
        _step("Making an environment", making, environment, BUILD_ENVIRONMENT, log)
        rest = self._requires if self._table.isolated else ["--no-deps", "--no-index"]
        command = [
            *self.pip,
            "--python",
            str(python_in(environment)),
            "install",
            "--force-reinstall",
            str(wheel),
        ]
        _step(
            "Installing the wheel",
            [*command, *rest],
            environment,
            {**BUILD_ENVIRONMENT, "PYTHONPATH": None},
            log,
        )

        packages = site_packages(environment)
        files = installed_files(wheel, packages, scripts_folder(environment)).values()
        names = {
            path.relative_to(packages).parts[0].split(".")[0]
            for path in files
            if path.is_relative_to(packages)
        }
        finder = INSTALLED_FIRST.format(packages=str(packages), names=sorted(names))
        (packages / "_installed_first.py").write_text(finder, encoding="utf-8")
        lines = ["import _installed_first"]
        if not self._table.isolated:
            lines += [f"import site; site.addsitedir({each!a})" for each in self._own_packages()]
            _offer_pytest(environment)
        (packages / "trimtab.pth").write_text("\n".join([*lines, ""]), encoding="utf-8")

    def _own_packages(self) -> list[str]:
        asking = [str(self.python), "-c", "import json, site; print(json.dumps(site.getsitepackages()))"]
        return msgspec.json.decode(
            query(asking, self.python.parent, BUILD_ENVIRONMENT).output, type=list[str]
        )


def _offer_pytest(environment: Path) -> None:
    """The pytest on PATH would start another Python, which lacks the wheel."""
    script = scripts_folder(environment) / "pytest"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python_in(environment)))} -m pytest "$@"\n')
    script.chmod(0o755)


def _step(title: str, command: Sequence[str | Path], cwd: Path, env: Environment, log: Path) -> None:
    with adjusting_environment():  # pip's cache is no input of the build
        result = run(command, cwd=cwd, env=env, log=log)
    if not result.ok:
        hint = (
            "With no package index at hand, set isolated = false under [wheel]."
            if "Installing" in title
            else None
        )
        raise BuildError(f"{title} failed: {result.complaint}", hint, log)
