"""What an earlier adoption left in the project, and where the files go this time."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.build.project import Project
from trimtab.systems.adoption.patch import read_text
from trimtab.systems.adoption.project import PAGE, Placement
from trimtab.systems.adoption.stamps import Stamp, read_stamp
from trimtab.systems.registry import SYSTEMS


@dataclass(frozen=True)
class EarlierAdoption:
    profiles: list[str] = field(default_factory=list)
    left_out: tuple[str, ...] = ()  # as rejected
    extends: str | None = None
    folder: str | None = None
    docs: str | None = None


def earlier_adoption(project: Project) -> EarlierAdoption:
    """The page is the only stamped file of some writers."""
    folder, main = _stamped(project, SYSTEMS[project.builder.system].writer.main_file)
    docs, page = _stamped(project, PAGE)
    if not (stamp := main or page):
        return EarlierAdoption()
    names = [*(main.profiles if main else ()), *(page.profiles if page else ())]
    known = [name for name in dict.fromkeys(names) if name in project.config.profiles]
    return EarlierAdoption(known, stamp.left_out, stamp.extends, folder, docs)


def placement(project: Project, earlier: EarlierAdoption, into: Path | None, docs: Path | None) -> Placement:
    source = project.config.source
    usual_docs = "doc" if (source / "doc").is_dir() and not (source / "docs").is_dir() else "docs"
    usual = SYSTEMS[project.builder.system].writer.usual_folder
    return Placement(
        _folder(source, "--into", into, earlier.folder, usual),
        _folder(source, "--docs", docs, earlier.docs, usual_docs),
    )


def _folder(source: Path, flag: str, given: Path | None, earlier: str | None, usual: str) -> str:
    if given is None:
        return usual if earlier is None else earlier
    if not (path := (source / given).resolve()).is_relative_to(source):
        raise InputError(f"{flag} {given} is outside the project.", f"Name a folder within {source}.")
    folder = "" if path == source else path.relative_to(source).as_posix()
    if not all(sign.isalnum() or sign in "/._+-" for sign in folder):
        raise InputError(f"Not every build file can name {folder}.", "Use letters, digits and ._+- alone.")
    if earlier not in (None, folder):
        raise InputError(
            f"{flag} names {given}, but an earlier adoption is in {earlier or 'the top folder'}.",
            f"Leave {flag} out, or first remove those files and the lines that name them.",
        )
    return folder


def _stamped(project: Project, name: str) -> tuple[str | None, Stamp | None]:
    """With the folder that holds it. A vendored project's file is stamped for another top folder."""
    paths = (f"/{Path(each).as_posix()}" for each in project.sources.files)
    usual = (SYSTEMS[project.builder.system].writer.usual_folder, "doc", "docs")
    for folder in (each.removesuffix(name).strip("/") for each in paths if each.endswith(f"/{name}")):
        path = posixpath.join(folder, name)
        stamp = read_stamp(read_text(project.config.source / path) or "")
        if stamp and (stamp.path == path if stamp.path else folder in usual):
            return folder, stamp
    return None, None
