"""Each gets a message that names the cause, and no traceback."""

import os
import pickle
import signal
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
import safetensors.numpy
from onnx import helper
from rank.planted import graph, node, noise, rank, refusal, save_model, value
from support import TRIMTAB, is_running

from trimtab import api
from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import RankRequest
from trimtab.cli.main import dispatch
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.model import OnnxModel
from trimtab.rank.running import rank_model
from trimtab.rank.watchdog import Watchdog


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dense(path="m.onnx", **saving):
    return save_model(
        Path(path), [node("MatMul", "x w", "Dense")], {"x": noise(2, 40)}, {"w": noise(40, 40)}, **saving
    )


def test_a_pickle_is_never_loaded():
    for name in ("a.npy", "a.pkl", "a.onnx", "a.safetensors"):
        Path(name).write_bytes(pickle.dumps(Trap()))
    with zipfile.ZipFile("a.pt", "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Trap()))
    np.save("objects.npy", np.array([[Trap()]]))
    np.savez("objects.npz", np.array([[Trap()]]))
    for path in list(Path().iterdir()):
        with pytest.raises(api.TrimtabError, match="pickle"):
            api.rank(path)
    assert "pickle" in refusal(dense(), "--input", "@objects.npy")
    assert not Path("sprung").exists()


def test_stored_files_that_are_cut_short_or_damaged():
    matrix = noise(6, 6)
    np.save("a.npy", matrix)
    np.savez_compressed("a.npz", matrix)
    safetensors.numpy.save_file({"w": matrix}, "a.safetensors")
    chance = np.random.default_rng(0)
    for path in map(Path, ["a.npy", "a.npz", "a.safetensors"]):
        whole = path.read_bytes()
        for size in (0, 5, 40, len(whole) - 1):
            path.write_bytes(whole[:size])
            with pytest.raises(api.TrimtabError, match=r"corrupt|empty"):
                api.rank(path)
        for _ in range(60):
            damaged = bytearray(whole)
            damaged[chance.integers(len(whole))] = chance.integers(256)
            path.write_bytes(damaged)
            assert dispatch(["rank", str(path), "--json", "out.json"]) in (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.npy", "does not exist"),
        ("vector.npy", "it is a vector, 3xf64"),
        ("m.vmfb", "the source that it was compiled from"),
        ("lfs.onnx", "git lfs pull"),
        ("w.npy --input f32=1", "--input is for a model"),
        ("w.npy --error 5", "Write 5% as 0.05"),
        ("w.npy --error nan", "Write 5% as 0.05"),
        ("w.npy --json w.npy", "would be overwritten"),
        ("w.npy --json - --csv -", "Only one report"),
        ("m.mlir --try", "needs an ONNX model"),
        ("m.onnx --keep 0.5", "Add --try"),
        ("m.onnx --try --keep 50", "Write half as 0.5"),
        ("m.onnx --try --write-model m.onnx", "would be overwritten"),
        ("m.onnx --runtime onnxruntime --function f", "--function is for IREE"),
    ],
)
def test_wrong_usage(arguments, message, capsys):
    np.save("vector.npy", np.ones(3))
    np.save("w.npy", np.eye(3))
    Path("lfs.onnx").write_text("version https://git-lfs.example/spec/v1\n")
    for name in ("m.vmfb", "m.mlir", "m.onnx"):
        Path(name).write_text("anything")
    assert dispatch(["rank", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_an_onnx_model_that_is_corrupt_or_gets_the_wrong_input():
    assert "gives 2x4xf32 for x, which must be 2x40xf32" in refusal(dense(), "--input", "2x4xf32=1")
    Path("m.onnx").write_bytes(Path("m.onnx").read_bytes()[:999])
    assert "is corrupt" in refusal("m.onnx")
    save_model("m.onnx", [node("Gather", "w i", "Pick")], {"i": np.array([0])}, {"w": noise(4, 4)})
    assert "The model failed on --input:" in refusal("m.onnx", "--input", "1xi64=9")


@pytest.mark.needs_compiler
def test_a_model_that_does_not_compile_gives_irees_first_error():
    Path("m.mlir").write_text("func.func @main() {\n  %a = arith.addf %b, %b : f32\n  return\n}\n")
    assert "m.mlir:2:19: error: use of undeclared SSA value name" in refusal("m.mlir")
    assert "Unknown command line argument '--iree-nope'" in refusal("m.mlir", "--compile-flag", "--iree-nope")
    Path("m.mlir").write_text(
        "func.func @f(%a: tensor<?x3xf32>, %n: i32) -> tensor<?x3xf32> { return %a : tensor<?x3xf32> }"
    )
    assert "The model wants (input0: ?x3xf32, input1: i32)" in refusal(
        "m.mlir", "--input", "2x3xf64=1", "--input", "1"
    )


def test_external_data_must_be_beside_the_model(tmp_path):
    Path("model").mkdir()
    path = dense("model/m.onnx", save_as_external_data=True, location="data")
    Path("secret").write_bytes(Path("model/data").read_bytes())
    Path("model/link").symlink_to(tmp_path / "secret")
    Path("model/short").write_bytes(b"1234")
    outside = ["../secret", str(tmp_path / "secret"), "link", r"..\secret", "C:secret", ""]
    cases = dict.fromkeys(outside, "outside its folder") | {"absent": "missing", "short": "too short"}
    for location, message in cases.items():
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(api.TrimtabError, match=message):
            OnnxFile(path)


def test_a_model_hubs_links_are_followed():
    for folder in ("blobs", "snapshot"):
        Path(folder).mkdir()
    dense("blobs/m.onnx", save_as_external_data=True, location="data")
    for name, blob in [("m.onnx", "1a"), ("data", "2b")]:
        Path("blobs", name).rename(Path("blobs", blob))
        Path("snapshot", name).symlink_to(Path("../blobs", blob))
    [site] = rank("snapshot/m.onnx", "--input", "2x40xf32=1")["sites"]
    assert site["operands"][1]["numerical_rank"] == 40


def endless():
    flag = np.array(True)
    body = graph(
        [node("Identity", "go", "Go"), node("MatMul", "h h", "Square")],
        [value("i", np.array(0)), value("go", flag), value("h")],
        [value("go_out", flag), value("square_out")],
    )
    loop = helper.make_node("Loop", ["", "yes", "x"], ["last"], body=body)
    return save_model("m.onnx", [loop], {"x": noise(2, 2)}, {"yes": flag}), "--input", "2x2xf32=0"


def test_a_model_that_hangs_is_ended():
    assert "did not finish --input in 0.5 s" in refusal(*endless(), "--timeout", 0.5)


@pytest.mark.parametrize("victim", ["worker", "command"])
def test_a_crash_and_an_interrupt_leave_nothing_behind(victim):
    command = subprocess.Popen(
        [*TRIMTAB, "rank", *endless(), "--timeout", "30"], stderr=subprocess.PIPE, text=True
    )
    assert any("operands as outputs" in line for line in command.stderr)
    [worker] = (e for e in psutil.Process(command.pid).children() if "trimtab.rank.worker" in e.cmdline())
    worker.send_signal(signal.SIGSEGV) if victim == "worker" else command.send_signal(signal.SIGINT)
    message = command.communicate()[1]
    assert (command.returncode, "SIGSEGV" in message) == ((2, True) if victim == "worker" else (130, False))
    assert "Traceback" not in message
    assert not is_running(worker.pid)
    assert os.listdir(Path(os.environ["XDG_CACHE_HOME"], "trimtab")) == ["probes"]


def test_outputs_that_tracing_changes_are_warned_of(tmp_path, monkeypatch):
    monkeypatch.setattr(OnnxModel, "run_plain", lambda self, values: [np.ones((2, 40), np.float32)])
    request = RankRequest(file=str(dense()), arguments=["2x40xf32=1"], runtime="onnxruntime")
    with open("overdue", "w") as evidence:
        report = rank_model(request, tmp_path, Watchdog(60, evidence, print), Progress(), None)
    assert report.check.outcome == "different"
    assert "outputs differ from the plain run's" in report.warnings[0]
