"""Runs pyperformance's benchmarks in this process, each a fixed number of times: run.py NAME=LOOPS ...

pyperf would start workers and choose the loops by the clock, so this takes its place.
"""

import argparse
import runpy
import sys
import time
from types import SimpleNamespace


def run(name, loops):
    parser = argparse.ArgumentParser()
    runner = SimpleNamespace(
        argparser=parser,
        metadata={},
        parse_args=lambda: parser.parse_args([]),
        bench_func=lambda title, work, *given: print(title, [work(*given) for _ in range(loops)][-1]),
        bench_time_func=lambda title, work, *given, **_: print(title, work(loops, *given) > 0),
    )
    sys.modules["pyperf"] = SimpleNamespace(Runner=lambda **_: runner, perf_counter=time.perf_counter)
    runpy.run_path(
        f"data/pyperformance/pyperformance/data-files/benchmarks/bm_{name}/run_benchmark.py", None, "__main__"
    )


for each in sys.argv[1:]:
    run(each.partition("=")[0], int(each.partition("=")[2]))
