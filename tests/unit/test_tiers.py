import subprocess

import pytest


@pytest.mark.parametrize("name", ["cc", "g++", "iree-compile"])
def test_a_compiler_refuses_a_test_that_has_not_asked_for_one(name, refusing_compilers):
    assert subprocess.run([name, "--version"]).returncode == 1
    assert (refusing_compilers / "started").read_text() == f"{name}\n"
    (refusing_compilers / "started").unlink()
