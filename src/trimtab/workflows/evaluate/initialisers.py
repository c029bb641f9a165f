"""Finds the static initialisers that a profile has removed from C++ files."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from trimtab.base.errors import some_of
from trimtab.base.model.graph import ObjectFile
from trimtab.base.process.compiler_wrapper import CXX_SUFFIXES
from trimtab.build.build import Built
from trimtab.toolchain.interface.constructors import has_constructors
from trimtab.toolchain.interface.initialisers import lost_uses
from trimtab.workflows.evaluate.source_change import SourceChange


def initialiser_doubts(built: Built, baseline: Built, change: Callable[[], SourceChange]) -> list[str]:
    build = baseline.build
    sources = {build.graph.file_name(each) for group in build.scoped_compiles for each in group.sources}
    sources = {each for each in sources if each.endswith(CXX_SUFFIXES)}
    if not (sources and change().is_possible):
        return []
    before, after = _objects(baseline), _objects(built)
    pairs = [(old, after[key]) for key, old in before.items() if key in after and has_constructors(old.path)]
    with ThreadPoolExecutor(built.build.builder.context.jobs) as pool:
        found = list(
            pool.map(lambda pair: (pair[0].source, lost_uses(pair[0], pair[1], change().macros)), pairs)
        )
    doubts = {
        f"The static initialisers of {source} have lost a use of {some_of(sorted(lost), 5)}."
        for source, lost in found
        if lost
    }
    unknown = sources - {source for _, source in before}
    unknown |= {source for source, lost in found if lost is None}
    if unknown:
        doubts.add(
            f"The static initialisers of {some_of(sorted(unknown), 5)} were not compared, since that "
            "source can't be compiled again by itself."
        )
    return sorted(doubts)


def _objects(built: Built) -> dict[tuple[str, str], ObjectFile]:
    return {
        (each.target, each.source): each
        for each in built.build.scoped_objects()
        if each.source.endswith(CXX_SUFFIXES) and each.path.exists()
    }
