"""The features and packages that a configure script lists."""

import re
from collections.abc import Iterator, Sequence

from trimtab.base.model.graph import BuildGraph
from trimtab.base.process.query import query
from trimtab.systems.builder import BUILD_ENVIRONMENT
from trimtab.systems.switches import Switch

_LISTED = re.compile(
    r"(?m)^ {1,4}--(enable|disable|with|without)-([a-z0-9][\w+.-]*)(?![\w=+.-])(.*(?:\n {6,}.*)*)"
)
_OPPOSITE = {"enable": "disable", "disable": "enable", "with": "without", "without": "with"}
# Autoconf, Automake and libtool give these to every project.
_GENERIC = re.compile(
    r"option-checking|silent-rules|dependency-tracking|maintainer-mode|libtool-lock|fast-install|shared|static"
    r"|largefile|year2038|pic|gnu-ld|aix-soname|sysroot|rpath"
)


def configure_switches(graph: BuildGraph, options: Sequence[str]) -> Iterator[Switch]:
    """Its help lists the opposite of each default, unless it says that the default is yes."""
    if not (graph.build / "configure").is_file():
        return
    text = query(["sh", "./configure", "--help"], graph.build, BUILD_ENVIRONMENT).output.decode(
        errors="replace"
    )
    seen = set()
    for verb, name, about in _LISTED.findall(text):
        on, off = (verb, _OPPOSITE[verb]) if verb in ("enable", "with") else (_OPPOSITE[verb], verb)
        if _GENERIC.fullmatch(name) or (on, name) in seen:
            continue
        seen.add((on, name))
        is_on = verb == off or bool(
            re.search(r"default\W+(is\W+)?(yes|auto|check|on|enabled)\b", about, re.IGNORECASE)
        )
        for word in options:
            if (given := word.partition("="))[0] in (f"--{on}-{name}", f"--{off}-{name}"):
                is_on = given[0] == f"--{on}-{name}" and given[2] != "no"
        yield Switch(name, is_on, (f"--{off if is_on else on}-{name}",))
