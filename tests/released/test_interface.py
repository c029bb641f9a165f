"""A later release may add to what is released, and may not remove or change any of it.

`released/record.py` made the fixtures, by running the release.
"""

import inspect
import math

import pytest
from released import fields, surface
from released.surface import RELEASE, recorded
from support import trimtab

from trimtab import api

SIZE_SOURCES = """sections segments symbols shortsymbols fullsymbols rawsymbols compileunits directories
inlines armembers archs inputfiles"""


@pytest.mark.parametrize("command", recorded("commands"))
def test_a_command_keeps_its_options_and_needs_no_new_one(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    text = surface.help_of(command)
    released, today = recorded("commands")[command], surface.options(text)
    # An unknown command gets the help of its group.
    assert f"usage: trimtab {command}" in text.lower()
    assert set(released) <= set(today)
    for name, option in today.items():
        before = released.get(name, {"choices": option["choices"], "required": False})
        assert before["required"] or not option["required"], name
        assert not option["choices"] or set() < set(before["choices"]) <= set(option["choices"]), name


def test_size_takes_its_options_as_getopt_does():
    """Joined to their values, in clusters, shortened, and on either side of the '--'."""
    snapshot = RELEASE / "app.size"
    spaced = ("-w", "-d", "symbols", "-n", "2", "-s", "file", "-C", "none", "--domain", "file", "--csv")
    joined = ("-wdsymbols", "-n2", "-sfile", "--demangle=none", "--dom=file", "--csv")
    table = trimtab("size", *spaced, snapshot).stdout
    assert table.splitlines()[1].startswith("table,")
    assert trimtab("size", snapshot, *joined).stdout == table
    assert trimtab("size", snapshot, "--", snapshot, "--json", "-").json["base_files"] == [str(snapshot)]
    listed = {line.split()[0] for line in trimtab("size", "--list-sources").stdout.splitlines()}
    assert set(SIZE_SOURCES.split()) <= listed


def test_the_config_keeps_its_keys_and_the_values_that_they_allow():
    released, today = recorded("config")["keys"], surface.config_keys()
    assert set(released) <= set(today)
    for path, before in released.items():
        now = today[path]
        lost = set(before["allows"]) - set(now["allows"])
        assert not {each for each in lost if not (each.startswith("=") and "string" in now["allows"])}, path
        assert set(now.get("required", [])) <= set(before.get("required", [])), path
        assert now.get("maximum", math.inf) >= before.get("maximum", math.inf), path
        for bound in ("minimum", "exclusiveMinimum", "minItems"):
            assert now.get(bound, -math.inf) <= before.get(bound, -math.inf), path


def test_each_result_keeps_its_fields_and_their_types():
    """Classes may be renamed, so any may serve. `support.trimtab` checks that commands print the fields."""
    today = [surface.fields(kind) for kind in surface.result_types()]
    for commands, released in recorded("results").items():
        lost = [
            [path for path, allows in released.items() if not set(allows) <= set(fields.get(path, ["?"]))]
            for fields in today
        ]
        assert min(lost, key=len) == [], commands


def test_a_result_that_lacks_a_released_field_is_noticed():
    result = trimtab("size", RELEASE / "app.size", "--json", "-").json
    del result["rows"][0]["vmsize"]
    assert fields.missing(["size"], result) == [".rows[].vmsize"]


@pytest.mark.parametrize("name", recorded("api")["parameters"])
def test_a_function_takes_every_call_that_it_took(name):
    released, function = recorded("api")["parameters"][name], getattr(api, name)
    today = {each["name"]: each for each in surface.parameters(function)}
    assert name in api.__all__
    positional = [each["name"] for each in released if each["kind"] != "KEYWORD_ONLY"]
    assert list(today)[: len(positional)] == positional
    for before in released:
        now = today.pop(before["name"])
        assert now["kind"] == before["kind"]
        if "default" in before:  # None leaves the choice to the function, as the command does
            assert now.get("default") in (before["default"], "None"), before["name"]
    assert all("default" in each or each["kind"].startswith("VAR_") for each in today.values())
    returns = recorded("api")["returns"][name]
    expected = bytes if returns == "bytes" else getattr(api, returns)
    assert inspect.signature(function).return_annotation in (expected, returns)


def test_the_classes_of_the_api_keep_their_attributes():
    for name, attributes in recorded("api")["attributes"].items():
        assert name in api.__all__
        assert set(attributes) <= set(inspect.signature(getattr(api, name)).parameters)
    assert "TrimtabError" in api.__all__
    with pytest.raises(api.TrimtabError) as raised:
        api.size(RELEASE / "absent")
    assert (raised.value.exit_status, raised.value.log) == (2, None)
    assert str(raised.value) == f"{raised.value.message} {raised.value.hint}"


def test_each_built_in_profile_adds_the_same_flags(project, compiler):
    released = recorded("flags")[compiler]
    for steps in released.values():  # this one was a fault: it changed what is loaded
        steps["link"] = steps["link"].removeprefix("-Wl,--build-id").strip()
    assert surface.added_flags(project, compiler) == released
