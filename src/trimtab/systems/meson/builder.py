"""Meson, built out of its tree with Ninja."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import msgspec

from trimtab.base.errors import InputError, ToolMissingError, did_you_mean
from trimtab.base.model.graph import BuildGraph
from trimtab.base.process.run import Finished, run
from trimtab.base.store.names import relative_name
from trimtab.systems.builder import BuildContext, BuildRequest, SourceWriteError
from trimtab.systems.wrapped.builder import Setup, WrappedCompilerBuilder
from trimtab.systems.wrapped.wrappers import CompilerWrappers
from trimtab.toolchain.programs import beside_python, version_of

T = TypeVar("T")

_TEST_PROGRAMS = "meson-test-prereq"
_TOKEN = re.compile(r"'''.*?'''|'(?:\\.|[^'\\])*'|#[^\n]*|\bproject\s*\(|[()]", re.DOTALL)
_IN_OPTIONS = re.compile(r"(?:^| )(?:--|-D)?(?:buildtype|optimization)[= ]")
_IN_MACHINE_FILE = re.compile(r"^\s*(?:buildtype|optimization)\s*=", re.MULTILINE)
_IN_DEFAULTS = re.compile(r"'(?:buildtype|optimization)(?:\s*=\s*|'\s*:\s*')(?:minsize|[123s])'")


class MesonTarget(msgspec.Struct):
    name: str
    filename: list[str]
    type: str
    installed: bool
    subproject: str | None = None


def introspect(build: Path, topic: str, kind: type[T]) -> T:
    return msgspec.json.decode((build / f"meson-info/intro-{topic}.json").read_bytes(), type=kind)


def find_meson() -> Path:
    if not (meson := beside_python("meson")):
        raise ToolMissingError("meson was not found.", "Install it: apt install meson, or pip install meson")
    return meson


def build_type_options(options: Sequence[str], source: Path, folder: Path) -> list[str]:
    """A release, unless the user or the project's defaults choose a level. Paths start at `folder`."""
    words = " ".join(options)
    paths = (folder / each for each in _machine_files(options, "--native-file", "--cross-file"))
    files = (each.read_text(errors="replace") for each in paths if each.is_file())
    top = (source / "meson.build").read_text(errors="replace")
    is_chosen = (
        _IN_OPTIONS.search(words)
        or any(map(_IN_MACHINE_FILE.search, files))
        or _IN_DEFAULTS.search(re.sub(r"#.*", "", top[: project_call_end(top)]))
    )
    return [] if is_chosen else ["--buildtype=release"]


def project_call_end(text: str) -> int | None:
    depth = 0
    for token in (each for each in _TOKEN.finditer(text) if each[0][0] not in "'#"):
        depth += -1 if token[0] == ")" else 1
        if not depth:
            return token.end()
    return None


def _machine_files(options: Sequence[str], *names: str) -> list[str]:
    words = [part for each in options for part in each.split("=", 1)]
    return [value for word, value in pairwise(words) if word in names]


def meson_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class Meson(WrappedCompilerBuilder):
    system = "meson"
    default_runner = "meson"
    has_goals = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._meson = find_meson()
        if not (ninja := beside_python("ninja")):
            raise ToolMissingError("ninja was not found.", "Install it: apt install ninja-build")
        self._ninja = ninja

    def versions(self) -> dict[str, str]:
        return {"meson": version_of(self._meson), "ninja": version_of(self._ninja)}

    def prepare(self, request: BuildRequest, setup: Setup, log: Path) -> float:
        if request.guard_source and any(request.source.glob("subprojects/*.wrap")):
            raise SourceWriteError("Meson unpacks its subprojects into the source tree.")
        command: list[str | Path] = [self._meson, "setup", request.build, request.source, *setup.options]
        command += build_type_options(setup.options, request.source, self.context.config.folder)
        if request.cross and not _machine_files(setup.options, "--cross-file"):
            command.append(f"--cross-file={self._cross_file(request, setup)}")
        return self.run_step("meson setup", command, request.build, self.context.config.folder, log)

    def is_cross(self, build: Path) -> bool:
        setup = self.setup(build)
        return setup.is_cross or bool(_machine_files(setup.options, "--cross-file"))

    def _cross_file(self, request: BuildRequest, setup: Setup) -> Path:
        assert request.cross
        programs = {
            key: [setup.variables[name]]
            for key, name in (("c", "CC"), ("cpp", "CXX"))
            if name in setup.variables
        }
        programs |= {"ar": ["ar"], "exe_wrapper": list(self.context.device.test_prefix(request.build))}
        machine = {"system": request.cross.system, "endian": "little"}
        machine |= dict.fromkeys(["cpu_family", "cpu"], request.cross.processor)
        lines = ["[binaries]"]
        lines += [f"{key} = [{', '.join(map(meson_string, each))}]" for key, each in programs.items() if each]
        lines += ["[host_machine]", *(f"{key} = {meson_string(value)}" for key, value in machine.items())]
        path = CompilerWrappers(request.build).home / "cross.ini"
        path.write_text("\n".join([*lines, ""]), encoding="utf-8")
        return path

    def build(self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool) -> Finished:
        options = [f"-j{self.context.jobs}", *(["-k0"] if keep_going else [])]
        return run(
            [*self.build_command(build, targets), *options], cwd=build, env=self.environment(build), log=log
        )

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> Finished:
        return self.compile(build, targets or ["all", _TEST_PROGRAMS], log, keep_going=True)

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        files = _files_by_name(build)
        known = {"all", _TEST_PROGRAMS, *files, *(path for paths in files.values() for path in paths)}
        if unknown := [name for name in targets if name not in known]:
            raise InputError(f"The project has no target '{unknown[0]}'.", did_you_mean(unknown[0], files))
        return [
            str(self._ninja),
            "-C",
            str(build),
            *(each for name in targets for each in files.get(name, [name])),
        ]

    def programs(self, build: Path) -> dict[str, str]:
        targets = introspect(build, "targets", list[MesonTarget])
        paths = (each.filename[0] for each in targets if each.type == "executable")
        return {relative_name(path, build): path for path in paths}

    def installed_files(self, build: Path, graph: BuildGraph) -> set[str]:
        targets = introspect(build, "targets", list[MesonTarget])
        return {relative_name(path, build) for each in targets if each.installed for path in each.filename}

    def own_names(self, build: Path, graph: BuildGraph) -> dict[str, set[str]]:
        found = {name: graph.targets.keys() & paths for name, paths in _files_by_name(build).items()}
        return {name: paths for name, paths in found.items() if paths}


def _files_by_name(build: Path) -> dict[str, list[str]]:
    """A library and a program may share a name. An alias has no file, and goes by its name."""
    files: dict[str, list[str]] = {}
    for target in introspect(build, "targets", list[MesonTarget]):
        paths = [relative_name(each, build) for each in target.filename]
        files.setdefault(target.name, []).extend(paths or [target.name])
    return files
