"""Inspects a CMake project, through its file API and its cache."""

import re
from pathlib import Path

from trimtab.base.model.graph import Target
from trimtab.base.store.names import relative_name
from trimtab.systems.cmake.cache import options_that_are_off, project_name
from trimtab.systems.cmake.tests import CTest
from trimtab.systems.inspection import Baseline, Inspection, Seen
from trimtab.systems.products import Product, is_aside, without_version

_GOOGLE_BENCHMARK = re.compile(r"(?:/lib|^lib|^-l)benchmark(?:_main)?(?:\.|$)")


def inspect_cmake(inspection: Inspection) -> None:
    inspection.inspect(_see, "ctest")


def _see(baseline: Baseline) -> Seen:
    graph, runner = baseline.graph, CTest(baseline.tests)
    # A program that only makes the tests' sources, as protoc does, may well be what ships.
    generators = {
        name
        for target in graph.targets.values()
        if not is_aside(f"{target.folder}/{target.name}")
        for name in target.generators
    }
    return Seen(
        project_name(graph.build) or baseline.builder.context.config.name,
        [
            _product(each, each.output, graph.build, generators)
            for each in graph.targets.values()
            if each.output
        ],
        len(runner.known_names()) if runner.finds_suite() else 0,
        {name: f"-D{name}=ON" for name in options_that_are_off(graph.build)},
    )


def _product(target: Target, output: Path, build: Path, generators: set[str]) -> Product:
    return Product(
        target.name,
        target.kind,
        without_version(relative_name(output, build)),
        installed=target.installed,
        generates=target.name in generators,
        uses_google_benchmark=any(map(_GOOGLE_BENCHMARK.search, target.link_arguments)),
    )
