"""Writes the fixtures, by running a release. They are never written again for the same release.

With commit b3dfa5f installed in VENV, on x86-64 Debian 12 with GCC 12 and Clang 19:

    PYTHONPATH=tests VENV/bin/python -m released.record

Projects are made in /tmp/project, which must not exist, so that no fixture names a path of its maker's.
"""

import inspect
import json
import os
import re
import shutil
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

import samples
from history.repositories import Repository
from released import surface
from released.surface import RELEASE
from support import BENCHMARK, TRAIN, Project, trimtab

from trimtab import api

MADE_IN = Path("/tmp/project")
RESULTS = {
    "Evaluation": ["evaluate", "demo"],
    "BuildResult": ["build"],
    "Triage": ["triage"],
    "Adoption": ["adopt"],
    "CompareResult": ["compare"],
    "SizeReport": ["size"],
    "Footprint": ["footprint"],
    "RankReport": ["rank"],
    "Checkup": ["doctor"],
    "Cleanup": ["clean"],
    "Survey": ["init"],
    "HistoryReport": ["history show"],
    "Recorded": ["history record", "history backfill"],
    "Check": ["history check"],
    "RevisionDiff": ["history diff"],
    "Upkeep": [
        f"history {each}" for each in ("checkout", "dashboard", "export", "import", "push", "pull", "gc")
    ],
}


def save(name, table):
    """Two levels deep, a line for each entry, so that it reads well."""

    def text(value, depth):
        if not (isinstance(value, dict) and value and depth < 2):
            return json.dumps(value, ensure_ascii=False)
        lines = [
            f"{' ' * (depth + 1)}{json.dumps(key)}: {text(each, depth + 1)}" for key, each in value.items()
        ]
        return "{\n" + ",\n".join(lines) + "\n" + " " * depth + "}"

    (RELEASE / f"{name}.json").write_text(text(table, 0) + "\n")


def pack(name, leave_out=()):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if Path(member.name).name in leave_out else member

    with tarfile.open(RELEASE / f"{name}.tar.xz", "w:xz") as archive:
        archive.add(MADE_IN, ".", filter=anonymous)


@contextmanager
def made(kind=Project):
    MADE_IN.mkdir()
    try:
        yield kind(MADE_IN)
    finally:
        shutil.rmtree(MADE_IN)


def record_surface():
    def commands(*group):
        return re.findall(r"^│ ([a-z]+) ", trimtab(*group, "--help").stdout, re.MULTILINE)

    names = [*commands(), *(f"history {each}" for each in commands("history"))]
    save("commands", {name: surface.options(surface.help_of(name)) for name in names})
    save("config", {"keys": surface.config_keys()})
    kinds = {kind.__name__: kind for kind in surface.result_types()}
    save("results", {",".join(users): surface.fields(kinds[name]) for name, users in RESULTS.items()})
    members = {name: getattr(api, name) for name in api.__all__}
    functions = {name: each for name, each in members.items() if inspect.isfunction(each)}
    classes = {name: each for name, each in members.items() if name not in (*functions, "TrimtabError")}
    save(
        "api",
        {
            "parameters": {name: surface.parameters(each) for name, each in functions.items()},
            "returns": {name: each.__annotations__["return"].__name__ for name, each in functions.items()},
            "attributes": {name: list(inspect.signature(each).parameters) for name, each in classes.items()},
        },
    )


def record_builds():
    flags = {}
    for compiler in ("clang-19", "gcc"):
        with made() as project:
            flags[compiler] = surface.added_flags(project, compiler)
            project.build("pgo", "--save-training", RELEASE / f"training-{compiler}.zip")
    save("flags", flags)


def record_work_folder():
    with made(Repository) as repo:
        repo.config(BENCHMARK)
        repo.commits(4, 12)
        repo.history("backfill", "HEAD~1", "--no-times")
        repo.history("record")
        repo.history("export", RELEASE / "export.db")
        app = repo.evaluate("lto").shipped("release")
        repo.run("size", app, "--save", RELEASE / "app.size")
        asked = ("-d", "sections,symbols", "-n", "3", "--json", "-")
        save(
            "answers",
            {
                "show": repo.history("show").json,
                "diff": repo.history("diff", "HEAD~1", "HEAD").json,
                "size": trimtab("size", "app.size", *asked, cwd=RELEASE).json,
            },
        )
        pack("work-folder", leave_out=["hooks"])


def record_adoptions():
    for system in ("cmake", "make"):
        with made() as project:
            if system == "make":
                samples.as_make(project, TRAIN)
            else:
                project.config(TRAIN)
            project.run("adopt", "--profile", "pgo", "--force")
            pack(f"adopted-{system}", leave_out=[".trimtab"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(COLUMNS="400", XDG_CACHE_HOME=cache)
        record_surface()
        record_builds()
        record_work_folder()
        record_adoptions()
