"""Tells which samples fell in code that a profile's flags reach."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trimtab.base.model.graph import Target
from trimtab.base.model.share import PartKind
from trimtab.build.folder import Build
from trimtab.toolchain.elf import is_elf, link_identity

Place = tuple[PartKind, str | None]  # with the name of the program or library


class ScopedCode:
    """One file may hold both kinds of code, through static libraries. Its debug information parts them."""

    def __init__(self, build: Build, *, debug_info: bool) -> None:
        """`debug_info` says that all the scope was compiled with it, so that code with none is outside."""
        graph, scope = build.graph, build.scope
        self._inside, self._debug_info = set(scope.inside), debug_info
        scoped = [graph.targets[name] for name in scope.inside]
        self._sources = {os.path.realpath(graph.source / file) for each in scoped for file in each.sources}
        self._outputs = {each.output.name for each in scoped if each.output}
        self._known: dict[Path | str, tuple[Target, Path]] = {}  # by path, and by identity for copies
        for target in (*scoped, *(graph.targets[name] for name in scope.outside_linkers)):
            if target.is_linked and target.output and target.output.exists():
                path = target.output.resolve()
                self._known[path] = self._known[_identity(path) or path] = target, build.as_linked(path)

    def places(self, runs: Sequence[dict[str, Counter[int]]]) -> list[Counter[Place]]:
        """For each run's hits. Debug information is slow to read, so one look-up serves them all."""
        counts = [Counter[Place]() for _ in runs]
        for file in {file for hits in runs for file in hits}:
            offsets = sorted({offset for hits in runs for offset in hits.get(file, ())})
            kinds = dict(zip(offsets, self._kinds(Path(file), offsets), strict=True))
            for hits, found in zip(runs, counts, strict=True):
                for offset, count in hits.get(file, Counter()).items():
                    found[kinds[offset], Path(file).name or None] += count
        return counts

    def _kinds(self, ran: Path, offsets: list[int]) -> list[PartKind]:
        from trimtab.binary.locate import locate  # NumPy's threads must not run during timing

        if ran.name.endswith(" (deleted)"):  # it may have been a copy of anything
            return ["unknown"] * len(offsets)
        if not (found := self._known.get(ran) or self._known.get(_identity(ran) or "")):
            return ["unscoped"] * len(offsets)
        target, linked = found
        if self._debug_info and self._sources:
            described, sources = locate(ran, offsets, linked)
            if scoped := {each for each in described if os.path.realpath(each) in self._sources}:
                return ["scoped" if each in scoped else "unscoped" for each in sources]
        return ["scoped" if self._is_all_scoped(target) else "unknown"] * len(offsets)

    def _is_all_scoped(self, target: Target) -> bool:
        """As far as its link line shows. A graph that lists no sources doesn't list the archives either."""
        archives = {Path(word).name for word in target.link_arguments if word.endswith(".a")}
        return target.name in self._inside and (not self._sources or archives <= self._outputs)


def _identity(path: Path) -> str | None:
    return link_identity(path) if path.is_absolute() and path.is_file() and is_elf(path) else None
