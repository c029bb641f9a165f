"""Inspects a project, and gives the config that fits it: as a file for `init`, or at once for a run."""

import os
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from trimtab.builders.detect import systems_in
from trimtab.config.load import Config, config_of
from trimtab.config.parse import parse_table
from trimtab.config.schema import BuildSystem, ConfigFile
from trimtab.errors import BuildError, InputError
from trimtab.model.progress import Progress
from trimtab.model.survey import Survey
from trimtab.store.files import write_atomically
from trimtab.store.names import relative_name
from trimtab.store.places import default_workdir
from trimtab.survey.cargo import inspect_cargo
from trimtab.survey.cmake import inspect_cmake
from trimtab.survey.draft import draft
from trimtab.survey.layout import find_layout
from trimtab.survey.looking import Look
from trimtab.survey.make import inspect_make
from trimtab.survey.meson import inspect_meson
from trimtab.survey.wheel import inspect_wheel

_INSPECTORS: dict[BuildSystem, Callable[[Look], None]] = {
    "cmake": inspect_cmake,
    "meson": inspect_meson,
    "cargo": inspect_cargo,
    "wheel": inspect_wheel,
    "make": inspect_make,
}


@dataclass(frozen=True)
class Wishes:
    system: BuildSystem | None = None
    compiler: str | None = None
    options: Sequence[str] = ()
    workdir: Path | None = None


def init(folder: Path, path: Path, wishes: Wishes, progress: Progress, *, force: bool, write: bool) -> Survey:
    """The project is in `folder`, and its config goes to `path`."""
    if write and os.path.lexists(path) and not force:
        raise InputError(
            f"{path} exists already.", "--dry-run shows what init finds, and --force replaces it."
        )
    if not path.parent.is_dir() or (write and not os.access(path.parent, os.W_OK)):
        raise InputError(
            f"Can't write {path}.", "Name a file in a folder that you may write to, with --config."
        )
    found = survey(folder, path, wishes, progress)
    if write:
        write_atomically(path, found.text.encode())
        found.written = True
    return found


def inferred_config(path: Path, wishes: Wishes, progress: Progress) -> Config:
    """What `init` would write to `path`."""
    text = survey(path.parent, path, wishes, progress).text
    return config_of(parse_table(path, "", tomllib.loads(text), ConfigFile), path)


def survey(folder: Path, path: Path, wishes: Wishes, progress: Progress) -> Survey:
    folder, home = folder.resolve(), path.parent.resolve()
    layout = find_layout(folder, wishes.system)
    found = Survey(
        project=folder.name,
        system=layout.system,
        source=relative_name(folder / layout.source, home),
        compiler=wishes.compiler,
        configure=[*layout.options, *wishes.options],
        config=str(path),
    )
    try:
        _INSPECTORS[layout.system](Look(found, path, wishes.workdir or default_workdir(home), progress))
    except BuildError as error:
        hint = "Install what it lacks, or give the options that you build it with: trimtab init -- OPTION..."
        if others := [each for each in systems_in(folder / layout.source) if each != layout.system]:
            hint += f" Or use its other build: trimtab init --system {others[0]}"
        raise BuildError(error.message, hint, error.log) from None
    if not found.artifacts and layout.system != "wheel":
        found.warnings.append(
            "It builds no program or library with these options, so there is nothing to weigh."
        )
    for warning in found.warnings:
        progress.warn(warning)
    found.text = draft(found)
    return found
