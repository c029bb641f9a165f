"""Matrices with known spectra, small models that use them, and NumPy's answers to check against."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import trimtab

AGREEMENT = 1e-5


def planted(rows, columns, spectrum=None, seed=0, dtype=np.float32):
    """By default, each value is 0.6 of the one before."""
    chance, count = np.random.default_rng(seed), min(rows, columns)
    values = 0.6 ** np.arange(count) if spectrum is None else np.pad(spectrum, (0, count - len(spectrum)))
    left, right = (np.linalg.qr(chance.normal(size=(size, count)))[0] for size in (rows, columns))
    return (left * values @ right.T).astype(dtype)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def spectrum_of(matrix):
    values = np.linalg.svd(
        np.asarray(matrix, complex if np.iscomplexobj(matrix) else float), compute_uv=False
    )
    return values / values[0]


def assert_matrix(operand, *matrices):
    """The operand is one of these matrices, and has seen as many."""
    assert (operand["matrices"], operand["nonfinite"]) == (len(matrices), 0)
    found = np.array(operand["singular_values"])
    candidates = [each for each in matrices if list(each.shape) == operand["shape"]]
    assert candidates, (operand["shape"], [each.shape for each in matrices])
    nearest = min(map(spectrum_of, candidates), key=lambda each: np.abs(each - found).max())
    np.testing.assert_allclose(found, nearest, atol=AGREEMENT, rtol=0)


def assert_site(site, lhs, rhs):
    """Each is a matrix, or a list or a stack of them."""
    assert [operand["role"] for operand in site["operands"]] == ["LHS", "RHS"]
    for operand, expected in zip(site["operands"], (lhs, rhs), strict=True):
        assert_matrix(operand, *([expected] if np.ndim(expected[0]) == 1 else expected))


def patches(image, window, stride=1, pad=0, dilation=1):
    """Of NCHW, by plain loops."""
    image = np.pad(image, [(0, 0), (0, 0), *[np.broadcast_to(pad, 2)] * 2])
    span = (window - 1) * dilation + 1
    return np.array(
        [
            each[:, y : y + span : dilation, x : x + span : dilation].ravel()
            for each in image
            for y in range(0, image.shape[2] - span + 1, stride)
            for x in range(0, image.shape[3] - span + 1, stride)
        ]
    )


def softmax(scores):
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def node(op, inputs, name, **attributes):
    """Its output is its name in lower case, and _out."""
    return helper.make_node(op, inputs.split(" "), [f"{name.lower()}_out"], name, **attributes)


def value(name, array=None, shape=None):
    """Typed as `array` is, or as float32."""
    dtype = np.dtype(np.float32) if array is None else array.dtype
    shape = array.shape if shape is None and array is not None else shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def graph(nodes, inputs, outputs, weights=None, name="main"):
    stored = [numpy_helper.from_array(array, key) for key, array in (weights or {}).items()]
    return helper.make_graph(nodes, name, inputs, outputs, stored)


def save_model(path, nodes, inputs, weights=None, outputs=None, opset=17, **saving):
    """`inputs` maps names to example arrays, or lists their types. By default, every node gives an output."""
    if isinstance(inputs, dict):
        inputs = [value(name, array) for name, array in inputs.items()]
    names = outputs or [name for each in nodes for name in each.output]
    opsets = [helper.make_opsetid("", opset)]
    opsets += [helper.make_opsetid(domain, 1) for domain in {each.domain for each in nodes} - {""}]
    untyped = [helper.make_empty_tensor_value_info(name) for name in names]
    model = helper.make_model(graph(nodes, inputs, untyped, weights), opset_imports=opsets, ir_version=10)
    onnx.save(onnx.shape_inference.infer_shapes(model), path, **saving)
    return path


def save_inputs(folder, calls):
    folder.mkdir(exist_ok=True)
    for number, arrays in enumerate(calls):
        np.savez(folder / f"{number}.npz", **arrays) if isinstance(arrays, dict) else np.savez(
            folder / f"{number}.npz", *arrays
        )
    return folder


def rank(*arguments, **options):
    """The JSON, which must be strictly valid."""
    outcome = trimtab("rank", *arguments, "--json", "-", **options)
    json.loads(outcome.stdout, parse_constant=pytest.fail)
    assert "Warning:" not in outcome.stderr, outcome.stderr
    return outcome.json


def by_layer(report):
    return {site["layer"]: site for site in report["sites"]}


def refusal(*arguments, status=2, **options):
    outcome = trimtab("rank", *arguments, status=status, **options)
    assert not outcome.stdout
    return " ".join(outcome.stderr.split())
