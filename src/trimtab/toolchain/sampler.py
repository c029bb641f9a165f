"""Finds where a workload's time goes, with no perf and no privileges. sample_time.c takes the samples."""

import os
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from trimtab.base.errors import InputError
from trimtab.base.model.workload import Workload
from trimtab.base.process.stopwatch import MISSES_CHILDREN, Stopwatch
from trimtab.toolchain.preload import preloading

_CLOCK_MONOTONIC_COARSE = 6  # its resolution is the kernel's tick
_SAMPLE = re.compile(rb"([0-9a-f]+) ([0-9a-f]+)\n")
_MAPPING = re.compile(rb"([0-9a-f]+) ([0-9a-f]+)-([0-9a-f]+) \S+ ([0-9a-f]+) \S+ \d+ *(.*)\n")


@dataclass(frozen=True)
class SampledRun:
    wall: float
    cpu: float
    hits: dict[str, Counter[int]]  # samples by file and offset; code in no file is under "" or "[vdso]"


@dataclass(frozen=True)
class Sampled:
    runs: list[SampledRun]
    kernel: float  # the part of all the runs' CPU time that was not user time
    tick: float  # the user time that one sample stands for

    @property
    def wall(self) -> float:
        return sum(run.wall for run in self.runs)

    @property
    def cpu(self) -> float:
        return sum(run.cpu for run in self.runs)


@dataclass(frozen=True)
class Sampler:
    library: Path
    scratch: Path

    def sample(self, workload: Workload, is_enough: Callable[[Sequence[SampledRun]], bool]) -> Sampled:
        samples, runs, before = self.scratch / "samples", list[SampledRun](), os.times()
        ends, server_kernel = list[int](), 0.0

        @contextmanager
        def noting_ends() -> Iterator[None]:
            """A server's samples count from the start of its load to the end."""
            ends[:] = [samples.stat().st_size]
            yield
            ends.append(samples.stat().st_size)

        with Stopwatch(self.scratch) as stopwatch, preloading(self.library, workload) as preload:
            env = preload | {"TRIMTAB_SAMPLES": str(samples)}
            while not is_enough(runs):
                samples.write_bytes(b"")
                sample = stopwatch.time(workload, {}, for_subject=env, around_load=noting_ends)
                if not sample.finished.exited_with(workload.exit_codes):
                    raise InputError(f"With the sampler loaded, it {sample.finished.ending.rstrip('.')}.")
                if sample.misses_children:
                    raise InputError(MISSES_CHILDREN)
                server_kernel += sample.server_kernel
                with samples.open("rb") as lines:
                    hits = _read_hits(lines, range(*ends) if ends else range(sys.maxsize))
                runs.append(SampledRun(sample.finished.seconds, sample.cpu, hits))
        after = os.times()
        user = after.children_user - before.children_user
        system = after.children_system - before.children_system
        kernel = sum(run.cpu for run in runs) * system / (user + system) if system else 0.0
        if workload.server:
            kernel = min(server_kernel, sum(run.cpu for run in runs))
        tick = 0.0
        if sys.platform == "linux":  # the only system that it runs on
            tick = time.clock_getres(_CLOCK_MONOTONIC_COARSE)
        return Sampled(runs, kernel, tick)


def _read_hits(lines: Iterable[bytes], offsets: range) -> dict[str, Counter[int]]:
    mappings: dict[bytes, list[tuple[range, int, str]]] = defaultdict(list)  # by process
    hits: dict[str, Counter[int]] = defaultdict(Counter)
    end_of_line = 0
    for line in lines:
        offset_of_line, end_of_line = end_of_line, end_of_line + len(line)
        if mapping := _MAPPING.fullmatch(line):
            start, end, offset = (int(each, 16) for each in mapping.group(2, 3, 4))
            mappings[mapping[1]].append((range(start, end), offset - start, os.fsdecode(mapping[5])))
        elif offset_of_line in offsets and (sample := _SAMPLE.fullmatch(line)):
            address = int(sample[2], 16)
            for addresses, shift, file in reversed(mappings[sample[1]]):  # exec and dlclose reuse addresses
                if address in addresses:
                    hits[file][address + shift] += 1
                    break
    return dict(hits)
