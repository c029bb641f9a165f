"""Real binaries for the size benchmarks, from this machine's package registries."""

import subprocess
import sys
import zipfile
from pathlib import Path

DEFAULT_FOLDER = Path(__file__).resolve().parent.parent / ".trimtab/subjects"


def output_of(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, check=True, **options).stdout


def debian_root(folder, packages, age=0):
    """Unpacks packages of one version together: the newest on offer, or with `age`, an older one."""
    offered = [
        line.split("|")[1].strip() for line in output_of("apt-cache", "madison", packages[0]).splitlines()
    ]
    versions = list(dict.fromkeys(offered))
    if not versions:
        sys.exit(f"apt offers no {packages[0]}. These subjects are Debian 12's: run 'apt-get update' there.")
    version = versions[min(age, len(versions) - 1)]
    root = folder / f"{packages[0]}_{version}"
    if not (root / "unpacked").exists():
        root.mkdir(parents=True, exist_ok=True)
        output_of("apt-get", "download", *(f"{package}={version}" for package in packages), cwd=root)
        for archive in root.glob("*.deb"):
            output_of("dpkg", "-x", archive, root)
            archive.unlink()
        (root / "unpacked").touch()
    return root


def wheel_member(folder, requirement, pattern):
    root = folder / requirement
    if not root.exists():
        platform = ["--platform=manylinux2014_x86_64", "--python-version=3.11", "--only-binary=:all:"]
        output_of(sys.executable, "-m", "pip", "download", "--no-deps", *platform, "-d", root, requirement)
        zipfile.ZipFile(next(root.glob("*.whl"))).extractall(root)
    return next(root.glob(pattern))


def debug_file(root, binary):
    build_id = output_of("readelf", "-n", binary).partition("Build ID: ")[2].split()[0]
    return root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"


def stripped(folder, packages, path, age=0):
    """A binary and its debug file."""
    root = debian_root(folder, packages, age)
    return root / path, debug_file(root, root / path)


def libc(folder, age=0):
    return stripped(folder, ["libc6-dbg", "libc6"], "lib/x86_64-linux-gnu/libc.so.6", age)


def static_libc(folder, age=0):
    return debian_root(folder, ["libc6-dev"], age) / "usr/lib/x86_64-linux-gnu/libc.a", None


def python(folder, age=0):
    return stripped(folder, ["python3.11-dbg", "python3.11-minimal"], "usr/bin/python3.11", age)


def python_debug_build(folder, age=0):
    return python(folder, age)[0].with_name("python3.11d"), None


def librados(folder, age=0):
    return stripped(folder, ["librados2-dbg", "librados2"], "usr/lib/x86_64-linux-gnu/librados.so.2.0.0", age)


def yaml_extension(folder, age=0):
    return wheel_member(folder, ("pyyaml==6.0.2", "pyyaml==6.0.1")[age], "yaml/_yaml*.so"), None


def simd_extension(folder, age=0):
    return wheel_member(folder, ("numpy==1.23.5", "numpy==1.24.4")[age], "numpy/core/_simd*.so"), None


def rust_llvm(folder, age=0):
    """libLLVM of the default Rust toolchain, or with `age`, of another beside it."""
    own = Path(output_of("rustc", "--print", "sysroot").strip())
    roots = [own, *(each for each in sorted(own.parent.iterdir()) if each != own)]
    found = [path for root in roots for path in root.glob("lib/libLLVM.so.*")]
    return found[min(age, len(found) - 1)], None


def aarch64_library(folder, package):
    """As it ships: for libc6, libc.so.6."""
    return next(debian_root(folder, [f"{package}-arm64-cross"]).rglob(f"{package[:-1]}.so.{package[-1]}"))
