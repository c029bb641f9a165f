"""Measures the peak memory of `trimtab rank` on more and more inputs, beside the plain run's.

    python examples/rank/prepare.py minilm --count 200
    python benchmarks/rank_memory.py examples/rank/data/minilm

Target: the plain run's plus a bound that doesn't grow with the inputs. The subspaces fill up first, so the
last two counts are compared. Exits 1 on a miss.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PLAIN = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
for path in sys.argv[2:]:
    session.run(None, dict(numpy.load(path)))
"""
MOST_GROWTH = 1.05


def peak_mib(*command):
    """Of the largest process: for trimtab, the worker."""
    child = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"This failed: {' '.join(map(str, command[:6]))}")
    return usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="one that examples/rank/prepare.py made")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 16, 100, 200])
    parser.add_argument("--min-cosine", help="also search for a cheaper model, within this budget")
    options = parser.parse_args()
    budget = ["--try", "--min-cosine", options.min_cosine] if options.min_cosine else []
    model, inputs = options.folder / "model.onnx", sorted((options.folder / "inputs").iterdir())
    if len(inputs) < max(options.counts):
        sys.exit(f"There are only {len(inputs)} inputs. Prepare more with --count.")

    peaks = []
    print("inputs  plain MiB  rank MiB  more")
    for count in options.counts:
        plain = peak_mib("-c", PLAIN, model, *inputs[:count])
        peaks.append(peak_mib("-m", "trimtab", "rank", model, *budget, "--inputs", *inputs[:count]))
        print(f"{count:6}  {plain:9.0f}  {peaks[-1]:8.0f}  {peaks[-1] - plain:4.0f}", flush=True)
    sys.exit("Memory grew with the inputs." if peaks[-1] > MOST_GROWTH * peaks[-2] else 0)


if __name__ == "__main__":
    main()
