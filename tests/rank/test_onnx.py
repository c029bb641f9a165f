"""Planted spectra at every kind of node, and agreement between ONNX Runtime, IREE and NumPy."""

import numpy as np
import pytest
from onnx import helper
from rank.planted import (
    AGREEMENT,
    assert_site,
    by_layer,
    graph,
    node,
    noise,
    patches,
    planted,
    rank,
    save_inputs,
    save_model,
    softmax,
    value,
)

RUNTIMES = {
    "onnxruntime": [],
    "iree": ["--runtime", "iree"],
    "iree, data tiling": ["--compile-flag", "--iree-global-opt-data-tiling"],
}


def run(folder, nodes, inputs, weights=None, *options, **saving):
    model = save_model(folder / "m.onnx", nodes, inputs, weights, **saving)
    return rank(model, "--inputs", save_inputs(folder / "in", [inputs]), *options)


@pytest.mark.sweep
@pytest.mark.needs_compiler
def test_an_encoder_layer_with_external_data_agrees_everywhere(tmp_path):
    weights = {name: planted(40, 40, seed=seed) * 2 for seed, name in enumerate(["q", "k", "v"])}
    weights |= {
        "up": planted(50, 40, [1, 0.5, 0.2], 5),
        "split": np.array([1, -1, 2, 20]),
        "flat": np.array([-1, 40]),
    }
    nodes = [node("MatMul", f"x {name}", name.upper()) for name in "qkv"]
    for name, order in [("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3])]:
        nodes += [
            node("Reshape", f"{name}_out split", f"{name}s"),
            node("Transpose", f"{name}s_out", f"{name}t", perm=order),
        ]
    nodes += [
        node("MatMul", "qt_out kt_out", "Scores"),
        node("Softmax", "scores_out", "P"),
        node("MatMul", "p_out vt_out", "Mixed"),
        node("Transpose", "mixed_out", "Back", perm=[0, 2, 1, 3]),
        node("Reshape", "back_out flat", "Rows"),
        node("Gemm", "rows_out up", "Up", transB=1),
    ]
    saving = {"save_as_external_data": True, "location": "data.bin", "size_threshold": 0}
    model = save_model(
        tmp_path / "m.onnx", nodes, [value("x", shape=[1, "s", 40])], weights, ["up_out"], **saving
    )
    calls = [noise(1, 11, 40), noise(1, 5, 40, seed=1)]
    inputs = save_inputs(tmp_path / "in", [{"x": each} for each in calls])

    def heads(name):
        return [(x @ weights[name]).reshape(*x.shape[:2], 2, 20).swapaxes(1, 2) for x in calls]

    def matrices(stacks):
        return [matrix for stack in stacks for matrix in stack.reshape(-1, *stack.shape[2:])]

    keys = [each.swapaxes(2, 3) for each in heads("k")]
    mixes = [softmax(q @ k) for q, k in zip(heads("q"), keys, strict=True)]
    rows = [(p @ v).swapaxes(1, 2).reshape(-1, 40) for p, v in zip(mixes, heads("v"), strict=True)]
    reports = [rank(model, "--inputs", inputs, *options) for options in RUNTIMES.values()]
    for report in reports:
        sites = by_layer(report)
        assert list(sites) == ["Q", "K", "V", "Scores", "Mixed", "Up"]
        for name in "qkv":
            assert_site(sites[name.upper()], [x.reshape(-1, 40) for x in calls], weights[name])
        assert_site(sites["Scores"], matrices(heads("q")), matrices(keys))
        assert_site(sites["Mixed"], matrices(mixes), matrices(heads("v")))
        assert_site(sites["Up"], rows, weights["up"].T)
        assert (sites["Up"]["lead"]["kind"], sites["Up"]["lead"]["rank"]) == ("weight", 3)
        assert report["check"]["outcome"] != "different"
        for site, reference in zip(report["sites"], reports[0]["sites"], strict=True):
            assert site["work"] == reference["work"]
            for pair in zip(site["operands"], reference["operands"], strict=True):
                np.testing.assert_allclose(
                    *(each["singular_values"] for each in pair), atol=AGREEMENT, rtol=0
                )
    assert [report["runtime"] for report in reports] == ["onnxruntime", "iree", "iree"]
    assert "mmt4d" in by_layer(reports[2])["Up"]["name"]


@pytest.mark.parametrize("runtime", ["onnxruntime", "iree"])
@pytest.mark.needs_compiler_for(runtime="iree")
def test_gemm_integers_and_convolutions(tmp_path, runtime):
    a, image = planted(9, 7), noise(2, 4, 8, 8)
    inputs = {"at": a.T.copy(), "image": image, "bytes": (noise(6, 8) * 30 + 120).astype(np.uint8)}
    weights = {
        "w": planted(7, 5, seed=1),
        "filters": planted(6, 36).reshape(6, 4, 3, 3),
        "halves": noise(6, 2, 3, 3),
        "wb": (noise(8, 5, seed=2) * 30 + 100).astype(np.uint8),
        "za": np.array(120, np.uint8),
        "zb": np.array(100, np.uint8),
    }
    nodes = [
        node("Gemm", "at w", "Gemm", transA=1),
        node("MatMulInteger", "bytes wb za zb", "Integer"),
        node("Conv", "image filters", "Conv", strides=[2, 2], pads=[1, 1, 1, 1]),
        node("Conv", "image halves", "Grouped", group=2, dilations=[2, 2]),
    ]
    sites = by_layer(run(tmp_path, nodes, inputs, weights, "--runtime", runtime))
    assert_site(sites["Gemm"], a, weights["w"])
    assert_site(sites["Integer"], inputs["bytes"] - 120.0, weights["wb"] - 100.0)
    assert_site(sites["Conv"], patches(image, 3, stride=2, pad=1), weights["filters"].reshape(6, 36).T)
    groups = [patches(half, 3, dilation=2) for half in np.split(image, 2, axis=1)]
    assert_site(sites["Grouped"], groups, weights["halves"].reshape(2, 3, 18).swapaxes(1, 2))


def test_the_other_products_and_a_node_that_hides_its_own(tmp_path):
    a, stack, image = planted(6, 8), noise(3, 8, 5), noise(1, 3, 6, 6)
    inputs = {"a": a, "stack": stack, "vector": noise(8), "image": image, "steps": noise(4, 1, 8)}
    inputs["bytes"] = (noise(6, 8) * 30 + 120).astype(np.uint8)
    weights = {
        "w": planted(5, 8, seed=1),
        "wb": (noise(8, 5, seed=2) * 30).astype(np.int8),
        "scales": np.array([1, 0.5, 0.1, 0.01, 2], np.float32),
        "points": np.zeros(5, np.int8),
        "one": np.array(1, np.float32),
        "za": np.array(120, np.uint8),
        "filters": noise(4, 3, 2, 2),
        "spreads": noise(3, 2, 3, 3),
        "rnn_w": noise(1, 2, 8),
        "rnn_r": noise(1, 2, 2),
    }
    nodes = [
        node("MatMul", "a stack", "Broadcast"),
        node("MatMul", "a vector", "Matvec"),
        node("Transpose", "w", "Wt"),
        node("MatMul", "a wt_out", "Computed"),
        node("Einsum", "stack a", "Einsum", equation="bkn,mk->bnm"),
        node("Einsum", "a a", "Elementwise", equation="mk,mk->mk"),
        node("QLinearMatMul", "bytes one za wb scales points one za", "Linear"),
        node("FusedMatMul", "a w", "Fused", transB=1, domain="com.microsoft"),
        node("Conv", "image filters", "Same", auto_pad="SAME_LOWER"),
        node("ConvTranspose", "image spreads", "Spread", strides=[2, 2]),
        node("RNN", "steps rnn_w rnn_r", "Recurrent", hidden_size=2),
    ]
    outputs = [each.output[0] for each in nodes if each.name != "Wt"]
    model = save_model(tmp_path / "m.onnx", nodes, inputs, weights, outputs)
    report = rank(model, "--inputs", save_inputs(tmp_path / "in", [inputs, inputs]), "--subspace-memory", 0)

    sites, side_by_side = by_layer(report), np.hstack(stack)
    assert_site(sites["Broadcast"], a, side_by_side)
    assert_site(sites["Matvec"], a, inputs["vector"][:, None])
    assert_site(sites["Einsum"], side_by_side.T, a.T)
    assert_site(sites["Linear"], inputs["bytes"] - 120.0, weights["wb"] * weights["scales"])
    assert_site(sites["Fused"], a, weights["w"].T)
    assert_site(sites["Computed"], a, weights["w"].T)
    assert_site(sites["Same"], patches(image, 2, pad=(1, 0)), weights["filters"].reshape(4, 12).T)
    assert_site(sites["Spread"], image.reshape(3, 36).T, weights["spreads"].reshape(3, 18))
    assert [each["kind"] for each in sites["Computed"]["operands"]] == ["activation", "weight"]
    assert "Elementwise" not in sites
    assert [(each["name"], each["op"]) for each in report["skipped"]] == [("Recurrent", "RNN")]


def test_attention_with_grouped_heads_a_cache_and_a_causal_mask(tmp_path):
    inputs = {"q": noise(1, 5, 32), "k": noise(1, 5, 16, seed=1), "v": noise(1, 5, 16, seed=2)}
    inputs |= {"pk": noise(1, 2, 3, 8, seed=3), "pv": noise(1, 2, 3, 8, seed=4)}
    attention = node("Attention", "q k v  pk pv", "A", q_num_heads=4, kv_num_heads=2, is_causal=1)
    attention.output.extend(["keys", "values"])
    scores, mixed = run(tmp_path, [attention], inputs, opset=23)["sites"]

    query = inputs["q"].reshape(5, 2, 2, 8).transpose(1, 2, 0, 3).reshape(2, 10, 8)
    key, value_ = (
        np.concatenate([inputs[f"p{n}"][0], inputs[n].reshape(5, 2, 8).swapaxes(0, 1)], 1) for n in "kv"
    )
    hidden = np.tile(np.where(np.arange(8) <= np.arange(5)[:, None] + 3, 0, -np.inf), (2, 1))
    assert_site(scores, query, key.swapaxes(1, 2))
    assert_site(mixed, softmax(query @ key.swapaxes(1, 2) / 8**0.5 + hidden), value_)


def test_sites_in_a_loop_and_in_its_branches(tmp_path):
    x, even, odd = noise(4, 6), planted(6, 6) * 2, planted(6, 6, [2, 1], 1)
    flag = np.array(True)

    def branch(name, weight):
        return graph([node("MatMul", "h w", name)], [], [value(f"{name.lower()}_out")], {"w": weight}, name)

    body = graph(
        [
            node("Not", "flag", "Flip"),
            node("Identity", "go", "Go"),
            node("If", "flag", "Choice", then_branch=branch("Even", even), else_branch=branch("Odd", odd)),
            node("Identity", "choice_out", "Kept"),
        ],
        [value("i", np.array(0)), value("go", flag), value("h"), value("flag", flag)],
        [value("go_out", flag), value("choice_out"), value("flip_out", flag), value("kept_out")],
    )
    scanned = graph([node("MatMul", "row even", "Scanned")], [value("row")], [value("scanned_out")])
    nodes = [
        helper.make_node("Loop", ["count", "", "x", "start"], ["last", "unused", "all"], "Loop", body=body),
        node("MatMul", "last even", "After"),
        node("Scan", "x", "Scan", body=scanned, num_scan_inputs=1),
    ]
    report = run(tmp_path, nodes, {"x": x, "count": np.array(3)}, {"start": flag, "even": even})

    sites = by_layer(report)
    assert list(sites) == ["Even", "Odd", "After"]
    assert_site(sites["Even"], [x, x @ even @ odd], even)
    assert_site(sites["Odd"], x @ even, odd)
    assert_site(sites["After"], x @ even @ odd @ even, even)
    assert (sites["Even"]["calls"], sites["Even"]["operands"][0]["type"]) == (2, "4x6xf32")
    assert report["check"]["outcome"] == "identical"
    assert [(each["name"], "Scan" in each["reason"]) for each in report["skipped"]] == [("Scanned", True)]
