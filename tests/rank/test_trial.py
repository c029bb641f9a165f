"""--try: the factored model is run here too, to check what the report says of it."""

import numpy as np
import onnx
import onnxruntime
import pytest
from rank.planted import node, noise, planted, rank, refusal, save_inputs, save_model
from support import trimtab


def outputs_of(model, inputs):
    return onnxruntime.InferenceSession(model).run(None, inputs)


def test_low_rank_weights_of_each_kind_are_factored_without_loss(tmp_path):
    def low(rows, columns, seed):
        return planted(rows, columns, [1, 0.7, 0.4], seed)

    weights = {
        "right": low(48, 40, 0),
        "left": low(30, 40, 1),
        "gemm": low(36, 48, 2),
        "flipped": low(32, 48, 3),
    }
    weights |= {
        "filters": low(40, 36, 4).reshape(40, 4, 3, 3),
        "full": noise(48, 48),
        "bias": noise(36),
        "shift": noise(40),
    }
    nodes = [
        node("MatMul", "x right", "Right"),
        node("MatMul", "left x", "Left"),
        node("Gemm", "x gemm bias", "Gemm", transB=1, alpha=2.0, beta=0.5),
        node("Transpose", "flipped", "Flip"),
        node("MatMul", "x flip_out", "Flipped"),
        node("Conv", "image filters shift", "Conv", strides=[2, 2], pads=[1, 1, 1, 1]),
        node("MatMul", "x full", "Full"),
    ]
    calls = [{"x": noise(40, 48, seed=seed), "image": noise(1, 4, 9, 9, seed=seed)} for seed in range(3)]
    names = [each.output[0] for each in nodes if each.name != "Flip"]
    model = save_model(
        tmp_path / "m.onnx", nodes, calls[0], weights, names, save_as_external_data=True, location="d"
    )
    written = tmp_path / "out/small.onnx"
    inputs, held_out = save_inputs(tmp_path / "in", calls[:1]), save_inputs(tmp_path / "held", calls[1:])
    trial = rank(model, "--inputs", inputs, "--try", "--held-out", held_out, "--write-model", written)[
        "trial"
    ]

    assert {each["layer"]: each["rank"] for each in trial["factored"]} == dict.fromkeys(
        ["Right", "Left", "Gemm", "Flipped", "Conv"], 3
    )
    assert [each["name"] for each in trial["outputs"]] == names
    assert max(each["error"] for each in trial["outputs"]) < 1e-5
    assert trial["inputs"] == 2
    assert trial["bytes"] == model.stat().st_size + (tmp_path / "d").stat().st_size
    assert (
        trial["factored_bytes"]
        == sum(path.stat().st_size for path in written.parent.iterdir())
        < trial["bytes"] / 2
    )
    assert trial["speed"]["low"] <= trial["speed"]["ratio"] <= trial["speed"]["high"]
    onnx.checker.check_model(written, full_check=True)
    for pair in zip(outputs_of(written, calls[2]), outputs_of(model, calls[2]), strict=True):
        np.testing.assert_allclose(*pair, atol=1e-5)


@pytest.fixture
def full_rank(tmp_path):
    """Its weight has full rank, and its inputs share five directions."""
    model = save_model(
        tmp_path / "m.onnx", [node("MatMul", "x w", "Dense")], {"x": noise(16, 64)}, {"w": noise(64, 64)}
    )
    calls = [{"x": noise(16, 5, seed=seed) @ noise(5, 64, seed=50)} for seed in range(4)]
    return model, "--inputs", save_inputs(tmp_path / "in", calls), "--try"


@pytest.mark.parametrize("runtime", ["onnxruntime", "iree"])
@pytest.mark.needs_compiler_for(runtime="iree")
def test_a_shared_subspace_serves_inputs_like_those_it_came_from(full_rank, runtime):
    trial = rank(*full_rank, "--runtime", runtime)["trial"]
    assert [(each["kind"], each["rank"], each["factored_parameters"]) for each in trial["factored"]] == [
        ("shared", 5, 640)
    ]
    assert (trial["inputs"], trial["outputs"][0]["error"] < 1e-5) == (1, True)


def test_the_error_on_other_inputs_is_the_written_models(tmp_path, full_rank):
    other = {"x": noise(16, 64, seed=9)}
    options = ["--held-out", save_inputs(tmp_path / "held", [other]), "--write-model", tmp_path / "f.onnx"]
    outcome = trimtab(
        "rank",
        *full_rank,
        *options,
        "--keep",
        0.5,
        "--site",
        "D*",
        "--json",
        "-",
        "--html",
        tmp_path / "p.html",
    )
    [original], [factored] = (outputs_of(tmp_path / name, other) for name in ("m.onnx", "f.onnx"))
    error = np.linalg.norm(factored - original) / np.linalg.norm(original)
    assert outcome.json["trial"]["factored"][0]["rank"] == 16
    assert outcome.json["trial"]["outputs"][0]["error"] == pytest.approx(error, rel=1e-4)
    assert error > 0.4
    assert f"error {error * 100:.3g}%" in outcome.stderr
    assert f"error {error * 100:.3g}%" in (tmp_path / "p.html").read_text()


def test_nothing_to_factor_and_a_site_that_is_not_there(tmp_path, full_rank):
    report = rank(*full_rank, "--subspace-memory", 0, "--write-model", tmp_path / "f.onnx")
    assert (report["trial"], "Nothing was factored" in report["warnings"][0]) == (None, True)
    assert not (tmp_path / "f.onnx").exists()
    assert "Did you mean 'Dense'?" in refusal(*full_rank, "--site", "Dens")
