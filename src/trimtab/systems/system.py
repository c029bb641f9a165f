"""All that is particular to one build system."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.config.load import Config
from trimtab.base.model.doctor import ToolStatus
from trimtab.base.model.graph import BuildGraph
from trimtab.systems.adoption.writer import BuildFileWriter
from trimtab.systems.builder import Builder
from trimtab.systems.inspection import Inspection
from trimtab.systems.switches import Switch
from trimtab.systems.testing.runner import Runner, Settings


@dataclass(frozen=True)
class OwnRunner:
    """A system's test runner, which goes by its builder's `default_runner`."""

    start: Callable[[Settings, Builder], Runner]
    serves_any_build: bool = False
    has_own_patterns: bool = False  # it reads 'include' and 'exclude' itself, not as Python would


@dataclass(frozen=True)
class BuildSystem:
    builder: type[Builder]
    writer: type[BuildFileWriter]
    marks: tuple[str, ...] = ()  # the files that a project of its kind may have at its top
    inspector: Callable[[Inspection], None] | None = None
    runner: OwnRunner | None = None
    tools: Callable[[], Iterator[ToolStatus]] = lambda: iter(())  # for `doctor`
    # For `advise`, given the build that is advised on and its options.
    switches: Callable[[BuildGraph, Sequence[str]], Iterable[Switch]] = lambda graph, options: ()
    option_example: str = ""
    input_examples: tuple[str, str] = ("TYPICAL-INPUT", "OTHER-INPUT")
    has_footprints: bool = False
    confirms: Callable[[Path], bool] = lambda folder: True  # that a folder with its mark is a project
    is_helper: Callable[[Path], bool] = lambda folder: False  # another system's build only calls on it
    is_generated: Callable[[Path], bool] = lambda folder: False  # the user's build folder, which `init` skips
    drives_others: Callable[[Path], bool] = lambda folder: False  # so `init` takes it over those beside it
    claims: Callable[[Config], bool] = lambda config: False  # whatever marks the source has
    # The options that build a subfolder's project from the top, where that is better than going there.
    from_above: Callable[[Path, str], tuple[str, ...]] = lambda top, place: ()

    @property
    def name(self) -> str:
        return self.builder.system
