"""Make's row in the registry."""

from trimtab.base.config.load import Config
from trimtab.systems.builder import Builder
from trimtab.systems.make.builder import MAKE_FILES, Make, configures
from trimtab.systems.make.inspector import inspect_make
from trimtab.systems.make.switches import configure_switches
from trimtab.systems.make.tests import MakeCheck
from trimtab.systems.make.writer import MakeWriter
from trimtab.systems.system import BuildSystem, OwnRunner
from trimtab.systems.testing.runner import Settings
from trimtab.toolchain.programs import tool_status, which


def _runner(settings: Settings, builder: Builder) -> MakeCheck:
    """With the project's own variables, if Make builds it."""
    return MakeCheck(
        settings, builder.build_command(settings.build, ()) if isinstance(builder, Make) else ["make"]
    )


def _names_its_makefile(config: Config) -> bool:
    return config.project.system == Make.system and any(
        each.startswith(("-C", "-f")) for each in config.project.configure
    )


MAKE = BuildSystem(
    Make,
    MakeWriter,
    MAKE_FILES,
    inspect_make,
    OwnRunner(_runner, serves_any_build=True),
    lambda: iter(
        [tool_status("make", "Make projects, and CMake's where ninja is missing", which("make"), "make")]
    ),
    switches=configure_switches,
    option_example="FAST=1",
    is_generated=lambda folder: (folder / "CMakeCache.txt").exists(),
    claims=_names_its_makefile,
    from_above=lambda top, place: () if configures(top / place) else ("-C", place),  # it may read files above
)
