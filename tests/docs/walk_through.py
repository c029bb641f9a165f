"""Reads the commands and their output from docs/walk-through.md, and runs the commands again.

To retake the samples, run `python -m docs.walk_through EMPTY-FOLDER` in tests/. It prints each command and
its whole output.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from docs.pages import CHECKOUT, blocks

# A command, with its here-document if it has one, and then its output.
STEP = re.compile(r"^\$ ([^\n]*<<'EOF'\n.*?\nEOF|[^\n]*)\n(.*?)(?=^\$ |\Z)", re.MULTILINE | re.DOTALL)
GIT_USER = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in [("NAME", "A maintainer"), ("EMAIL", "maintainer@example.org")]
}

BYTES = re.compile(r"\b\d{1,3}(?:,\d{3})+\b")
# What depends on the machine's speed and noise. `reject` never does.
TIMED = re.compile(
    r"takes .*? time\b|\b(?:ship|offer|document|defer)\b|^Use \S+"
    r"|[-+]?[\d.]+(?:%| m?s\b| min\b)|─+|\b[0-9a-f]{7,}\b"
)
MOST_DRIFT = 0.03  # of a size, with another release of the compiler


@dataclass
class Step:
    command: str
    sample: str


def steps():
    return [Step(*found) for block in blocks("walk-through", "console") for found in STEP.findall(block)]


def says_the_same(sample, line):
    wordings = {" ".join(TIMED.sub("_", BYTES.sub("N", each.strip())).split()) for each in (sample, line)}
    sizes = [[int(size.replace(",", "")) for size in BYTES.findall(each)] for each in (sample, line)]
    return len(wordings) == 1 and all(abs(a - b) <= MOST_DRIFT * b for a, b in zip(*sizes, strict=True))


def first_untrue_line(sample, output):
    """Of the sample, or else of the output that it lacks. A line of `...` stands for any lines."""
    lines, may_skip = filter(str.strip, output.splitlines()), False
    for wanted in filter(str.strip, sample.splitlines()):
        if wanted == "...":
            may_skip = True
        elif any(says_the_same(wanted, line) for line in (lines if may_skip else [next(lines, "")])):
            may_skip = False
        else:
            return wanted
    return None if may_skip else next(lines, None)


class Shell:
    """Starts in a stand-in for the checkout, inside a folder that the page calls `~`."""

    def __init__(self, home):
        self.home = home.resolve()
        self.folder = self.home / "trimtab"
        (self.folder / "examples/cmark").mkdir(parents=True, exist_ok=True)
        for script in CHECKOUT.glob("examples/*.py"):
            shutil.copy(script, self.folder / "examples")

    def run(self, command):
        if command.startswith("cd "):
            self.folder = (self.folder / command.removeprefix("cd ")).resolve(strict=True)
            return ""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | GIT_USER | {"PATH": path}
        done = subprocess.run(command, shell=True, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout.replace(str(self.home), "~")


if __name__ == "__main__":
    shell = Shell(Path(sys.argv[1]))
    for step in steps():
        sys.stdout.write(f"$ {step.command}\n{shell.run(step.command)}")
