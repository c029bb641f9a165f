"""Inspects a project, and gives the config that fits it: as a file for `init`, or at once for a run."""

import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.config.load import Config, config_of
from trimtab.base.config.parse import parse_table
from trimtab.base.config.schema import ConfigFile
from trimtab.base.errors import BuildError, InputError
from trimtab.base.model.profile import BASELINE
from trimtab.base.model.progress import Progress, Within
from trimtab.base.model.survey import Survey
from trimtab.base.store.files import write_atomically
from trimtab.base.store.names import relative_name
from trimtab.base.store.places import default_workdir
from trimtab.base.store.workdir import open_workdir
from trimtab.build.folder import BuildFolder
from trimtab.build.project import CONFIGURE_ONLY, open_project
from trimtab.systems.registry import systems_in
from trimtab.workflows.init.draft import draft
from trimtab.workflows.init.inspection import ProjectInspection
from trimtab.workflows.init.layout import find_layout


@dataclass(frozen=True)
class InitOptions:
    system: str | None = None
    compiler: str | None = None
    options: Sequence[str] = ()
    workdir: Path | None = None


def init(
    folder: Path, path: Path, asked: InitOptions, progress: Progress, *, force: bool, write: bool
) -> Survey:
    """The project is in `folder`, and its config goes to `path`."""
    if write and os.path.lexists(path) and not force:
        raise InputError(
            f"{path} exists already.", "--dry-run shows what init finds, and --force replaces it."
        )
    if not path.parent.is_dir() or (write and not os.access(path.parent, os.W_OK)):
        raise InputError(
            f"Can't write {path}.", "Name a file in a folder that you may write to, with --config."
        )
    found = survey(folder, path, asked, progress)
    if write:
        write_atomically(path, found.text.encode())
        found.written = True
    return found


def inferred_config(path: Path, asked: InitOptions, progress: Progress) -> Config:
    """What `init` would write to `path`."""
    return _drafted(survey(path.parent, path, asked, progress).text, path)


def _drafted(text: str, path: Path) -> Config:
    return config_of(parse_table(path, "", tomllib.loads(text), ConfigFile), path)


def survey(folder: Path, path: Path, asked: InitOptions, progress: Progress) -> Survey:
    folder, home = folder.resolve(), path.parent.resolve()
    layout = find_layout(folder, asked.system)
    found = Survey(
        project=folder.name,
        system=layout.system.name,
        source=relative_name(folder / layout.source, home),
        compiler=asked.compiler,
        configure=[*layout.options, *asked.options],
        config=str(path),
    )
    workdir = asked.workdir or default_workdir(home)
    inspection = ProjectInspection(found, path, workdir, progress, _has_no_baseline(workdir))
    try:
        assert layout.system.inspector  # every system that has marks has one
        layout.system.inspector(inspection)
    except BuildError as error:
        hint = "Install what it lacks, or give the options that you build it with: trimtab init -- OPTION..."
        if others := [each for each in systems_in(folder / layout.source) if each != layout.system]:
            hint += f" Or use its other build: trimtab init --system {others[0].name}"
        raise BuildError(error.message, hint, error.log) from None
    if not found.artifacts and not layout.system.builder.installs_for_python:
        found.warnings.append(
            "It builds no program or library with these options, so there is nothing to weigh."
        )
    for warning in found.warnings:
        progress.warn(warning)
    found.text = draft(found)
    if inspection.is_first and layout.system.builder.has_graph_before_build and found.artifacts:
        # With the targets that it chose, so that the next command finds the baseline configured.
        with open_project(_drafted(found.text, path), workdir, Within(progress), mode=CONFIGURE_ONLY):
            pass
    return found


def _has_no_baseline(workdir: Path) -> bool:
    with open_workdir(workdir) as opened:
        return not BuildFolder(opened.profile(BASELINE)).path.exists()
