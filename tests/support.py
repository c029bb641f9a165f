"""Small real projects, and trimtab run on them as a user runs it."""

import json
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from textwrap import dedent

import psutil
import warm
from released import fields

TRIMTAB = [sys.executable, "-m", "trimtab"]

MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
unsigned step(unsigned);
unsigned rare(unsigned);
int main(int count, char **words) {
  unsigned rounds = count > 1 ? atoi(words[1]) : 1, value = 1;
  if (count > 5) return rare(count);
  for (unsigned i = 0; i < rounds; i++) value = step(value) + i;
  printf("%u\n", value);
  return 0;
}
"""
LIBRARY = r"""
#include <stdio.h>
__attribute__((noinline)) static unsigned mix(unsigned x) { return x % 7 ? x * 31 : x >> 3; }
__attribute__((noinline)) unsigned step(unsigned x) { return x & 1024 ? mix(x) : x * 3 + 1; }
__attribute__((noinline)) unsigned rare(unsigned x) { return x > 9 ? puts("many") : x; }
const char unused_table[40000] = {1};
"""
TARGETS = """
add_library(core STATIC core.c)
add_executable(app main.c)
target_link_libraries(app core)
"""
TRAIN = '[[train]]\nrun = "{build}/app 20000"\n'
BENCHMARK = '[[benchmark]]\nname = "held-out"\nrun = "{build}/app 1000"\n'


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    def __getitem__(self, name):
        return next(profile for profile in self.json["profiles"] if profile["name"] == name)

    def built(self, name):
        assert self[name]["status"] == "built", self[name]["reason"]
        return self[name]

    def shipped(self, name):
        return Path(self.built(name)["artifacts"][0]["path"])


def trimtab(*arguments, cwd=None, env=None, status=0):
    """With an environment of its own, which Python's start may read, it starts from nothing."""
    words = [*map(str, arguments)]
    if env is None:
        outcome = Outcome(*warm.run(words, cwd))
    else:
        done = subprocess.run([*TRIMTAB, *words], cwd=cwd, env=env, capture_output=True, text=True)
        outcome = Outcome(done.returncode, done.stdout, done.stderr)
    assert "Traceback" not in outcome.stderr, outcome.stderr
    assert outcome.status == status, outcome.stderr + outcome.stdout
    if ("--json", "-") in pairwise(words) and outcome.stdout:
        assert fields.missing(words, outcome.json) == []
    return outcome


class Project:
    """Starts as a program and a static library. Each test replaces what it needs to."""

    def __init__(self, root):
        self.root = root
        self.write({"main.c": MAIN, "core.c": LIBRARY})
        self.cmake(TARGETS)
        self.config()

    def write(self, files):
        for name, text in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(dedent(text))
            if text.startswith("#!"):
                path.chmod(0o755)

    def cmake(self, body, languages="C"):
        head = f"cmake_minimum_required(VERSION 3.16)\nproject(sample {languages})\n"
        self.write({"CMakeLists.txt": head + dedent(body)})

    def config(self, tables="", **keys):
        keys = {"compiler": "clang-19", "targets": ["app"], **keys}
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in keys.items()
            if value is not None
        ]
        timing = "" if "[timing]" in tables else "\n[timing]\nmax_rounds = 20\n"
        self.write({"trimtab.toml": "\n".join(["[project]", *lines, dedent(tables), timing])})

    def run(self, *arguments, **options):
        return trimtab(*arguments, cwd=self.root, **options)

    def build(self, profiles, *arguments, **options):
        return self.run("build", "--profile", profiles, "--json", "-", *arguments, **options)

    def evaluate(self, profiles, *arguments, **options):
        return self.run("evaluate", "--profiles", profiles, "--json", "-", *arguments, **options)

    def files(self):
        paths = (path for path in self.root.rglob("*") if ".trimtab" not in path.parts)
        return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def nvcc():
    return next(Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/nvcc"))


def output_of(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, check=True, **options).stdout


def compile_commands(profile):
    entries = json.loads((Path(profile["build"]) / "compile_commands.json").read_text())
    return {Path(entry["file"]).name: entry["command"] for entry in entries}


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_lines(path, count):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text().count("\n") >= count):
        assert time.monotonic() < deadline, f"{path} never got {count} lines"
        time.sleep(0.05)
    return path.read_text().splitlines()
