"""Files as people save them give the same result as clean ones."""

import json
import sys

import pytest
from readers.asking import SAMPLES, benchmark, bloaty, calls, config, expectations, junit, metric, numbers

from trimtab.base.config.load import load_config
from trimtab.base.config.quantities import parse_percent, parse_size
from trimtab.base.errors import InputError
from trimtab.base.model.rank import RankRequest
from trimtab.base.model.triage import Edit
from trimtab.measure.tests.expectations import SKIP_RUN, write_expectations
from trimtab.rank.runtimes import open_model
from trimtab.systems.testing.xml_text import XmlError

FORMS = [
    (mark, encoding, line_end)
    for mark in ("", "\ufeff")
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    for line_end in ("\n", "\r\n")
]
LOG = 'loading {model} [1/2]\n{not json\n{"level": 30, "msg": "ready", "benchmarks": 2}\na < b\n'


def in_form(text, mark, encoding, line_end):
    return (mark + text + "\n  \n").replace("\n", line_end).encode(encoding)


@pytest.mark.parametrize("reader", SAMPLES)
def test_every_encoding_and_line_end_gives_the_same(saved, reader):
    text, meaning = SAMPLES[reader]
    for form in [*FORMS, ("", "utf-8", "\r")]:
        assert reader(saved(in_form(text, *form))) == meaning, form


@pytest.mark.parametrize("reader", [config, expectations, bloaty, calls])
def test_a_file_in_a_code_page_is_named_with_its_line(saved, reader):
    with pytest.raises(InputError, match=r"line 3: it is not UTF-8 text\. Save it as UTF-8"):
        reader(saved(b"\r\n\r\n" + "# café\n".encode("cp1252")))


@pytest.mark.parametrize("form", FORMS, ids=ascii)
def test_a_bad_byte_is_named_with_its_line_in_every_encoding(saved, form):
    mark, encoding, line_end = form
    with pytest.raises(InputError, match="line 3: it is not UTF-"):
        config(saved(f"{mark}# é{line_end * 2}\udc00 ".encode(encoding, "surrogatepass")))


def test_a_second_mark_is_passed_over(saved):
    text, meaning = SAMPLES[config]
    assert config(saved(f"\ufeff{text}".encode("utf-8-sig"))) == meaning


def test_expectations_are_written_back_in_their_form(saved):
    text = SAMPLES[expectations][0]
    for form in FORMS:
        path = saved(in_form(text, *form))
        write_expectations(path, [Edit("add", SKIP_RUN, "ü")], "lto")
        assert path.read_bytes() == in_form(text.replace('"café"', '"café",\n    "ü"'), *form), form


def test_a_name_between_two_comments_outlives_its_neighbour(saved):
    path = saved('{"skip_run_tests": [\n  "a", /* x */ "b" /* y */\n]}')
    write_expectations(path, [Edit("remove", SKIP_RUN, "a")], "lto")
    assert expectations(path) == {"b"}


@pytest.mark.parametrize("reader", [benchmark, metric, junit])
def test_a_log_may_stand_before_and_after(saved, reader):
    text, meaning = SAMPLES[reader]
    assert reader(saved(f"{LOG}{text}{LOG}done in 3 s\n")) == meaning
    assert reader(saved(f"{LOG}\ufeff{text}")) == meaning


def test_a_benchmarks_log_may_end_within_a_line_or_list_benchmarks_itself(saved):
    text, meaning = SAMPLES[benchmark]
    assert benchmark(saved(f'{{"benchmarks": ["a"]}}\nloading...{text}')) == meaning


@pytest.mark.parametrize(
    ("reader", "old", "new", "said"),
    [
        (benchmark, "}\n]", "}warming up\n]", "JSON is broken at line 3"),
        (benchmark, "3,", "3,5,", "decimal point"),
        (benchmark, "]\n}\n", "", "JSON is cut short"),
        (benchmark, ": 3,", ": Infinity,", "a time of inf"),
        (metric, "1.5", "1.5,", "JSON is broken at line [34]"),
        (metric, "}\n", "", "JSON is cut short"),
        (config, "name = ", "name =\xa0", "it has a no-break space"),
        (config, '"café"', "\u201ccafé\u201d", "it has a left double quotation mark"),
        (config, "café", r"C:\src", "single quotes"),
        (calls, "]]'", "]]", ":4: No closing quotation"),
    ],
)
def test_what_is_broken_is_named(saved, reader, old, new, said):
    with pytest.raises(InputError, match=said):
        reader(saved(SAMPLES[reader][0].replace(old, new)))


def test_junit_in_the_code_page_that_it_declares(saved):
    text, meaning = SAMPLES[junit]
    for declared, used in [("ISO-8859-1", "latin-1"), ("ISO-8859-1", "utf-8"), ("utf-16", "utf-8")]:
        assert junit(saved(text.replace("UTF-8", declared).encode(used))) == meaning


def test_junit_may_hold_characters_that_xml_forbids(saved):
    text = '<testcase name="a\0b\x1b&#x1B;&#8;\uffff&#10;"/>'
    assert junit(saved(text)) == {"a\ufffdb\ufffd\ufffd\ufffd\ufffd\n": "passed"}


@pytest.mark.parametrize(
    "start", ['<s xmlns="urn:x">', '<s xsi:type="undeclared">', '<!DOCTYPE s SYSTEM "s.dtd"><s>&nbsp;']
)
def test_junit_is_read_whatever_its_namespaces_and_outside_definitions(saved, start):
    assert junit(saved(f'{start}<testcase name="t"/></s>')) == {"t": "passed"}


def test_junit_that_is_cut_short_or_joined_is_not_taken_for_whole(saved):
    text = SAMPLES[junit][0]
    for broken in (text[:-5], text + text, ""):
        with pytest.raises(XmlError, match="is not XML"):
            junit(saved(broken))


@pytest.mark.parametrize(
    ("size", "spellings"),
    [
        (700_000, ["700KB", "700 kb", "0.7 MB", ".7M", "0,7 MB", "0,700 MB", "700\xa0KB", "700\u202f000 B"]),
        (716_800, ["700 KiB", " 700KiB ", "716,800", "716_800 bytes", "716'800", 716_800]),
        (1_400_000, ["1,400 KB", "1 400 KB", "1.400.000", "1,4 MB", "1.400 MB", "1,400.0 KB", "1.400,0 KB"]),
    ],
)
def test_sizes_as_people_spell_them(size, spellings):
    assert [parse_size(each) for each in spellings] == [size] * len(spellings)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("700.000", "could be 700 or 700000"),
        *((each, "not a size") for each in ("", "KB", "1,2,3 KB", "7 00 KB", "-5", "5 %", "1e3", "7 KB 2")),
    ],
)
def test_what_is_no_one_size_is_refused(text, said):
    with pytest.raises(InputError, match=said):
        parse_size(text)


def test_percentages_as_people_spell_them(saved):
    assert load_config(saved('decision.min_gain = "2,5\xa0%"')).thresholds.min_gain == 0.025
    spellings = ["2.5%", "2.5 %", "2,5\xa0%", "2,500\u202f%"]
    assert [float(parse_percent(each)) for each in spellings] == [0.025] * 4
    assert [parse_percent(each) for each in ("2.5", "%", "2 KB")] == [None] * 3


@pytest.mark.parametrize(
    ("output", "keys", "value"),
    [
        ("\x1b[32m42\x1b[m", {}, 42),
        ("10%\r50%\r42\r\n", {}, 42),
        (f"{LOG}42\n", {}, 42),
        ("size 42\r\nbye\r\n", {"pattern": r"size (\d+)$"}, 42),
        ("size 42\r\n", {"pattern": r"(\d+)\r"}, 42),
        ("1_000", {}, 1000),
        ("1\u202f234\u202f567", {}, 1_234_567),
        ("\u22125", {}, -5),
        (".5", {}, 0.5),
        ("at 0x1F", {}, 31),
        ("700KB", {"unit": "bytes"}, 700_000),
        ("peak: 700 KiB.", {"unit": "bytes"}, 716_800),
        ("0.7\xa0MB", {"unit": "bytes"}, 700_000),
        ("700 more", {"unit": "bytes"}, 700),
        ("700 KB", {"unit": "KB"}, 700),
    ],
)
def test_a_metric_as_scripts_print_it(output, keys, value):
    assert numbers(output, **keys) == {"m": value}


def test_a_metric_may_print_google_benchmarks_report():
    assert numbers(LOG + SAMPLES[benchmark][0]) == {"m/café": 3}


def test_a_metrics_inner_object_is_not_taken_for_the_whole():
    assert numbers('{\n"a": 1,\n"b":\n{"c": 2}\n}') == {"m/a": 1}


@pytest.mark.parametrize("output", ["1,5", "0,123", "1.234,5"])
def test_a_metric_with_a_decimal_comma_is_refused(output):
    with pytest.raises(InputError, match="decimal comma"):
        numbers(output)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.needs_compiler
def test_mlir_as_windows_saves_it(saved, tmp_path, encoding):
    text = (
        "// é\r\nfunc.func @f(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {\r\nreturn %a : tensor<2x3xf32> }\r\n"
    )
    (tmp_path / "work").mkdir()
    model = open_model(RankRequest(file=str(saved(text.encode(encoding), "m.mlir"))), None, tmp_path / "work")
    assert [each.type for each in model.signature.arguments] == ["2x3xf32"]


def test_a_project_saved_on_windows_is_triaged(project):
    def save(name, text, form):
        (project.root / name).write_bytes(in_form(text, *form))

    project.config(
        f"[tests]\nrunner = 'command'\nrun = {json.dumps([sys.executable, '-S', 'copy_it.py', '{junit}'])}\n"
        "expectations = 'expected.json'\n",
        compiler="gcc",
    )
    project.write({"copy_it.py": "import sys\nopen(sys.argv[1], 'wb').write(open('r.xml', 'rb').read())\n"})
    save("trimtab.toml", (project.root / "trimtab.toml").read_text(), ("\ufeff", "utf-16-le", "\r\n"))
    save("r.xml", LOG + SAMPLES[junit][0], ("\ufeff", "utf-8", "\r\n"))
    form, listed = ("", "utf-16-le", "\r\n"), '{\n  "expected_run_failures": [\n    "b",\n    "café"\n  ]\n}'
    save("expected.json", listed, form)
    report = project.run("triage", "--profile", "release", "--write", "--quick", "--json", "-").json
    verdicts = {each["name"]: each["verdict"] for each in report["tests"]}
    assert verdicts == {"b": "expected", "café": "unexpected-pass"}
    assert (project.root / "expected.json").read_bytes() == in_form(
        listed.replace(',\n    "café"', ""), *form
    )
