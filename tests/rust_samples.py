"""Wheels with Rust in them, which need no crate from a registry."""

import samples

LIBRARY = """\
#[no_mangle]
pub extern "C" fn run(rounds: u32) -> u32 {
    (0..rounds).fold(1, |value, i| steps::step(value).wrapping_add(i))
}
#[no_mangle]
pub extern "C" fn saw_debug() -> bool { env!("SAW") == "true" }
"""
SCRIPT = 'fn main() { println!("cargo:rustc-env=SAW={}", std::env::var("DEBUG").unwrap()) }\n'
# Level 1 halves the time of LTO, which takes in the whole standard library.
MANIFEST = """\
[package]
name = "sample"
version = "1.0.0"
edition = "2021"
[lib]
crate-type = ["cdylib"]
[dependencies]
steps = { path = "steps" }
[profile.release]
opt-level = 1
"""
_PROJECT = '[project]\nname = "sample"\nversion = "1.0"\n'
_BACKENDS = {
    "maturin": {
        "pyproject.toml": '[build-system]\nrequires = ["maturin>=1"]\nbuild-backend = "maturin"\n'
        f'{_PROJECT}[tool.maturin]\nbindings = "cffi"\nstrip = true\n',
    },
    "setuptools-rust": {
        "pyproject.toml": '[build-system]\nrequires = ["setuptools", "setuptools_rust"]\n'
        f'build-backend = "setuptools.build_meta"\n{_PROJECT}',
        "setup.py": "from setuptools import Extension, setup\n"
        "from setuptools_rust import Binding, RustExtension, Strip\n"
        "rust = RustExtension('sample._rust', binding=Binding.NoBinding, strip=Strip.All)\n"
        "setup(packages=['sample'], rust_extensions=[rust], ext_modules=[])\n",
        "sample/__init__.py": "import ctypes, glob\n"
        "lib = ctypes.CDLL(*glob.glob(__path__[0] + '/_rust*.so'))\n",
    },
}


def as_rust_wheel(project, backend, tables=samples.PYTHON_WORKLOADS, **keys):
    (project.root / "CMakeLists.txt").unlink()
    files = {
        "Cargo.toml": MANIFEST,
        "build.rs": SCRIPT,
        "src/lib.rs": LIBRARY,
        "steps/Cargo.toml": '[package]\nname = "steps"\nversion = "2.0.0"\n',
        "steps/src/lib.rs": samples.RUST_LIBRARY,
        "work.py": "import sys, sample\nprint(sample.lib.run(int(sys.argv[1])))\n",
        "tests/test_run.py": "from sample import lib\n"
        "def test_run():\n    assert (lib.run(1), lib.saw_debug() & 1) == (4, 0)\n",
    }
    project.write(files | _BACKENDS[backend])
    project.config(tables + samples.SHARED_PYTHON, **{"compiler": None, "targets": None, **keys})


def append(project, name, text):
    project.write({name: (project.root / name).read_text() + text})


def replace(project, name, old, new):
    text = (project.root / name).read_text()
    assert old in text
    project.write({name: text.replace(old, new)})
