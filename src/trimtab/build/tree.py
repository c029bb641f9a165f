"""One build folder, kept for as long as its inputs stay the same."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from trimtab.base.errors import BuildError, DiskFullError, TrimtabError
from trimtab.base.model.builds import Stage
from trimtab.base.model.graph import BuildGraph, CompileGroup, Scope
from trimtab.base.store.files import digest, file_digest, fresh_copy, remove_folder
from trimtab.base.store.stages import StageCache
from trimtab.systems.builder import Builder, BuildRequest
from trimtab.toolchain.arguments import chosen_linker
from trimtab.toolchain.compiler import compiler_stamp
from trimtab.toolchain.programs import stamp, which


class _State(msgspec.Struct):
    compilers: dict[str, str]
    scope: Scope
    seconds: float
    targets: tuple[str, ...] = ()
    fingerprint: str | None = None  # of the linked files, once a build has finished
    whole: bool = True  # False if it started from another revision's objects


class _Lineage(msgspec.Struct):
    compilers: dict[str, str]
    scope: Scope
    outputs: list[str]


class Tree:
    """A change of code, flags or tools starts from an empty folder, so that build times are of whole
    builds. The build system is still asked each time, for inputs that only it knows of.
    """

    graph: BuildGraph
    _state: _State
    _key: str
    _start_over: Callable[[Scope], bool]

    def __init__(self, folder: Path, builder: Builder) -> None:
        self.folder = folder
        self.builder = builder
        self.build = folder / "build"
        self.stages = StageCache(folder / "stages")
        self._set_aside = folder / "linked"
        self._unsettled = folder / "writing"

    @property
    def scope(self) -> Scope:
        return self._state.scope

    @property
    def fingerprint(self) -> str | None:
        return self._state.fingerprint

    @property
    def is_whole(self) -> bool:
        return self._state.whole

    @property
    def scoped_compiles(self) -> list[CompileGroup]:
        """Without the files that the profile excludes."""
        groups = (group for name in self.scope.inside for group in self.graph.targets[name].compiles)
        return [group for group in groups if not set(group.sources) <= set(self.scope.excluded)]

    def log(self, stage: str) -> Path:
        return self.folder / "logs" / f"{stage}.log"

    def new_log(self, stage: str) -> Path:
        self.log(stage).unlink(missing_ok=True)
        return self.log(stage)

    def configure(
        self,
        request: BuildRequest,
        inputs: str,
        find_scope: Callable[[BuildGraph], Scope],
        tools: str | None = None,
    ) -> bool:
        """`request.scope` is a guess: the real one is known only once configured. Returns True if cached.

        With `tools`, a key for all the inputs but the code, a change of code alone keeps the objects.
        """
        self._forget_if_torn()
        asked = (replace(request, scope=Scope()), _linker_stamps(request))
        self._key = digest(asked, inputs)
        self._find_scope = find_scope
        self._start_over = lambda scope: self.configure(replace(request, scope=scope), inputs, find_scope)
        self.graph = BuildGraph.unbuilt(request.source, self.build)
        state = self.stages.load("build", self._key, _State)
        if state and self.build.is_dir() and state.compilers == _stamps(map(Path, state.compilers)):
            self._state = state
            if not (self.builder.has_graph_before_build or state.fingerprint):
                return True
            if (
                not self.builder.has_graph_before_build
            ):  # it looks for the linked files, and one may be on its way aside
                self.restore()
            self.graph = self.builder.graph(self.build)
            scope = find_scope(self.graph)
            if not (self.builder.has_graph_before_build or request.scope.inside):
                state.scope = scope  # with no guess, its flags went everywhere
            if scope == state.scope:
                return True
        self.stages.forget("build")
        lineage = digest(asked, tools)
        kept = self._clear(lineage if tools else None)
        request = replace(request, scope=kept.scope) if kept else request
        log = self.new_log("build")
        seconds = self.builder.configure(request, log)
        scope, compilers = request.scope, tuple(filter(None, [request.c_compiler]))
        if self.builder.has_graph_before_build:
            self.graph = self.builder.graph(self.build)
            scope, compilers = find_scope(self.graph), self.graph.compilers
        if scope != request.scope:
            self.builder.configure(replace(request, scope=scope), log)
            self.graph = self.builder.graph(self.build)
        self._state = _State(_stamps(compilers), scope, seconds, whole=not kept)
        if tools:
            outputs = self._remove_stale_outputs(kept.outputs if kept else [])
            self.stages.save("lineage", lineage, _Lineage(self._state.compilers, scope, outputs))
        self.stages.save("build", self._key, self._state)
        return False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surrounds a run of the build system, which would take a half-written file for a finished one.

        After Ctrl-C there is none, since its tools get the time to delete theirs.
        """
        self._unsettled.touch()
        try:
            yield
        except (KeyboardInterrupt, TrimtabError) as error:
            if not isinstance(error, DiskFullError):
                self._unsettled.unlink()
            raise
        self._unsettled.unlink()

    def _forget_if_torn(self) -> None:
        """If a kill or a full disk cut off `writing`, and it had written anything."""
        if self._unsettled.exists():
            since = self._unsettled.stat().st_mtime_ns
            files = (Path(parent, name) for parent, _, names in os.walk(self.build) for name in names)
            if any(path.lstat().st_mtime_ns >= since for path in files):
                self.stages.forget("build")
                self.stages.forget("lineage")
            self._unsettled.unlink()

    def _clear(self, lineage: str | None) -> _Lineage | None:
        """Gives the earlier build, if its objects stay."""
        kept = self.stages.load("lineage", lineage, _Lineage) if lineage else None
        if kept and self.build.is_dir() and kept.compilers == _stamps(map(Path, kept.compilers)):
            self.restore()
            self.builder.forget_configuration(self.build)
            return kept
        self.stages.forget("lineage")
        remove_folder(self.build)
        remove_folder(self._set_aside)
        return None

    def _remove_stale_outputs(self, earlier: list[str]) -> list[str]:
        """Those that no target makes now, and those that `_unbuilt_files` must see missing. Gives today's."""
        outputs = {name: str(each.output) for name, each in self.graph.targets.items() if each.output}
        files = set(outputs.values())
        shadowed = [
            path for name, path in outputs.items() if (own := str(self.build / name)) in files and own != path
        ]
        for path in map(Path, [*shadowed, *set(earlier) - files]):
            if path.is_relative_to(self.build):
                path.unlink(missing_ok=True)
        return sorted(files)

    def compile(self, targets: Sequence[str], name: str, *, may_start_over: bool = True) -> Stage:
        """After Ctrl-C, a build carries on from the objects that it finished."""
        self.restore()
        state, log, started = self._state, self.log("build"), time.perf_counter()
        if state.targets != tuple(targets):  # the further targets add to the build's time
            state.targets, state.fingerprint = tuple(targets), None
        try:
            with self.writing():
                result = self.builder.compile(self.build, targets, log)
                if (
                    result.ok
                    and self.builder.has_graph_before_build
                    and (shadowed := self._unbuilt_files(targets))
                ):
                    result = self.builder.compile(self.build, shadowed, log)
        finally:
            if state.fingerprint is None:
                state.seconds += time.perf_counter() - started
                self.stages.save("build", self._key, state)
        if not result.ok:
            raise BuildError(f"It does not build: {result.complaint}", log=log)
        if not self.builder.has_graph_before_build and not self._learn_scope() and may_start_over:
            self.stages.forget("build")
            self._start_over(state.scope)
            return self.compile(targets, name, may_start_over=False)
        fingerprint = self.digest_outputs(self.graph.closure(targets or self.scope.inside))
        cached, state.fingerprint = fingerprint == state.fingerprint, fingerprint
        self.stages.save("build", self._key, state)
        return Stage(name, state.seconds, cached, str(log))

    def _learn_scope(self) -> bool:
        """Says whether the flags went where they belong. A profile's options may have added files."""
        self.graph = self.builder.graph(self.build)
        state, guess = self._state, self._state.scope
        state.scope, state.compilers = self._find_scope(self.graph), _stamps(self.graph.compilers)
        is_covered = set(state.scope.files) <= set(guess.files) and set(state.scope.inside) <= set(
            guess.inside
        )
        return is_covered or not guess.files

    def _unbuilt_files(self, targets: Sequence[str]) -> list[str]:
        """To Ninja, a target's name can stand for another target's file of that name."""
        outputs = filter(None, (self.graph.targets[name].output for name in targets))
        return [os.path.relpath(path, self.build) for path in outputs if not path.exists()]

    @contextmanager
    def tampering(self) -> Iterator[None]:
        """For changes that the build system can't see. If they are cut off, the next run starts afresh."""
        self.stages.forget("build")
        yield
        self.stages.save("build", self._key, self._state)

    def linked_files(self, targets: Iterable[str]) -> dict[str, Path]:
        """The programs and shared libraries of `targets` that have been built."""
        found = (self.graph.targets[name] for name in sorted(targets))
        return {
            each.name: each.output.resolve()
            for each in found
            if each.is_linked and each.output and each.output.exists()
        }

    def digest_outputs(self, targets: Iterable[str]) -> str:
        return digest({name: file_digest(path) for name, path in self.linked_files(targets).items()})

    def substitute(self, replacements: dict[Path, Path]) -> None:
        """Puts other files where the linked ones were, so that tests and workloads run them.

        Each keeps the linked file's time, so the build system sees no change.
        """
        for path, replacement in replacements.items():
            original = self._set_aside / path.relative_to(self.build)
            if not original.exists():
                original.parent.mkdir(parents=True, exist_ok=True)
                path.replace(original)
            fresh_copy(replacement, path)
            os.utime(path, ns=(original.stat().st_atime_ns, original.stat().st_mtime_ns))

    def as_linked(self, path: Path) -> Path:
        """The linked file, wherever `substitute` has put it."""
        original = self._set_aside / path.relative_to(self.build) if path.is_relative_to(self.build) else path
        return original if original.exists() else path

    def restore(self) -> None:
        """Puts the linked files back."""
        for original in [path for path in self._set_aside.rglob("*") if path.is_file()]:
            original.replace(self.build / original.relative_to(self._set_aside))


def _linker_stamps(request: BuildRequest) -> list[str]:
    """A profile's own linker is upgraded apart from the compiler, which looks beside itself and on PATH."""
    if not (linker := chosen_linker(request.flags.link)):
        return []
    name, compiler = f"ld.{linker}", request.c_compiler
    return [stamp(which(name)), stamp(compiler.resolve().with_name(name) if compiler else None)]


def _stamps(compilers: Iterable[Path]) -> dict[str, str]:
    return {str(path): compiler_stamp(path) for path in compilers}
