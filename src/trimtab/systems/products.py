"""Tells what ships from a project's tests, examples and code generators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from trimtab.base.model.graph import TargetKind
from trimtab.base.model.survey import LikelyBenchmark, Survey

_BENCHMARK = re.compile(r"bench|(?<![a-z])(perf|speed)(?:ormance|tests?)?(?![a-z])", re.IGNORECASE)
_TEST = re.compile(
    r"(?<![a-z])(unit|self|g)?(test|check(?!sum)|fuzz|mock|unity)|(?<!la)tests?(?![a-z])", re.IGNORECASE
)
_EXTRA = re.compile(
    r"(?<![a-z])(examples?|samples?|demos?|tutorials?|docs?|contrib|third.?party|vendor|_deps)(?![a-z])",
    re.IGNORECASE,
)
_GENERATOR = re.compile(r"(^|/)(host/|build-aux/|(mk|make|gen|build)[^/]*$)")
_SONAME_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$")


@dataclass(frozen=True)
class Product:
    target: str
    kind: TargetKind
    file: str  # in the build folder
    installed: bool = False
    internal: bool = False  # its build says that it is not installed
    generates: bool = False  # the build runs it to make the sources of another product
    uses_google_benchmark: bool = False

    @property
    def is_benchmark(self) -> bool:
        return self.kind == "executable" and (self.uses_google_benchmark or is_benchmark(self.file))


def is_aside(path: str) -> bool:
    return any(each.search(path) for each in (_BENCHMARK, _TEST, _EXTRA))


def is_benchmark(path: str) -> bool:
    return bool(_BENCHMARK.search(path))


def without_version(file: str) -> str:
    """The link to a shared library outlasts its version."""
    return _SONAME_VERSION.sub("", file)


def note_products(survey: Survey, products: Sequence[Product]) -> list[Product]:
    """Gives those that ship. An archive counts only where no program or shared library does."""

    def is_namesake(each: Product) -> bool:
        return PurePosixPath(each.file).stem.lower() in survey.project.lower()

    # A compiler may be run to build its own library. Other generators are installed only for cross builds.
    ends = [each for each in products if not each.generates or (each.installed and is_namesake(each))]
    own = [each for each in ends if not (is_aside(each.file) or each.internal)]
    likeliest_first = [
        [each for each in own if each.installed],
        [each for each in ends if each.installed and not _TEST.search(each.file)],
        [each for each in own if not _GENERATOR.search(each.file)],
        own,
        [each for each in products if not _TEST.search(each.file)],  # a library of headers has only these
        list(products),
    ]
    found = next(filter(None, likeliest_first), [])
    shipped = [each for each in found if each.kind != "static"] or found
    survey.artifacts = sorted({each.file for each in shipped})
    survey.left_out = sorted(each.file for each in products if each not in shipped and each.kind != "static")
    if shipped and not own and not any(each.installed for each in shipped):
        survey.warnings.append(
            "It builds only examples and tests, so those stand in for its users' programs."
        )

    def unlikeliness(each: Product) -> tuple[bool, bool, bool, str]:
        return each not in shipped, bool(_TEST.search(each.file)), not is_namesake(each), each.file

    programs = sorted((each for each in products if each.kind == "executable"), key=unlikeliness)
    survey.programs = [f"{{build}}/{each.file}" for each in programs]
    declared = {each.run[0] for each in survey.benchmarks}
    likely = (_candidate(each) for each in products if each.is_benchmark)
    survey.benchmarks += [each for each in likely if each.run[0] not in declared]
    return shipped


def _candidate(product: Product) -> LikelyBenchmark:
    name, program = PurePosixPath(product.file).stem, f"{{build}}/{product.file}"
    if product.uses_google_benchmark:
        return LikelyBenchmark(name, (program, "--benchmark_format=json"), "google-benchmark")
    return LikelyBenchmark(name, (program,))
