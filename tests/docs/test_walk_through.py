"""The walk-through's samples, against what its commands print today."""

import pytest
from docs.pages import is_accepted
from docs.walk_through import Shell, first_untrue_line, steps

OUTPUT = """
 Profile  Decision     Bytes shipped         Time (interval)  Tests   Build
 lto      ship       603,232 (+2.2%)  -5.2% (-7.5% to -2.9%)    9/9  18.2 s
 pgo      ship       580,216 (-1.7%)  -6.8% (-9.9% to -3.6%)    9/9  46.5 s
Use pgo. Against release it is 1.0% larger and takes 6.8% less time.
"""


@pytest.mark.sweep
@pytest.mark.needs_compiler
@pytest.mark.usefixtures("plain_cmake")
def test_each_sample_is_what_its_command_prints(tmp_path):
    shell = Shell(tmp_path)
    for step in steps():
        output = shell.run(step.command)
        assert first_untrue_line(step.sample, output) is None, f"$ {step.command}\n{output}"


def test_each_trimtab_command_is_accepted():
    found = [step.command for step in steps() if step.command.startswith("trimtab ")]
    assert [each.split()[1] for each in found] == ["init", "evaluate", "tune", "advise", "adopt", "history"]
    for command in found:
        assert is_accepted(command)


@pytest.mark.parametrize(
    "sample",
    [
        OUTPUT,
        "...\nlto offer 600,000 (+1.9%) +0.2% (-1.5% to +2.9%) 9/9 7 s\n...",
        "...\nUse lto. Against release it is 5.0% larger and takes anything from 2% less to 1% more time.",
    ],
)
def test_a_sample_may_differ_in_what_timing_decides(sample):
    assert first_untrue_line(sample, OUTPUT) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("603,232", "503,232"),
        ("Bytes shipped", "Bytes"),
        ("9/9  18.2", "8/9  18.2"),
        ("lto      ship", "lto reject"),
    ],
)
def test_a_sample_may_not_differ_in_sizes_tests_or_wording(old, new):
    assert new in first_untrue_line(OUTPUT.replace(old, new), OUTPUT)


def test_a_sample_must_mark_what_it_leaves_out():
    head, first, *rest = OUTPUT.strip().splitlines()
    assert first_untrue_line("\n".join([head, *rest]), OUTPUT) == rest[0]
    assert first_untrue_line("\n".join([head, first]), OUTPUT) == rest[0]
