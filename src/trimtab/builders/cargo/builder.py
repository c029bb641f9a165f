"""Cargo. What its profiles can say goes through them, and the rest through a wrapper around rustc."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec

from trimtab.builders.base import (
    BUILD_ENVIRONMENT,
    Builder,
    BuildRequest,
    LinkCommand,
    Site,
    SourceWriteError,
)
from trimtab.builders.cargo.metadata import find_cargo, read_metadata
from trimtab.builders.observed.shims import Record, Shims, Tool
from trimtab.errors import BuildError, InputError, did_you_mean
from trimtab.model.cargo import TEST_LISTING, Artifact, read_artifacts
from trimtab.model.graph import BuildGraph, CompileGroup, Target, TargetKind
from trimtab.process.run import NO_OUTER_MAKE, Environment, Finished, run
from trimtab.process.shim import absolute, is_host_crate
from trimtab.store.files import empty_folder, write_atomically
from trimtab.toolchain.compiler import version_of, which

# rustc's options that Cargo must know of, by their keys in a profile.
PROFILE_KEYS = {
    "lto": "lto",
    "opt-level": "opt-level",
    "codegen-units": "codegen-units",
    "debuginfo": "debug",
    "strip": "strip",
    "panic": "panic",
    "debug-assertions": "debug-assertions",
    "overflow-checks": "overflow-checks",
}

_KINDS: dict[str, TargetKind] = {
    "bin": "executable",
    "cdylib": "shared",
    "dylib": "shared",
    "staticlib": "static",
}
_SUFFIXES = {"shared": (".so", ".dll", ".dylib"), "static": (".a", ".lib")}


class _Setup(msgspec.Struct):
    source: str
    options: tuple[str, ...]
    variables: dict[str, str]
    selectors: dict[str, list[str]]  # by a target's name, the options that build it


def split_flags(flags: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The settings for a Cargo profile, and the flags that are left for rustc."""
    settings, rest = {}, []
    for flag in _joined(flags):
        name, _, value = flag.removeprefix("-C").partition("=")
        if flag.startswith("-C") and name in PROFILE_KEYS and value:
            settings[PROFILE_KEYS[name]] = value
        else:
            rest.append(flag)
    return settings, rest


def option_value(options: Sequence[str], name: str) -> str | None:
    words = [
        part for each in options for part in (each.split("=", 1) if each.startswith(f"{name}=") else [each])
    ]
    return next((value for word, value in pairwise(words) if word == name), None)


class Cargo(Builder):
    system = "cargo"
    default_runner = "cargo"

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._cargo = find_cargo()

    def versions(self) -> dict[str, str]:
        return {"cargo": version_of(self._cargo)}

    def configure(self, request: BuildRequest, log: Path) -> float:
        if request.scope.excluded or self.site.config.project.scope:
            raise InputError(
                "A profile reaches every crate that Cargo builds, so 'scope' and 'exclude' can't apply.",
                "Remove them. 'targets' chooses what is built.",
            )
        metadata = read_metadata(request.source)
        is_locked = Path(metadata.workspace_root, "Cargo.lock").is_file()
        if request.guard_source and not is_locked:
            raise SourceWriteError("Cargo would write Cargo.lock into the source tree.")
        settings, compile = split_flags(request.flags.compile)
        link_settings, link = split_flags(request.flags.link)
        profile = option_value(request.options, "--profile")
        prefix = f"CARGO_PROFILE_{profile or 'release'}_"
        variables = {
            (prefix + key).upper().replace("-", "_"): value
            for key, value in (settings | link_settings).items()
        }
        variables |= {"RUSTC": str(request.c_compiler)} if request.c_compiler else {}
        options = [*request.options, *([] if profile or "--release" in request.options else ["--release"])]
        options += ["--locked"] if request.guard_source and "--locked" not in options else []
        shims = Shims(request.build)
        shims.install({"rustc-wrapper": Tool("rustc", "")}, {"compile": compile, "link": link})
        setup = _Setup(str(request.source), tuple(options), variables, dict(metadata.selectors()))
        write_atomically(shims.home / "setup.json", msgspec.json.encode(setup))
        request.build.mkdir(parents=True, exist_ok=True)
        return 0.0

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        shims = Shims(build)
        with shims.recording():
            return self._run(build, self.build_command(build, targets), shims.home / "built.json", log)

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> Finished:
        chosen = [word for name in targets for word in self._selector(build, name)]
        command = [str(self._cargo), "test", "--no-run", *_setup(build).options, *chosen]
        return self._run(build, command, build / TEST_LISTING, log)

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        chosen = [word for name in targets for word in self._selector(build, name)]
        return [str(self._cargo), "build", *_setup(build).options, *chosen]

    def _selector(self, build: Path, name: str) -> list[str]:
        selectors = _setup(build).selectors
        if name not in selectors:
            raise InputError(f"The project has no target '{name}'.", did_you_mean(name, selectors))
        return selectors[name]

    def _environment(self, build: Path) -> Environment:
        wrapper = Shims(build).folder / f"rustc-wrapper{'.cmd' if sys.platform == 'win32' else ''}"
        own = {"CARGO_TARGET_DIR": str(build), "RUSTC_WRAPPER": str(wrapper), "CARGO_TERM_COLOR": "never"}
        return {**BUILD_ENVIRONMENT, **NO_OUTER_MAKE, **_setup(build).variables, **own}

    def _run(self, build: Path, command: list[str], listing: Path, log: Path) -> Finished:
        start = log.stat().st_size if log.exists() else 0
        command += [f"--jobs={self.site.jobs}", "--message-format=json-render-diagnostics"]
        result = run(command, cwd=Path(_setup(build).source), env=self._environment(build), log=log)
        with log.open("r+b") as file:  # Cargo's records move out of the log, which is for people
            file.seek(start)
            lines = file.readlines()
            file.truncate(start)
            file.seek(start)
            file.writelines(line for line in lines if not line.startswith(b'{"reason"'))
        write_atomically(
            listing, b"".join(line for line in lines if line.startswith(b'{"reason":"compiler-art'))
        )
        return result

    def graph(self, build: Path) -> BuildGraph:
        setup, records = _setup(build), _crate_records(build)
        empty = BuildGraph.unbuilt(Path(setup.source), build)
        built = [each for each in read_artifacts(Shims(build).home / "built.json") if _key(each) in records]
        names = {_key(each): _name(each, built) for each in built}
        by_file = {
            Path(path).with_suffix("").name: names[_key(each)] for each in built for path in each.filenames
        }
        targets = {}
        for artifact in built:
            words = tuple(_joined(records[_key(artifact)].arguments))
            externs = (value.partition("=")[2] for word, value in pairwise(words) if word == "--extern")
            # Cargo reports a library of the workspace by a name that has no hash.
            stems = (Path(path).with_suffix("").name for path in externs if path)
            links = {by_file.get(stem) or by_file.get(stem.rpartition("-")[0]) for stem in stems}
            kind, output = _product(artifact)
            group = CompileGroup((empty.file_name(artifact.target.src_path),), words)
            name = names[_key(artifact)]
            targets[name] = Target(name, kind, output, frozenset(filter(None, links)), (group,), words)
        everything = frozenset(targets)
        packages = {name: Target(name, "other", None, everything, (), ()) for name in setup.selectors}
        compiler = next((which(each.tool) for each in records.values()), None)
        compilers = (compiler,) if compiler else ()
        return BuildGraph(packages | targets, compilers, frozenset(), empty.source, build)

    def link_command(self, build: Path, target: Target) -> LinkCommand:
        """rustc deletes its objects once they are linked, so the crate is compiled once more to keep them."""
        folder = Shims(build).home / "links" / target.name
        record = next(
            each
            for each in _crate_records(build).values()
            if tuple(_joined(each.arguments)) == target.link_arguments
        )
        if not (folder / "command").exists():
            words = list(record.arguments)
            words[words.index("--out-dir") + 1] = str(empty_folder(folder))
            env = {**self._environment(build), **record.variables}
            command = [record.tool, *words, "-Csave-temps", f"--print=link-args={folder / 'partial'}"]
            result = run(command, cwd=Path(record.cwd), env=env, log=folder / "log")
            if not result.ok:
                raise BuildError(
                    f"rustc could not give the link command of '{target.name}'.", log=folder / "log"
                )
            (folder / "partial").rename(folder / "command")
        words = shlex.split((folder / "command").read_text())
        first = next(
            place for place, word in enumerate(words) if not re.match(r"\w+=|env$|-u$|[A-Z_]+$", word)
        )
        return LinkCommand(tuple(words[first:]), Path(record.cwd))


def _setup(build: Path) -> _Setup:
    return msgspec.json.decode((Shims(build).home / "setup.json").read_bytes(), type=_Setup)


def _joined(words: Sequence[str]) -> Iterator[str]:
    """`-C lto` is `-Clto`."""
    remaining = iter(words)
    for word in remaining:
        yield (
            word + next(remaining, "") if word == "-C" else word.replace("-C ", "-C", word.startswith("-C "))
        )


def _crate_records(build: Path) -> dict[str, Record]:
    """By the crate's root file."""
    return {
        absolute(root, record.cwd): record
        for record in Shims(build).records()
        if not is_host_crate(record.arguments)
        and (root := next((word for word in record.arguments if word.endswith(".rs")), None))
    }


def _key(artifact: Artifact) -> str:
    return os.path.normpath(artifact.target.src_path) if artifact.profile.opt_level != "0" else ""


def _name(artifact: Artifact, built: Sequence[Artifact]) -> str:
    name = artifact.target.name
    namesakes = [each for each in built if each.target.name == name]
    if artifact.executable or len(namesakes) == 1:
        return name
    return f"lib{name}" + "+" * [each for each in namesakes if not each.executable].index(artifact)


def _product(artifact: Artifact) -> tuple[TargetKind, Path | None]:
    if artifact.executable:
        return "executable", Path(artifact.executable)
    for kind in filter(None, map(_KINDS.get, artifact.target.crate_types)):
        if files := [each for each in artifact.filenames if each.endswith(_SUFFIXES.get(kind, ()))]:
            return kind, Path(files[0])
    return "objects", None
