"""The program and library of `support.Project`, under each of the other build systems."""

import base64
import csv
import hashlib
import zipfile

from support import BENCHMARK, TARGETS, TRAIN

WORKLOADS = TRAIN + BENCHMARK
CHECK = "unsigned step(unsigned);\nint main(void) { return step(1) != 4; }\n"

# As Lua's does, it sets CC and CFLAGS itself, and so ignores the environment's.
MAKEFILE = """\
CC = gcc -std=gnu99
CFLAGS = -O2 -Wall -Werror
AR = ar rc
all: app tool
app: main.o libcore.a
\t$(CC) -o $@ main.o -L. -lcore
tool: tool.o libcore.a
\t$(CC) -o $@ tool.o libcore.a
libcore.a: core.o
\t$(AR) $@ core.o
\tranlib $@
check: checker app
\t./checker
\ttest "`./app 1`" = 4
checker: check.c libcore.a
\t$(CC) $(CFLAGS) -o $@ check.c libcore.a
clean:
\trm -f *.o *.a app tool checker
"""
MESON = """\
project('sample', 'c',
  default_options: ['warning_level=1'])
core = static_library('core', 'core.c')
app = executable('app', 'main.c', link_with: core)
checker = executable('checker', 'check.c', link_with: core, build_by_default: false)
test('step', checker, suite: 'unit')
test('runs [twice]', app, args: ['2'])
"""
RUST_LIBRARY = """\
#[inline(never)]
pub fn step(x: u32) -> u32 { if x & 1024 != 0 { x >> 3 } else { x.wrapping_mul(3) + 1 } }
#[test]
fn steps() { assert_eq!(step(1), 4); }
#[test]
#[ignore]
fn slow() {}
#[test]
fn is_whole() { assert!(!cfg!(cut)); }
"""
RUST_MAIN = """\
fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    println!("{}", (0..rounds).fold(1, |value, i| app::step(value).wrapping_add(i)));
}
"""
EXTENSION = r"""
#include <Python.h>
__attribute__((visibility("hidden"))) unsigned step(unsigned);
static PyObject *run(PyObject *self, PyObject *count) {
  unsigned value = 1, rounds = PyLong_AsLong(count);
  for (unsigned i = 0; i < rounds; i++) value = step(value) + i;
  return PyLong_FromUnsignedLong(value);
}
static PyMethodDef methods[] = {{"run", run, METH_O, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core", 0, -1, methods};
PyMODINIT_FUNC PyInit__core(void) { return PyModule_Create(&module); }
"""
BACKENDS = {
    "setuptools": (
        "setuptools.build_meta",
        "setup.py",
        "from setuptools import Extension, setup\n"
        "setup(packages=['sample'], ext_modules=[Extension('sample._core', ['module.c', 'core.c'])])\n",
    ),
    "scikit-build-core": (
        "scikit_build_core.build",
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.18)\nproject(sample C)\n"
        "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
        "python_add_library(_core MODULE WITH_SOABI module.c core.c)\n"
        "install(TARGETS _core DESTINATION sample)\n",
    ),
    "meson-python": (
        "mesonpy",
        "meson.build",
        "project('sample', 'c')\npy = import('python').find_installation(pure: false)\n"
        "py.extension_module('_core', 'module.c', 'core.c', install: true, subdir: 'sample')\n"
        "py.install_sources('sample/__init__.py', subdir: 'sample')\n",
    ),
}
PYTHON_WORKLOADS = """
[[train]]
run = "python work.py 20000"
[[benchmark]]
name = "held-out"
run = "python work.py 1000"
"""
SHARED_PYTHON = "[wheel]\nisolated = false\n"


def _replace_cmake(project, files):
    (project.root / "CMakeLists.txt").unlink()
    project.write(files)


def as_make(project, tables=WORKLOADS, **keys):
    _replace_cmake(project, {"Makefile": MAKEFILE, "check.c": CHECK, "tool.c": CHECK})
    project.config(tables, **keys)


def as_autotools(project, tables=WORKLOADS, **keys):
    files = {
        "configure.ac": "AC_INIT([sample], [1])\nAM_INIT_AUTOMAKE([foreign no-dependencies])\nAC_PROG_CC\n"
        "AC_PROG_RANLIB\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "noinst_LIBRARIES = libcore.a\nlibcore_a_SOURCES = core.c\nbin_PROGRAMS = app\n"
        "app_SOURCES = main.c\nLDADD = libcore.a\ncheck_PROGRAMS = checker fragile\n"
        "checker_SOURCES = check.c\nTESTS = $(check_PROGRAMS)\n",
        "check.c": CHECK,
        "fragile.c": "int is_cut(void);\nint main(void) { if (is_cut()) __builtin_trap(); }\n",
        "core.c": (project.root / "core.c").read_text()
        + "int is_cut(void) {\n#ifdef CUT\nreturn 1;\n#endif\nreturn 0; }\n",
    }
    _replace_cmake(project, files)
    project.config(tables, **keys)


def as_meson(project, tables=WORKLOADS, **keys):
    _replace_cmake(project, {"meson.build": MESON, "check.c": CHECK})
    project.config(tables, **keys)


def as_command(project, tables=WORKLOADS, **keys):
    script = (
        "#!/bin/sh\nset -e\ncc -O2 -c core.c\ncc -O2 main.c core.o -o app.tmp\nmv app.tmp app\nstrip app\n"
    )
    _replace_cmake(project, {"build.sh": script})
    project.config(tables, **{"build": "./build.sh", "targets": None, **keys})


def as_cargo(project, tables=WORKLOADS, **keys):
    manifest = '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n'
    manifest += '[[bin]]\nname = "app"\ntest = false\n'  # it has none, and LTO of the harness is slow
    files = {"Cargo.toml": manifest, "src/lib.rs": RUST_LIBRARY, "src/main.rs": RUST_MAIN}
    _replace_cmake(project, files | {"build.rs": "fn main() {}\n"})
    project.config(tables.replace("{build}/", "{build}/release/"), **{"compiler": None, **keys})


def optimise_lightly(project):
    """For a Cargo project under LTO, which takes in the whole standard library. It halves the time."""
    with (project.root / "Cargo.toml").open("a") as manifest:
        manifest.write("[profile.release]\nopt-level = 1\n")


def as_wheel(project, backend, tables=PYTHON_WORKLOADS + SHARED_PYTHON, **keys):
    module, script, text = BACKENDS[backend]
    files = {
        "pyproject.toml": f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{module}"\n'
        '[project]\nname = "sample"\nversion = "1.0"\n',
        script: text,
        "module.c": EXTENSION,
        "sample/__init__.py": "from sample._core import run\n",
        "work.py": "import sys, sample\nprint(sample.run(int(sys.argv[1])))\n",
        "tests/test_run.py": "import sample\ndef test_run():\n    assert sample.run(1) == 4\n",
    }
    _replace_cmake(project, files)
    project.config(tables, **{"targets": None, **keys})


def as_clang_cl(project, tables="", **keys):
    """With no C library, since Microsoft's can't be installed here."""
    toolchain = """\
        set(CMAKE_SYSTEM_NAME Windows)
        set(CMAKE_C_COMPILER clang-cl-19)
        set(CMAKE_LINKER lld-link-19)
        set(CMAKE_AR llvm-lib-19)
        set(CMAKE_RC_COMPILER llvm-rc-19)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        set(CMAKE_C_STANDARD_LIBRARIES "" CACHE STRING "")
        set(CMAKE_EXE_LINKER_FLAGS_INIT "/nodefaultlib /entry:main /manifest:no")
        """
    core = "unsigned step(unsigned x) { return x * 3 + 1; }\n"
    core += "const char table[40000] = {1};\nconst char *unused(void) { return table; }\n"
    project.write({"windows.cmake": toolchain, "main.c": CHECK, "core.c": core})
    project.cmake(TARGETS + "enable_testing()\nadd_test(NAME runs COMMAND app)\n")
    project.config(tables, compiler=None, configure=["-DCMAKE_TOOLCHAIN_FILE=windows.cmake"], **keys)


def wheel_members(wheel):
    """After checking each against the RECORD."""
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    record = next(name for name in files if name.endswith("/RECORD"))
    rows = {name: rest for name, *rest in csv.reader(files[record].decode().splitlines())}
    assert rows.keys() == files.keys()
    for name in files.keys() - {record}:
        digest = base64.urlsafe_b64encode(hashlib.sha256(files[name]).digest()).rstrip(b"=").decode()
        assert rows[name] == [f"sha256={digest}", str(len(files[name]))]
    return files
