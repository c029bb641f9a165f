"""Which system a project with several build files is taken for."""

import pytest

from trimtab.base.config.load import load_config
from trimtab.systems.registry import system_of
from trimtab.workflows.init.layout import find_layout

SETUP = {"setup.py": "from setuptools import setup\nsetup()\n"}
AUTOCONF = {"configure": "", "Makefile.pre.in": ""}
MATURIN = '[build-system]\nrequires = ["maturin"]\nbuild-backend = "maturin"\n'
RUST = {"Cargo.toml": "", "pyproject.toml": MATURIN}


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "system"),
    [
        (SETUP | AUTOCONF, "make"),
        (SETUP | {"configure.ac": "", "Makefile.am": ""}, "make"),
        ({"setup.py": "print('installs the git hooks')\n", "Makefile": ""}, "make"),
        (SETUP | {"Makefile": ""}, "wheel"),
        (SETUP | {"configure": ""}, "wheel"),
        (SETUP | AUTOCONF | {"PKG-INFO": ""}, "wheel"),
        (RUST, "wheel"),
        ({"Cargo.toml": "", "setup.py": "from setuptools_rust import RustExtension\n"}, "wheel"),
        (RUST | {"pyproject.toml": MATURIN + '[tool.maturin]\nbindings = "bin"\n'}, "cargo"),
    ],
)
def test_init_and_a_bare_config_agree(tmp_path, files, system):
    write(tmp_path, files | {"trimtab.toml": "[project]\n"})
    assert (find_layout(tmp_path, None).system.name, system_of(load_config(tmp_path)).name) == (
        system,
        system,
    )


def test_a_helper_setup_script_can_still_be_asked_for(tmp_path):
    write(tmp_path, SETUP | AUTOCONF)
    assert find_layout(tmp_path, "wheel").system.name == "wheel"


@pytest.mark.parametrize(
    "config",
    ['targets = ["app"]', 'configure = ["--features=x"]', '[[train]]\nrun = "{build}/release/app"'],
)
def test_a_config_for_the_crate_under_a_wheel_stays_cargos(tmp_path, config):
    write(tmp_path, RUST | {"trimtab.toml": f"[project]\n{config}\n"})
    assert system_of(load_config(tmp_path)).name == "cargo"
