"""Refuses a request that makes no sense, before any work is done."""

import math
from collections.abc import Mapping
from pathlib import Path

from trimtab.base.config.commands import split_command
from trimtab.base.errors import InputError
from trimtab.base.model.rank import RankRequest, Runtime, TrialRequest
from trimtab.rank.arrays.files import SUFFIXES, check_file
from trimtab.rank.arrays.shards import find_shards, is_stored
from trimtab.rank.extra import require

_MLIR = (".mlir", ".mlirbc")
_LEAST_ERROR = 1e-6  # Gram matrices can't tell less


def is_onnx(request: RankRequest) -> bool:
    return Path(request.file).suffix.lower() == ".onnx"


def _is_stored(request: RankRequest) -> bool:
    return bool(request.more_files) or is_stored(Path(request.file))


def check_error(error: float) -> None:
    if not _LEAST_ERROR <= error < 1:
        raise InputError(
            f"The error must be from {_LEAST_ERROR:g} to under 1, not {error:g}.", "Write 5% as 0.05."
        )


def choose_runtime(request: RankRequest) -> Runtime | None:
    """None for stored matrices."""
    path = Path(request.file)
    if not _is_stored(request):
        check_file(path)
    _check_numbers(request)
    suffix = path.suffix.lower()
    for_iree = {
        "--function": request.function,
        "--compile-flag": request.compile_flags,
        "--parameters": request.parameters,
        "--device": request.device,
    }
    if _is_stored(request):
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
    elif request.trial and request.trial.has_budget:
        raise InputError(
            "A quality budget is tried on ONNX Runtime, whose int8 is among the options.",
            "Leave out --runtime iree and IREE's options.",
        )
    require("Running a model", *modules, *(["onnx"] if is_onnx(request) else []), "ml_dtypes")
    return runtime


def files_named(request: RankRequest) -> list[str]:
    spelled = [each.rpartition("@")[2].lstrip("+*") for each in request.arguments if len(each) < 4096]
    scoped = [each.partition("=")[2] or each for each in request.parameters]
    held_out = request.trial.held_out if request.trial else []
    shards = find_shards(request.files) if _is_stored(request) else {}
    return [*request.files, *map(str, shards), *request.inputs, *held_out, *spelled, *scoped]


def _refuse(options: Mapping[str, object], why: str) -> None:
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"{given[0]} {why}.", "Leave it out.")


def _check_numbers(request: RankRequest) -> None:
    check_error(request.error)
    if not 0 < request.timeout < math.inf:
        raise InputError("--timeout must be a positive number of seconds.", "Give one, such as 600.")
    if not 0 <= request.subspace_gib < math.inf:
        raise InputError("--subspace-memory must be a number of GiB.", "Give one, such as 4, or 0 for none.")
    _check_trial(request.trial or TrialRequest())


def _check_trial(trial: TrialRequest) -> None:
    if trial.keep is not None and not 0 < trial.keep <= 1:
        raise InputError(f"--keep must be over 0 and at most 1, not {trial.keep:g}.", "Write half as 0.5.")
    aims = {"--keep": trial.keep, "--min-cosine": trial.min_cosine, "--quality": trial.quality}
    if (given := [name for name, value in aims.items() if value is not None])[1:]:
        raise InputError(f"{given[0]} and {given[1]} both say how far to go.", "Give one of them.")
    if trial.min_cosine is not None and not 0 < trial.min_cosine < 1:
        raise InputError(
            f"--min-cosine must be over 0 and under 1, not {trial.min_cosine:g}.", "Give one such as 0.99."
        )
    if (trial.quality is None) != (trial.min_quality is None) or not math.isfinite(trial.min_quality or 0):
        raise InputError(
            "--quality and --min-quality go together.", "Give a command, and the least score that will do."
        )
    if trial.quality is not None and "{model}" not in " ".join(split_command(trial.quality)):
        raise InputError(
            "The quality command has no {model}, so it would score every model alike.",
            "Write {model} where it takes the model's path.",
        )
