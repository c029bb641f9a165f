"""Does one more link knob on top of `pgo` compile or train anything? Builds both in a copy of an example.

Target: no compile and no training run. Wrappers around the compiler and the training runs count them,
apart from trimtab's own records. Exits 1 on a miss. First: python examples/prepare.py sentencepiece
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from trimtab import api
from trimtab.toolchain.compiler import find_compilers

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def write_script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def prepare(example, scratch, knob):
    """Gives the config, and the file that the wrappers write to."""
    folder = shutil.copytree(EXAMPLES / example, scratch / example, ignore=shutil.ignore_patterns(".trimtab"))
    calls = scratch / "calls"
    for name, real in zip(("clang", "clang++"), find_compilers("clang"), strict=True):
        write_script(scratch / name, f'echo "$PWD $*" >> {calls}\nexec {real} "$@"')
    write_script(scratch / "train", f'echo trained >> {calls}\nexec "$@"')
    config = folder / "trimtab.toml"
    text = re.sub(r'(\[\[train\]\]\nrun = ")', rf"\1{scratch}/train ", config.read_text())
    config.write_text(f'{text}\n[profile.relinked]\nextends = "pgo"\nknobs = {{ {knob} }}\n')
    return config, calls


def build(config, profile, calls):
    calls.write_text("")
    started = time.perf_counter()
    [built] = api.build(config, profiles=[profile], compiler=str(calls.with_name("clang"))).profiles
    seconds, lines = time.perf_counter() - started, calls.read_text().splitlines()
    if built.status != "built":
        sys.exit(built.reason)
    # The project's objects lie in their targets' folders. CMake names those of its own checks cmTC_*.
    compiles = sum(" -c " in line and ".dir/" in line and "cmTC_" not in line for line in lines)
    trainings = lines.count("trained")
    work = f"{compiles} compiles and {trainings} training runs"
    print(f"{profile}: {work}, {seconds:.1f} s, {built.total_bytes:,} bytes")
    return compiles, trainings, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--example", default="sentencepiece", help="one that CMake builds")
    parser.add_argument("--knob", default="relr = true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        config, calls = prepare(options.example, Path(scratch), options.knob)
        *first, whole = build(config, "pgo", calls)
        *second, relinked = build(config, "relinked", calls)
    print(f"With {options.knob}, it takes {relinked / whole:.2f} of the time of pgo.")
    sys.exit(any(second) or not all(first))


if __name__ == "__main__":
    main()
