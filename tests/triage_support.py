"""Suites with planted faults. The profile `odd` defines ODD, and changes nothing else."""

import json
import subprocess

ODD = "[profile.odd]\ndefines = ['ODD']\n"
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("assert", "fcntl", "signal", "stdio", "stdlib", "string", "unistd")
)
# `turn` counts a test's runs in the folder that it runs in.
PRELUDE = (
    HEADERS
    + r"""
#ifndef ODD
#define ODD 0
#endif
long turn(const char *name) {
  char path[200];
  snprintf(path, sizeof path, "%s.turns", name);
  int file = open(path, O_CREAT | O_WRONLY | O_APPEND, 0600);
  return write(file, "x", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
}
__attribute__((noinline)) int stumble(void) { int *volatile nowhere = 0; return *nowhere; }
"""
)


def program(project, bodies, extra=""):
    """`app NAME` runs the body of that name, in which `n` is the number of this run."""
    branches = "".join(f'  if (!strcmp(w[1], "{name}")) {{ {body} }}\n' for name, body in bodies.items())
    main = f"int main(int c, char **w) {{\n  long n = turn(w[1]);\n{branches}  return 0;\n}}\n"
    project.write({"main.c": PRELUDE + extra + main})


def suite(project, bodies, tables="", cmake="", extra="", sources="", **keys):
    """A CTest suite with a test for each body."""
    program(project, bodies, extra)
    tests = "".join(f"add_test(NAME {name} COMMAND app {name})\n" for name in bodies)
    project.cmake(f"add_executable(app main.c {sources})\nenable_testing()\n{tests}{cmake}")
    project.config(tables + "\n" + ODD, **keys)


class Report(dict):
    def test(self, name):
        return next(each for each in self["tests"] if each["name"] == name)

    @property
    def verdicts(self):
        return {each["name"]: each["verdict"] for each in self["tests"]}


def triage(project, *arguments, profile="odd", status=1, quick=True, **options):
    flags = ["--quick"] if quick else []
    done = project.run(
        "triage", "--profile", profile, "--json", "-", *flags, *arguments, status=status, **options
    )
    return Report(done.json)


def turns(project, profile, name):
    path = project.root / ".trimtab/profiles" / profile / "build" / f"{name}.turns"
    return path.stat().st_size if path.exists() else 0


def from_clean_shell(command):
    return subprocess.run(["/bin/sh", "-c", command], env={}, cwd="/", capture_output=True, text=True)


def expect(project, name="expected.json", **lists):
    project.write({name: json.dumps({"config_name": "cpu", **lists}, indent=2) + "\n"})


def expected(project, name="expected.json"):
    return json.loads((project.root / name).read_text())
