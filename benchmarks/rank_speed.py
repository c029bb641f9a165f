"""Times rank's capture beside the plain run, and its analysis beside Eigen's BDCSVD on the same matrices.

    python benchmarks/rank_speed.py examples/rank/data/minilm --runtime iree

Targets: capture within 2 times the plain run; analysis at 3 times Eigen's speed for one input, and 10 times
from the second on. BDCSVD uses one core. The analysis is judged as it ships, on every core, and is shown on
one too. It needs g++ and libeigen3-dev, and exits 1 on a miss.
"""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from trimtab.base.model.progress import Progress
from trimtab.base.model.rank import DEFAULT_ERROR, RankRequest
from trimtab.rank.analysis.collector import Collector
from trimtab.rank.analysis.spectrum import spectra
from trimtab.rank.analysis.threads import analysis_workers
from trimtab.rank.arrays.inputs import find_inputs
from trimtab.rank.capture.calls import Call
from trimtab.rank.runtimes import open_model, read_onnx


class Recorder:
    """Reads each new operand, as the analysis would, and keeps the calls of one input."""

    def __init__(self):
        self.calls, self._latest = [], {}

    def __call__(self, call):
        for each in call.operands:
            if self._latest.get(each.key, [None])[0] != each.version:
                self._latest[each.key] = each.version, each.read()
        kept = [replace(each, read=self._latest[each.key][1].view) for each in call.operands]
        self.calls.append(Call(call.place, kept))

    def run(self, model, values):
        self.calls = []
        model.run_traced(values, self)
        return self.calls


def timed(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def capture_ratio(model, recorder, inputs, rounds):
    times = {"plain": [], "traced": []}
    runs = {"plain": model.run_plain, "traced": lambda values: recorder.run(model, values)}
    model.run_plain(inputs[0])
    first = timed(runs["traced"], inputs[0])
    for number in range(rounds):
        for name in random.sample([*runs], 2):
            times[name].append(timed(runs[name], inputs[number % len(inputs)]))
    ratio = statistics.median(traced / plain for plain, traced in zip(*times.values(), strict=True))
    plain, traced = (statistics.median(each) * 1000 for each in times.values())
    print(f"capture: {traced:.1f} ms against {plain:.1f} ms plain, {ratio:.2f}x, in {rounds} rounds")
    print(f"  the first call, which also reads the weights: {first * 1000:.0f} ms")
    return ratio


def distinct_matrices(calls):
    """Each with whether it is a weight. An operand that several sites share counts once."""
    operands = {each.key: each for call in calls for each in call.operands}
    return [(matrix, each.is_constant) for each in operands.values() for matrix in each.read()]


def eigen(program, matrices, folder):
    """Seconds and singular values, for each matrix."""
    path = folder / "matrices.bin"
    with path.open("wb") as file:
        for matrix, _ in matrices:
            file.write(np.int32(matrix.shape).tobytes() + matrix.astype(np.float32).tobytes())
    printed = subprocess.run([program, path], check=True, capture_output=True, text=True).stdout
    lines = [np.array(line.split(), float) for line in printed.splitlines()]
    return np.array([line[0] for line in lines]), [line[1:] for line in lines]


def analyse(inputs, **options):
    """Seconds for each input, and then for the report."""

    def take(calls):
        collector.start_input()
        for call in calls:
            collector.add(call)
        collector.settle()

    with analysis_workers() as workers:
        collector = Collector(workers, DEFAULT_ERROR, **options)
        return [timed(take, calls) for calls in inputs], timed(collector.report)


def on_cores(cores, captured):
    """Seconds for one input alone, for each later input, and for the shared subspaces at the end."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    [one], report = analyse(captured[:1], subspace_gib=0)
    each, shared = analyse(captured)
    os.sched_setaffinity(0, before)
    return one + report, statistics.mean(each[1:]), shared


def analysis_ratios(captured, program, folder, rounds):
    first, second = (distinct_matrices(calls) for calls in captured[:2])
    is_weight = np.array([is_constant for _, is_constant in second])
    cores = sorted(os.sched_getaffinity(0))
    theirs, ours = [], {1: [], len(cores): []}
    for _ in range(rounds):
        (seconds, values), (again, _) = (eigen(program, each, folder) for each in (first, second))
        theirs.append([seconds.sum(), again.sum(), again[~is_weight].sum()])
        for count, times in ours.items():
            times.append(on_cores(cores[:count], captured))
    eigen_one, eigen_later, eigen_activations = np.median(theirs, axis=0)
    print(f"Eigen, on {len(first)} matrices: {eigen_one:.2f} s, then {eigen_later:.2f} s an input")
    print(f"  of which activations: {eigen_activations:.2f} s")
    for count, times in ours.items():
        one, later, shared = np.median(times, axis=0)
        with_shared = eigen_later / (later + shared / (len(captured) - 1))
        print(f"analysis on {count} of {len(cores)} cores: one input {one:.2f} s, {eigen_one / one:.1f}x")
        print(f"  each later input {later:.3f} s, {eigen_later / later:.1f}x")
        print(f"  shared subspaces, once, {shared:.2f} s: with them, {with_shared:.1f}x")
    apart = max(
        np.abs(spectra(matrix[None]).values[0] - each / each[0]).max()
        for (matrix, _), each in zip(first, values, strict=True)
    )
    print(f"the largest difference from Eigen's normalized values: {apart:.1e}")
    return eigen_one / one, eigen_later / later


def build_eigen(program, headers):
    source = Path(__file__).with_name("rank_bdcsvd.cpp")
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        flags = ["-O3", "-march=native", "-DNDEBUG", "-w", "-I", headers]
        subprocess.run(["g++", *flags, source, "-o", program], check=True)
    return program


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="one that examples/rank/prepare.py made")
    parser.add_argument("--runtime", choices=["onnxruntime", "iree"], default="onnxruntime")
    parser.add_argument("--compile-flag", action="append", default=[])
    parser.add_argument("--inputs", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3, help="of the analysis; 0 times only the capture")
    parser.add_argument("--eigen", default="/usr/include/eigen3", help="its headers")
    options = parser.parse_args()
    path = options.folder / "model.onnx"
    request = RankRequest(file=str(path), runtime=options.runtime, compile_flags=options.compile_flag)

    with tempfile.TemporaryDirectory() as folder:
        model, recorder = open_model(request, read_onnx(path), Path(folder)), Recorder()
        model.build(Progress())
        found = find_inputs([], [options.folder / "inputs"])[: options.inputs]
        inputs = [each.values(model.signature) for each in found]
        is_met = capture_ratio(model, recorder, inputs, 20) <= 2
        if options.rounds:
            program = build_eigen(options.folder.absolute().parent / "bdcsvd", options.eigen)
            captured = [recorder.run(model, values) for values in inputs]
            one, later = analysis_ratios(captured, program, Path(folder), options.rounds)
            is_met &= one >= 3 and later >= 10
    print("The targets are met." if is_met else "A target was missed.", flush=True)
    os._exit(0 if is_met else 1)  # IREE would list every object that is still alive


if __name__ == "__main__":
    main()
