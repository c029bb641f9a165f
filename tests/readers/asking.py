"""Each reader of text, as a function from a file to what it makes of it."""

from pathlib import Path

from trimtab.base.config.budgets import read_budgets
from trimtab.base.config.load import load_config
from trimtab.base.model.workload import Script, Workload
from trimtab.binary.names.bloaty_config import read_custom_sources
from trimtab.measure.tests.expectations import read_expectations
from trimtab.measure.timing.google_benchmark import read_times
from trimtab.measure.timing.printed import read_printed
from trimtab.rank.arrays.inputs import find_inputs
from trimtab.systems.testing.junit import read_junit
from trimtab.workflows.history.measure.numbers import read_numbers


def config(path):
    loaded = load_config(path)
    return loaded.project.name, [each.most for each in read_budgets(loaded)]


def expectations(path):
    return read_expectations(path).skipped


def benchmark(path):
    return read_times(read_printed(path))


def numbers(output, unit="", pattern=None):
    script = Script("m", Workload(("x",), Path()), unit, None, pattern)
    return {metric.name: value for metric, value in read_numbers(output, script, "m").items()}


def metric(path, **keys):
    return numbers(read_printed(path), **keys)


def junit(path):
    return {name: outcome.result for name, outcome in read_junit(path)}


def bloaty(path):
    return {name: group.rewrites[0].replacement for name, group in read_custom_sources(str(path)).items()}


def calls(path):
    return {
        each.label.rpartition(":")[2]: [value.tolist() for value in each.read()]
        for each in find_inputs([], [str(path)])
    }


# A clean sample for each, and what it says.
SAMPLES = {
    config: ('[project]\nname = "café"\n[[budget]]\nartifact = "a"\nmax = "0.7 MB"\n', ("café", [700_000])),
    expectations: ('// é\n{\n  "skip_run_tests": [\n    "café"\n  ]\n}\n', {"café"}),
    benchmark: (
        '{\n"benchmarks": [\n{"name": "café", "real_time": 3, "cpu_time": 2, "time_unit": "s"}\n]\n}\n',
        {"café": (3, 2)},
    ),
    metric: ('{\n  "café": 12,\n  "b": 1.5\n}\n', {"m/café": 12, "m/b": 1.5}),
    junit: (
        '<?xml version="1.0" encoding="UTF-8"?>\n<testsuite>\n<testcase name="café"/>\n'
        '<testcase name="b"><failure/></testcase>\n</testsuite>\n',
        {"café": "passed", "b": "failed"},
    ),
    bloaty: (
        '# é\ncustom_data_source: {\n name: "parts" base_data_source: "symbols"\n'
        ' rewrite: { pattern: "^a" replacement: "café" }\n}\n',
        {"parts": "café"},
    ),
    calls: ("# é\n2xi32=1,2\n\n'1x2xi32=[[3 4]]' --input=1xi32=5\n", {"2": [[1, 2]], "4": [[[3, 4]], [5]]}),
}
