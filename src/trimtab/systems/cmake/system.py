"""CMake's row in the registry."""

from collections.abc import Iterator

from trimtab.base.errors import ToolMissingError
from trimtab.base.model.doctor import ToolStatus
from trimtab.systems.cmake.builder import CMake, find_cmake
from trimtab.systems.cmake.cache import cmake_switches
from trimtab.systems.cmake.inspector import inspect_cmake
from trimtab.systems.cmake.tests import CTest
from trimtab.systems.cmake.writer import CMakeWriter
from trimtab.systems.system import BuildSystem, OwnRunner
from trimtab.toolchain.programs import tool_status, which


def _tools() -> Iterator[ToolStatus]:
    enables = "CMake projects and their tests"
    try:
        path, version = find_cmake()
        yield ToolStatus("cmake", enables, str(path), version)
    except ToolMissingError as error:
        yield ToolStatus("cmake", enables, None, install=str(error))
    yield tool_status("ninja", "fast builds", which("ninja"), "ninja-build")


CMAKE = BuildSystem(
    CMake,
    CMakeWriter,
    ("CMakeLists.txt",),
    inspect_cmake,
    OwnRunner(lambda settings, _: CTest(settings), serves_any_build=True, has_own_patterns=True),
    _tools,
    switches=cmake_switches,
    option_example="-DFAST=ON",
    has_footprints=True,
)
