"""A profile's folder, and the finished build in it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.model.graph import BuildGraph, CompileGroup, ObjectFile, Scope
from trimtab.base.store.files import digest, file_digest, fresh_copy
from trimtab.base.store.stages import StageCache
from trimtab.systems.builder import Builder


@dataclass(frozen=True)
class BuildFolder:
    folder: Path

    @property
    def path(self) -> Path:
        """Where the build system works: a workload's {build}."""
        return self.folder / "build"

    @property
    def stages(self) -> StageCache:
        return StageCache(self.folder / "stages")

    @property
    def set_aside(self) -> Path:
        """Holds the linked files while others are in their place."""
        return self.folder / "linked"

    def log(self, stage: str) -> Path:
        return self.folder / "logs" / f"{stage}.log"

    def new_log(self, stage: str) -> Path:
        self.log(stage).unlink(missing_ok=True)
        return self.log(stage)

    def as_linked(self, path: Path) -> Path:
        """The linked file, wherever it is now."""
        original = self.set_aside / path.relative_to(self.path) if path.is_relative_to(self.path) else path
        return original if original.exists() else path

    def hold(self, files: Mapping[Path, Path]) -> None:
        """Puts these files where the linked ones were, so that tests and workloads run them, and no others.

        Each keeps the linked file's time, so the build system sees no change.
        """
        for original in [each for each in self.set_aside.rglob("*") if each.is_file()]:
            place = self.path / original.relative_to(self.set_aside)
            if place not in files:
                original.replace(place)
        for place, file in files.items():
            original = self.set_aside / place.relative_to(self.path)
            if not original.exists():
                original.parent.mkdir(parents=True, exist_ok=True)
                place.replace(original)
            fresh_copy(file, place)
            os.utime(place, ns=(original.stat().st_atime_ns, original.stat().st_mtime_ns))

    @contextmanager
    def holding(self, files: Mapping[Path, Path], then: Mapping[Path, Path] | None = None) -> Iterator[None]:
        try:
            self.hold(files)
            yield
        finally:
            self.hold(then or {})


@dataclass(frozen=True)
class Build(BuildFolder):
    builder: Builder
    graph: BuildGraph
    scope: Scope
    copy: Path | None = None  # of the source, if it is built from one
    fingerprint: str | None = None  # of its linked files. None while it is only configured.
    is_whole: bool = True  # False if its time is that of an update
    relinked_from: str | None = None  # the profile whose objects it took
    was_watched: bool = True  # False if it is kept from an earlier run, whose reads were not all seen
    test_outputs: frozenset[Path] = frozenset()  # real files that only a run of the tests has had built

    @property
    def scoped_compiles(self) -> list[CompileGroup]:
        """Without the files that the profile excludes."""
        groups = (group for name in self.scope.inside for group in self.graph.targets[name].compiles)
        return [group for group in groups if not set(group.sources) <= set(self.scope.excluded)]

    def scoped_objects(self) -> list[ObjectFile]:
        """Built or not, and with those of the files that the profile excludes."""
        objects = self.builder.object_files(self.path, self.graph)
        return [each for each in objects if each.target in self.scope.inside]

    def main_outputs(self) -> dict[str, Path]:
        """By target, what the build itself made. It is the same before and after the tests are built."""
        return {
            name: each.output
            for name, each in self.graph.targets.items()
            if each.output and each.output.exists() and each.output.resolve() not in self.test_outputs
        }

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
