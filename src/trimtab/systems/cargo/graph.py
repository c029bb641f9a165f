"""Works out what Cargo built, from its own listing and from rustc's recorded commands."""

import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from trimtab.base.model.graph import BuildGraph, CompileGroup, Target, TargetKind
from trimtab.base.process.compiler_wrapper import absolute, is_host_crate
from trimtab.systems.cargo.artifacts import CargoArtifact, read_artifacts
from trimtab.systems.cargo.flags import joined
from trimtab.systems.wrapped.wrappers import CompilerWrappers, RecordedCommand
from trimtab.toolchain.programs import which

LISTING = "built.json"

_KINDS: dict[str, TargetKind] = {
    "bin": "executable",
    "cdylib": "shared",
    "dylib": "shared",
    "staticlib": "static",
}
_SUFFIXES = {"shared": (".so", ".dll", ".dylib"), "static": (".a", ".lib")}


def read_graph(source: Path, build: Path, selectors: Iterable[str]) -> BuildGraph:
    records = _crate_records(build)
    empty = BuildGraph.unbuilt(source, build)
    built = [each for each in read_artifacts(CompilerWrappers(build).home / LISTING) if _key(each) in records]
    names = {_key(each): _name(each, built) for each in built}
    by_file = {
        Path(path).with_suffix("").name: names[_key(each)] for each in built for path in each.filenames
    }
    targets = {}
    for artifact in built:
        words = tuple(joined(records[_key(artifact)].arguments))
        externs = (value.partition("=")[2] for word, value in pairwise(words) if word == "--extern")
        # Cargo reports a library of the workspace by a name that has no hash.
        stems = (Path(path).with_suffix("").name for path in externs if path)
        links = {by_file.get(stem) or by_file.get(stem.rpartition("-")[0]) for stem in stems}
        kind, output = _product(artifact)
        group = CompileGroup((empty.file_name(artifact.target.src_path),), words)
        name = names[_key(artifact)]
        targets[name] = Target(name, kind, output, frozenset(filter(None, links)), (group,), words)
    everything = frozenset(targets)
    packages = {name: Target(name, "other", None, everything, (), ()) for name in selectors}
    compiler = next((which(each.tool) for each in records.values()), None)
    compilers = (compiler,) if compiler else ()
    return BuildGraph(packages | targets, compilers, frozenset(), empty.source, build)


def _crate_records(build: Path) -> dict[str, RecordedCommand]:
    """By the crate's root file."""
    return {
        absolute(root, record.cwd): record
        for record in CompilerWrappers(build).records()
        if not is_host_crate(record.arguments)
        and (root := next((word for word in record.arguments if word.endswith(".rs")), None))
    }


def _key(artifact: CargoArtifact) -> str:
    return os.path.normpath(artifact.target.src_path) if artifact.profile.opt_level != "0" else ""


def _name(artifact: CargoArtifact, built: Sequence[CargoArtifact]) -> str:
    name = artifact.target.name
    namesakes = [each for each in built if each.target.name == name]
    if artifact.executable or len(namesakes) == 1:
        return name
    return f"lib{name}" + "+" * [each for each in namesakes if not each.executable].index(artifact)


def _product(artifact: CargoArtifact) -> tuple[TargetKind, Path | None]:
    if artifact.executable:
        return "executable", Path(artifact.executable)
    for kind in filter(None, map(_KINDS.get, artifact.target.crate_types)):
        if files := [each for each in artifact.filenames if each.endswith(_SUFFIXES.get(kind, ()))]:
            return kind, Path(files[0])
    return "objects", None
