import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import clock
import pytest
from hypothesis import settings
from support import Project, output_of

pytest_plugins = ["tiers"]

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_probes(tmp_path_factory, worker_id):
    """One folder for the whole run, so that each toolchain is tried once."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "probes"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch, shared_probes):
    cache = tmp_path_factory.mktemp("cache")
    (cache / "trimtab").mkdir()
    (cache / "trimtab/probes").symlink_to(shared_probes)
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))


@pytest.fixture(scope="session")
def locked_tools(tmp_path_factory):
    """A folder with the locked Meson, which must come before any that the machine has."""
    folder, meson = tmp_path_factory.mktemp("tools"), Path(sys.executable).with_name("meson")
    (folder / "meson").symlink_to(meson.resolve(strict=True))
    return folder


@pytest.fixture(scope="session")
def known_compilers(tmp_path_factory):
    """What CMake finds out about each usual C compiler, for native.cmake."""
    folder = tmp_path_factory.mktemp("known-compilers")
    (folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.16)\nproject(known C)\n")
    for path in map(shutil.which, ("clang-19", "gcc")):
        name = re.sub(r"\W", "_", path)
        output_of("cmake", "-GNinja", "-S", folder, "-B", folder / name, f"-DCMAKE_C_COMPILER={path}")
        [found] = (folder / name).glob("CMakeFiles/*/CMakeCCompiler.cmake")
        wanted = (
            r"^set\(CMAKE_C_(?:COMPILER_(?:ID|ID_RUN|VERSION|FRONTEND_VARIANT)|PLATFORM_ID|\w+_DEFAULT) .*\n"
        )
        lines = re.findall(wanted, found.read_text(), re.MULTILINE)
        (folder / f"{name}.cmake").write_text("".join(lines) + 'set(CMAKE_EXECUTABLE_FORMAT "ELF")\n')
    return folder


@pytest.fixture(autouse=True)
def own_tools(request, monkeypatch, locked_tools):
    if request.node.get_closest_marker("needs_compiler"):
        monkeypatch.setenv("KNOWN_COMPILERS", str(request.getfixturevalue("known_compilers")))
    monkeypatch.setenv("PATH", str(locked_tools), prepend=os.pathsep)
    monkeypatch.setenv("CMAKE_TOOLCHAIN_FILE", str(Path(__file__).with_name("native.cmake")))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # a sample's suite needs none of ours
    for name in ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "PYTEST_ADDOPTS", "MESON"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def plain_cmake(own_tools, monkeypatch):
    """CMake makes every check that it would make for a user."""
    monkeypatch.delenv("CMAKE_TOOLCHAIN_FILE")


@pytest.fixture
def other_toolchain(request, plain_cmake, monkeypatch):
    """Call it with a name from scripts/install-other-toolchains. It puts that folder first on PATH."""
    assert request.node.get_closest_marker("sweep"), "Only `make test-all` installs these: mark it sweep."
    root = Path(os.environ.get("TRIMTAB_TOOLCHAINS") or Path.home() / ".cache/trimtab-toolchains")

    def use(name):
        folder = root / name / "bin"
        assert folder.is_dir(), f"Run scripts/install-other-toolchains {name}"
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        return folder

    return use


@pytest.fixture
def fake_clock(tmp_path, monkeypatch):
    """For the commands that `support.trimtab` runs. See clock.py."""
    (tmp_path / "clock").touch()
    monkeypatch.setenv(clock.VARIABLE, str(tmp_path / "clock"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=["clang-19", "gcc"])
def compiler(request):
    return request.param


@pytest.fixture
def wine_prefix(tmp_path_factory, monkeypatch):
    """Making one takes many seconds, so each worker keeps its own for all its tests."""
    monkeypatch.setenv("WINEPREFIX", str(tmp_path_factory.getbasetemp() / "wine"))


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and its two workers."""
    from distributed import Client

    with ExitStack() as stack:

        def start(module, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{module}", *map(str, arguments)]
            child = stack.enter_context(
                subprocess.Popen(
                    [*command, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
                    stderr=subprocess.DEVNULL,
                )
            )
            stack.callback(child.kill)
            return child

        start("scheduler", "--port", 0, "--scheduler-file", tmp_path / "scheduler.json")
        client = stack.enter_context(Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=120))
        address = client.scheduler.address
        workers = [
            start(
                "worker",
                address,
                "--nthreads",
                1,
                "--no-nanny",
                "--local-directory",
                tmp_path / f"worker-{n}",
            )
            for n in range(2)
        ]
        client.wait_for_workers(2, timeout=120)
        yield address, workers
