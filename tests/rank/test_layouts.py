"""Each operator's operands are read as its specification lays them out."""

import numpy as np
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema
from rank.planted import assert_site, by_layer, node, noise, patches, rank, save_inputs, save_model

from trimtab.rank.onnx.sites import _PRODUCTS

READ = {"transA", "transB", "transBatchA", "transBatchB", "equation", "channels_last"}
READ |= {"group", "strides", "dilations", "pads", "auto_pad"}
READ |= {
    "q_num_heads",
    "kv_num_heads",
    "is_causal",
    "scale",
    "softcap",
    "left_window_size",
    "right_window_size",
}
# These act on the product or its bias, or only repeat the weight's shape.
NO_LAYOUT = {"alpha", "beta", "broadcast", "kernel_shape", "output_padding", "output_shape"}
NO_LAYOUT |= {"qk_matmul_output_mode", "softmax_precision"}


def test_no_attribute_of_a_captured_operator_is_unknown():
    schemas = [
        each
        for each in get_all_operator_schema()
        if (each.name in _PRODUCTS and each.domain in ("", "com.microsoft"))
        or (each.name, each.domain) == ("Attention", "")
    ]
    assert {each.name for each in schemas} == {*_PRODUCTS, "Attention"}
    attributes = {name for each in schemas for name in each.attributes if not name.startswith("activation")}
    assert attributes - READ - NO_LAYOUT == set()


def test_channels_last_and_a_transposed_batch(tmp_path):
    image = (noise(1, 64, 6, 8) * 30 + 120).astype(np.uint8)
    a, b = noise(3, 5, 7), noise(3, 7, 4, seed=1)
    inputs = {"image": np.ascontiguousarray(image.transpose(0, 2, 3, 1))}
    inputs |= {"a": a.transpose(1, 0, 2).copy(), "b": b.transpose(2, 0, 1).copy()}
    filters = (noise(16, 64, 3, 3, seed=2) * 30).astype(np.int8)
    weights = {"f": filters, "s": np.float32(1), "zx": np.uint8(120), "zf": np.int8(0)}
    quantized, contrib = "image s zx f s zf s zx", {"domain": "com.microsoft"}
    nodes = [
        node("QLinearConv", quantized, "Last", channels_last=1, pads=[1] * 4, **contrib),
        node(
            "QLinearConv",
            quantized,
            "Same",
            channels_last=1,
            auto_pad="SAME_UPPER",
            strides=[2, 2],
            **contrib,
        ),
        node("FusedMatMul", "a b", "Batch", transBatchA=1, transBatchB=1, transB=1, **contrib),
    ]
    model = save_model(tmp_path / "m.onnx", nodes, inputs, weights)
    sites = by_layer(rank(model, "--inputs", save_inputs(tmp_path / "in", [inputs])))
    assert sites["Last"]["operands"][0]["shape"] == [48, 576]
    matrix = filters.reshape(16, 576).T
    assert_site(sites["Last"], patches(image - 120.0, 3, pad=1), matrix)
    assert_site(sites["Same"], patches(image - 120.0, 3, stride=2, pad=(0, 1)), matrix)
    assert_site(sites["Batch"], a, b)
