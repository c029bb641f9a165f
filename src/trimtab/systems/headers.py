"""Finds the targets outside a scope that see its headers, and so must see them with the same macros."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from trimtab.base.model.graph import BuildGraph, CompileGroup, reachable

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*(?:include|import)[ \t]*["<]([^">\n]+)', re.MULTILINE)
_FOLDER_OPTION = re.compile(r"(?:-I|-isystem|-iquote|-idirafter)(.*)")


def includers(graph: BuildGraph, inside: Collection[str]) -> tuple[str, ...]:
    """Those that link the scope's code, and those that only include its headers, as a plugin does."""
    scanner = _HeaderScanner(graph)
    found = graph.dependents(inside)
    if others := [name for name, each in graph.targets.items() if each.compiles and name not in found]:
        headers = set().union(*map(scanner.files_of, inside))
        found.update(name for name in others if headers & scanner.files_of(name))
    return tuple(sorted(name for name in found.difference(inside) if graph.targets[name].compiles))


class _HeaderScanner:
    """It reads #include lines whatever #if surrounds them, so it errs towards too many."""

    def __init__(self, graph: BuildGraph) -> None:
        self._graph = graph
        self._own = (f"{graph.source}{os.sep}", f"{graph.build}{os.sep}")
        self._is_file, self._names = cache(os.path.isfile), cache(_included_names)
        self._included = cache(self._resolve)

    def files_of(self, target: str) -> set[str]:
        """The project's headers that it reads. Another target's source file counts, if it is included."""
        return set().union(*map(self._files_of_group, self._graph.targets[target].compiles))

    def _files_of_group(self, group: CompileGroup) -> set[str]:
        folders = tuple(
            each for each in self._absolute(_folders(group)) if f"{each}{os.sep}".startswith(self._own)
        )
        return reachable(self._absolute(group.sources), lambda file: self._included(file, folders))

    def _absolute(self, paths: Iterable[str]) -> list[str]:
        graph = self._graph
        return [os.path.normpath(graph.source / each.replace("{build}", str(graph.build))) for each in paths]

    def _resolve(self, file: str, folders: tuple[str, ...]) -> list[str]:
        found: list[str] = []
        for name in self._names(file):
            places = (
                os.path.normpath(os.path.join(each, name)) for each in (os.path.dirname(file), *folders)
            )
            found += filter(None, [next(filter(self._is_file, places), None)])
        return found


def _folders(group: CompileGroup) -> Iterator[str]:
    yield from group.includes
    words = iter(group.arguments)
    for word in words:
        if option := _FOLDER_OPTION.fullmatch(word):
            yield option[1] or next(words, "")


def _included_names(file: str) -> list[str]:
    try:
        return [os.fsdecode(each) for each in _INCLUDE.findall(Path(file).read_bytes())]
    except OSError:  # the build has yet to generate it
        return []
