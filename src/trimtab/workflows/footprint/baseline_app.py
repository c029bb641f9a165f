"""Builds trimtab's own baseline app with the very commands that built the user's app."""

import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from trimtab.base.errors import BuildError, ToolMissingError
from trimtab.base.model.graph import Target
from trimtab.base.process.run import run
from trimtab.base.store.files import empty_folder
from trimtab.build.build import Built
from trimtab.build.project import Project
from trimtab.systems.builder import BUILD_ENVIRONMENT
from trimtab.toolchain.compiler import find_compilers

SOURCES = {"c": "baseline.c", "c++": "baseline.cpp"}

# What brings in the app's own code and libraries, or names its files and symbols.
_APPS_OWN = re.compile(
    r"-l.*|@.*|[^-].*\.(?:o|obj|a|so[.\d]*)|-Wl,.*\.(?:o|a|so[.\d]*)(?:,.*)?|-fprofile-use.*"
    r"|-Wl,(?:-l|-rpath|-Map|--dependency-file|--version-script|--dynamic-list|--require-defined|-soname).*"
)
_WITH_APPS_OPERAND = ("-o", "-include", "-imacros", "-x", "-u")


def build_baseline(project: Project, built: Built, app: Target, language: str) -> Path:
    """Gives the file as it would ship, with its debug symbols beside it."""
    build = built.build
    folder, log = empty_folder(build.folder / "baseline-app"), build.new_log("baseline-app")
    source, linked, shipped = SOURCES[language], folder / "linked", folder / "baseline"
    shutil.copyfile(Path(__file__).with_name("baselines") / source, folder / source)
    driver, link = _driver(build.graph.compilers, language), build.builder.link_command(build.path, app)
    group = next(iter([*app.compiles, *build.scoped_compiles]), None)
    same_language = group and group.sources[0].endswith(".c") == (language == "c")
    flags = [each for each in (group.arguments if group else ()) if same_language or each[:5] != "-std="]
    first = next(number for number, word in enumerate(link.arguments) if word.startswith("-"))
    command = [
        driver,
        *_shared(flags),
        *_shared(link.arguments[first:]),
        "-w",
        f"-ffile-prefix-map={folder}/=",
    ]
    result = run(
        [*map(str, command), folder / source, "-o", linked], cwd=link.cwd, env=BUILD_ENVIRONMENT, log=log
    )
    if not result.ok:
        raise BuildError(
            f"The baseline app doesn't build with the flags of {app.name}: {result.complaint}",
            "Name a target of your own as 'baseline' under [footprint].",
            log,
        )
    built.stripper(project).ship(linked, shipped, log, strip=project.config.project.strip)
    return shipped


def _driver(compilers: Sequence[Path], language: str) -> Path:
    c, cxx = find_compilers(str(compilers[0]))
    if language == "c":
        return c
    if not (found := compilers[-1] if len(compilers) > 1 else cxx):
        raise ToolMissingError(f"No C++ compiler lies beside {c}.", 'Install one, or set baseline = "c".')
    return found


def _shared(arguments: Sequence[str]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        if word in _WITH_APPS_OPERAND:
            next(words, None)
        elif word in ("-Xclang", "-Xlinker"):
            operand = next(words, "")
            if operand.startswith("-include"):  # a precompiled header: -Xclang -include -Xclang FILE
                next(words, None), next(words, None)
            elif operand != "-emit-pch" and not _APPS_OWN.fullmatch(f"-Wl,{operand}"):
                yield from (word, operand)
        elif not _APPS_OWN.fullmatch(word):
            yield word
