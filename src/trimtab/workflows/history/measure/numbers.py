"""Reads the numbers that a user's script prints."""

import json
import math
import re
from collections import deque
from itertools import islice

from trimtab.base.config import limits
from trimtab.base.config.documents import broken_json, json_at
from trimtab.base.config.quantities import SIZE_UNIT, bytes_in
from trimtab.base.errors import InputError
from trimtab.base.model.history import Metric
from trimtab.base.model.workload import Script
from trimtab.measure.timing import printed
from trimtab.measure.timing.google_benchmark import is_report, read_times

MOST_NUMBERS = 10_000

_THOUSANDS = r"[,_'\u2019\xa0\u202f\u2009]"
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>[-+\u2212]?)(?:(?P<hex>0[xX][0-9a-fA-F]++)|"
    rf"(?P<digits>(?:(?:[1-9]\d{{0,2}}(?:{_THOUSANDS}\d{{3}})++|\d++)(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d++)?))"
    rf"(?![.,_]?\d)(?:\s?{SIZE_UNIT}\b)?"
)
# As structured loggers write a line.
_LOG_RECORD = re.compile(r'^\{(?=.*"(?:level|severity)" ?:)(?=.*"(?:msg|message)" ?:).*', re.MULTILINE)
_MOST_TRIES = 20
_COUNTED_UNITS = ("", "bytes", "count")
_HINT = "Print one number on the last line, or a JSON object of unquoted numbers, or set 'pattern'."


def read_numbers(output: str, script: Script, name: str) -> dict[Metric, float]:
    shown = printed.as_shown(output)
    if script.pattern:
        found = {name: _number(_matched(script.pattern, shown, output), script.unit)}
    elif is_report(shown):
        times = read_times(shown)
        return {Metric(f"{name}/{each}", "seconds", False): wall for each, (wall, _) in times.items()}
    else:
        shown = _LOG_RECORD.sub("", shown).strip() or shown.strip()
        found = {f"{name}/{key}": value for key, value in _object(shown).items()}
        found = found or {name: _number(shown, script.unit)}
    if len(found) > MOST_NUMBERS or not all(map(math.isfinite, found.values())):
        raise InputError(f"It prints infinity, NaN or over {MOST_NUMBERS:,} numbers.", _HINT)
    counted = script.unit in _COUNTED_UNITS and all(value.is_integer() for value in found.values())
    exact = counted if script.exact is None else script.exact
    return {Metric(each, script.unit, exact): value for each, value in found.items()}


def _matched(pattern: str, *outputs: str) -> str:
    """A pattern may be written for the output as it shows, or for its very bytes."""
    for output in outputs:
        for last in deque(re.finditer(pattern, output, re.MULTILINE), 1):
            return last[min(1, last.re.groups)] or ""
    raise InputError(f"Its output doesn't match '{pattern}'.", "Correct 'pattern'.")


def _object(output: str) -> dict[str, float]:
    """The numbers of the last object that starts a line, and is within no other."""
    found, end, broken, last_line = dict[str, object](), 0, None, output.rfind("\n") + 1
    for start in deque(re.finditer(r"^\{", output, re.MULTILINE), _MOST_TRIES):
        try:
            if start.start() >= end:
                found, end = json_at(output, start.start(), printed.NAME)
        except json.JSONDecodeError as error:
            # A log may hold anything, but this leaves no last line of its own to take a number from.
            if start.start() < last_line and (error.pos == len(output) or output[last_line:] == "}"):
                broken = error
    if broken and broken.pos >= end:
        raise InputError(broken_json(broken), _HINT)
    return {
        key.encode(errors="replace").decode(): value
        for key, value in found.items()
        if isinstance(value, float)
    }


def _number(output: str, unit: str) -> float:
    """The one on the last line."""
    line = output.strip().rpartition("\n")[2].strip()
    numbers = list(islice(_NUMBER.finditer(line), 2))
    if not numbers and re.search(r"\d,\d", line):
        raise InputError(
            f"Its last line, '{line[:80]}', may be a list, or have a decimal comma.",
            'Print a decimal point. For most tools, give the metric env = { LC_ALL = "C" }.',
        )
    if len(numbers) != 1:
        raise InputError(
            f"Its last line, '{line[:80]}', has {'several' if numbers else 'no'} numbers.", _HINT
        )
    [number] = numbers
    if len(number["hex"] or number["digits"]) > limits.NUMBER_CHARACTERS:
        raise InputError(f"It prints a number of over {limits.NUMBER_CHARACTERS} characters.", _HINT)
    value = float(int(number["hex"], 16) if number["hex"] else re.sub(_THOUSANDS, "", number["digits"]))
    if unit == "bytes" and number["prefix"]:
        value = round(value * bytes_in(number["prefix"]), 0)
    return value if number["sign"] in ("", "+") else -value
