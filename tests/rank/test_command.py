"""Stored matrices, and each of the reports."""

import csv
import io
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from browser import watched_page
from rank.planted import assert_matrix, node, noise, planted, rank, save_inputs, save_model
from support import trimtab

from trimtab import api

HOSTILE = '=1+1</title><script>alert(1)</script><img src=x onerror="alert(2)">\x1b[2J[red]\n{{7*7}}'

WITHOUT_EXTRA = """
import sys
sys.modules.update(dict.fromkeys("iree onnx onnxruntime safetensors ml_dtypes threadpoolctl scipy".split()))
from trimtab.cli.main import main
main()
"""


def test_the_log_has_the_drafts_format(tmp_path):
    values = [1] * 33 + [0.2] * 10 + [5e-7] * 2 + [0] * 83
    np.save(tmp_path / "w.npy", np.diag(values).astype(np.float32))
    assert trimtab("rank", tmp_path / "w.npy", "--log").stdout == (
        "CALL: w\n"
        "  OP: stored\n"
        "    LHS: 128x128xf32\n"
        "       25.8% of normalized singular values are <=      1 and >    0.3\n"
        "        7.8% of normalized singular values are <=    0.3 and >    0.1\n"
        "        1.6% of normalized singular values are <=  1e-06 and >      0\n"
        "       64.8% of normalized singular values are == 0.\n"
    )


def test_an_npz_file_of_everything(tmp_path):
    low, stack = planted(40, 30, [1, 0.5]), np.stack([planted(5, 4, [1] * n) for n in (1, 3, 2)])
    arrays = {
        "full": noise(9, 9),
        "low": np.asfortranarray(low),
        "stack": stack,
        "nan": np.full((2, 2), np.nan),
    }
    arrays |= {"huge": np.full((9, 9), 1e308), "empty": np.zeros((0, 3)), "none": np.zeros((0, 3, 3))}
    others = {"bias": np.ones(3), "step": 7, "text": [["a"]], "objects": np.array([[{}]], object)}
    np.savez_compressed(tmp_path / "all.npz", **arrays, **others)
    report = rank(tmp_path / "all.npz")

    sites = {site["name"]: site for site in report["sites"]}
    assert (report["format"], list(sites), [each["name"] for each in report["skipped"]]) == (
        1,
        [*arrays],
        [*others],
    )
    assert_matrix(sites["low"]["operands"][0], low)
    assert sites["low"]["lead"] == {
        "kind": "weight",
        "role": "LHS",
        "rank": 2,
        "saving": pytest.approx(1 - 140 / 1200),
    }
    assert_matrix(sites["stack"]["operands"][0], *stack)
    assert [sites["stack"]["operands"][0][key] for key in ("numerical_rank", "rank_range")] == [3, [1, 3]]
    assert [sites["nan"]["operands"][0][key] for key in ("nonfinite", "numerical_rank")] == [4, None]
    assert [sites["huge"]["operands"][0][key] for key in ("numerical_rank", "largest", "trivial")] == [
        1,
        None,
        ["repeats"],
    ]
    assert sites["empty"]["operands"][0]["singular_values"] == []

    printed = trimtab("rank", tmp_path / "all.npz").stdout
    assert printed.startswith("NaN or infinity first appears in nan: 4 values.")
    assert (
        printed.index("\nnan\n")
        < printed.index("\nlow: weight at rank 2 saves 88.3% here")
        < printed.index("\nfull\n")
    )


def test_safetensors_with_small_floats_and_filters(tmp_path):
    matrix = planted(12, 18)
    arrays = {
        "half": matrix.astype(np.float16),
        "brain": matrix.astype(ml_dtypes.bfloat16),
        "filter": matrix.reshape(12, 2, 3, 3),
    }
    safetensors.numpy.save_file(arrays, tmp_path / "w.safetensors")
    sites = {site["name"]: site["operands"][0] for site in rank(tmp_path / "w.safetensors")["sites"]}
    for name, array in arrays.items():
        assert_matrix(sites[name], array.reshape(12, 18))
    assert sites["brain"]["type"] == "12x18xbf16"
    stacked = rank(tmp_path / "w.safetensors", "--layout", "stack")["sites"]
    assert [site["operands"][0]["shape"] for site in stacked if site["name"] == "filter"] == [[3, 3]]
    assert api.rank(tmp_path / "w.safetensors").inputs == 1


def test_npy_needs_no_extra_and_the_rest_says_how_to_get_it(tmp_path):
    def run(name):
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_EXTRA, "rank", name], cwd=tmp_path, capture_output=True, text=True
        )

    np.save(tmp_path / "w.npy", planted(20, 20, [1]))
    assert "rank 1 saves 90.0%" in run("w.npy").stdout
    for name in ("m.onnx", "m.mlir", "w.safetensors"):
        (tmp_path / name).write_text("anything")
        refused = run(name)
        assert (refused.returncode, "pip install 'trimtab[rank]'" in refused.stderr) == (3, True), (
            refused.stderr
        )


def test_a_model_with_nan_and_a_hostile_name_in_every_report(tmp_path):
    weights = {"low": planted(24, 24, [1, 0.3]), "full": noise(24, 24)}
    nodes = [node("MatMul", "x full", "Sound"), node("MatMul", "x low", "Low"), node("Log", "low_out", "Log")]
    nodes += [node("MatMul", "log_out full", "Broken"), node("MatMul", "broken_out low", "Later")]
    nodes[1].name = HOSTILE
    model = save_model(tmp_path / "m.onnx", nodes, {"x": noise(30, 24)}, weights)
    inputs = save_inputs(tmp_path / "in", [[noise(30, 24, seed=seed)] for seed in range(3)])
    outcome = trimtab("rank", model, "--inputs", inputs, "--html", tmp_path / "p.html", "--csv", "-", "--log")

    assert "\x1b" not in outcome.stdout + outcome.stderr
    assert "NaN or infinity first appears in the LHS of Broken" in outcome.stderr
    assert outcome.stderr.count("CALL: ") == 12
    assert outcome.stderr.count("it has no singular values") == 6
    rows = list(csv.DictReader(io.StringIO(outcome.stdout)))
    assert [row["name"][:6] for row in rows[::2]] == ["Broken", "Later", "'=1+1<", "Sound"]
    assert [row["lead_rank"] for row in rows[::2]] == ["", "", "2", ""]

    with watched_page() as page:
        page.goto((tmp_path / "p.html").as_uri())
        assert page.inner_text("body").startswith("NaN or infinity first appears")
        assert page.locator("script, img").count() == 0
        assert page.locator("#heat tbody tr").count() == page.locator("#ranked tbody tr").count() == 8
        assert page.locator("#heat tbody").nth(1).locator("tr").nth(1).inner_text().split() == [
            "RHS",
            "weight",
            "4",
            "4",
            "92",
        ]
        page.locator("#ranked a").nth(2).click()
        figure = page.locator("figure:target")
        assert "<script>alert(1)</script>" in figure.inner_text()
        assert figure.locator("polyline").count() == 3  # one input, all inputs, and the weight


def test_nan_in_the_outputs_alone_and_odd_tokens_are_reported(tmp_path):
    nodes = [
        node("Gather", "table ids", "Rows"),
        node("MatMul", "rows_out table", "Mix"),
        node("Log", "mix_out", "Log"),
    ]
    inputs = {"ids": np.array([[5, 6, 7, 0, 0, 0, 0, 0]]), "mask": np.arange(11, 19)[None]}
    model = save_model(tmp_path / "m.onnx", nodes, inputs, {"table": noise(16, 16)})
    report = api.rank(model, inputs=save_inputs(tmp_path / "in", [inputs]))
    assert (report.first_nonfinite.site, report.first_nonfinite.count > 0) == (None, True)
    assert "mask holds numbers from 11 to 18" in report.warnings[0]
    assert "62% of ids is padding" in report.notes[0]
    assert report.sites[0].operands[0].trivial == ["repeats", "padding", "few rows"]


def test_subspaces_keep_within_their_memory(tmp_path):
    nodes = [node("MatMul", "x w", "Wide"), node("MatMul", "wide_out v", "Narrow")]
    model = save_model(
        tmp_path / "m.onnx", nodes, {"x": noise(64, 512)}, {"w": noise(512, 8), "v": noise(8, 8)}
    )
    inputs = save_inputs(tmp_path / "in", [[noise(64, 512, seed=seed)] for seed in range(12)])
    report = rank(model, "--inputs", inputs, "--subspace-memory", 0.001)
    assert [site["operands"][0]["shared"] is None for site in report["sites"]] == [True, False]
    assert "--subspace-memory" in report["warnings"][0]
