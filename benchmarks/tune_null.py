"""Does a search claim a gain where there can be none? Its program spends its time in a library out of scope.

Target: at most 1 of 20 live searches for speed names a winner other than the baseline. Exits 1 on a miss.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from trimtab import api

WORK = (
    "unsigned work(unsigned n) { unsigned x = 1; while (n--) x = x % 7 ? x * 31 + n : x >> 3; return x; }\n"
)
MAIN = """#include <stdio.h>
#include <stdlib.h>
unsigned work(unsigned);
int main(int count, char **words) { return printf("%u\\n", work(atoi(words[1]))) < 0; }
"""
CONFIG = """[project]
compiler = "clang"
[[train]]
run = "{build}/app 1000"
[[benchmark]]
run = "{build}/app 2500000"
metric = "cpu"
"""


def write_project(folder):
    library = folder / "libwork.so"
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", library], input=WORK.encode(), check=True
    )
    (folder / "main.c").write_text(MAIN)
    (folder / "trimtab.toml").write_text(CONFIG)
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(idle C)\n"
        f"add_executable(app main.c)\ntarget_link_libraries(app {library})\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=20)
    searches, claims, tempted, timed = parser.parse_args().searches, 0, 0, 0
    with tempfile.TemporaryDirectory() as name:
        write_project(folder := Path(name))
        for _ in range(searches):
            for kept in folder.glob(".trimtab/profiles/*/stages/times-*.json"):  # the builds may stay
                kept.unlink()
            tuning = api.tune(folder, goal="speed")
            claims += tuning.winner.name != "release"
            tempted += tuning.best_trial != "release"
            timed += sum(bool(each.ratio) for each in tuning.trials[1:])
            print(f"{tuning.best_trial} was the best trial, and {tuning.winner.name} won", file=sys.stderr)
    print(f"{timed} trials timed. Of {searches} searches, {tempted} chose one, and {claims} claimed a gain.")
    sys.exit(claims > searches / 20)


if __name__ == "__main__":
    main()
