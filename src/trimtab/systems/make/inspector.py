"""Inspects a Make or Autotools project. Make can't be asked what it builds, so it is built, in a copy."""

import os
import re
from pathlib import Path, PurePosixPath

from trimtab.base.model.graph import Target
from trimtab.base.store.names import relative_name
from trimtab.base.store.sources import SourceTree
from trimtab.systems.inspection import Inspection
from trimtab.systems.make.tests import MakeCheck
from trimtab.systems.products import Product, note_products, without_version

_PRIMARY = re.compile(r"^\s*(\w+)_(?:PROGRAMS|LTLIBRARIES|LIBRARIES)\s*\+?=((?:.*\\\n)*.*)", re.MULTILINE)
_UNINSTALLED = ("noinst", "check", "EXTRA")


def inspect_make(inspection: Inspection) -> None:
    survey = inspection.survey
    with inspection.built() as (builder, graph, tests):
        declared = _automake_names(builder.context.sources)
        products = [
            _product(each, each.wrapper or each.output, graph.build, declared)
            for each in graph.targets.values()
            if each.output and each.kind != "objects"
        ]
        if MakeCheck(tests, builder.build_command(graph.build, ())).finds_suite():
            survey.runner = "make"
    shipped = note_products(survey, products)
    survey.scope = sorted(each.target for each in shipped) if survey.left_out else []


def _automake_names(sources: SourceTree) -> dict[str, bool]:
    """For each program and library that a Makefile.am names, whether it is installed."""
    found: dict[str, bool] = {}
    for name in sources.files:
        if os.path.basename(name) == "Makefile.am":
            for place, words in _PRIMARY.findall((sources.root / name).read_text(errors="replace")):
                for stem in map(_stem, words.split()):
                    found[stem] = found.get(stem, False) or place not in _UNINSTALLED
    return found


def _stem(file: str) -> str:
    return re.sub(r"\.(la|a|so|exe)(\.\d+)*$", "", PurePosixPath(file).name)


def _product(target: Target, path: Path, build: Path, declared: dict[str, bool]) -> Product:
    file = relative_name(path, build)
    link, installed = without_version(file), declared.get(_stem(file))
    return Product(
        target.name,
        target.kind,
        link if (build / link).resolve() == path.resolve() else file,
        installed=bool(installed),
        internal=installed is False,
    )
