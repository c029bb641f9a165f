"""Sorts the tests among `make check`, `make test` and `make test-all`. CONTRIBUTING.md has the rules."""

import os
import re
from pathlib import Path

import pytest

# A test that takes one of these is presumed to compile, unless it is marked `no_compiler`.
_BUILDING_FIXTURES = {"project", "repo", "compiler", "samples"}
_COMPILER = re.compile(r"(.*-)?(cc|gcc|[cg]\+\+|clang(\+\+|-cl)?|rustc|cargo|nvcc)(-[\d.]+|-posix|-win32)?")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if _BUILDING_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("no_compiler"):
            item.add_marker("needs_compiler")
        for name in ("sweep", "needs_compiler"):
            for rule in list(item.iter_markers(f"{name}_for")):
                if all(item.callspec.params[key] == value for key, value in rule.kwargs.items()):
                    item.add_marker(name)


@pytest.fixture(scope="session")
def refusing_compilers(tmp_path_factory):
    """A folder with a script for each compiler on PATH. Each notes its name in `started`, and fails."""
    folder = tmp_path_factory.mktemp("refusing-compilers")
    found = {path.name for each in os.get_exec_path() for path in Path(each).glob("*")}
    for name in {"iree-compile", *filter(_COMPILER.fullmatch, found)}:
        (folder / name).write_text('#!/bin/sh\necho "${0##*/}" >> "${0%/*}/started"\nexit 1\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def no_undeclared_compiler(request, monkeypatch):
    """Holds the tests of `make check` to their word, under every target."""
    if request.node.get_closest_marker("needs_compiler"):
        yield
        return
    folder = request.getfixturevalue("refusing_compilers")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("IREE_TOOL_PATH", str(folder))
    yield
    if (started := folder / "started").exists():
        name = started.read_text().split()[0]
        started.unlink()
        pytest.fail(f"This test starts {name}, so give it @pytest.mark.needs_compiler.", pytrace=False)
