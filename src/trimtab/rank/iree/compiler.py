"""Runs iree-compile with the user's flags, a phase at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

from iree.compiler.tools.binaries import find_tool

from trimtab.base.errors import InputError
from trimtab.base.process.run import run

_DEMOTE = "iree-input-demote-f64-to-f32"
_OURS = ("o", "compile-to", "compile-from", "output-format", "compile-mode", "emit-mlir-bytecode")
_TARGETS = ("iree-hal-target-device", "iree-hal-target-backends")
_PROCESSORS = ("iree-llvmcpu-target-cpu", "iree-llvmcpu-target-cpu-features", "iree-llvmcpu-target-triple")


class IreeCompiler:
    def __init__(self, flags: Sequence[str], model: str) -> None:
        """`model` is what messages call it."""
        given = {flag.lstrip("-").partition("=")[0] for flag in flags if flag.startswith("-")}
        if clashes := given.intersection(_OURS):
            raise InputError(f"trimtab sets the compile flag '{min(clashes)}' itself.", "Leave it out.")
        defaults = []
        if given.isdisjoint(_TARGETS):
            defaults.append("--iree-hal-target-device=local")
        if given.isdisjoint(["iree-hal-target-backends", "iree-hal-local-target-device-backends"]):
            defaults.append("--iree-hal-local-target-device-backends=llvm-cpu")
        if given.isdisjoint(_PROCESSORS):
            defaults.append("--iree-llvmcpu-target-cpu=host")
        self._flags, self._model = [*defaults, *flags], model
        self.may_keep_float64 = _DEMOTE not in given

    def lower(self, source: Path, output: Path, *, keep_float64: bool) -> None:
        """To linalg, inlined: every frontend's matmuls look alike there, and none is fused or packed yet."""
        flags = [f"--{_DEMOTE}=false"] if keep_float64 else []
        self._run(source, output, "--compile-to=abi", "--emit-mlir-bytecode", *flags)

    def form_dispatches(self, lowered: Path, output: Path) -> None:
        self._run(lowered, output, "--compile-from=abi", "--compile-to=flow", "--emit-mlir-bytecode")

    def finish(self, source: Path, output: Path, phase: str) -> None:
        self._run(source, output, f"--compile-from={phase}")

    def _run(self, source: Path, output: Path, *flags: str) -> None:
        finished = run([find_tool("iree-compile"), source.absolute(), *self._flags, *flags, "-o", output])
        if finished.ok:
            return
        # A mistyped flag is reported without the word "error".
        refusal = re.search(r"^iree-compile(?:\.exe)?: (.*)", finished.output, re.MULTILINE)
        complaint = finished.first_error or (refusal[1] if refusal else finished.complaint)
        raise InputError(
            f"IREE can't compile {self._model}: {complaint}",
            "Fix the model, or the flags given with --compile-flag.",
        )
