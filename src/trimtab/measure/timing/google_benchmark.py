"""Reads the times that a program reports for itself in Google Benchmark's JSON."""

import json
import math
import re
import statistics
from itertools import islice
from typing import Any

from trimtab.base.config.documents import broken_json, json_at
from trimtab.base.errors import InputError
from trimtab.measure.timing import printed

_ENTRIES = re.compile(r'"benchmarks"\s*:\s*(?=\[)')
_MOST_TRIES = 20
_NO_TIME = 1e-15  # zero has no logarithm
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_HINT = "Run it with --benchmark_format=json, or leave out 'format'."


def is_report(output: str) -> bool:
    return bool(_ENTRIES.search(output))


def read_times(output: str, *, takes_zero: bool = False) -> dict[str, tuple[float, float]]:
    """Wall and CPU seconds an iteration, by name. Repetitions give their median.

    `takes_zero` is for an entry that is known to have had work, and may have lost it.
    """
    runs: dict[str, list[tuple[float, float]]] = {}
    summaries: dict[str, tuple[float, float]] = {}
    for entry in _entries(printed.as_shown(output)):
        try:
            name = str(entry.get("run_name") or entry["name"]).encode(errors="replace").decode()
            if entry.get("error_occurred"):
                raise InputError(
                    f"{name} reports an error: {entry.get('error_message')}.", "Fix that benchmark."
                )
            aggregate = entry.get("run_type") == "aggregate"
            if entry.get("skipped") or (aggregate and entry.get("aggregate_name") != "median"):
                continue
            unit = _SECONDS[entry.get("time_unit", "ns")]
            times = (float(entry["real_time"]) * unit, float(entry["cpu_time"]) * unit)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(f"Its output has a benchmark with no usable time ({error!r}).", _HINT) from None
        if takes_zero:
            times = (times[0] or _NO_TIME, times[1] or _NO_TIME)
        if odd := [time for time in times if not 0 < time < math.inf]:
            raise InputError(
                f"{name} reports a time of {odd[0]:g}.", "Its work may have been optimised away."
            )
        if aggregate:
            summaries[name] = times
        else:
            runs.setdefault(name, []).append(times)
    for name, repetitions in runs.items():
        walls, cpus = zip(*repetitions, strict=True)
        summaries[name] = (statistics.median(walls), statistics.median(cpus))
    if not summaries:
        raise InputError("Its output lists no benchmarks.", "Check its --benchmark_filter.")
    return summaries


def _entries(output: str) -> list[Any]:
    """Only the list is parsed, so a log may stand anywhere else, and may hold such a list of its own."""
    lists, problem = [], None
    for start in islice(_ENTRIES.finditer(output), _MOST_TRIES):
        try:
            entries: list[Any] = json_at(output, start.end(), printed.NAME)[0]
        except json.JSONDecodeError as error:
            problem = error
            continue
        if any(isinstance(each, dict) and "real_time" in each for each in entries):
            return entries
        lists.append(entries)
    if problem:
        raise InputError(
            broken_json(problem),
            "Have the benchmarks log to standard error, and print numbers with a decimal point.",
        )
    if not lists:
        raise InputError("Its output is not Google Benchmark JSON.", _HINT)
    return lists[0]
