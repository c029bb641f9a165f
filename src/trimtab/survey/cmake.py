"""Inspects a CMake project, through its file API and its cache."""

import re
from pathlib import Path

from trimtab.builders.cmake.cache import options_that_are_off, project_name
from trimtab.model.graph import Target
from trimtab.pipeline.project import Project
from trimtab.store.names import relative_name
from trimtab.survey.looking import Look, Seen
from trimtab.survey.products import Product, without_version
from trimtab.testing.base import Settings
from trimtab.testing.ctest import CTest

_GOOGLE_BENCHMARK = re.compile(r"(?:/lib|^lib|^-l)benchmark(?:_main)?(?:\.|$)")


def inspect_cmake(look: Look) -> None:
    look.inspect(_see, "ctest")


def _see(project: Project) -> Seen:
    tree = project.baseline
    runner = CTest(Settings(tree.build, tree.log("test"), project.config.tests.timeout))
    return Seen(
        project_name(tree.build) or project.config.name,
        [_product(each, each.output, tree.build) for each in tree.graph.targets.values() if each.output],
        len(runner.known_names()) if runner.finds_suite() else 0,
        {name: f"-D{name}=ON" for name in options_that_are_off(tree.build)},
    )


def _product(target: Target, output: Path, build: Path) -> Product:
    return Product(
        target.name,
        target.kind,
        without_version(relative_name(output, build)),
        installed=target.installed,
        uses_google_benchmark=any(map(_GOOGLE_BENCHMARK.search, target.link_arguments)),
    )
