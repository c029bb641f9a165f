"""The targets that a config names: by their names, by globs, and in `scope` by folders too."""

import glob
import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from trimtab.base.config.load import EVERY_TARGET, Config
from trimtab.base.errors import InputError, some_of
from trimtab.base.model.graph import BuildGraph, Target

_NEAREST = 3


def is_glob(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def goals(names: tuple[str, ...]) -> tuple[str, ...]:
    """What to ask of a build whose targets are not known yet. None at all stands for the default ones."""
    return () if EVERY_TARGET in names or any(map(is_glob, names)) else names


def named_targets(config: Config, graph: BuildGraph) -> tuple[str, ...]:
    """None at all stands for the project's default targets."""
    names = config.project.targets
    found = _expanded(names, graph, "'targets' under [project]")
    return () if EVERY_TARGET in names else found


def targets_for_tests(config: Config, graph: BuildGraph) -> tuple[str, ...]:
    names = config.tests.targets
    if graph.by_file:  # it holds only what the main build made, and the tests come later
        return goals(names) or (EVERY_TARGET,) * bool(names)
    return (EVERY_TARGET,) * (EVERY_TARGET in names) + _expanded(names, graph, "'targets' under [tests]")


def scope_roots(config: Config, graph: BuildGraph) -> tuple[str, ...]:
    """None at all stands for every target."""
    names, named = config.project.scope, named_targets(config, graph)
    found = _expanded(names, graph, "'scope' under [project]", config.source)
    return () if EVERY_TARGET in names else found or named


def as_path_pattern(name: str, source: Path) -> str | None:
    """The glob for the paths, relative to the source, that an entry of `scope` stands for."""
    path = Path(name)
    plain = (path.relative_to(source) if path.is_relative_to(source) else path).as_posix()
    if (source / path).is_dir():
        return "*" if plain == "." else f"{glob.escape(plain)}/*"
    return plain + "/*" * name.endswith("/") if is_glob(name) and "/" in name else None


def _expanded(
    names: Iterable[str], graph: BuildGraph, key: str, source: Path | None = None
) -> tuple[str, ...]:
    found: list[str] = []
    for name in (each for each in names if each != EVERY_TARGET):
        matched = [name] if name in graph.targets else _matching(name, graph, source)
        if not matched:
            what = "matches no target" if is_glob(name) else "is no target of the project"
            what = "holds no target" if source and (source / name).is_dir() else what
            raise InputError(f"'{name}', in {key}, {what}.", _hint(name, graph))
        found += matched
    return tuple(dict.fromkeys(found))


def _matching(name: str, graph: BuildGraph, source: Path | None) -> list[str]:
    """A target that only runs a command, such as `format`, counts only where no other matches."""
    paths = as_path_pattern(name, source) if source else None

    def matches(target: Target) -> bool:
        by_name = is_glob(name) and any(fnmatchcase(each, name) for each in _names(target, graph))
        return by_name or bool(paths and any(fnmatchcase(each, paths) for each in _places(target, graph)))

    found = [each for each in graph.targets.values() if matches(each)]
    built = [each for each in found if each.kind != "other"]
    return sorted(each.name for each in (built or (found if is_glob(name) else [])))


def _names(target: Target, graph: BuildGraph) -> list[str]:
    if not (target.output and target.output.is_relative_to(graph.build)):
        return [target.name]
    return [target.name, target.output.name, target.output.relative_to(graph.build).as_posix()]


def _places(target: Target, graph: BuildGraph) -> list[str]:
    """The folder that defines it, and its source files."""
    files = [Path(graph.file_name(file)).as_posix() for file in target.sources]
    return [*([posixpath.join(target.folder, "")] if target.folder else []), *files]


def _hint(name: str, graph: BuildGraph) -> str:
    import difflib  # slow to import, and seldom needed

    for target in graph.targets.values():
        if name in _names(target, graph):
            return f"That file is built by '{target.name}'."
    word = name.strip("*?/").lower().replace("-", "_")
    # A large project qualifies its names, as iree_base_status_test for status_test.
    holding = sorted(
        (each for each in graph.targets if word and word in each.lower().replace("-", "_")), key=len
    )
    near = difflib.get_close_matches(word, graph.targets, n=_NEAREST)
    if nearest := [*dict.fromkeys([*near[:1], *holding, *near])][:_NEAREST]:
        return f"Did you mean {' or '.join(map(repr, nearest))}?"
    return f"Choose from: {some_of(sorted(graph.targets), 12)}."
