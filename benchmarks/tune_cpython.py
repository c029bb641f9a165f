"""Does `tune` beat CPython's own `--enable-optimizations --with-lto`? Times both on held-out benchmarks.

Both use one compiler. CPython's own build trains on its test suite, and trimtab's on other benchmarks of
pyperformance. Target: 3% less time in the geometric mean. Exits 1 on a miss.
First: python examples/prepare.py cpython
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tomllib
from contextlib import chdir
from functools import partial
from pathlib import Path

from trimtab import api
from trimtab.report.progress import TerminalProgress
from trimtab.report.tuning_words import knobs


def by_hand(example, compiler):
    """Make carries on from an earlier run."""
    folder = example / "data/by-hand"
    folder.mkdir(exist_ok=True)
    # Its configure takes the first llvm-ar and llvm-profdata on PATH, which must be the compiler's own.
    path = f"{Path(shutil.which(compiler)).resolve().parent}{os.pathsep}{os.environ['PATH']}"
    run = partial(subprocess.run, cwd=folder, env=os.environ | {"PATH": path}, check=True)
    if not (folder / "Makefile").exists():
        options = ["--enable-optimizations", "--with-lto", f"CC={compiler}"]
        run([example / "upstream/configure", *options])
    if not (folder / "profile-run-stamp").exists() or not (folder / "python").exists():
        run(["make", f"-j{os.cpu_count()}"])
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--example", type=Path, default=Path(__file__).parents[1] / "examples/cpython")
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--builds", type=int, default=3)
    options = parser.parse_args()
    config = options.example.resolve() / "trimtab.toml"
    tuning = api.tune(
        config,
        goal="speed",
        builds=options.builds,
        max_growth="100%",
        compiler=options.compiler,
        progress=TerminalProgress(),
    )
    print(f"{tuning.winner.name}: {knobs(tuning.winner.knobs)}")
    for trial in tuning.trials:
        if trial.knobs.get("bolt"):
            print(f"{trial.change}: {trial.outcome}. {trial.why}")
    builds, ratios = (by_hand(config.parent, options.compiler), tuning.winner.build), []
    for each in tomllib.loads(config.read_text())["benchmark"]:
        commands = ([word.format(build=build) for word in shlex.split(each["run"])] for build in builds)
        with chdir(config.parent):
            [found] = api.compare(*commands, metric="cpu", max_rounds=60).comparisons
        ratios.append(found.ratio)
        print(f"{each['name']}: {found.ratio:.3f} ({found.low:.3f} to {found.high:.3f})")
    print(f"Against CPython's own build: {(mean := statistics.geometric_mean(ratios)):.3f} in the mean")
    sys.exit(mean > 0.97)


if __name__ == "__main__":
    main()
