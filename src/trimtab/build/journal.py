"""What is on record about a build folder: its state, what its tools read, and whether a run was cut off."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, field

from trimtab.base.errors import DiskFullError, TrimtabError
from trimtab.base.model.graph import Scope
from trimtab.build.folder import BuildFolder
from trimtab.build.inputs import ABSENT, InputChecker, Inputs
from trimtab.toolchain.tracer import Trace, Tracer

_DEPENDENCY_FILES = (".d", ".Tpo")


class BuildState(Struct):
    compile_key: str  # builds that share it can share objects
    key: str
    compilers: dict[str, str]
    scope: Scope
    seconds: float
    outputs: list[str] = []
    targets: tuple[str, ...] | None = ()  # None: what they stand for may have changed
    fingerprint: str | None = None  # of the linked files, once a build has finished
    is_whole: bool = True
    relinked_from: str | None = None
    least_seconds: float = 0.0  # what the objects that it took had cost
    test_outputs: list[str] = []  # the programs and libraries that were built only for the tests


class BuildInputs(Inputs):
    by_output: dict[str, set[str]] = field(default_factory=dict)  # the files that each was made from
    with_side_files: set[str] = field(default_factory=set)  # outputs whose command wrote more
    general: set[str] = field(default_factory=set)  # what the build step needed for no known output


@dataclass(frozen=True)
class Journal:
    place: BuildFolder
    checker: InputChecker
    tracer: Tracer

    def load(self) -> tuple[BuildState, BuildInputs] | None:
        """None too if a kill or a full disk cut off `writing`, and it had written anything."""
        if self._unsettled.exists():
            since = self._unsettled.stat().st_mtime_ns
            files = (Path(parent, name) for parent, _, names in os.walk(self.place.path) for name in names)
            if any(path.lstat().st_mtime_ns >= since for path in files):
                self.forget()
            self._unsettled.unlink()
        state = self.state()
        inputs = state and self.inputs()
        return (state, inputs) if state and inputs and self.place.path.is_dir() else None

    def state(self) -> BuildState | None:
        return self.place.stages.load("build", str(self.place.path), BuildState)

    def save(self, state: BuildState) -> None:
        self.place.stages.save("build", str(self.place.path), state)

    def save_inputs(self, inputs: BuildInputs) -> None:
        self.place.stages.save("inputs", str(self.place.path), inputs)

    def note_test_outputs(self, paths: Iterable[Path]) -> None:
        if (state := self.state()) and (new := set(map(str, paths)).difference(state.test_outputs)):
            state.test_outputs += sorted(new)
            self.save(state)

    def forget(self) -> None:
        self.place.stages.forget("build")

    @contextmanager
    def writing(self, copy: Path | None, *, watched: bool = True) -> Iterator[None]:
        """Surrounds a run of the build system, which would take a half-written file for a finished one.

        After Ctrl-C there is none, since its tools get the time to delete theirs.
        """
        self._unsettled.touch()
        try:
            with self.tracer.tracing(enabled=watched) as trace:
                yield
        except (KeyboardInterrupt, TrimtabError) as error:
            if not isinstance(error, DiskFullError):
                self._settle(trace if watched else None, copy)
            raise
        self._settle(trace if watched else None, copy)

    @contextmanager
    def tampering(self) -> Iterator[None]:
        """For changes that the build system can't see. If they are cut off, the next run starts afresh."""
        state = self.state()
        self.forget()
        yield
        if state:
            self.save(state)

    @property
    def _unsettled(self) -> Path:
        return self.place.folder / "writing"

    def inputs(self) -> BuildInputs | None:
        return self.place.stages.load("inputs", str(self.place.path), BuildInputs)

    def _settle(self, trace: Trace | None, copy: Path | None) -> None:
        if inputs := self.inputs():
            if trace:
                self.checker.add(inputs, trace, copy=copy)
                self._note_outputs(inputs, trace, copy)
            else:
                self.checker.add_similar(inputs)
            self.save_inputs(inputs)
        self._unsettled.unlink()

    def _note_outputs(self, inputs: BuildInputs, trace: Trace, copy: Path | None) -> None:
        named, inside = self.checker.named, f"{self.place.path}/"

        def with_originals(paths: set[str]) -> set[str]:
            found = set(map(named, paths))
            return found | set(filter(None, (self.checker.original(each, copy) for each in found)))

        for given, paths in trace.read.items():
            # The shell's -o names no output. An object is one, even if its compile failed.
            output = named(given) if given else ""
            if not (output.startswith(inside) and (os.path.isfile(output) or output.endswith(".o"))):
                inputs.general |= with_originals(paths) & (inputs.contents.keys() | inputs.listings.keys())
                continue
            written = {output, *map(named, trace.written.get(given, ()))}
            inputs.by_output.setdefault(output, set()).update(with_originals(paths) - written)
            others = (each for each in written - {output} if not each.endswith(_DEPENDENCY_FILES))
            if any(each.startswith(inside) and os.path.exists(each) for each in others):
                inputs.with_side_files.add(output)
        inputs.general |= {
            each for each in with_originals(trace.looked_for) if inputs.kinds.get(each) == ABSENT
        }
