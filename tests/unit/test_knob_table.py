import re

import pytest

from trimtab.base.config.profiles import built_in_profiles
from trimtab.toolchain.knob import TRAITS
from trimtab.toolchain.knobs import KNOBS
from trimtab.toolchain.recipe import BaselineFacts, Dialect, check_knobs, resolve, with_linkers

SETTINGS = {f"{name}={str(value).lower()}" for name, knob in KNOBS.items() for value in knob.values}


@pytest.mark.parametrize("knob", KNOBS.values(), ids=KNOBS)
def test_an_entry_speaks_only_of_what_exists(knob):
    for rule in (*knob.spellings, *knob.conflicts):
        assert set(re.findall(r"[^\s!|]+", rule.when)) <= TRAITS | SETTINGS
        assert set(rule.values) <= set(knob.values)
    assert {value for each in knob.spellings for value in each.values} == set(knob.values)
    assert knob.costs.keys() | knob.installs.keys() <= set(knob.values)


@pytest.mark.parametrize("compiler", ["gcc", "clang", "rustc"])
@pytest.mark.parametrize(
    "knob", [each for each in KNOBS.values() if each.stage == "link"], ids=lambda each: each.name
)
def test_a_link_knob_changes_no_compile_flag_under_lto(knob, compiler):
    def compile_flags(profile):
        dialect = Dialect(compiler, "elf")
        [best, *_] = with_linkers(profile, dialect, BaselineFacts())
        return resolve(best, dialect, BaselineFacts(), ["use"]).flags.compile

    lacking = {("gcc", "lld"), ("rustc", "own")}
    for base in map(built_in_profiles().get, ("pgo", "size")):
        check_knobs(base)
        for value in (each for each in knob.values if (compiler, each) not in lacking):
            assert compile_flags(base.with_knobs({knob.name: value})) == compile_flags(base)
