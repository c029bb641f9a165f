"""What does triage cost, and how often is it right? It counts runs and relinks, and times nothing.

Targets: a green suite runs once; 5 failures among 1,000 tests add at most 100 test runs; and bisecting N
files to one culprit takes at most log2 N + 2 relinks. Exits 1 on a miss. The tests count their own runs, and
a launcher counts compiles and links, so no figure rests on trimtab's word.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path

# `app KIND NAME [RATE BASELINE_RATE]`. The profile under test defines ODD.
PROGRAM = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#ifndef ODD
#define ODD 0
#endif
#define IS(kind) !strcmp(w[1], kind)
int parts(void);
int main(int c, char **w) {
  unsigned dice;
  int first = open(w[2], O_CREAT | O_EXCL, 0600) >= 0;
  if (write(open(RUNS, O_CREAT | O_WRONLY | O_APPEND, 0600), "x", 1) + getrandom(&dice, 4, 0) != 5) return 9;
  if (IS("crash") && ODD) abort();
  if (IS("broken")) return 1;
  if (IS("dice")) return (ODD && first) || dice % 100 < (unsigned)atoi(w[ODD ? 3 : 4]);
  if (IS("lock")) return open("lock", O_CREAT | O_EXCL, 0600) < 0 || usleep(200000) || unlink("lock");
  return IS("parts") && parts();
}
"""
LAUNCHER = '#!/bin/sh\necho "$@" >> "$(dirname "$0")/commands"\nexec "$@"\n'
SUITES = {
    "green": [],
    "5 caused": ["crash"] * 5,
    "5 preexisting": ["broken"] * 5,
    "5 caused now and then": ["dice 30 0"] * 5,
    "5 flaky": ["dice 30 30"] * 5,
    "5 parallel": ["lock"] * 6,
    "one of each": ["crash", "broken", "dice 30 0", "dice 30 30", "lock", "lock"],
}
RATES = [(50, 0), (20, 0), (5, 0), (50, 50), (20, 20), (5, 5)]


def triage(folder, compiler, kinds, *options, files=1):
    """The result, the test runs that really took place, and the build's commands."""
    source = folder / "source"
    source.mkdir()
    (source / "main.c").write_text(f"#define RUNS {json.dumps(str(folder / 'runs'))}\n{PROGRAM}")
    for number in range(files):
        fault = "#ifdef ODD\nreturn 1;\n#endif\n" if number == files * 2 // 3 else ""
        (source / f"part{number}.c").write_text(f"int part{number}(void) {{\n{fault}return 0;\n}}\n")
    calls = "".join(f"int part{number}(void);\nsum += part{number}();\n" for number in range(files))
    (source / "parts.c").write_text(f"int parts(void) {{\nint sum = 0;\n{calls}return sum;\n}}\n")
    lines = ["cmake_minimum_required(VERSION 3.24)", "project(suite C)", "enable_testing()"]
    lines += ["file(GLOB parts part*.c)", "add_library(parts STATIC ${parts})"]
    lines += ["add_executable(app main.c)", "target_link_libraries(app parts)"]
    for number, (kind, *rates) in enumerate(map(str.split, kinds)):
        lines.append(f"add_test(NAME t{number} COMMAND app {kind} t{number} {' '.join(rates)})")
    (source / "CMakeLists.txt").write_text("\n".join(lines))
    (folder / "count").write_text(LAUNCHER)
    (folder / "count").chmod(0o755)
    launchers = [f"-DCMAKE_C_{tool}_LAUNCHER={folder / 'count'}" for tool in ("COMPILER", "LINKER")]
    (folder / "trimtab.toml").write_text(
        f'[project]\nsource = "source"\ntargets = ["app"]\nconfigure = {json.dumps(launchers)}\n'
        '[tests]\njobs = 2\n[profile.odd]\nextends = "lto"\ndefines = ["ODD"]\n'
    )
    command = [sys.executable, "-m", "trimtab", "triage", "--profile", "odd", "--compiler", compiler]
    done = subprocess.run([*command, "--json", "-", *options], cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout), (folder / "runs").stat().st_size, (folder / "commands").read_text()


def rerunning(scratch, compiler):
    missed = False
    for title, failing in SUITES.items():
        kinds = ["fine"] * 500 + failing + ["fine"] * (500 - len(failing))
        result, runs, _ = triage(scratch(), compiler, kinds)
        verdicts = dict(Counter(each["verdict"] for each in result["tests"]))
        print(f"1,000 tests, {title}: {runs - 1000} runs added; {verdicts}")
        missed |= runs - 1000 > (100 if failing else 0)
    return missed


def bisecting(scratch, compiler):
    missed = False
    for files in (14, 62, 254):
        result, _, commands = triage(scratch(), compiler, ["parts"], "--quick", "--bisect", files=files)
        lines, count = commands.splitlines(), result["bisection"]["candidates"]
        builds = sum(line.endswith("/part0.c") for line in lines)
        relinks = sum(" -o app " in line for line in lines) - builds - 1  # the last puts the profile back
        culprits = result["tests"][0]["culprits"]
        print(f"{count} files: {relinks} relinks and {builds} builds, the baseline's among them; {culprits}")
        missed |= relinks > math.log2(count) + 2 or culprits != [f"part{files * 2 // 3}.c"]
    return missed


def accuracy(scratch, compiler):
    """Each of 100 tests fails in the suite, and after that at its rate."""
    for reruns, (ours, theirs) in product(("20", "100"), RATES):
        kinds = [f"dice {ours} {theirs}"] * 100
        result, _, _ = triage(scratch(), compiler, kinds, "--quick", "--reruns", reruns)
        verdicts = dict(Counter(each["verdict"] for each in result["tests"]))
        sure = sum(each["verdict"] == "caused" and each["confidence"] >= 0.95 for each in result["tests"])
        print(f"{reruns} reruns, failing {ours}% against {theirs}%: {verdicts}; {sure} caused with 95%")
    return False


def main():
    parts = {each.__name__: each for each in (rerunning, bisecting, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", default="gcc")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        chosen = [parts[options.only]] if options.only else parts.values()
        misses = [part(lambda: Path(tempfile.mkdtemp(dir=name)), options.compiler) for part in chosen]
    sys.exit(int(any(misses)))


if __name__ == "__main__":
    main()
