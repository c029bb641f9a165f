"""Writes the CMake file that hands a profile's flags to the project."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from trimtab.systems.builder import BuildRequest
from trimtab.systems.cmake.cache import CONFIGURATIONS

_LOGIC = Path(__file__).with_name("inject.cmake")


def hook_setting(hook: str, include: Path) -> str:
    """An initial cache, which leaves a value that the user or a preset gave."""
    return f'set({hook} {_literal(include.as_posix())} CACHE FILEPATH "")\n'


def injection(request: BuildRequest, launcher: Path | None) -> str:
    flags, scope = request.flags, request.scope
    variables = {
        "INSIDE": ";".join(scope.inside),
        "OUTSIDE": ";".join(scope.outside_linkers),
        "COMPILE": _option_group(flags.compile),
        "LINK": _option_group(flags.link),
        "PROGRAM_LINK": _option_group([*flags.link, *flags.program_link]),
        "INCLUDERS": ";".join(scope.includers),
        "MACROS": _option_group(flags.macros),
        "CONFIGURATIONS": (request.build / CONFIGURATIONS).as_posix(),
        "LAUNCHES_INSIDE": "ON" if request.earlier else "",
        "LAUNCHER": str(launcher or ""),
        "OUTSIDE_LINK": _option_group(flags.outside_link),
        "EXCLUDED": ";".join(scope.excluded),
        "PARTIAL": ";".join(target for target, _ in scope.partial),
        "PARTIAL_COMPILE": _option_group(flags.excluded_compile),
        "FILE_COMPILE": ";".join(flag.replace(";", "\\;") for flag in flags.compile),
        **{f"FILES_{number}": ";".join(files) for number, (_, files) in enumerate(scope.partial)},
    }
    lines = [f"set(TRIMTAB_{name} {_literal(value)})\n" for name, value in variables.items()]
    return "".join(lines) + _LOGIC.read_text()


def _option_group(flags: Sequence[str]) -> str:
    """One SHELL: group. CMake drops a lone option that it has seen before, which could undo an override."""
    if not flags:
        return ""
    # CMake's splitter, unlike a shell, takes a backslash as an escape within single quotes too.
    words = (shlex.quote(flag).replace("\\", "\\\\") for flag in flags)
    return "SHELL:" + " ".join(words).replace(";", "\\;")


def _literal(text: str) -> str:
    fence = "="
    while f"]{fence}" in text:
        fence += "="
    return f"[{fence}[{text}]{fence}]"
