"""Inspects a Meson project, through its introspection files."""

import os
from collections.abc import Iterator, Sequence

import msgspec

from trimtab.base.model.graph import BuildGraph, TargetKind
from trimtab.base.model.survey import LikelyBenchmark
from trimtab.base.store.names import relative_name
from trimtab.systems.inspection import Baseline, Inspection, Seen
from trimtab.systems.meson.builder import MesonTarget, introspect
from trimtab.systems.products import Product, without_version
from trimtab.systems.switches import Switch

_KINDS: dict[str, TargetKind] = {
    "executable": "executable",
    "shared library": "shared",
    "shared module": "shared",
    "static library": "static",
}


class _About(msgspec.Struct):
    descriptive_name: str


class _DeclaredRun(msgspec.Struct):
    name: str
    cmd: list[str]


class _BuildOption(msgspec.Struct):
    name: str
    section: str
    value: object
    choices: list[object] = []


def inspect_meson(inspection: Inspection) -> None:
    inspection.inspect(_see, "meson")


def _see(baseline: Baseline) -> Seen:
    build, source = baseline.graph.build, baseline.graph.source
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
        for each in introspect(build, "buildoptions", list[_BuildOption])
        if each.section == "user"
        and ":" not in each.name
        and (each.value is False or each.value == "disabled")
    }

    def portable(word: str) -> str:
        word = os.path.normpath(word) if os.path.isabs(word) else word
        return word.replace(str(build), "{build}").replace(str(source), "{source}")

    benchmarks = [
        LikelyBenchmark(each.name, tuple(map(portable, each.cmd)))
        for each in introspect(build, "benchmarks", list[_DeclaredRun])
    ]
    name = introspect(build, "projectinfo", _About).descriptive_name
    return Seen(
        name, products, len(introspect(build, "tests", list[_DeclaredRun])), switches, tuple(benchmarks)
    )


def meson_switches(graph: BuildGraph, _: Sequence[str]) -> Iterator[Switch]:
    opposites: dict[object, str] = {True: "false", False: "true", "disabled": "enabled"}
    opposites |= dict.fromkeys(("enabled", "auto"), "disabled")
    for each in introspect(graph.build, "buildoptions", list[_BuildOption]):
        is_switch = isinstance(each.value, bool) or set(each.choices) == {"enabled", "disabled", "auto"}
        if each.section == "user" and is_switch:
            other = opposites[each.value]
            yield Switch(each.name, other in ("false", "disabled"), (f"-D{each.name}={other}",))
