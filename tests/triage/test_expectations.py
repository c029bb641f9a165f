import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.base.errors import InputError
from trimtab.base.model.triage import Edit
from trimtab.measure.tests.expectations import (
    FAILS_RUN,
    LISTS,
    SKIP_RUN,
    read_expectations,
    write_expectations,
)

COMMENTED = """// for the CPU
{
  config_name: 'cpu', "flags": ["--a", {"b": [1.5e3, null]}],
  "expected_run_failures": [
    // overflow
    "b", // since the update
    "d"  /* slow */
  ],
  "skip_run_tests": ["x", "z",],
}
"""


def edited(tmp_path, data, *changes):
    path = tmp_path / "expected.json"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    edits = [Edit("add" if sign == "+" else "remove", key, name) for sign, key, name in changes]
    write_expectations(path, edits, "lto")
    return path.read_bytes().decode() if isinstance(data, str) else path.read_bytes()


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (("+", FAILS_RUN, "a"), "    // overflow\n", '    "a",\n    // overflow\n'),
        (("+", FAILS_RUN, "c"), "update\n", 'update\n    "c",\n'),
        (("+", FAILS_RUN, "é"), '"d"  /* slow */\n', '"d",  /* slow */\n    "é"\n'),
        (("+", FAILS_RUN, "b"), "", ""),
        (("-", FAILS_RUN, "b"), '    "b", // since the update\n', ""),
        (
            ("-", FAILS_RUN, "d"),
            '"b", // since the update\n    "d"  /* slow */\n',
            '"b" // since the update\n',
        ),
        (("+", SKIP_RUN, "y"), '"x", ', '"x", "y", '),
        (("-", SKIP_RUN, "x"), '"x", ', ""),
        (("-", SKIP_RUN, "z"), ' "z",', ""),
        (("+", LISTS[0], "n"), ",],\n", ',],\n  "skip_compile_tests": [\n    "n"\n  ],\n'),
    ],
)
def test_an_edit_touches_only_its_own_lines(tmp_path, change, old, new):
    assert edited(tmp_path, COMMENTED, change) == COMMENTED.replace(old, new)


@given(
    st.dictionaries(st.sampled_from(LISTS), st.lists(st.text(max_size=3), max_size=4)),
    st.lists(st.tuples(st.sampled_from("+-"), st.sampled_from(LISTS), st.text('ab"\\,]/', max_size=2))),
    st.sampled_from([None, 0, 2, "\t"]),
)
def test_plain_json_stays_plain_json(tmp_path_factory, lists, changes, indent):
    text = json.dumps({"first": [1], **lists, "last": "x"}, indent=indent)
    changes += [("-", key, names[-1]) for key, names in lists.items() if names]
    after = json.loads(edited(tmp_path_factory.mktemp("json"), text, *changes))
    wanted = {key: set(lists.get(key, [])) for key in LISTS}
    for sign, key, name in changes:
        (wanted[key].add if sign == "+" else wanted[key].discard)(name)
    assert {key: set(after.get(key, [])) for key in LISTS} == wanted
    assert list(after)[: len(lists) + 2] == ["first", *lists, "last"]


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
)
def test_encoding_and_line_ends_are_kept(tmp_path, mark, encoding):
    def saved(*names):
        return mark + json.dumps({FAILS_RUN: names}, indent=4).replace("\n", "\r\n").encode(encoding)

    assert edited(tmp_path, saved("a"), ("+", FAILS_RUN, "b")) == saved("a", "b")
    assert edited(tmp_path, saved("a"), ("-", FAILS_RUN, "a")) == saved()


def test_a_link_and_its_mode_are_kept_and_no_change_writes_nothing(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.write_text("{}")
    real.chmod(0o640)
    link.symlink_to(real)
    write_expectations(link, [Edit("add", SKIP_RUN, "a")], "lto")
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert read_expectations(real).skipped == {"a"}
    inode = real.stat().st_ino
    write_expectations(link, [], "lto")
    assert (real.stat().st_ino, len(list(tmp_path.iterdir()))) == (inode, 2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1: the file ends"),
        (b'{\n"skip_run_tests": [\n"a",\n', "line 3: the file ends"),
        (b'{\n"skip_run_tests": "a"}', "line 2: 'skip_run_tests' must be a list"),
        (b'{"skip_run_tests": [\n"a",\n3]}', "line 3: 'skip_run_tests' must be a list"),
        (b'{"skip_run_tests": [],\n"skip_run_tests": []}', "line 2: 'skip_run_tests' stands twice"),
        (b'{\n<<<<<<< ours\n"a": 1}', "line 2: expected a key or '}', but found <<<<<<< ours"),
        (b'{\n"a": "\xe9"}', "line 2: it is not UTF-8"),
        (b'{"a": "\\ud800"}', "line 1: .* bad escape"),
        (b'["a"]', "line 1: expected an object"),
        (b"{}\n{}", "line 2: there is more"),
        (b"[" * 5000, "nested too deeply"),
    ],
)
def test_a_malformed_file_is_named_with_its_line(tmp_path, data, message):
    with pytest.raises(InputError, match=f"expected.json, .*{message}"):
        edited(tmp_path, data, ("+", SKIP_RUN, "b"))
    assert (tmp_path / "expected.json").read_bytes() == data
