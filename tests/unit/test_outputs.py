from pathlib import Path

import pytest

from trimtab.measure.timing.outputs import OutputChecker


@pytest.fixture
def check(tmp_path):
    def check(baseline_runs, candidate_runs, mask=()):
        ledger = OutputChecker("b", "release", mask, tmp_path)
        for name, runs in (("release", baseline_runs), ("lto", candidate_runs)):
            for text in runs:
                (tmp_path / "stdout").write_bytes(text if isinstance(text, bytes) else text.encode())
                ledger.record(name, [tmp_path / "stdout"], Path(f"/work/{name}/build"))
        return ledger.check("lto")

    return check


def clocked(answer, start=0):
    return [f"took {start + run} ms\n{answer}" for run in range(20)]


def test_a_changed_line_is_quoted(check):
    found = check(["a\n1\n"] * 20, ["a\n2\n"] * 20)
    assert (found.outcome, found.detail) == ("changed", "line 2 was '1' and is now '2'")


def test_a_line_that_varies_on_the_baseline_is_left_out(check):
    found = check(clocked("42\n"), clocked("42\n", 100))
    assert found.outcome == "same"
    assert "1 line(s)" in found.detail


@pytest.mark.parametrize("answer", ["43\n", "", "42\nextra\n"])
def test_the_steady_lines_are_still_compared(check, answer):
    assert check(clocked("42\n"), clocked(answer, 100)).outcome == "changed"


def test_order_matters_only_if_the_baseline_keeps_one(check):
    assert check(["a\nb\nc\n", "b\na\nc\n"] * 10, ["c\na\nb\n"] * 20).outcome == "same"
    assert check(["a\nb\nc\n"] * 20, ["c\na\nb\n"] * 20).outcome == "changed"


def test_output_that_is_all_noise_is_said_to_be_unchecked(check):
    assert check(clocked(""), clocked("", 100)).outcome == "unchecked"


def test_masked_lines_and_the_build_path_are_ignored(check):
    before, after = "built with -O3\n/work/release/build/app\n", "built with -Os\n/work/lto/build/app\n"
    assert check([before] * 20, [after] * 20).outcome == "changed"
    assert check([before] * 20, [after] * 20, mask=["^built with"]).outcome == "same"


def test_a_difference_now_and_then_needs_enough_runs_to_be_blamed(check):
    assert check(["1"] * 20, ["1"] * 19 + ["2"]).outcome == "unchecked"
    assert "in 8 of 20 runs" in check(["1"] * 20, ["1"] * 12 + ["2"] * 8).detail
    assert check(["1"] * 20, ["1"] * 12 + ["2"] * 8).outcome == "changed"


def test_the_last_byte_of_a_large_binary_output_counts(check):
    body = bytes(range(256)) * 20_000
    assert check([body + b"\xfe"] * 2, [body + b"\xff"] * 2).outcome == "changed"
