"""Refuses a request that makes no sense, before any work is done."""

import math
from collections.abc import Mapping
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.rank import RankRequest, Runtime, TrialRequest
from trimtab.rank.arrays.files import SUFFIXES, check_file
from trimtab.rank.extra import require

_MLIR = (".mlir", ".mlirbc")
_LEAST_ERROR = 1e-6  # Gram matrices can't tell less


def is_onnx(request: RankRequest) -> bool:
    return Path(request.file).suffix.lower() == ".onnx"


def check_error(error: float) -> None:
    if not _LEAST_ERROR <= error < 1:
        raise InputError(
            f"The error must be from {_LEAST_ERROR:g} to under 1, not {error:g}.", "Write 5% as 0.05."
        )


def choose_runtime(request: RankRequest) -> Runtime | None:
    """None for stored matrices."""
    path = Path(request.file)
    check_file(path)
    _check_numbers(request)
    suffix = path.suffix.lower()
    for_iree = {
        "--function": request.function,
        "--compile-flag": request.compile_flags,
        "--parameters": request.parameters,
        "--device": request.device,
    }
    if suffix in SUFFIXES:
        for_models = {"--input": request.arguments, "--inputs": request.inputs, "--runtime": request.runtime}
        _refuse(
            for_models | for_iree | {"--try": request.trial},
            f"is for a model, and {path} holds stored matrices",
        )
        return None
    if suffix not in (*_MLIR, ".onnx"):
        raise InputError(
            f"{path} is not a kind of file that rank reads.",
            "Give the source that it was compiled from."
            if suffix == ".vmfb"
            else f"Give a model (.onnx, {', '.join(_MLIR)}) or stored matrices ({', '.join(SUFFIXES)}).",
        )
    _refuse({"--layout": request.layout}, "is for stored matrices")
    if not is_onnx(request):
        _refuse(
            {"--try": request.trial, "--runtime onnxruntime": request.runtime == "onnxruntime"},
            "needs an ONNX model",
        )
    runtime = request.runtime or (
        "onnxruntime" if is_onnx(request) and not any(for_iree.values()) else "iree"
    )
    modules = ["iree.compiler", "iree.runtime"] if runtime == "iree" else ["onnxruntime"]
    if runtime == "onnxruntime":
        _refuse(for_iree, "is for IREE, not for ONNX Runtime")
    require("Running a model", *modules, *(["onnx"] if is_onnx(request) else []), "ml_dtypes")
    return runtime


def files_named(request: RankRequest) -> list[str]:
    spelled = [each.rpartition("@")[2].lstrip("+*") for each in request.arguments if len(each) < 4096]
    scoped = [each.partition("=")[2] or each for each in request.parameters]
    held_out = request.trial.held_out if request.trial else []
    return [request.file, *request.inputs, *held_out, *spelled, *scoped]


def _refuse(options: Mapping[str, object], why: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"{given[0]} {why}.", "Leave it out.")


def _check_numbers(request: RankRequest) -> None:
    check_error(request.error)
    if not 0 < request.timeout < math.inf:
        raise InputError("--timeout must be a positive number of seconds.", "Give one, such as 600.")
    if not 0 <= request.subspace_gib < math.inf:
        raise InputError("--subspace-memory must be a number of GiB.", "Give one, such as 4, or 0 for none.")
    keep = (request.trial or TrialRequest()).keep
    if keep is not None and not 0 < keep <= 1:
        raise InputError(f"--keep must be over 0 and at most 1, not {keep:g}.", "Write half as 0.5.")
