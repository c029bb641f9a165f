"""What a system's inspector is given, to find out what `init` should write."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from trimtab.base.model.graph import BuildGraph
from trimtab.base.model.survey import LikelyBenchmark, Survey
from trimtab.systems.builder import Builder
from trimtab.systems.products import Product
from trimtab.systems.testing.runner import Settings


class Baseline(NamedTuple):
    builder: Builder
    graph: BuildGraph
    tests: Settings


class Seen(NamedTuple):
    """One configuration of a project."""

    name: str
    products: list[Product]
    tests: int
    switches: dict[str, str]  # for each option that is off, the words that turn it on
    benchmarks: tuple[LikelyBenchmark, ...] = ()  # those that it declares


class Inspection(Protocol):
    @property
    def survey(self) -> Survey:
        """It is filled in as the inspection goes."""

    @property
    def source(self) -> Path: ...

    def built(self) -> AbstractContextManager[Baseline]: ...

    def inspect(self, see: Callable[[Baseline], Seen], runner: str) -> None:
        """For a build system that describes a project once it is configured."""
