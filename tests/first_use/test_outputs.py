"""No output option overwrites an input, and no hint names a file that only the checkout has."""

import ast
import os
import re
from pathlib import Path

import pytest
from history.records import made, store_with
from support import output_of, trimtab

import trimtab as package

CONFIG = """
    [[train]]
    run = "{build}/app"
    stdin = "{source}/training.txt"
    [[benchmark]]
    run = "{build}/app --input=data.json"
    inputs = ["corpus/*"]
    [tests]
    expectations = "known.json"
    [profile.saved]
    extends = "pgo"
    training = "kept.zip"
    [history]
    files = ["*.vmfb"]
"""
DATA = ["training.txt", "data.json", "corpus/a.md", "known.json", "kept.zip", "given.zip", "model.vmfb"]


@pytest.mark.no_compiler
@pytest.mark.parametrize(
    "command",
    [
        "evaluate --json trimtab.toml",
        "evaluate --html corpus/../trimtab.toml",
        "evaluate --json symbolic",
        "evaluate --json hard",
        "evaluate --config settings --markdown settings",
        "evaluate --json CMakeLists.txt",
        "evaluate --markdown main.c",
        "evaluate --json data.json",
        "evaluate --markdown corpus/a.md",
        "evaluate --json known.json",
        "evaluate --json .trimtab/history/history.db",
        "evaluate --use-training given.zip --json given.zip",
        "build --profile pgo --save-training training.txt",
        "tune --goal size --json kept.zip",
        "triage --profile lto --junit data.json",
        "adopt --profile lto --json data.json",
        "advise --json data.json",
        "why app main --profile lto --json data.json",
        "footprint --json data.json",
        "init --config new --json new",
        "doctor --json trimtab.toml",
        "clean --json trimtab.toml",
        "compare cat<data.json true --json data.json",
        "history record --json model.vmfb",
        "history show --store other.db --json other.db",
        "history import other.db --json other.db",
        "history export other.db --json other.db",
        "history export trimtab.toml",
        "history export data.json",
    ],
)
def test_an_input_is_refused_as_an_output(project, command):
    project.config(CONFIG)
    project.write(dict.fromkeys(DATA, "the user's") | {"settings": "[project]"})
    (project.root / "symbolic").symlink_to("trimtab.toml")
    os.link(project.root / "trimtab.toml", project.root / "hard")
    for name in ("other.db", ".trimtab/history/history.db"):
        store_with(project.root / name, [made(1, {"size/release/app": 1})])
    before = project.files()
    assert "would be overwritten" in " ".join(project.run(*command.split(), status=2).stderr.split())
    assert project.files() == before


@pytest.mark.no_compiler
def test_an_earlier_report_is_replaced_but_two_reports_do_not_share_a_file(project):
    project.config(CONFIG)
    project.write({"out.json": "an earlier report"})
    store_with(project.root / "h.db", [made(1, {"size/release/app": 1})])
    project.run("history", "show", "--store", "h.db", "--json", "out.json")
    assert "size/release/app" in (project.root / "out.json").read_text()
    assert "Two reports" in project.run("evaluate", "--json", "out", "--html", "./out", status=2).stderr


@pytest.mark.needs_compiler
@pytest.mark.parametrize(("file", "found"), [("thin.a", "a.o"), ("app", "app.debug")])
def test_a_file_that_a_binary_names_is_an_input_too(tmp_path, file, found):
    script = """echo 'int main(){}' > a.c; gcc -g -c a.c; ar rcT thin.a a.o; gcc a.o -o app
        objcopy --only-keep-debug app app.debug; objcopy --strip-all --add-gnu-debuglink=app.debug app"""
    output_of("sh", "-ec", script, cwd=tmp_path)
    before = (tmp_path / found).read_bytes()
    refusal = trimtab("size", file, "-d", "compileunits", "--json", found, cwd=tmp_path, status=2)
    assert "would be overwritten" in refusal.stderr
    assert (tmp_path / found).read_bytes() == before


def test_no_message_points_at_a_page_of_the_manual():
    pointers = []
    for path in Path(package.__file__).parent.rglob("*.py"):
        if ".md" in (text := path.read_text()):
            nodes = list(ast.walk(ast.parse(text)))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            pointers += [
                (path.name, node.value)
                for node in nodes
                if isinstance(node, ast.Constant)
                and node not in docstrings
                and re.search(r"docs/[\w/-]+\.md", str(node.value))
            ]
    assert pointers == []
