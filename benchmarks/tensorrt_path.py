"""Where does the time go when TensorRT loads a model: in its open parser, or in its closed core?

It samples NVIDIA's prebuilt TensorRT for RTX, which needs no GPU to parse a model and build an engine.
It sets no target. docs/studies/tensorrt.md has the results.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from trimtab.base.errors import TrimtabError
from trimtab.base.model.workload import Benchmark, Workload
from trimtab.toolchain.sampler import Sampler, build_sampler
from trimtab.workflows.evaluate.shares import share_of

SECONDS = 12
PARSER = "libtensorrt_onnxparser_rtx.so"
COLUMNS = {
    "Core": ["libtensorrt_rtx.so"],
    "libc, libstdc++": ["libc.so", "libstdc++.so"],
    "Kernel": ["kernel"],
}
# It repeats the load, so that starting Python counts for little, and prints the CPU time of one.
LOAD = """
import sys, time
import tensorrt_rtx_libs, tensorrt_rtx_bindings as trt

def load(model, step, logger=trt.Logger(trt.Logger.ERROR)):
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(model):
        sys.exit(str(parser.get_error(0)))
    if step == "parse":
        return
    config, profile = builder.create_builder_config(), builder.create_optimization_profile()
    config.num_compute_capabilities = 1
    config.set_compute_capability(trt.ComputeCapability.SM89, 0)
    for tensor in map(network.get_input, range(network.num_inputs)):
        shape = [size if size >= 0 else 128 if axis else 1 for axis, size in enumerate(tensor.shape)]
        profile.set_shape(tensor.name, shape, shape, shape)
    config.add_optimization_profile(profile)
    if not builder.build_serialized_network(network, config):
        sys.exit("No engine was built.")

loads, start = 0, time.process_time()
while (used := time.process_time() - start) < float(sys.argv[3]):
    load(*sys.argv[1:3])
    loads += 1
print(used / loads, file=open(sys.argv[4], "w"))
"""


def measure(sampler, python, model, step):
    seconds = sampler.scratch / "seconds"
    argv = (python, "-c", LOAD, str(model), step, str(SECONDS), str(seconds))
    workload = Workload(argv, Path.cwd())
    sampled = sampler.sample(workload, most_runs=1, enough_seconds=SECONDS)
    counts = Counter()
    for file, offsets in sampled.hits.items():
        name = re.sub(r"(?<=\.so)[.\d]+$", "", Path(file).name)
        counts["scoped" if name == PARSER else "unscoped", name] += offsets.total()
    found = share_of(Benchmark(step, workload, "cpu"), sampled, counts)
    if found.problem:
        raise TrimtabError(found.problem)
    rest = [
        sum(part.share for part in found.parts if (part.file or part.kind) in each)
        for each in COLUMNS.values()
    ]
    cells = [
        model.stem,
        step,
        f"{float(seconds.read_text()) * 1000:,.0f} ms",
        f"{found.share:.1%} ({found.low:.1%} to {found.high:.1%})",
        *(f"{share:.0%}" for share in (*rest, 1 - found.share - sum(rest))),
    ]
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument(
        "--python", required=True, help="one with tensorrt-rtx-cu13-libs and tensorrt-rtx-cu13-bindings"
    )
    options = parser.parse_args()
    header = ["Model", "Step", "CPU time", "Parser (interval)", *COLUMNS, "Other"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    with tempfile.TemporaryDirectory() as folder:
        try:
            sampler = Sampler(Path(folder, "sampler.so"), Path(folder))
            build_sampler(Path("cc"), sampler.library)
            for model in options.models:
                for step in ("parse", "parse and build"):
                    print(measure(sampler, options.python, model, step), flush=True)
        except TrimtabError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
