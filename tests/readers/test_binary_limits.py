"""Each limit on archives, arrays and models, at its edge. One that would take long to reach is lowered."""

import io
import json
import os
import sqlite3
import struct
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from history.records import made, store_with
from onnx import helper
from rank.planted import graph, value

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.base.store import zips
from trimtab.binary.core import limits as size_limits
from trimtab.build import saved_training
from trimtab.rank import limits
from trimtab.rank.arrays.files import read_arrays, read_npy_series
from trimtab.rank.arrays.spelling import parse_arguments
from trimtab.rank.onnx.file import OnnxFile
from trimtab.workflows.history.store.store import open_store
from trimtab.workflows.history.store.transfer import import_files

MANIFEST = json.dumps(
    {"format": 1, "project": "p", "family": "gcc", "compiler_version": "12", "small": False}
    | {"functions": 1, "reached": 1, "unmatched": []}
)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def npy(shape, data=b"", header_bytes=118):
    header = str({"descr": "<f4", "fortran_order": False, "shape": shape}).ljust(header_bytes - 1)
    return b"\x93NUMPY\2\0" + struct.pack("<I", header_bytes) + f"{header}\n".encode() + data


def unpacked(path):
    saved_training.read_manifest(path)
    saved_training.unpack_training(path, path.with_name("out"))
    return (path.with_name("out") / "counts/a").read_bytes()


@pytest.mark.parametrize(
    ("module", "limit", "edge", "said"),
    [
        (saved_training, "LARGEST_UNPACKED", len(MANIFEST) + 1000, "unpacks to over"),
        (saved_training, "LARGEST_MANIFEST", len(MANIFEST), "The manifest of .* is over"),
        (zips, "MOST_MEMBERS", 2, "has over 1 members"),
    ],
)
def test_saved_training(saved, monkeypatch, module, limit, edge, said):
    path = saved(zipped({"manifest.json": MANIFEST, "counts/a": bytes(1000)}))
    monkeypatch.setattr(module, limit, edge)
    assert unpacked(path) == bytes(1000)
    monkeypatch.setattr(module, limit, edge - 1)
    with pytest.raises(InputError, match=said):
        saved_training.read_manifest(path)


@pytest.mark.parametrize(
    ("members", "method", "said"),
    [
        ({}, zipfile.ZIP_BZIP2, "a method other than deflate"),
        ({"manifest.json": '{"x": ' + "[" * 100_000}, zipfile.ZIP_DEFLATED, "not a whole training file"),
        *(({name: ""}, zipfile.ZIP_STORED, "holds the path") for name in ("../a", "..\\a", "C:a", "/a")),
    ],
)
def test_odd_saved_training_is_refused_before_it_is_unpacked(saved, members, method, said):
    with pytest.raises(InputError, match=said):
        saved_training.read_manifest(saved(zipped({"manifest.json": MANIFEST} | members, method)))


def test_an_array_that_declares_more_than_it_holds(saved):
    assert read_npy_series(saved(npy((2, 2), bytes(16)), "a.npy"))[0].shape == (2, 2)
    for data in (npy((2, 2), bytes(15)), npy((10**6, 10**6))):
        for path in (saved(data, "a.npy"), saved(zipped({"a.npy": data}), "a.npz")):
            with pytest.raises(InputError, match="fewer bytes than its header declares"):
                api.rank(path)


@pytest.mark.parametrize("shape", [(10**12, 0, 0), (0, 10**12)])
def test_an_empty_array_of_vast_shape_costs_nothing(saved, shape):
    assert api.rank(saved(npy(shape), "a.npy")).sites[0].operands[0].numerical_rank == 0


def test_an_arrays_header(saved):
    assert read_npy_series(saved(npy((1,), bytes(4), limits.NPY_HEADER_BYTES), "a.npy"))[0].shape == (1,)
    with pytest.raises(InputError, match="header is over 10,000 bytes"):
        read_npy_series(saved(npy((1,), bytes(4), limits.NPY_HEADER_BYTES + 1), "a.npy"))


def test_a_safetensors_header(saved):
    deep = b'{"a": ' + b"[" * 100_000
    for size, header, said in [(100_000_001, b"{", "too ?large"), (len(deep), deep, "corrupt")]:
        with pytest.raises(InputError, match=f"(?i){said}"):
            api.rank(saved(struct.pack("<Q", size) + header, "a.safetensors"))


def test_only_a_compressed_array_has_a_limit(saved, monkeypatch):
    members = {"a.npy": (data := npy((100, 100), bytes(40_000)))}
    monkeypatch.setattr(limits, "PACKED_ARRAY_BYTES", len(data))
    assert dict(read_arrays(saved(zipped(members), "a.npz")))["a"].shape == (100, 100)
    monkeypatch.setattr(limits, "PACKED_ARRAY_BYTES", len(data) - 1)
    assert dict(read_arrays(saved(zipped(members, zipfile.ZIP_STORED), "a.npz")))["a"].shape == (100, 100)
    for method, said in [(zipfile.ZIP_DEFLATED, "unpacks to over"), (zipfile.ZIP_LZMA, "other than deflate")]:
        with pytest.raises(InputError, match=said):
            api.rank(saved(zipped(members, method), "a.npz"))


def test_a_spelled_tensor(monkeypatch):
    with pytest.raises(InputError, match="over the limit of 4 GiB"):
        parse_arguments([f"{limits.SPELLED_BYTES + 1}xi8=1"], Path())
    monkeypatch.setattr(limits, "SPELLED_BYTES", 16)
    assert np.sum(parse_arguments(["2x2xf32=1"], Path())) == 4


def doubling(levels, innermost="Neg"):
    """Each function calls the one before it twice."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]

    def call(op, source, result):
        return helper.make_node(op, [source], [result], domain="own" * op.startswith("f"))

    functions = [
        helper.make_function("own", f"f{n}", ["x"], ["y"], [call(op, "x", "h"), call(op, "h", "y")], opsets)
        for n, op in enumerate([innermost, *(f"f{n}" for n in range(levels - 1))])
    ]
    main = graph([call(f"f{levels - 1}", "x", "y")], [value("x")], [value("y")])
    return helper.make_model(main, opset_imports=opsets, functions=functions).SerializeToString()


def test_an_onnx_models_nodes_and_size(saved, monkeypatch):
    for data, said in [(doubling(60), "over 2,000,000 nodes"), (doubling(1, "f0"), "corrupt")]:
        with pytest.raises(InputError, match=said):
            OnnxFile(saved(data))
    os.truncate(path := saved(b""), limits.ONNX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        OnnxFile(path)
    monkeypatch.setattr(limits, "ONNX_BYTES", len(doubling(3)))
    monkeypatch.setattr(limits, "ONNX_NODES", 15)  # 7 calls, and the 8 nodes that they come to
    assert len(OnnxFile(saved(doubling(3))).model.graph.node) == 8
    monkeypatch.setattr(limits, "ONNX_NODES", 14)
    with pytest.raises(InputError, match="over 14 nodes"):
        OnnxFile(saved(doubling(3)))


@pytest.mark.parametrize(
    ("limit", "edge"), [("ARCHIVE_MEMBERS", 2), ("UNPACKED_BYTES", 1500), ("UNPACKED_PART_BYTES", 1000)]
)
def test_an_archive_for_size(saved, monkeypatch, limit, edge):
    path = saved(zipped({"a": bytes(1000), "b": bytes(500)}))
    monkeypatch.setattr(size_limits, limit, edge)
    assert api.size(path).unpacked == 1500
    monkeypatch.setattr(size_limits, limit, edge - 1)
    with pytest.raises(InputError, match="past a limit"):
        api.size(path)


@pytest.mark.parametrize("read", [api.size, api.rank, saved_training.read_manifest])
def test_a_device_and_a_pipe_are_not_opened(tmp_path, read):
    os.mkfifo(tmp_path / "pipe.npy")
    for path in (Path("/dev/zero"), tmp_path / "pipe.npy"):
        with pytest.raises(InputError, match=r"Not a regular file|is not a file|no training file"):
            read(path)


@pytest.mark.parametrize(
    "damage", ["UPDATE records SET recorded = 'late'", "UPDATE commits SET title = x'ff', revision = x'00'"]
)
def test_an_export_with_values_of_the_wrong_type_is_refused(tmp_path, damage):
    ours, theirs = (store_with(tmp_path / name, [made(1, {"size/a": 5})]) for name in ("ours", "theirs"))
    with closing(sqlite3.connect(theirs, isolation_level=None)) as database:
        database.execute(damage)
    with open_store(ours) as store, pytest.raises(InputError, match="is damaged"):
        import_files(store, [theirs])
