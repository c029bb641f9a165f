"""The manual's examples, run as they are written, on a project that has the names which they use."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import samples
from docs.pages import CHECKOUT, PAGES, blocks, is_accepted
from rank.planted import node, noise, planted, save_inputs, save_model
from support import MAIN, Project, output_of

from trimtab.base.config.budgets import read_budgets
from trimtab.base.config.footprint import plan_cells
from trimtab.base.config.load import load_config

# These fetch large projects or models, or need other machines. Their trimtab commands are only parsed.
NOT_HERE = re.compile(r"examples/|dask ")
# Each works on what the one before it left.
IN_ORDER = ["README", "first-run", "building", "tune", "triage", "commands", "history", "adopt", "safety"]
OTHERS = ["size", "why", "timing", "rank"]

CMAKE = """
add_library(core STATIC core.c)
link_libraries(core)
add_executable(myapp main.c)
add_executable(checker check.c)
install(TARGETS myapp DESTINATION bin)
enable_testing()
add_test(NAME steps COMMAND checker)
"""
MORE_CONFIG = """
[timing]
max_rounds = 20
[decision]
confirm_under = "0%"
[profile.lto]
expectations = "expected.json"
[history]
benchmarks = false
"""
MLIR = """
func.func @forward(%a: tensor<2x2xf32>, %b: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x2xf32>
  %c = linalg.matmul ins(%a, %b : tensor<2x2xf32>, tensor<2x2xf32>)
    outs(%zero : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %c : tensor<2x2xf32>
}
"""
FRAMEWORK = """
import types, numpy
weight = numpy.outer(range(64), range(64)).astype("float32")
model = types.SimpleNamespace(state_dict=lambda: {"fc": weight}, fc=types.SimpleNamespace(weight=weight))
batches = [numpy.eye(64, dtype="float32")] * 2
"""


def commands(block):
    return [line for line in block.splitlines() if line.startswith("trimtab ")]


def runnable(page):
    return [each for each in blocks(page, "sh") if commands(each) and not NOT_HERE.search(each)]


@pytest.fixture
def stage(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project = Project(tmp_path / "myapp")
    main = MAIN.replace("atoi(words[1])", "200 * words[1][5]")
    project.write({"main.c": main, "check.c": samples.CHECK, "data/typical.txt": "", "data/other.txt": ""})
    project.cmake(CMAKE)
    root = project.root
    (root / "trimtab.toml").unlink()
    for program, level in [("app", "-O2"), ("old/app", "-O0"), ("new/app", "-O2")]:
        (root / program).parent.mkdir(exist_ok=True)
        output_of("gcc", "-g", level, "main.c", "core.c", "-o", program, cwd=root)

    calls = [{"x": noise(8, 64)} for _ in range(3)]
    weights = {"w": planted(64, 64, [1, 0.5])}
    save_model(root / "model.onnx", [node("MatMul", "x w", "Dense")], calls[0], weights)
    save_inputs(root / "calls", calls[:2])
    save_inputs(root / "other", calls[2:])
    safetensors.numpy.save_file(weights, root / "model.safetensors")
    np.save(root / "weights.npy", np.eye(2, dtype=np.float32))
    project.write({"model.mlir": MLIR})
    return project


def run_examples(project, page, after=lambda command: None):
    for command in (line for block in runnable(page) for line in commands(block)):
        if re.search(r"[|<>$*;&~]", command.partition("  #")[0]):
            done = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
            assert done.returncode == 0, f"{page}: {command}\n{done.stdout}{done.stderr}"
        else:  # it needs no shell, and so can have a warm start
            project.run(*shlex.split(command, comments=True)[1:])
        after(command)
    for code in blocks(page, "python"):
        assert output_of(sys.executable, "-c", FRAMEWORK + code, cwd=project.root)


@pytest.mark.sweep
@pytest.mark.needs_compiler
@pytest.mark.usefixtures("plain_cmake")
def test_the_examples_that_work_on_a_project(stage):
    def git(*arguments):
        output_of("git", "-c", "user.name=T", "-c", "user.email=t@example.org", *arguments, cwd=stage.root)

    def add_workloads(command):
        if command.startswith("trimtab init") and "--dry-run" not in command:
            with (stage.root / "trimtab.toml").open("a") as file:
                file.write(blocks("README", "toml")[0] + MORE_CONFIG)

    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "-m", "Start")
    git("tag", "v1.0")
    for page in IN_ORDER:
        if page == "history":
            git("add", ".")
            git("commit", "-m", "Adopt PGO")
        run_examples(stage, page, add_workloads)
    assert "OptimizationProfile.cmake" in (stage.root / "CMakeLists.txt").read_text()
    assert (stage.root / "site/index.html").exists()


@pytest.mark.parametrize("page", OTHERS)
@pytest.mark.needs_compiler
def test_the_examples_that_work_on_files(stage, page):
    assert runnable(page)
    run_examples(stage, page)


def test_no_page_with_examples_is_left_out():
    assert {page for page in PAGES if runnable(page) or blocks(page, "python")} <= {*IN_ORDER, *OTHERS}


def test_every_example_is_at_least_accepted():
    found = [line for page in PAGES for each in blocks(page, "sh") for line in commands(each)]
    assert found
    for line in found:
        assert is_accepted(line)


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "toml")))
def test_each_config_loads(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "trimtab.toml").write_text(text)
        config, tables = load_config(tmp_path), tomllib.loads(text)
        assert len(read_budgets(config)) == len(tables.get("budget", []))
        assert "footprint" not in tables or plan_cells(config)


def anchors(path):
    titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_each_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", PAGES[page].read_text()):
        file, _, anchor = link.partition("#")
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    linked = {CHECKOUT / each for each in re.findall(r"\]\(([^)#]+)", PAGES["README"].read_text())}
    assert set(PAGES.values()) - linked == {PAGES["README"]}


def test_the_architecture_page_has_the_layers_that_are_checked():
    [contract, *_] = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["tool"]["importlinter"][
        "contracts"
    ]
    drawn = re.search(r"```\n(.*?)```", PAGES["architecture"].read_text(), re.DOTALL)[1]
    assert [line.split("  ")[0] for line in drawn.splitlines()] == contract["layers"][1:]
