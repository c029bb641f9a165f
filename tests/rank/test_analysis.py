"""The numerics and the savings, through the Python API."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rank.planted import noise, planted, spectrum_of

from trimtab import api
from trimtab.base.model.rank import BUCKET_EDGES, ModelOutputCheck
from trimtab.rank.outputs import check_outputs


def operand(array, **options):
    return api.rank_arrays(array, **options).sites[0].operands[0]


def within(basis, rows, seed):
    return noise(rows, len(basis), seed=seed) @ basis


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.floats(0, 12),
    st.sampled_from([1e-30, 1, 1e30]),
    st.sampled_from([np.float32, np.float64, np.complex64]),
)
def test_values_and_ranks_are_those_of_numpys_svd(rows, columns, decades, scale, dtype):
    matrix = planted(rows, columns, np.logspace(0, -decades, min(rows, columns)) * scale, dtype=dtype)
    if dtype is np.complex64:
        matrix *= np.exp(1j * np.arange(columns)).astype(dtype)
    found, expected = operand(matrix), spectrum_of(matrix)
    np.testing.assert_allclose(found.singular_values, expected, rtol=0.01, atol=2e-14)
    np.testing.assert_allclose(found.singular_values, expected, rtol=0, atol=1e-8)
    assert found.numerical_rank == np.sum(expected > max(rows, columns) * np.finfo(dtype).eps)
    assert found.shape == (rows, columns)
    assert found.largest == pytest.approx(scale, rel=1e-5)


def test_each_kind_of_rank():
    found = operand(np.diag([2, 1, 0.5, 0.2, 0.02, 1e-7]).astype(np.float32), error=0.05)
    assert (found.numerical_rank, found.rank_90, found.rank_99, found.rank_at_error) == (5, 2, 3, 4)
    assert found.stable_rank == pytest.approx(5.2904 / 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_edge_belongs_to_the_bucket_that_ends_there(dtype):
    edges = np.array(BUCKET_EDGES)
    assert operand(np.diag(edges).astype(dtype)).buckets == [1] * 14
    over = np.diag([1, *edges[1:-1] * 1.0001, 1e-9]).astype(dtype)
    assert operand(over).buckets == [2, *[1] * 12, 0]


@pytest.mark.parametrize("scale", [1e308, 1e-308, 5e-323])
def test_the_ends_of_float64(scale):
    found = operand(np.array([[1, 1], [1, -1], [0, 0]]) * scale)
    np.testing.assert_allclose(found.singular_values, [1, 1])


@pytest.mark.parametrize(
    "dtype", [bool, np.uint8, ">i8", ">f4", np.float16, ml_dtypes.bfloat16, np.longdouble]
)
def test_any_type_of_number(dtype):
    matrix = (noise(7, 5) > 0).astype(dtype)
    np.testing.assert_allclose(operand(matrix).singular_values, spectrum_of(matrix), atol=1e-9)


def test_trivial_low_rank_is_named():
    full = noise(6, 20)
    cases = {
        "zero": np.zeros((4, 4)),
        "padded": np.vstack([full, np.zeros((10, 20))]),
        "repeated": np.vstack([full] * 3),
        "planted": planted(20, 20, [1, 0.5]),
        "empty": np.zeros((0, 4)),
    }
    sites = {site.name: site for site in api.rank_arrays(cases).sites}
    found = {
        name: (site.operands[0].numerical_rank, site.operands[0].trivial) for name, site in sites.items()
    }
    assert found == {
        "zero": (0, ["all zero"]),
        "padded": (6, ["padding"]),
        "repeated": (6, ["repeats"]),
        "planted": (2, []),
        "empty": (0, []),
    }
    assert sites["zero"].operands[0].singular_values == [0] * 4
    assert sites["padded"].operands[0].buckets[-1] == 10
    assert sites["zero"].lead is sites["empty"].lead is None


def test_only_a_subspace_that_inputs_share_is_a_lead():
    basis, weight = noise(4, 64, seed=99), noise(64, 64)
    report = api.rank_arrays(
        {
            "shared": (within(basis, 32, seed), weight),
            "private": (within(noise(4, 64, seed=100 + seed), 32, seed), weight),
            "short": (noise(2, 64, seed=seed), weight),
        }
        for seed in range(4)
    )
    shared, private, short = report.sites
    assert (shared.lead.kind, shared.lead.rank, shared.lead.saving) == ("shared", 4, 1 - 4 * 128 / 64**2)
    assert [each.kind for each in shared.operands] == ["activation", "weight"]
    assert shared.operands[1].matrices == 1
    assert private.operands[0].rank_at_error == shared.operands[0].rank_at_error == 4
    # Sixteen directions hold the four inputs, and would pass for a saving if none were held out.
    assert (private.operands[0].shared.numerical_rank, private.operands[0].shared.held_out_rank) == (16, 64)
    assert private.lead is short.lead is None
    assert private.one_input_saving > 0.8
    assert (short.operands[0].trivial, short.one_input_saving) == (["few rows"], 0)
    assert report.ranked()[0] is shared
    assert report.saving == pytest.approx(shared.lead.saving * 32 / 66)


@pytest.mark.parametrize(
    ("rows", "dtype", "scale"), [(3, np.float32, 1), (50, np.float32, 1), (50, np.float64, 1e200)]
)
def test_the_shared_spectrum_is_that_of_all_the_rows_together(rows, dtype, scale):
    blocks = [noise(rows, 30, seed=seed).astype(dtype) * scale for seed in range(7)]
    shared = operand(iter(blocks)).shared
    np.testing.assert_allclose(shared.singular_values, spectrum_of(np.vstack(blocks)), atol=1e-7)
    assert (shared.inputs, shared.vectors) == (7, 7 * rows)


def test_one_input_given_twice_shows_nothing_shared():
    named = {"site": (within(noise(2, 64), 32, 0), noise(64, 64))}
    [site] = api.rank_arrays([named, named]).sites
    assert site.lead is site.operands[0].shared is None


def test_memory_does_not_grow_with_the_inputs(monkeypatch):
    # Two threads now and then hold their largest matrices at once, and a longer run is likelier to see that.
    monkeypatch.setattr("trimtab.rank.analysis.threads.cores", lambda: 1)

    def peak(count):
        tracemalloc.start()
        api.rank_arrays({"x": noise(64, 128, seed=seed)} for seed in range(count))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(20)  # a first call also imports, and notes each library that has been loaded since the last
    assert peak(300) < peak(20) + 200_000  # the inputs come to 10 MB


def test_nan_is_never_low_rank_and_taints_what_follows():
    broken, weight = np.ones((32, 64), np.float32), noise(64, 64)
    broken[3, 4:6] = np.nan, -np.inf
    report = api.rank_arrays(
        {
            "before": (noise(32, 64, seed=n), weight),
            "at": (broken * n, weight),
            "after": (within(weight[:1], 32, n), weight),
        }
        for n in (1, 2)
    )
    before, at, after = report.sites
    first = report.first_nonfinite
    assert (first.site, first.role, first.input, first.count) == ("at", "LHS", "input 1", 2)
    assert (at.operands[0].singular_values, at.operands[0].numerical_rank, at.operands[0].nonfinite) == (
        [],
        None,
        4,
    )
    assert "after NaN" in after.operands[0].trivial
    assert "after NaN" not in before.operands[0].trivial
    assert (report.saving, report.one_input_saving, report.ranked()[0]) == (0, 0, at)


def test_arrays_of_other_frameworks_and_what_is_no_array():
    class Foreign:
        def __dlpack__(self, **options):
            return np.eye(3).__dlpack__(**options)

    assert operand(Foreign()).numerical_rank == 3
    assert operand([[1, 2], [2, 4]]).singular_values == [1, 0]
    assert [each.name for each in api.rank_arrays({"w": np.eye(2), "bias": np.ones(2)}).skipped] == ["bias"]
    assert api.rank_arrays((np.eye(2), np.ones(2))).sites[0].op == "matmul"
    for bad, message in [
        (np.ones(3), "it is a vector"),
        ({"a": (np.ones((2, 3)), np.ones((2, 3)))}, "can't be multiplied"),
        (np.array([["a"]]), "not numbers"),
        (None, "not numbers"),
        ({"ragged": [[1], [1, 2]]}, "can't be read"),
        ({}, "holds no matrix"),
    ]:
        with pytest.raises(api.TrimtabError, match=message):
            api.rank_arrays(bad)


def test_the_check_of_outputs_tells_rounding_from_a_change():
    same, plain = ModelOutputCheck("identical", 0), np.array([1, np.nan, 4], np.float32)
    assert check_outputs([plain], [plain.copy()], same) == same
    assert check_outputs([plain], [plain * np.float32(1.000001)], same).outcome == "close"
    assert check_outputs([plain], [plain * 2], same) == ModelOutputCheck("different", 0.5)
    assert check_outputs([plain], [np.nan_to_num(plain)], same).outcome == "different"
    assert check_outputs([plain], [plain], ModelOutputCheck("close", 1e-6)).outcome == "close"
