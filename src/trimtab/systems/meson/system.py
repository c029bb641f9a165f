"""Meson's row in the registry."""

from trimtab.systems.meson.builder import Meson
from trimtab.systems.meson.inspector import inspect_meson, meson_switches
from trimtab.systems.meson.tests import MesonTests
from trimtab.systems.meson.writer import MesonWriter
from trimtab.systems.system import BuildSystem, OwnRunner
from trimtab.toolchain.programs import beside_python, tool_status

MESON = BuildSystem(
    Meson,
    MesonWriter,
    ("meson.build",),
    inspect_meson,
    OwnRunner(MesonTests),
    lambda: iter([tool_status("meson", "Meson projects", beside_python("meson"), "meson")]),
    switches=meson_switches,
    option_example="-Dfast=true",
)
