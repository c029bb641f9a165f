"""The variables by which a plain makefile turns LTO, PGO or a size build on."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from trimtab.systems.adoption.own_options import IS_OFF, OwnOption, purpose_of

_READ_BY_MAKE = ("GNUmakefile", "makefile", "Makefile")  # in Make's own order
_INCLUDE = re.compile(r"^[ \t]*[-s]?include[ \t]+([^$#\n]+)$", re.MULTILINE)
_CONDITION = re.compile(
    r"""^[ \t]*(?:else[ \t]+)?if(?:n?def[ \t]+(?P<defined>\w+)
        |n?eq[ \t(]+["']?\$[({](?P<left>\w+)[)}]["']?[ \t,]+["']?(?P<right>\w*)
        |n?eq[ \t(]+["']?(?P<value>\w*)["']?[ \t,]+["']?\$[({](?P<name>\w+)[)}])""",
    re.MULTILINE | re.VERBOSE,
)


def optimisation_variables(source: Path, options: Sequence[str]) -> Iterator[OwnOption]:
    """Those that a conditional tests, and that neither the makefile nor the project's options turn on."""
    text, values = _makefile_text(source), dict[str, list[str]]()
    for found in _CONDITION.finditer(text):
        value = found["right"] or found["value"] or ""
        tested = values.setdefault(found["defined"] or found["left"] or found["name"], [])
        tested += [] if IS_OFF.fullmatch(value) or value in tested else [value]
    given = dict(word.split("=", 1) for word in options if "=" in word)
    for name, tested in values.items():
        default = re.search(rf"^(?:export +)?{name}[ \t]*[:?]*=[ \t]*(\w*)", text, re.MULTILINE)
        current = given.get(name, default[1] if default else "")
        if (purpose := purpose_of(name)) and purpose != "profile" and IS_OFF.fullmatch(current):
            named = {f"own-{each}": (f"{name}={each}",) for each in tested}
            yield OwnOption(name, purpose, named if tested[1:] else {"own": (f"{name}={[*tested, 1][0]}",)})


def _makefile_text(source: Path) -> str:
    """With the files that it includes by name."""
    tops = [source / name for name in _READ_BY_MAKE if (source / name).is_file()]
    text = tops[0].read_text(errors="replace") if tops else ""
    included = (source / name for line in _INCLUDE.findall(text) for name in line.split())
    return "\n".join([text, *(each.read_text(errors="replace") for each in included if each.is_file())])
