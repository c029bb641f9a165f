"""Builds a Cargo project in a target folder of trimtab's."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from trimtab.base.config.documents import toml_text
from trimtab.base.errors import InputError, did_you_mean
from trimtab.base.model.graph import BuildGraph, Target
from trimtab.base.process.compiler_wrapper import profile_variables
from trimtab.base.process.run import NO_OUTER_MAKE, Environment, Finished, run
from trimtab.base.store.files import write_atomically
from trimtab.systems.builder import (
    BUILD_ENVIRONMENT,
    BuildContext,
    Builder,
    BuildRequest,
    LinkCommand,
    SourceWriteError,
)
from trimtab.systems.cargo.artifacts import TEST_LISTING, read_artifacts
from trimtab.systems.cargo.flags import chosen_profile, option_value, output_folder, without_options
from trimtab.systems.cargo.graph import LISTING, read_graph
from trimtab.systems.cargo.metadata import find_cargo, read_metadata, wider_folder
from trimtab.systems.cargo.relink import rustc_link_command
from trimtab.systems.cargo.wrapping import RUSTC_TOOLS, cargo_environment, refuse_scope, rust_plan
from trimtab.systems.wrapped.wrappers import CompilerWrappers
from trimtab.toolchain.elf import is_linked
from trimtab.toolchain.programs import version_of

_KEEPS_GOING = (1, 74)


class _Setup(msgspec.Struct):
    source: str
    options: tuple[str, ...]
    variables: dict[str, str]
    selectors: dict[str, list[str]]  # by a target's name, the options that build it


class Cargo(Builder):
    system = "cargo"
    default_runner = "cargo"
    compiles_rust = True

    def __init__(self, context: BuildContext) -> None:
        super().__init__(context)
        self._cargo = find_cargo()

    def versions(self) -> dict[str, str]:
        return {"cargo": version_of(self._cargo)}

    def configure(self, request: BuildRequest, log: Path) -> float:
        refuse_scope(request, self.context.config)
        settings, plan = rust_plan(request.flags, self.context.config)
        source = self.context.config.source
        if request.source != source and (top := wider_folder(source, source)):
            raise InputError(
                f"It needs files from {top}, and it is built in a copy of 'source' alone.",
                "Run 'cargo generate-lockfile' and leave out 'copy_source', or set 'source' to that folder.",
            )
        metadata = read_metadata(request.source)
        is_locked = Path(metadata.workspace_root, "Cargo.lock").is_file()
        if request.guard_source and not is_locked:
            raise SourceWriteError("Cargo would write Cargo.lock into the source tree.")
        profile = option_value(request.options, "--profile")
        variables = profile_variables(chosen_profile(request.options), settings)
        variables |= {"RUSTC": str(request.c_compiler)} if request.c_compiler else {}
        options = without_options(request.options, "--target-dir")
        options += [] if profile or "--release" in options else ["--release"]
        if option_value(options, "--config"):  # it wins over the environment, and may name a folder
            for key in ("target-dir", "build-dir"):
                options += ["--config", f"build.{toml_text({key: str(request.build)})}"]
        options += ["--locked"] if request.guard_source and "--locked" not in options else []
        shims = CompilerWrappers(request.build)
        shims.install(RUSTC_TOOLS, plan)
        setup = _Setup(str(request.source), tuple(options), variables, dict(metadata.selectors()))
        write_atomically(shims.home / "setup.json", msgspec.json.encode(setup))
        if request.earlier:
            _copy_unlinked(request.earlier.build, request.build)
        request.build.mkdir(parents=True, exist_ok=True)
        return 0.0

    def compile(
        self, build: Path, targets: Sequence[str], log: Path, *, keep_going: bool = False
    ) -> Finished:
        shims = CompilerWrappers(build)
        with shims.recording():
            return self._run(build, self.build_command(build, targets), shims.home / LISTING, log)

    def compile_tests(self, build: Path, targets: Sequence[str], log: Path, *, has_default: bool) -> Finished:
        chosen = [word for name in targets for word in self._selector(build, name)]
        cargo, options, listing = str(self._cargo), _setup(build).options, build / TEST_LISTING
        result = self._run(build, [cargo, "test", "--no-run", *options, *chosen], listing, log)
        version = tuple(map(int, re.findall(r"\d+", version_of(self._cargo)))) if not result.ok else ()
        # `cargo test` stops at its first failure, and chance would then decide which tests were built.
        if version >= _KEEPS_GOING:
            self._run(build, [cargo, "build", "--tests", "--keep-going", *options, *chosen], listing, log)
        return result

    def programs(self, build: Path) -> dict[str, str]:
        setup = _setup(build)
        folder, places = build / output_folder(setup.options), {"--bin": ".", "--example": "examples"}
        return {
            name: str(folder / places[words[2]] / name)
            for name, words in setup.selectors.items()
            if len(words) > 3 and words[2] in places
        }

    def build_command(self, build: Path, targets: Sequence[str]) -> list[str]:
        chosen = [word for name in targets for word in self._selector(build, name)]
        return [str(self._cargo), "build", *_setup(build).options, *chosen]

    def _selector(self, build: Path, name: str) -> list[str]:
        selectors = _setup(build).selectors
        if name not in selectors:
            raise InputError(f"The project has no target '{name}'.", did_you_mean(name, selectors))
        return selectors[name]

    def _environment(self, build: Path) -> Environment:
        own = {"CARGO_TARGET_DIR": str(build), **cargo_environment(build, build)}
        return {**BUILD_ENVIRONMENT, **NO_OUTER_MAKE, **_setup(build).variables, **own}

    def _run(self, build: Path, command: list[str], listing: Path, log: Path) -> Finished:
        start = log.stat().st_size if log.exists() else 0
        command += [f"--jobs={self.context.jobs}", "--message-format=json-render-diagnostics"]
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
        setup = _setup(build)
        return read_graph(Path(setup.source), build, setup.selectors)

    def link_command(self, build: Path, target: Target) -> LinkCommand:
        return rustc_link_command(build, target)


def _copy_unlinked(earlier: Path, build: Path) -> None:
    """Cargo then runs rustc only for the crates that are linked. It can't link one without compiling it."""
    listings = (CompilerWrappers(earlier).home / LISTING, earlier / TEST_LISTING)
    crates = (each for listing in listings for each in read_artifacts(listing))
    macros = {
        Path(file).name for each in crates if each.target.kind == ["proc-macro"] for file in each.filenames
    }

    def linked(folder: str, names: list[str]) -> list[str]:
        paths = (
            Path(folder, name) for name in names if name not in macros and not re.match("build.script.", name)
        )
        return [path.name for path in paths if path.is_file() and path.suffix != ".o" and is_linked(path)]

    shutil.copytree(earlier, build, symlinks=True, ignore=linked)
    CompilerWrappers(build).take_records(CompilerWrappers(earlier))


def _setup(build: Path) -> _Setup:
    return msgspec.json.decode((CompilerWrappers(build).home / "setup.json").read_bytes(), type=_Setup)
