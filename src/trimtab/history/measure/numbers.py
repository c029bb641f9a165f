"""Reads the numbers that a user's script prints."""

import json
import math
import re

from trimtab.bench.google_benchmark import read_times
from trimtab.errors import InputError
from trimtab.model.history import Metric
from trimtab.model.workload import Script

_NUMBER = re.compile(r"(?<![\w.,])[-+]?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?(?![.,]?\d)")
_COUNTED_UNITS = ("", "bytes", "count")
_MOST_NUMBERS = 10_000
_HINT = "Print one number on the last line, or a JSON object of numbers, or set 'pattern'."


def read_numbers(output: str, script: Script, name: str) -> dict[Metric, float]:
    """Log lines may come first."""
    if not script.pattern and re.search(r'"benchmarks"\s*:\s*\[', output):
        return {
            Metric(f"{name}/{each}", "seconds", False): wall for each, (wall, _) in read_times(output).items()
        }
    if script.pattern:
        found = {name: _matched(output, script.pattern)}
    else:
        found = {f"{name}/{key}": value for key, value in _object(output).items()} or {name: _last(output)}
    if len(found) > _MOST_NUMBERS or not all(map(math.isfinite, found.values())):
        raise InputError(f"It prints infinity, NaN or over {_MOST_NUMBERS:,} numbers.", _HINT)
    counted = script.unit in _COUNTED_UNITS and all(value.is_integer() for value in found.values())
    exact = counted if script.exact is None else script.exact
    return {Metric(each, script.unit, exact): value for each, value in found.items()}


def _matched(output: str, pattern: str) -> float:
    if not (found := list(re.finditer(pattern, output, re.MULTILINE))):
        raise InputError(f"Its output doesn't match '{pattern}'.", "Correct 'pattern'.")
    return _last(found[-1][min(1, found[-1].re.groups)] or "")


def _object(output: str) -> dict[str, float]:
    for start in reversed([each.start() for each in re.finditer(r"^\{", output, re.MULTILINE)][-20:]):
        try:
            found, _ = json.JSONDecoder(parse_int=float).raw_decode(output, start)
        except (ValueError, RecursionError):
            continue
        return {
            key.encode(errors="replace").decode(): value
            for key, value in found.items()
            if isinstance(value, float)
        }
    return {}


def _last(output: str) -> float:
    line = output.strip().rpartition("\n")[2].strip()
    if len(numbers := _NUMBER.findall(line[:1000])) != 1:
        raise InputError(f"Its last line, '{line[:80]}', has {len(numbers) or 'no'} numbers.", _HINT)
    return float(numbers[0].replace(",", ""))
