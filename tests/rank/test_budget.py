"""--try with a quality budget. What it says of a model is checked by running that model here."""

import shlex
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from browser import watched_page
from rank.planted import node, noise, planted, rank, refusal, save_inputs, save_model, value
from support import trimtab

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.base.model.rank import ModelOption, TrialSpeed
from trimtab.rank.arrays.inputs import Input
from trimtab.rank.arrays.signature import Argument, Signature
from trimtab.rank.arrays.tokens import real_tokens
from trimtab.rank.budget.quality import QualityCommand, compare_outputs, worst_cosine, worst_of_each
from trimtab.rank.budget.recommend import recommend
from trimtab.rank.budget.split import split_inputs
from trimtab.rank.watchdog import Watchdog

SCORER = """
import sys, numpy, onnxruntime
x = numpy.load(f"{sys.argv[2]}.npy")
[a], [b] = (onnxruntime.InferenceSession(each).run(None, {"x": x}) for each in ("m.onnx", sys.argv[1]))
print("scoring")
print(-numpy.linalg.norm(a - b) / numpy.linalg.norm(a), flush=True)
print(100, file=sys.stderr)
"""


def in_subspace(seed, width=64, directions=6, rows=64):
    return noise(rows, directions, seed=seed) @ noise(directions, width, seed=99)


def cosine(first, second):
    first, second = np.ravel(first).astype(float), np.ravel(second).astype(float)
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def dense(folder, calls, held_out=(), weight=None):
    weights = {"w": noise(64, 64, seed=70) if weight is None else weight}
    model = save_model(folder / "m.onnx", [node("MatMul", "x w", "Dense")], {"x": calls[0]}, weights)
    words = [model, "--inputs", save_inputs(folder / "in", [[each] for each in calls]), "--try"]
    if held_out:
        words += ["--held-out", save_inputs(folder / "held", [[each] for each in held_out])]
    return words


def by_method(report):
    return {each["method"]: each for each in report["options"]}


def ranks(option):
    return {each["layer"]: each["rank"] for each in option["factored"]}


def test_the_recommended_model_is_the_one_that_was_measured(tmp_path):
    """The weight has full rank and two sites. Only its activations' few directions make it cheap."""
    calls = [
        {name: in_subspace(2 * seed + (name == "y"), 512, rows=128) for name in "xy"} for seed in range(9)
    ]
    nodes = [node("MatMul", "x w", "First"), node("Gemm", "y w", "Second")]
    weights = {"w": noise(512, 384, seed=70)}
    model = save_model(
        tmp_path / "m.onnx", nodes, calls[0], weights, save_as_external_data=True, location="d"
    )
    inputs, held_out = save_inputs(tmp_path / "in", calls[:6]), save_inputs(tmp_path / "held", calls[6:])
    written, before = tmp_path / "out/small.onnx", {*tmp_path.iterdir()}
    options = ["--min-cosine", 0.99, "--held-out", held_out, "--write-model", written, "--json", "-"]
    outcome = trimtab("rank", model, "--inputs", inputs, "--try", *options, "--html", tmp_path / "out.html")
    report, found = outcome.json, by_method(outcome.json)

    assert (list(found), report["warnings"]) == (["low-rank", "int8", "both"], [])
    assert all(each["meets_budget"] and each["cosine"] >= 0.99 for each in found.values())
    assert ranks(found["low-rank"]) == ranks(found["both"]) == {"First": 6, "Second": 6}
    assert found["low-rank"]["work_ratio"] == pytest.approx(6 * (512 + 384) / (512 * 384))
    assert found["low-rank"]["saved_parameters"] == 512 * 384 - 6 * (512 + 384)
    assert found["low-rank"]["bytes_ratio"] < 1.1 * found["low-rank"]["work_ratio"]  # stored only once
    assert (found["int8"]["work_ratio"], found["int8"]["bytes_ratio"] < 0.3) == (1, True)
    assert {*tmp_path.iterdir()} - before == {written.parent, tmp_path / "out.html"}

    best = found[report["decision"]["recommended"]]
    size = sum(path.stat().st_size for path in written.parent.iterdir())
    assert best["bytes_ratio"] == size / (model.stat().st_size + (tmp_path / "d").stat().st_size)
    onnx.checker.check_model(written, full_check=True)
    sessions = [onnxruntime.InferenceSession(each) for each in (model, written)]
    pairs = [zip(*(each.run(None, call) for each in sessions), strict=True) for call in calls[6:]]
    assert best["cosine"] == pytest.approx(min(cosine(*pair) for each in pairs for pair in each), abs=1e-7)
    assert "For a cosine of 0.99, use " in outcome.stderr

    with watched_page() as page:
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((tmp_path / "out.html").as_uri())
        assert page.inner_text("#options .recommended td") == best["method"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate("document.querySelector('#options').getBoundingClientRect().right") <= 390
        assert page.locator("figure .key.chosen").first.text_content().startswith("Rank 6: chosen for")


def test_the_error_goes_where_it_matters_least(tmp_path):
    """The two weights have one spectrum, but little of one's product reaches the output."""
    weights = {name: planted(64, 64, np.linspace(1, 0.5, 64), seed) for seed, name in enumerate("ab")}
    nodes = [
        node("MatMul", "x a", "Loud"),
        node("MatMul", "x b", "Faint"),
        node("Mul", "faint_out k", "Scaled"),
    ]
    nodes.append(node("Add", "loud_out scaled_out", "Sum"))
    weights["k"] = np.float32(0.02)
    model = save_model(tmp_path / "m.onnx", nodes, {"x": noise(64, 64)}, weights, ["sum_out"])
    inputs = save_inputs(tmp_path / "in", [[noise(64, 64, seed=seed)] for seed in range(8)])
    report = rank(model, "--inputs", inputs, "--try", "--min-cosine", 0.99)
    assert ranks(by_method(report)["low-rank"]) == {"Faint": 1}
    assert [each[:40] for each in report["warnings"]] == ["There are no held-out inputs, so 2 of --"]


def test_held_out_inputs_judge_the_ranks_and_never_choose_them(tmp_path):
    calls = [in_subspace(seed) for seed in range(4)]
    report = rank(*dense(tmp_path, calls, [calls[0], noise(64, 64, seed=7)]), "--min-cosine", 0.99)
    low = by_method(report)["low-rank"]
    assert (ranks(low), low["meets_budget"], low["cosine"] < 0.5) == ({"Dense": 6}, False, True)
    assert low["worst_input"].endswith("1.npz")
    assert report["decision"]["recommended"] in (None, "int8")
    assert report["warnings"][0].startswith("1 of the 2 held-out inputs repeat those of --inputs")


@pytest.mark.sweep
def test_one_short_input_is_no_evidence_for_low_rank(tmp_path):
    report = rank(*dense(tmp_path, [noise(4, 64)]), "--min-cosine", 0.99)
    low = by_method(report)["low-rank"]
    assert (low["cosine"] > 0.99, low["meets_budget"], report["decision"]["is_held_out"]) == (
        True,
        False,
        False,
    )
    unseen, few = report["warnings"]
    assert "flatters" in unseen
    assert "Dense was fitted to 4 vectors, and needs 128" in few


def test_a_budget_that_a_constant_meets_recommends_nothing(tmp_path):
    calls = [noise(64, 64, seed=seed) + 100 for seed in range(4)]
    words = [*dense(tmp_path, calls[:3], calls[3:]), "--write-model", tmp_path / "f.onnx"]
    report = rank(*words, "--min-cosine", 0.99)
    assert report["decision"]["recommended"] is None
    assert report["decision"]["reason"].startswith("A constant in place of dense_out has a cosine of 0.9999")
    assert ("was not written" in report["warnings"][-1], (tmp_path / "f.onnx").exists()) == (True, False)


def test_padding_neither_fits_the_factors_nor_counts_in_the_cosine(tmp_path):
    def call(seed):
        x = np.concatenate([in_subspace(seed, rows=60), 1000 * noise(40, 64, seed=seed)])
        return {"x": x[None], "attention_mask": (np.arange(100) < 60)[None].astype(np.int64)}

    model = save_model(tmp_path / "m.onnx", [node("MatMul", "x w", "Dense")], call(0), {"w": noise(64, 64)})
    inputs = save_inputs(tmp_path / "in", map(call, range(6)))
    low = by_method(rank(model, "--inputs", inputs, "--try", "--min-cosine", 0.999))["low-rank"]
    assert (ranks(low), low["cosine"]) == ({"Dense": 6}, pytest.approx(1))


@pytest.mark.sweep
def test_convolutions_left_weights_and_labels(tmp_path):
    def call(seed):
        return {"image": noise(1, 8, 12, 12, seed=seed), "x": noise(48, 64, seed=seed)}

    weights = {"f": planted(40, 72, [1, 1, 1]).reshape(40, 8, 3, 3), "w": planted(96, 48, [1, 1])}
    nodes = [node("Conv", "image f", "Conv", pads=[1] * 4), node("MatMul", "w x", "Left")]
    nodes += [node("ArgMax", "left_out", "Label"), node("SequenceConstruct", "x", "List")]
    model = save_model(tmp_path / "m.onnx", nodes, call(0), weights, ["conv_out", "label_out", "list_out"])
    inputs = save_inputs(tmp_path / "in", map(call, range(8)))
    report = rank(model, "--inputs", inputs, "--try", "--min-cosine", 0.99)
    low = by_method(report)["low-rank"]
    assert (ranks(low), low["meets_budget"]) == ({"Conv": 3, "Left": 2}, True)
    assert any("not compared: list_out" in each for each in report["warnings"])


@pytest.mark.sweep
def test_a_model_with_nan_or_with_nothing_to_change(tmp_path):
    calls = [noise(64, 64, seed=seed) for seed in range(3)]
    report = rank(*dense(tmp_path, [*calls, calls[0] * np.nan]), "--min-cosine", 0.9)
    assert (report["options"], "NaN" in report["decision"]["reason"]) == ([], True)
    report = rank(*dense(tmp_path, [*calls, calls[0] + 1], [calls[0] * np.nan]), "--min-cosine", 0.9)
    assert ({each["cosine"] for each in report["options"]}, report["decision"]["recommended"]) == (
        {None},
        None,
    )
    model = save_model(tmp_path / "m.onnx", [node("MatMul", "x x", "Square")], [value("x", calls[0])])
    report = rank(model, "--inputs", tmp_path / "in", "--try", "--min-cosine", 0.9)
    assert (report["options"], "no float weight" in report["warnings"][-1]) == ([], True)


def test_a_quality_command_chooses_on_one_part_and_judges_on_the_other(tmp_path):
    words = dense(tmp_path, [in_subspace(seed) for seed in range(4)])
    (tmp_path / "score.py").write_text(SCORER)
    np.save(tmp_path / "tuning.npy", in_subspace(10))
    np.save(tmp_path / "held-out.npy", noise(64, 64, seed=11))
    command = f"{shlex.quote(sys.executable)} score.py {{model}} {{split}}"
    report = rank(*words, "--quality", command, "--min-quality", -0.05, cwd=tmp_path)
    low, int8, _ = report["options"]
    assert (ranks(low), low["quality"] < -0.5, low["meets_budget"]) == ({"Dense": 6}, True, False)
    assert (-0.05 < int8["quality"] < 0, int8["meets_budget"]) == (True, True)
    assert (report["decision"]["original_quality"], report["decision"]["is_held_out"]) == (0, True)


@pytest.mark.sweep
def test_a_quality_command_that_ignores_the_model_recommends_nothing(tmp_path):
    words = dense(tmp_path, [in_subspace(seed) for seed in range(4)])
    report = rank(*words, "--quality", "sh -c 'echo 1' {model}", "--min-quality", 0.9)
    assert report["decision"]["recommended"] is None
    assert "weights set to zero" in report["decision"]["reason"]
    assert any("has no {split}" in each and "flatters" in each for each in report["warnings"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sh -c 'echo 1; echo oops >&2; exit 3'", "failed with status 3: 'oops'"),
        ("echo nan", "'nan', is not a finite number"),
        ("echo inf", "'inf', is not a finite number"),
        ("echo 3 of 4", "is not a finite number"),
        ("true", "'', is not a finite number"),
        ("echo 0.5", "itself scores 0.5"),
        ("./not-there", "can't be started"),
    ],
)
def test_a_quality_command_must_work_on_the_original(tmp_path, command, message):
    with (tmp_path / "overdue").open("w") as evidence, pytest.raises(InputError, match=message):
        QualityCommand(command, 0.9, tmp_path, Watchdog(600, evidence, len))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_cosine": 99}, "under 1, not 99"),
        ({"min_cosine": float("nan")}, "under 1, not nan"),
        ({"min_cosine": 0.9, "keep": 0.5}, "both say how far"),
        ({"min_cosine": 0.9, "runtime": "iree"}, "tried on ONNX Runtime"),
        ({"min_cosine": 0.9, "try_": False}, "are for --try"),
        ({"quality": "score {model}"}, "go together"),
        ({"min_quality": 1}, "go together"),
        ({"quality": "score", "min_quality": 1}, "has no {model}"),
        ({"quality": "score {model} | tail", "min_quality": 1}, "no shell"),
    ],
)
def test_a_budget_that_makes_no_sense_is_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        api.rank(dense(tmp_path, [noise(4, 64)])[0], **{"try_": True} | options)


@pytest.mark.sweep
def test_the_model_is_not_written_over_its_own_data(tmp_path):
    saving = {"save_as_external_data": True, "location": "f.onnx.data"}
    model = save_model(
        tmp_path / "m.onnx",
        [node("MatMul", "x w", "Dense")],
        {"x": noise(2, 64)},
        {"w": noise(64, 64)},
        **saving,
    )
    options = ["--input", "2x64xf32=1", "--try", "--min-cosine", 0.9, "--write-model", tmp_path / "f.onnx"]
    assert "would overwrite" in refusal(model, *options)


def test_each_kind_of_output_has_a_cosine_that_means_something():
    def of(original, changed):
        return worst_cosine(compare_outputs(["y"], [np.array(original)], [np.array(changed)], None))

    assert of([900, 901, 902, 903], [900, 901, 902, 904]) == 0.75
    assert of(["cat", "dog"], ["cat", "cat"]) == 0.5
    assert of([2.0], [1.0]) == 0.875
    assert of([1.0, 2.0], [0.0, 0.0]) == 0
    assert of([1.0, 2.0], [1.0, np.nan]) is of([1.0, 2.0], [1.0, 2.0, 3.0]) is of([], []) is None
    big, small = np.full(1000, 1e6), np.array([1.0, 0.0])
    by_input = [compare_outputs("ab", [big, small], [big, each], None) for each in (small, small[::-1])]
    assert [each.cosine for each in worst_of_each(by_input)] == [pytest.approx(1), 0]


@pytest.mark.parametrize(
    ("name", "mask", "is_known"),
    [
        ("attention_mask", [0, 1, 1], True),
        ("mask", [1, 1, 0], True),
        ("mask", [0, 0, 1], False),
        ("key_padding_mask", [1, 0, 0], False),
        ("attention_mask", [0, 0, 0], False),
    ],
)
def test_only_a_mask_that_surely_marks_padding_hides_outputs(name, mask, is_known):
    assert (real_tokens(Signature([Argument(name)]), [np.array([mask])]) is not None) == is_known


def test_no_input_has_two_parts_and_those_kept_in_memory_are_few():
    def inputs(batches):
        return [Input(str(number), lambda batch=batch: [batch]) for number, batch in enumerate(batches)]

    signature, batches = Signature([Argument("x")]), list(noise(1000, 2, 3))
    split = split_inputs(inputs(batches), [], signature)
    labels = [each.label for part in (split.fitting, split.tuning, split.held_out) for each in part]
    assert (len(labels), len({*labels}), len(split.tuning), len(split.held_out)) == (1000, 1000, 32, 250)
    rebatched = np.stack([batches[3][1], batches[0][0]])
    split = split_inputs(inputs(batches), inputs([rebatched, rebatched + 1]), signature)
    assert [each.label for each in split.held_out] == ["1"]


def option(method, time, size, meets=True, spread=0.02, cosine=1):
    low, high = time - spread, time + spread
    outcome = "faster" if high < 1 else "slower" if low > 1 else "inconclusive"
    return ModelOption(
        method=method, meets_budget=meets, cosine=cosine, worst_input="", quality=None, work_ratio=0.5,
        bytes_ratio=size, time_ratio=time, bytes=int(size * 1000), saved_parameters=0, outputs=[],
        speed=TrialSpeed(1, time, time, low, high, 20, outcome), factored=[],
    )  # fmt: skip


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([option("low-rank", 0.5, 0.6), option("int8", 0.7, 0.25)], "low-rank"),
        ([option("low-rank", 0.5, 0.6), option("int8", 0.52, 0.25)], "int8"),
        ([option("low-rank", 0.9, 0.9), option("int8", 0.5, 0.25, meets=False)], "low-rank"),
        ([option("both", 0.5, 0.245, cosine=0.96), option("int8", 0.52, 0.25)], "int8"),
        ([option("int8", 1.0, 0.25)], "int8"),
        ([option("int8", 3.0, 0.25)], None),
        ([option("low-rank", 0.9, 0.99, spread=0.2)], None),
        ([option("low-rank", 0.97, 0.99)], None),
        ([option("low-rank", 1.0, 1.3)], None),
        ([], None),
    ],
)
def test_only_what_is_shown_to_be_cheaper_is_recommended(options, expected):
    assert getattr(recommend(options)[0], "method", None) == expected
