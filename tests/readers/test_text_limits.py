"""Each limit on text, at its edge. One that would take long to reach is lowered first."""

import json
import os
from pathlib import Path

import pytest
from readers.asking import SAMPLES, benchmark, bloaty, calls, config, expectations, junit, metric, numbers

from trimtab.base.config import limits
from trimtab.base.config.quantities import parse_size
from trimtab.base.errors import InputError
from trimtab.systems.testing.logs import ends_of_file
from trimtab.systems.testing.xml_text import XmlError
from trimtab.workflows.history.measure.numbers import MOST_NUMBERS

REFUSAL = (InputError, XmlError)
BYTES = {
    config: "CONFIG_BYTES",
    bloaty: "CONFIG_BYTES",
    expectations: "EXPECTATIONS_BYTES",
    benchmark: "PRINTED_BYTES",
    metric: "PRINTED_BYTES",
    junit: "JUNIT_BYTES",
    calls: "CALLS_BYTES",
}


@pytest.mark.parametrize("reader", SAMPLES)
def test_size(saved, monkeypatch, reader):
    (text, meaning), most = SAMPLES[reader], getattr(limits, BYTES[reader])
    os.truncate(path := saved(text), most + 1)
    with pytest.raises(REFUSAL, match=f"over the limit of {most >> 20} MiB"):
        reader(path)
    monkeypatch.setattr(limits, BYTES[reader], 1 << 20)
    assert reader(saved(text.encode().ljust(1 << 20, b"\n"))) == meaning
    with pytest.raises(REFUSAL, match="over the limit of 1 MiB"):
        reader(saved(text.encode().ljust((1 << 20) + 1, b"\n")))


@pytest.mark.parametrize("reader", [config, expectations, bloaty, calls])
def test_an_endless_file_and_an_idle_pipe_are_refused(tmp_path, reader):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=r"over the limit|is not a file"):
        reader(Path("/dev/zero"))
    with pytest.raises(InputError, match=r"a pipe that nothing writes to|is not a file"):
        reader(tmp_path / "pipe")


def test_a_pipe_with_a_writer_is_read():
    source, sink = os.pipe()
    os.write(sink, SAMPLES[bloaty][0].encode())
    os.close(sink)
    assert bloaty(f"/dev/fd/{source}") == SAMPLES[bloaty][1]
    os.close(source)


def lists(depth):
    return "[" * depth + "]" * depth


@pytest.mark.parametrize(
    ("reader", "nested", "meaning"),
    [
        (config, lambda n: f"[footprint]\nx = {lists(n - 2)}", (None, [])),
        (config, lambda n: f"footprint{'.a' * (n - 1)} = 1", (None, [])),
        (config, lambda n: f"[footprint{'.a' * (n - 2)}]", (None, [])),
        (expectations, lambda n: f'{{"x": {lists(n - 1)}}}', set()),
        (metric, lambda n: f'{{"a": 1, "x": {lists(n - 1)}}}', {"m/a": 1}),
        (
            benchmark,
            lambda n: SAMPLES[benchmark][0].replace('"s"', f'"s", "x": {lists(n - 2)}'),
            {"café": (3, 2)},
        ),
        (junit, lambda n: f"{'<a>' * (n - 1)}<testcase name='t'/>{'</a>' * (n - 1)}", {"t": "passed"}),
    ],
)
def test_depth(saved, reader, nested, meaning):
    assert reader(saved(nested(limits.DEPTH))) == meaning
    for depth in (limits.DEPTH + 1, 400_000):
        with pytest.raises(REFUSAL, match="over 100 levels"):
            reader(saved(nested(depth)))


@pytest.mark.parametrize(
    ("reader", "limit", "holding"),
    [
        (expectations, "EXPECTATIONS_VALUES", lambda n: json.dumps({"skip_run_tests": ["a"] * (n - 2)})),
        (metric, "JSON_BRACKETS", lambda n: json.dumps({"a": 1, "b": [[]] * (n - 2)})),
        (junit, "XML_ELEMENTS", lambda n: f"<s>{'<testcase/>' * (n - 1)}</s>"),
        (calls, "CALLS", lambda n: "# a comment\n" + "1xi8=1\n" * n),
        (calls, "CALL_CHARACTERS", lambda n: "1xi8=1".ljust(n)),
    ],
)
def test_counts(saved, monkeypatch, reader, limit, holding):
    monkeypatch.setattr(limits, limit, 50)
    assert reader(saved(holding(50)))
    with pytest.raises(REFUSAL, match="over 50 "):
        reader(saved(holding(51)))


def test_a_metrics_count_of_numbers():
    assert len(numbers(json.dumps(dict.fromkeys(range(MOST_NUMBERS), 1)))) == MOST_NUMBERS
    with pytest.raises(InputError, match="over 10,000 numbers"):
        numbers(json.dumps(dict.fromkeys(range(MOST_NUMBERS + 1), 1)))


def test_long_numbers(saved):
    longest = "1".zfill(limits.NUMBER_CHARACTERS)
    assert (parse_size(longest), numbers(longest)) == (1, {"m": 1})
    for read in (parse_size, numbers):
        with pytest.raises(InputError, match="over 100 characters"):
            read(f"0{longest}")
    budget = "[[budget]]\nartifact = 'a'\nmax = "
    assert config(saved(f"{budget}{2**63 - 1}")) == (None, [2**63 - 1])
    digits = "9" * 500_000
    for reader, text, said in [
        (config, f"{budget}{2**63}", "over 64 bits"),
        (config, f"{budget}0x{digits}", "over 64 bits"),
        (config, budget + digits, "thousands of digits"),
        (expectations, f'{{"a": {digits}x}}', "expected a value"),
        (benchmark, SAMPLES[benchmark][0].replace("3", digits), "a time of inf"),
        (metric, f'{{"a": {digits}}}', "infinity"),
        (calls, f"{digits}xf32", "does not start with a shape"),
    ]:
        with pytest.raises(InputError, match=said):
            reader(saved(text))


def test_a_long_value_in_the_config(saved):
    name = "n" * limits.CONFIG_VALUE_CHARACTERS
    assert config(saved(f"project.name = '{name}'"))[0] == name
    with pytest.raises(InputError, match=r"'project\.name' is over 131,072 characters"):
        config(saved(f"project.name = '{name}n'"))


def test_long_lines_are_read_whole(saved):
    assert numbers(f"{'.' * 995} 1234567") == {"m": 1234567}
    assert calls(saved(f"200000xi8={'1,' * 200_000}")) == {"1": [[1] * 200_000]}
    with pytest.raises(InputError, match="not a config of groups"):
        bloaty(saved('a: "' + '\\"' * 400_000))


def test_a_long_xml_tag_is_refused_and_long_text_is_not(saved, monkeypatch):
    monkeypatch.setattr(limits, "XML_TAG_BYTES", 1 << 20)
    assert junit(saved(f"<testcase name='t' x='{'x' * (1 << 20)}'>{'x' * (4 << 20)}</testcase>"))
    with pytest.raises(XmlError, match="a tag of over 1 MiB"):
        junit(saved(f"<testcase name='t' x='{'x' * (2 << 20)}'/>"))


def test_xml_entities_are_refused_and_a_bare_doctype_is_not(saved):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    with pytest.raises(XmlError, match="declares entities"):
        junit(saved(f'<!DOCTYPE s [<!ENTITY e0 "ha">{laughs}]><s><testcase name="&e12;"/></s>'))
    with pytest.raises(XmlError, match="or the like"):  # a default is copied into every element
        junit(saved('<!DOCTYPE s [<!ATTLIST testcase name CDATA "t">]><s><testcase/></s>'))
    assert junit(saved('<!DOCTYPE s><s><testcase name="&lt;t"/></s>')) == {"<t": "passed"}


def test_only_the_ends_of_a_tests_log_are_read(saved):
    assert ends_of_file(saved("12345678"), 4) == "12345678"
    assert ends_of_file(saved("123456789"), 4) == "1234\n[1 bytes left out]\n6789"


def test_profiles_and_patterns_that_nest(saved):
    def chain(count):
        return (
            "".join(f"profile.p{n}.extends = 'p{n + 1}'\n" for n in range(count - 1))
            + f"[profile.p{count - 1}]"
        )

    assert config(saved(chain(limits.DEPTH))) == (None, [])
    with pytest.raises(InputError, match="over 100 profiles deep"):
        config(saved(chain(limits.DEPTH + 1)))
    with pytest.raises(InputError, match="not a regular expression"):
        config(saved(f"[[benchmark]]\nrun = 'a'\nmask = ['{'(' * 5000}']"))
