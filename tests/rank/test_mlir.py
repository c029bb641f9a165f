"""Planted spectra at every kind of site, on IREE. Compiling is slow, so each model holds many."""

import re
import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
from iree import runtime
from iree.compiler import ir
from rank.planted import (
    assert_matrix,
    assert_site,
    by_layer,
    noise,
    patches,
    planted,
    rank,
    refusal,
    save_inputs,
    softmax,
)
from support import trimtab

from trimtab.rank.arrays.elements import type_of

TILINGS = ["--iree-opt-data-tiling=false", "--iree-global-opt-data-tiling", "--iree-opt-data-tiling"]


class Module:
    """One function, whose arguments are added as sites need them."""

    def __init__(self):
        self.arrays, self.lines, self.results = [], [], []

    def argument(self, array):
        self.arrays.append(array)
        return f"%arg{len(self.arrays) - 1}", self.type(array)

    @staticmethod
    def type(array):
        return f"tensor<{type_of(array).replace('ui', 'i')}>"

    def define(self, text, type):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}", type

    def constant(self, literal, type):
        return self.define(f"arith.constant {literal} : {type}", type)

    def site(self, layer, op, operands, result, body=""):
        operands = [self.argument(each) if isinstance(each, np.ndarray) else each for each in operands]
        names, types = (", ".join(each) for each in zip(*operands, strict=True))
        type = f"tensor<{result}>"
        zeros, _ = self.constant("dense<0>" if "xi" in result else "dense<0.0>", type)
        if "attention" in op:
            zeros, _ = self.define(f"tensor.empty() : {type}", type)
        text = f'{op} ins({names} : {types}) outs({zeros} : {type}) {body} -> {type} loc("{layer}")'
        self.results.append(self.define(text, type))

    def run(self, folder, *options):
        arguments = ", ".join(f"%arg{index}: {self.type(each)}" for index, each in enumerate(self.arrays))
        names, types = (", ".join(each) for each in zip(*self.results, strict=True))
        body = "\n".join([*self.lines, f"return {names} : {types}"])
        (folder / "m.mlir").write_text(f"func.func @main({arguments}) -> ({types}) {{\n{body}\n}}")
        return rank(folder / "m.mlir", "--inputs", save_inputs(folder / "in", [self.arrays]), *options)


def maps(loops, *results):
    return "indexing_maps = [" + ", ".join(f"affine_map<({loops}) -> ({each})>" for each in results) + "]"


def generic(loops, kinds, *results):
    iterators = ", ".join('"parallel"' if kind == "p" else '"reduction"' for kind in kinds)
    return f"linalg.generic {{{maps(loops, *results)}, iterator_types = [{iterators}]}}"


def multiply_add(extra="", first="%a"):
    return f"""{{ ^bb0(%a: f32, %b: f32, %c: f32): {extra}
      %p = arith.mulf {first}, %b : f32
      %s = arith.addf %c, %p : f32
      linalg.yield %s : f32 }}"""


def packed(matrix, tile):
    rows, columns = matrix.shape
    return np.ascontiguousarray(matrix.reshape(rows // tile, tile, columns // 2, 2).transpose(0, 2, 1, 3))


@pytest.mark.parametrize("tiling", TILINGS)
@pytest.mark.needs_compiler
@pytest.mark.sweep_for(tiling="--iree-opt-data-tiling")
def test_matmuls_have_their_true_matrices_with_data_tiling_on_and_off(tmp_path, tiling):
    a, b, narrow = planted(21, 13), planted(13, 19, [1, 0.5, 0.01], 1), planted(13, 3, seed=2)
    stacks = np.stack([planted(9, 6, seed=n) * n for n in (1, 2)]), noise(2, 6, 5)
    bytes_ = (noise(10, 12) * 30).astype(np.int8), (noise(12, 7, seed=1) * 30).astype(np.int8)
    weight, vector = noise(13, 9).round(2), noise(13)
    m = Module()
    m.site("plain", "linalg.matmul", [a, b], "21x19xf32")
    m.site("twin", "linalg.matmul", [noise(21, 13), noise(13, 19)], "21x19xf32")
    m.site("narrow", "linalg.matmul", [a, narrow], "21x3xf32")
    m.site(
        "weight",
        "linalg.matmul",
        [a, m.constant(f"dense<{weight.tolist()}>", "tensor<13x9xf32>")],
        "21x9xf32",
    )
    m.site("batch", "linalg.batch_matmul", stacks, "2x9x5xf32")
    m.site("matvec", "linalg.matvec", [a, vector], "21xf32")
    points = [m.constant(point, "i32") for point in (3, -20)]
    m.site("quantized", "linalg.quantized_matmul", [*bytes_, *points], "10x7xi32")
    report = m.run(tmp_path, f"--compile-flag={tiling}")

    sites = by_layer(report)
    assert_site(sites["plain"], a, b)
    assert_site(sites["twin"], noise(21, 13), noise(13, 19))
    assert_site(sites["narrow"], a, narrow)
    assert_site(sites["weight"], a, weight)
    assert_site(sites["batch"], *stacks)
    assert_site(sites["matvec"], a, vector[:, None])
    assert_site(sites["quantized"], bytes_[0] - 3.0, bytes_[1] + 20.0)
    assert sites["plain"]["operands"][1]["numerical_rank"] == 3
    assert [each["kind"] for each in sites["weight"]["operands"]] == ["activation", "weight"]
    assert (report["check"]["outcome"], report["skipped"]) == ("identical", [])

    op = "mmt4d" if "global" in tiling else "matmul"
    assert sites["plain"]["op"] == op
    assert all(
        re.match(rf"main_dispatch_\d+_\w*{op}", sites[each]["name"])
        for each in ("plain", "quantized", "narrow")
    )
    assert sites["twin"]["dispatch"] == sites["plain"]["dispatch"]
    assert sites["twin"]["name"] == sites["plain"]["name"] + "#2"
    if op == "mmt4d":  # the operands were swapped: the RHS is still the one that fits one tile
        assert re.fullmatch(r"1x13x\d+x1xf32", sites["narrow"]["operands"][1]["type"])


@pytest.mark.needs_compiler
def test_odd_contractions_and_element_types(tmp_path):
    a, b = planted(8, 6), planted(6, 12, [1, 0.2], 1)
    tiny = planted(5, 5, [1, 1e-3, 1e-9, 1e-13], dtype=np.float64)
    unsigned = (noise(4, 6) * 30 + 128).astype(np.uint8), (noise(6, 5) * 30 + 128).astype(np.uint8)
    halves = {
        name: (a.astype(dtype), b.astype(dtype))
        for name, dtype in [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)]
    }
    m = Module()
    m.site("transposed", f"linalg.matmul {maps('m, n, k', 'k, m', 'n, k', 'm, n')}", [a.T, b.T], "8x12xf32")
    m.site("mmt4d", "linalg.mmt4d", [packed(a, 4), packed(b.T, 4)], "2x3x4x4xf32")
    m.site("generic", generic("k, m, n", "rpp", "m, k", "k, n", "n, m"), [a, b], "12x8xf32", multiply_add())
    m.site("outer", "linalg.matmul", [a[:, :1], b[:1]], "8x12xf32")
    m.site("f64", "linalg.matmul", [tiny, tiny.T], "5x5xf64")
    m.site("unsigned", "linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}", unsigned, "4x5xi32")
    for name, pair in halves.items():
        m.site(name, "linalg.matmul", pair, "8x12xf32")
    small = m.constant("dense<[[1.0, 2.0], [2.0, 4.0]]>", "tensor<2x2xf32>")
    m.site("folded", "linalg.matmul", [small, m.constant("dense<3.0>", "tensor<2x2xf32>")], "2x2xf32")
    whole = m.argument(noise(20, 6))
    slice_ = f"tensor.extract_slice {whole[0]}[2, 0] [8, 6] [2, 1] : {whole[1]} to tensor<8x6xf32>"
    m.site("sliced", "linalg.matmul", [m.define(slice_, "tensor<8x6xf32>"), b], "8x12xf32")
    bytes_ = (noise(4, 6) * 2).astype(np.int8)
    nibbles = m.define(
        f"arith.trunci {m.argument(bytes_)[0]} : tensor<4x6xi8> to tensor<4x6xi4>", "tensor<4x6xi4>"
    )
    m.site("i4", "linalg.matmul", [nibbles, bytes_.T], "4x4xi32")
    inside = multiply_add("%e = math.absf %a : f32", "%e")
    m.site("computed", generic("m, n, k", "ppr", "m, k", "k, n", "m, n"), [a, b], "8x12xf32", inside)
    m.site("squares", generic("m, k", "pr", "m, k", "m, k", "m"), [a, a], "8xf32", multiply_add())
    report = m.run(tmp_path, "--compile-flag=--iree-llvmcpu-target-cpu=generic")  # i4 fails for AVX-512

    sites = by_layer(report)
    for name in ("transposed", "mmt4d", "generic"):
        assert_site(sites[name], a, b)
    for name, pair in halves.items():
        assert_site(sites[name], *pair)
    assert_site(sites["outer"], a[:, :1], b[:1])
    assert_site(sites["unsigned"], *unsigned)
    assert_site(sites["sliced"], noise(20, 6)[2:18:2], b)
    assert_site(sites["i4"], bytes_, bytes_.T)
    assert sites["mmt4d"]["operands"][0]["type"] == "2x3x4x2xf32"
    assert sites["f64"]["operands"][0]["numerical_rank"] == 4
    np.testing.assert_allclose(
        sites["f64"]["operands"][0]["singular_values"], [1, 1e-3, 1e-9, 1e-13, 0], rtol=0.01
    )
    assert [each["singular_values"] for each in sites["folded"]["operands"]] == [[1, 0], [1, 0]]
    assert (sites["folded"]["dispatch"], sites["folded"]["work"], sites["folded"]["lead"]) == (None, 0, None)
    assert [(each["layer"], each["reason"]) for each in report["skipped"]] == [
        ("computed", "an operand is computed inside the operation")
    ]
    assert "squares" not in sites


@pytest.mark.needs_compiler
def test_convolutions_and_attention(tmp_path):
    image, filters = noise(2, 3, 9, 9), planted(5, 27).reshape(5, 3, 3, 3)
    depthwise = noise(3, 3, 3, seed=3)
    query, key, value = (
        np.stack([planted(rows, 8, seed=rows + n) * 4 for n in range(2)]) for rows in (16, 32, 32)
    )
    bias = noise(2, 16, 32)
    m = Module()
    m.site(
        "strided",
        "linalg.conv_2d_nchw_fchw {strides = dense<2> : tensor<2xi64>}",
        [image, filters],
        "2x5x4x4xf32",
    )
    last = [image.transpose(0, 2, 3, 1), filters.transpose(2, 3, 1, 0)]
    m.site("dilated", "linalg.conv_2d_nhwc_hwcf {dilations = dense<2> : tensor<2xi64>}", last, "2x5x5x5xf32")
    m.site("depthwise", "linalg.depthwise_conv_2d_nchw_chw", [image, depthwise], "2x3x7x7xf32")
    layout = maps("b, m, k, p, n", "b, m, k", "b, p, k", "b, p, n", "", "b, m, p", "b, m, n")
    operands = [query, key, value, m.constant(0.5, "f32"), bias]
    region = "{ ^bb0(%s: f32): iree_linalg_ext.yield %s : f32 }"
    m.site("attention", f"iree_linalg_ext.attention <{layout}>", operands, "2x16x8xf32", region)
    report = m.run(tmp_path)

    strided, dilated, each_channel, scores, values = report["sites"]
    assert_site(strided, patches(image, 3, stride=2), filters.reshape(5, 27).T)
    assert_site(dilated, patches(image, 3, dilation=2), filters.reshape(5, 27).T)
    assert_site(each_channel, [patches(image[:, [n]], 3) for n in range(3)], depthwise.reshape(3, 9, 1))
    assert_site(scores, query, key.swapaxes(1, 2))
    assert_site(values, softmax(query @ key.swapaxes(1, 2) * 0.5 + bias), value)
    assert strided["work"] == 32 * 27 * 5
    assert (scores["op"], scores["name"][-3:], values["name"][-3:]) == ("attention", ":QK", ":PV")
    assert report["check"]["outcome"] != "different"


CONTROL = """
util.global private @weight = #flow.parameter.named<"model"::"w"> : tensor<6x6xf32>
func.func private @step(%x: tensor<?x6xf32>, %w: tensor<6x6xf32>) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %empty = tensor.empty(%rows) : tensor<?x6xf32>
  %out = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x6xf32>) -> tensor<?x6xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x6xf32>, tensor<6x6xf32>)
      outs(%out : tensor<?x6xf32>) -> tensor<?x6xf32>
  return %y : tensor<?x6xf32>
}
func.func @other() { return }
func.func @repeat(%x: tensor<?x6xf32>, %count: index, %never: i1) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %w = util.global.load @weight : tensor<6x6xf32>
  %y = scf.for %i = %c0 to %count step %c1 iter_args(%h = %x) -> tensor<?x6xf32> {
    %next = func.call @step(%h, %w) : (tensor<?x6xf32>, tensor<6x6xf32>) -> tensor<?x6xf32>
    scf.yield %next : tensor<?x6xf32>
  }
  %z = scf.if %never -> tensor<?x6xf32> {
    %more = func.call @step(%y, %w) : (tensor<?x6xf32>, tensor<6x6xf32>) -> tensor<?x6xf32>
    scf.yield %more : tensor<?x6xf32>
  } else {
    scf.yield %y : tensor<?x6xf32>
  }
  return %z : tensor<?x6xf32>
}
"""


@pytest.mark.needs_compiler
def test_bytecode_with_parameters_a_loop_a_branch_and_dynamic_shapes(tmp_path):
    weight, short, long = planted(6, 6), noise(3, 6), noise(10, 6, seed=1)
    with ir.Context(), (tmp_path / "m.mlirbc").open("wb") as file:
        ir.Module.parse(CONTROL).operation.write_bytecode(file)
    safetensors.numpy.save_file({"w": weight}, tmp_path / "w.safetensors")
    np.save(tmp_path / "short.npy", short)
    (tmp_path / "long.bin").write_bytes(long.tobytes())
    (tmp_path / "calls.txt").write_text(
        "# rows, steps\n@short.npy 3 0\n\n10x6xf32=@long.bin 2 0\n0x6xf32 1 0\n"
    )
    model = ["m.mlirbc", "--inputs", "calls.txt", "--parameters", "model=w.safetensors"]

    outcome = trimtab("rank", *model, "--function", "repeat", "--json", "-", "--log", cwd=tmp_path)
    [site], [branch] = outcome.json["sites"], outcome.json["skipped"]
    states = [short, short @ weight, short @ weight @ weight, long, long @ weight, np.zeros((0, 6))]
    assert_site(site, states, weight)
    assert (site["calls"], site["layer"], site["operands"][0]["shape"]) == (6, "weight", [10, 6])
    assert site["operands"][0]["shared"]["vectors"] == 29
    assert branch["reason"] == "these inputs never reach it"
    assert re.findall(r"LHS: (\d+)x6xf32", outcome.stderr) == ["3", "3", "3", "10", "10", "0"]

    assert "several functions: other, repeat" in refusal(*model, cwd=tmp_path)
    assert "--parameters" in refusal(*model[:3], "--function", "repeat", cwd=tmp_path)


def save_irpa(path, name, array):
    index = runtime.ParameterIndex()
    index.add_buffer(name, array)
    index.create_archive_file(str(path))


def save_gguf(path, name, array):
    """Version 3, with one float32 matrix and no metadata."""
    head = struct.pack(f"<4sIQQQ{len(name)}s", b"GGUF", 3, 1, 0, len(name), name.encode())
    head += struct.pack("<I2QIQ", 2, *array.shape[::-1], 0, 0)
    path.write_bytes(head + bytes(-len(head) % 32) + array.tobytes())


@pytest.mark.parametrize(("file", "save"), [("w.irpa", save_irpa), ("w.gguf", save_gguf)])
@pytest.mark.needs_compiler
def test_other_parameter_files(tmp_path, file, save):
    weight, rows = planted(6, 6), noise(3, 6)
    (tmp_path / "m.mlir").write_text(CONTROL)
    save(tmp_path / file, "w", weight)
    np.save(tmp_path / "rows.npy", rows)
    call = ["--function", "repeat", "--input", "@rows.npy", "--input", "1", "--input", "0"]
    [site] = rank("m.mlir", *call, "--parameters", f"model={file}", cwd=tmp_path)["sites"]
    assert_site(site, rows, weight)


@pytest.mark.needs_compiler
def test_an_operand_that_the_source_packs_is_cut_to_its_true_size(tmp_path):
    a, b = planted(5, 7), planted(7, 6, seed=1)
    m, packs = Module(), []
    zero, _ = m.constant("0.0", "f32")
    for matrix, order in ((a, "[0, 1]"), (b, "[1, 0]")):
        (name, source), type = m.argument(matrix), "tensor<2x7x4x1xf32>"
        empty, _ = m.define(f"tensor.empty() : {type}", type)
        tiles = f"outer_dims_perm = {order} inner_dims_pos = {order} inner_tiles = [4, 1]"
        packs.append(
            m.define(
                f"linalg.pack {name} padding_value({zero} : f32) {tiles} into {empty} : {source} -> {type}",
                type,
            )
        )
    m.site("packed", "linalg.mmt4d", packs, "2x2x4x4xf32")
    [site] = m.run(tmp_path)["sites"]
    assert_site(site, a, b)
    assert site["operands"][0]["type"] == "2x7x4x1xf32"


TWO_RESULTS = f"""
func.func @main(%x: tensor<4x6xf32>, %u: tensor<6x5xf32>, %v: tensor<6x5xf32>)
    -> (tensor<4x5xf32>, tensor<4x5xf32>) {{
  %z = arith.constant dense<0.0> : tensor<4x5xf32>
  %r:2 = {generic("m, n, k", "ppr", "m, k", "k, n", "k, n", "m, n", "m, n")}
      ins(%x, %u, %v : tensor<4x6xf32>, tensor<6x5xf32>, tensor<6x5xf32>)
      outs(%z, %z : tensor<4x5xf32>, tensor<4x5xf32>) {{
    ^bb0(%a: f32, %b: f32, %c: f32, %d: f32, %e: f32):
      %ab = arith.mulf %a, %b : f32
      %ac = arith.mulf %c, %a : f32
      %s = arith.addf %d, %ab : f32
      %t = arith.addf %ac, %e : f32
      linalg.yield %s, %t : f32, f32
  }} -> (tensor<4x5xf32>, tensor<4x5xf32>)
  return %r#0, %r#1 : tensor<4x5xf32>, tensor<4x5xf32>
}}
"""


@pytest.mark.needs_compiler
def test_two_matmuls_in_one_dispatch_are_two_sites(tmp_path):
    x, u, v = noise(4, 6), planted(6, 5), planted(6, 5, [1, 0.1])
    (tmp_path / "m.mlir").write_text(TWO_RESULTS)
    spelled = [f"--input={type_of(each)}={each.tolist()}" for each in (x, u, v)]
    first, second = rank(tmp_path / "m.mlir", *spelled)["sites"]
    assert_site(first, x, u)
    assert_matrix(second["operands"][1], v)
    assert first["dispatch"] == second["dispatch"] is not None
    assert first["source"] == "m.mlir:5"


BRANCHES = """
!m = tensor<96x96xf32>
func.func @main(%x: !m, %u: !m, %v: !m, %which: i1) -> !m {
  %z = arith.constant dense<0.0> : !m
  %h = linalg.matmul ins(%x, %u : !m, !m) outs(%z : !m) -> !m loc("before")
  %y = scf.if %which -> !m {
    %a = linalg.matmul ins(%h, %u : !m, !m) outs(%z : !m) -> !m loc("then")
    scf.yield %a : !m
  } else {
    %b = linalg.matmul ins(%h, %v : !m, !m) outs(%z : !m) -> !m loc("else")
    scf.yield %b : !m
  }
  return %y : !m
}
"""


@pytest.mark.needs_compiler
def test_both_branches_see_a_result_only_once_it_is_ready(tmp_path):
    x, u, v = (noise(96, 96, seed=seed) for seed in range(3))
    (tmp_path / "m.mlir").write_text(BRANCHES)
    calls = [[x, u, v, np.array(True)], [x.T, u, v, np.array(False)]]
    report = rank(tmp_path / "m.mlir", "--inputs", save_inputs(tmp_path / "in", calls))
    assert_site(by_layer(report)["then"], x @ u, u)
    assert_site(by_layer(report)["else"], x.T @ u, v)
    assert [each["kind"] for each in by_layer(report)["before"]["operands"]] == ["activation", "weight"]
