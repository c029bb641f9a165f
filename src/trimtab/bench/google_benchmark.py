"""Reads the times that a program reports for itself in Google Benchmark's JSON."""

import json
import math
import re
import statistics

from trimtab.errors import InputError

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_HINT = "Run it with --benchmark_format=json, or leave out 'format'."


def read_times(output: str) -> dict[str, tuple[float, float]]:
    """Wall and CPU seconds an iteration, by name. Repetitions give their median."""
    runs: dict[str, list[tuple[float, float]]] = {}
    summaries: dict[str, tuple[float, float]] = {}
    for entry in _entries(output):
        try:
            name = str(entry.get("run_name") or entry["name"])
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
        if not all(0 < time < math.inf for time in times):
            raise InputError(
                f"{name} reports a time of {min(times):g}.", "Its work may have been optimised away."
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


def _entries(output: str) -> list[dict]:  # type: ignore[type-arg]
    """Log lines may stand before and after the JSON."""
    for start in re.finditer(r"^\s*(\{)", output.lstrip("\ufeff"), re.MULTILINE):
        try:
            document, _ = json.JSONDecoder().raw_decode(start.string, start.start(1))
        except (ValueError, RecursionError):
            continue
        if isinstance(entries := document.get("benchmarks"), list):
            return entries
    raise InputError("Its output is not Google Benchmark JSON.", _HINT)
