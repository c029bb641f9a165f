"""Configures and compiles one build folder, as far as its inputs have changed."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from trimtab.base.errors import BuildError
from trimtab.base.model.builds import Stage
from trimtab.base.model.graph import BuildGraph, Scope
from trimtab.base.model.profile import BASELINE, Flags
from trimtab.base.store.files import digest, remove_folder, write_atomically
from trimtab.build.folder import Build, BuildFolder
from trimtab.build.inputs import EVERYTHING
from trimtab.build.journal import BuildInputs, BuildState, Journal
from trimtab.build.reuse import donors, earlier_build, take_objects
from trimtab.systems.builder import Builder, BuildRequest
from trimtab.toolchain.arguments import chosen_linker
from trimtab.toolchain.compiler import compiler_stamp
from trimtab.toolchain.diagnostics import fatal_warning_hint
from trimtab.toolchain.programs import stamp, which

REUSED_LOG = "reused"  # what the compiler said of the objects that were taken from another build


@dataclass(frozen=True)
class CompileStage:
    """A change of code or compile flags starts from an empty folder, so build times are of whole builds."""

    journal: Journal
    builder: Builder
    request: BuildRequest  # its scope is a guess: the real one is known only once it is configured
    tools: str  # a key for all that makes objects differ, other than the request and the files that are read
    find_scope: Callable[[BuildGraph], Scope]
    copy: Path | None
    incremental: bool = False  # a change of code keeps the objects that it doesn't touch

    def configure(self) -> tuple[Build, bool]:
        """Also says whether it was configured so already."""
        found, key = self.journal.load(), self._key
        if not (found and found[0].key == key and _is_current(found[0])):
            return self._start_over(), False
        state, inputs = found
        if changes := self.journal.checker.changes(inputs):
            can_update = self.incremental and not (inputs.source or changes & {EVERYTHING, *inputs.general})
            return self._update(state, inputs, changes) if can_update else self._start_over(), False
        foresees = self.builder.has_graph_before_build
        if not (foresees or state.fingerprint):
            return self._build(state, self._no_graph), True
        if not foresees:  # it looks for the linked files, and one may be on its way aside
            self._place.hold({})
        graph = self.builder.graph(self._place.path)
        scope = self.find_scope(graph)
        if not (foresees or self.request.scope.inside):
            state.scope = scope  # with no guess, its flags went everywhere
            self.journal.save(state)
        if scope == state.scope:
            return replace(self._build(state, graph), was_watched=not inputs.source), True
        if foresees and not state.relinked_from:  # it sees for itself which commands a new scope changes
            state.scope = scope
            return self._update(state, inputs, set()), False
        return self._start_over(), False

    def compile(
        self, build: Build, targets: Sequence[str], name: str, *, retry: bool = True
    ) -> tuple[Build, Stage]:
        """After Ctrl-C, a build carries on from the objects that it finished."""
        build.hold({})
        state, log, started = self.journal.state(), build.log("build"), time.perf_counter()
        if not state:
            return self.compile(self._start_over(), targets, name)
        if state.targets != tuple(targets):  # the further targets add to the build's time
            state.targets, state.fingerprint = tuple(targets), None
            while state.test_outputs:  # whichever of them belong to this build are made again
                Path(state.test_outputs.pop()).unlink(missing_ok=True)
        try:
            with self.journal.writing(self.copy):
                result = self.builder.compile(build.path, targets, log)
                if (
                    result.ok
                    and self.builder.has_graph_before_build
                    and (files := _unbuilt_files(build, targets))
                ):
                    result = self.builder.compile(build.path, files, log)
        finally:
            if state.fingerprint is None:
                state.seconds += time.perf_counter() - started
                self.journal.save(state)
        if not result.ok:
            is_baseline = build.folder.name == BASELINE
            hint = None if is_baseline else fatal_warning_hint(log.read_text(errors="replace"))
            raise BuildError(f"It does not build: {result.complaint}", hint, log)
        remove_folder(earlier_build(build))
        graph, guess = build.graph, state.scope
        if not self.builder.has_graph_before_build:
            graph = self.builder.graph(build.path)
            state.scope, state.compilers = self.find_scope(graph), _stamps(graph.compilers)
        if retry and guess.files and not state.scope.is_within(guess):  # a profile's options may add files
            again = replace(self, request=replace(self.request, scope=state.scope))
            return again.compile(again._start_over(), targets, name, retry=False)
        made = self._build(state, graph)
        fingerprint = made.digest_outputs(
            graph.closure(targets or state.scope.inside) & {*made.main_outputs()}
        )
        cached, state.fingerprint = fingerprint == state.fingerprint, fingerprint
        self.journal.save(state)
        return self._build(state, graph), Stage(
            name, max(state.seconds, state.least_seconds), cached, str(log)
        )

    @property
    def _place(self) -> BuildFolder:
        return self.journal.place

    @property
    def _no_graph(self) -> BuildGraph:
        return BuildGraph.unbuilt(self.request.source, self._place.path)

    @property
    def _compile_key(self) -> str:
        flags, here = self.request.flags, str(self._place.path)
        compile = [each.replace(here, "") for each in (*flags.compile, "", *flags.excluded_compile)]
        return digest(
            replace(self.request, build=Path(), flags=Flags(), scope=Scope(), goals=()), compile, self.tools
        )

    @property
    def _key(self) -> str:
        return digest(replace(self.request, scope=Scope()), _linker_stamps(self.request), self.tools)

    def _build(self, state: BuildState, graph: BuildGraph) -> Build:
        known = (state.fingerprint, state.is_whole, state.relinked_from)
        build = Build(self._place.folder, self.builder, graph, state.scope, self.copy, *known)
        return replace(build, test_outputs=frozenset(Path(each).resolve() for each in state.test_outputs))

    def _start_over(self) -> Build:
        place, request, inputs = self._place, self.request, BuildInputs()
        state = BuildState(self._compile_key, self._key, {}, request.scope, 0.0)
        can_reuse = self.builder.can_relink and not self.incremental
        found = donors(self.journal, state.compile_key) if can_reuse else ()
        donor, said = next((each for each in found if _is_current(each.state)), None), b""
        self.journal.forget()
        if donor:
            earlier, inputs = take_objects(donor, place, self.builder)
            request = replace(request, earlier=earlier)
            state.relinked_from, state.is_whole = donor.place.folder.name, donor.state.is_whole
            state.least_seconds = max(donor.state.seconds, donor.state.least_seconds)
            said = b"".join(
                log.read_bytes() for log in map(donor.place.log, (REUSED_LOG, "build")) if log.exists()
            )
        remove_folder(place.path)
        remove_folder(place.set_aside)
        place.new_log(REUSED_LOG)
        if said:
            write_atomically(place.log(REUSED_LOG), said)
        place.new_log("build")
        return self._configure(state, inputs, request)

    def _update(self, state: BuildState, inputs: BuildInputs, changes: set[str]) -> Build:
        """The build system doesn't know all that a command reads, such as a linker's version script."""
        self.journal.forget()
        self._place.hold({})
        for output in [each for each, read in inputs.by_output.items() if read & changes]:
            Path(output).unlink(missing_ok=True)
            del inputs.by_output[output]
        for marks in (inputs.contents, inputs.kinds, inputs.listings):
            for path in changes:
                marks.pop(path, None)
        if changes:
            self.builder.forget_configuration(self._place.path)
            self._place.new_log("build")
            state.seconds = 0.0
        state.is_whole &= not (changes or state.fingerprint)  # one that is only configured loses nothing
        state.fingerprint, state.targets = None, None
        return self._configure(state, inputs, replace(self.request, scope=state.scope))

    def _configure(self, state: BuildState, inputs: BuildInputs, request: BuildRequest) -> Build:
        place, graph = self._place, self._no_graph
        compilers: Iterable[Path] = filter(None, [request.c_compiler])
        with self.journal.tracer.tracing() as trace:
            state.seconds += self.builder.configure(request, place.log("build"))
            if self.builder.has_graph_before_build:
                graph = self.builder.graph(place.path)
                state.scope, compilers = self.find_scope(graph), graph.compilers
            if state.scope != request.scope:
                self.builder.configure(replace(request, scope=state.scope), place.log("build"))
                graph = self.builder.graph(place.path)
        self.journal.checker.add(inputs, trace, copy=self.copy)
        state.compilers, state.outputs = _stamps(compilers), _remove_stale_outputs(graph, state.outputs)
        self.journal.save_inputs(inputs)
        self.journal.save(state)
        return self._build(state, graph)


def _remove_stale_outputs(graph: BuildGraph, earlier: list[str]) -> list[str]:
    """Those that no target makes now, and those that `_unbuilt_files` must see missing. Gives today's."""
    outputs = {name: str(each.output) for name, each in graph.targets.items() if each.output}
    files = set(outputs.values())
    shadowed = [
        path for name, path in outputs.items() if (own := str(graph.build / name)) in files and own != path
    ]
    for path in map(Path, [*shadowed, *set(earlier) - files]):
        if path.is_relative_to(graph.build):
            path.unlink(missing_ok=True)
    return sorted(files)


def _unbuilt_files(build: Build, targets: Sequence[str]) -> list[str]:
    """To Ninja, a target's name can stand for another target's file of that name."""
    outputs = filter(None, (build.graph.targets[name].output for name in targets))
    return [os.path.relpath(path, build.path) for path in outputs if not path.exists()]


def _linker_stamps(request: BuildRequest) -> list[str]:
    """A profile's own linker is upgraded apart from the compiler, which looks beside itself and on PATH."""
    if not (linker := chosen_linker(request.flags.link)):
        return []
    name, compiler = f"ld.{linker}", request.c_compiler
    return [stamp(which(name)), stamp(compiler.resolve().with_name(name) if compiler else None)]


def _is_current(state: BuildState) -> bool:
    return state.compilers == _stamps(map(Path, state.compilers))


def _stamps(compilers: Iterable[Path]) -> dict[str, str]:
    return {str(path): compiler_stamp(path) for path in compilers}
