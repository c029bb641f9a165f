"""Inspects a Meson project, through its introspection files."""

import os

import msgspec

from trimtab.builders.meson import MesonTarget, introspect
from trimtab.model.graph import TargetKind
from trimtab.model.survey import Candidate
from trimtab.pipeline.project import Project
from trimtab.store.names import relative_name
from trimtab.survey.looking import Look, Seen
from trimtab.survey.products import Product, without_version

_KINDS: dict[str, TargetKind] = {
    "executable": "executable",
    "shared library": "shared",
    "shared module": "shared",
    "static library": "static",
}


class _About(msgspec.Struct):
    descriptive_name: str


class _Run(msgspec.Struct):
    name: str
    cmd: list[str]


class _Option(msgspec.Struct):
    name: str
    section: str
    value: object


def inspect_meson(look: Look) -> None:
    look.inspect(_see, "meson")


def _see(project: Project) -> Seen:
    build, source = project.baseline.build, project.baseline.graph.source
    products = [
        Product(
            each.name,
            _KINDS[each.type],
            without_version(relative_name(each.filename[0], build)),
            installed=each.installed and not each.subproject,
            internal=bool(each.subproject),
        )
        for each in introspect(build, "targets", list[MesonTarget])
        if each.type in _KINDS
    ]
    switches = {
        each.name: f"-D{each.name}={'true' if each.value is False else 'enabled'}"
        for each in introspect(build, "buildoptions", list[_Option])
        if each.section == "user"
        and ":" not in each.name
        and (each.value is False or each.value == "disabled")
    }

    def portable(word: str) -> str:
        word = os.path.normpath(word) if os.path.isabs(word) else word
        return word.replace(str(build), "{build}").replace(str(source), "{source}")

    benchmarks = [
        Candidate(each.name, tuple(map(portable, each.cmd)))
        for each in introspect(build, "benchmarks", list[_Run])
    ]
    name = introspect(build, "projectinfo", _About).descriptive_name
    return Seen(name, products, len(introspect(build, "tests", list[_Run])), switches, tuple(benchmarks))
