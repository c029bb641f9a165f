"""A config's scope as the adopted module finds it again, in a project that has since gained targets."""

import fnmatch
import re
from typing import NamedTuple

from trimtab.base.config.targets import as_path_pattern, is_glob, scope_roots
from trimtab.systems.adoption.project import AdoptedProject
from trimtab.systems.headers import includers


class ScopePatterns(NamedTuple):
    names: list[str]
    name_pattern: str  # CMake's regular expressions; empty for none
    folder_pattern: str  # for the folder that defines a target, with a closing slash
    includers: list[str]  # they include the scope's headers, and no link shows it

    @property
    def is_whole(self) -> bool:
        return not (self.names or self.name_pattern or self.folder_pattern)


def scope_patterns(project: AdoptedProject) -> ScopePatterns:
    config, graph = project.config, project.graph
    if not (roots := scope_roots(config, graph)):
        return ScopePatterns([], "", "", [])
    given = [each for each in config.project.scope or config.project.targets if each not in graph.targets]
    paths = (as_path_pattern(each, config.source) for each in given) if config.project.scope else ()
    folders, globs = [*filter(None, paths)], [each for each in given if is_glob(each) and "/" not in each]

    def is_found(name: str) -> bool:
        folder = f"{graph.targets[name].folder or '.'}/"
        pairs = [*((name, each) for each in globs), *((folder, each) for each in folders)]
        return any(fnmatch.fnmatchcase(*pair) for pair in pairs)

    inside = graph.scope(roots).inside
    has_macros = any(each.sets_macros for each in project.offered)
    unlinked = set(includers(graph, inside) if has_macros else ()) - graph.dependents(inside)
    return ScopePatterns(
        [name for name in roots if not is_found(name)], _regex(globs), _regex(folders), sorted(unlinked)
    )


def _regex(globs: list[str]) -> str:
    def piece(found: re.Match[str]) -> str:
        text = found[0]
        if len(text) > 1:
            return text.replace("[!", "[^", 1)
        return {"*": ".*", "?": "."}.get(text, f"\\{text}")

    either = "|".join(re.sub(r"\[[^\]]+\]|[^\w/-]", piece, each) for each in globs)
    return f"^({either})$" if globs else ""
