"""Reads a configured build through CMake's file API (see cmake-file-api(7)).

What a target links is taken from its final link line, where CMake has already resolved aliases,
generator expressions and cycles.
"""

import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from trimtab.base.errors import BuildError
from trimtab.base.model.graph import BuildGraph, CompileGroup, Target, TargetKind, reachable
from trimtab.systems.cmake.cache import configuration

T = TypeVar("T")

_API = Path(".cmake/api/v1")
_CLIENT = "client-trimtab"
_LANGUAGES = ("C", "CXX")
_KINDS: dict[str, TargetKind] = {
    "EXECUTABLE": "executable",
    "SHARED_LIBRARY": "shared",
    "MODULE_LIBRARY": "shared",
    "STATIC_LIBRARY": "static",
    "OBJECT_LIBRARY": "objects",
}


class _Object(msgspec.Struct, rename="camel"):
    pass


class _ReplyFile(_Object):
    json_file: str
    id: str = ""
    name: str = ""


class _ReplyIndex(_Object):
    objects: list[dict[str, object]]


class _Configuration(_Object):
    name: str = ""
    targets: list[_ReplyFile] = []


class _Paths(_Object):
    source: str
    build: str


class _Codemodel(_Object):
    configurations: list[_Configuration]
    paths: _Paths


class _Path(_Object):
    path: str = ""
    is_generated: bool = False


class _Fragment(_Object):
    fragment: str


class _Define(_Object):
    define: str


class _Group(_Object):
    language: str
    source_indexes: list[int]
    compile_command_fragments: list[_Fragment] = []
    defines: list[_Define] = []
    includes: list[_Path] = []


class _Link(_Object):
    command_fragments: list[_Fragment] = []
    sysroot: _Path | None = None


class _Dependency(_Object):
    id: str


class _Target(_Object):
    name: str
    type: str
    paths: _Paths
    artifacts: list[_Path] = []
    sources: list[_Path] = []
    compile_groups: list[_Group] = []
    dependencies: list[_Dependency] = []
    link: _Link | None = None
    install: dict[str, object] | None = None


class _Compiler(_Object):
    path: str = ""
    target: str = ""


class _Toolchain(_Object):
    language: str
    compiler: _Compiler


class _Toolchains(_Object):
    toolchains: list[_Toolchain]


def ask(build: Path) -> None:
    query = build / _API / "query" / _CLIENT
    query.mkdir(parents=True, exist_ok=True)
    for kind in ("codemodel-v2", "toolchains-v1"):
        (query / kind).touch()


def uses_ninja(build: Path) -> bool:
    return (build / "build.ninja").exists()


def read_graph(build: Path) -> BuildGraph:
    reply = build / _API / "reply"

    def read(name: object, kind: type[T]) -> T:
        return msgspec.json.decode((reply / str(name)).read_bytes(), type=kind)

    try:
        index = read(max(reply.glob("index-*.json")).name, _ReplyIndex)
        files = {entry["kind"]: entry["jsonFile"] for entry in index.objects}
        model = read(files["codemodel"], _Codemodel)
        compilers = {
            each.language: each.compiler for each in read(files["toolchains"], _Toolchains).toolchains
        }
        several = {each.name: each for each in model.configurations}
        chosen = several.get(configuration(build) or "", model.configurations[0])
        described = {entry.id: read(entry.json_file, _Target) for entry in chosen.targets}
    except (FileNotFoundError, ValueError, KeyError) as error:
        raise BuildError(
            f"CMake's description of {build} can't be read: {error}.", "Run with --fresh."
        ) from None

    source = Path(model.paths.source)
    owners = {
        _join(build, file.path): target.name for target in described.values() for file in target.artifacts
    }
    targets = {}
    for found in described.values():
        target = _convert(found, source, build, owners)
        needs = [described[each.id] for each in found.dependencies if each.id in described]
        # With no link line of its own, a library takes along the libraries that it depends on.
        if not target.is_linked:
            brings = {each.name for each in needs if target.kind == "other" or each.type.endswith("_LIBRARY")}
            target = replace(target, links=target.links | brings)
        targets[target.name] = replace(target, generators=_generators(found, described) - target.links)
    used = {group.language for target in described.values() for group in target.compile_groups}
    generated = {
        _join(source, file.path)
        for target in described.values()
        for file in target.sources
        if file.is_generated
    }
    platform = {
        f"--target={each.target}" for language, each in compilers.items() if language in used and each.target
    }
    links = filter(None, (target.link for target in described.values()))
    platform |= {f"--sysroot={link.sysroot.path}" for link in links if link.sysroot}
    return BuildGraph(
        targets,
        tuple(Path(compilers[language].path) for language in _LANGUAGES if language in used),
        frozenset(map(Path, generated)),
        source,
        build,
        platform_flags=tuple(sorted(platform)),
    )


def _generators(target: _Target, described: dict[str, _Target]) -> frozenset[str]:
    """The programs that it waits for, by its own custom commands or through a custom target."""

    def waits_for(key: str) -> list[str]:
        return [each.id for each in described[key].dependencies if each.id in described]

    if not target.compile_groups:
        return frozenset()
    direct = [each.id for each in target.dependencies if each.id in described]
    has_commands = any(each.path.endswith(".rule") for each in target.sources)
    roots = [key for key in direct if has_commands or described[key].type == "UTILITY"]
    found = reachable(roots, lambda key: waits_for(key) if described[key].type == "UTILITY" else ())
    return frozenset(described[key].name for key in found if described[key].type == "EXECUTABLE")


def _convert(target: _Target, source: Path, build: Path, owners: dict[str, str]) -> Target:
    kind = _KINDS.get(target.type, "other")
    link = _words(target.link.command_fragments) if target.link else ()
    # A link line's paths are relative to the top build folder for Ninja, and to the target's own for Make.
    base = build if uses_ninja(build) else build / target.paths.build
    inputs = [_join(base, part) for word in link for part in {word, *word.split(",")}]
    inputs += [_join(source, file.path) for file in target.sources if file.is_generated]
    compiles = tuple(
        CompileGroup(
            tuple(target.sources[index].path for index in group.source_indexes),
            (*(f"-D{each.define}" for each in group.defines), *_words(group.compile_command_fragments)),
            tuple(each.path for each in group.includes),
        )
        for group in target.compile_groups
        if group.language in _LANGUAGES
    )
    has_file = kind in ("executable", "shared", "static") and target.artifacts
    output = Path(_join(build, target.artifacts[0].path)) if has_file else None
    # A DLL is linked through its import library, which is one of its artifacts too.
    links = frozenset(owners[path] for path in inputs if path in owners) - {target.name}
    cuda = tuple(
        target.sources[index].path
        for group in target.compile_groups
        if group.language == "CUDA"
        for index in group.source_indexes
    )
    return Target(
        *(target.name, kind, output, links, compiles, link),
        installed=bool(target.install),
        cuda_sources=cuda,
        folder="" if target.paths.source == "." else target.paths.source,
    )


def _words(fragments: list[_Fragment]) -> tuple[str, ...]:
    text = " ".join(each.fragment for each in fragments)
    if not any(sign in text for sign in "\"'\\"):
        return tuple(text.split())  # shlex is slow, and a large project has many of these
    try:
        return tuple(split_generated(text))
    except ValueError:  # the project's own unbalanced quote: its build will complain
        return tuple(text.split())


def split_generated(text: str) -> list[str]:
    """Splits a command of CMake's, which escapes a dollar sign for the shell and again for the build tool."""
    if sys.platform == "win32":  # where a backslash only separates folders
        text = re.sub(r'\\(?!")', "/", text)
    return [re.sub(r"\\\$\$?", "$", word) for word in shlex.split(text)]


def _join(folder: Path, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))
