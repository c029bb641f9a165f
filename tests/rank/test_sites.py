"""How sites are named, ordered and counted, and where stored weights may lie."""

import json

import numpy as np
import pytest
import safetensors.numpy
from onnx import helper
from rank.planted import by_layer, node, noise, planted, rank, refusal, save_inputs, save_model
from support import trimtab

from trimtab import api
from trimtab.base.errors import InputError
from trimtab.report.rank import plot


def test_a_node_with_no_name_takes_its_weights_and_keeps_its_number_for_site(tmp_path):
    nodes = [
        helper.make_node("MatMul", ["x", "fc1.weight"], ["a"]),
        helper.make_node("Transpose", ["fc2.weight"], ["t"]),
        helper.make_node("MatMul", ["a", "t"], ["b"]),
        helper.make_node("MatMul", ["b", "fc1.weight"], ["c"]),
        helper.make_node("MatMul", ["c", "a"], ["d"]),
    ]
    weights = {"fc1.weight": noise(16, 16), "fc2.weight": noise(16, 16, seed=1)}
    model = save_model(tmp_path / "m.onnx", nodes, {"x": noise(16, 16)}, weights, ["d"])
    options = ["--try", "--keep", 0.5, "--site", "MatMul_2", "--site", "fc1.weight"]
    report = rank(model, "--inputs", save_inputs(tmp_path / "in", [[noise(16, 16)]]), *options)
    assert [each["name"] for each in report["sites"]] == [
        "fc1.weight",
        "fc2.weight",
        "fc1.weight#2",
        "MatMul_4",
    ]
    assert [each["site"] for each in report["trial"]["factored"]] == ["fc1.weight", "fc2.weight"]


def test_a_site_that_inherits_its_rank_comes_after_its_cause(tmp_path):
    weights = {"low": planted(32, 32, [1, 1]), "wide": noise(32, 256), "other": noise(32, 128)}
    nodes = [node("MatMul", "x low", "Cause"), node("Neg", "cause_out", "Neg")]
    nodes += [node("MatMul", "neg_out wide", "Heir"), node("MatMul", "y other", "Own")]
    nodes.append(node("MatMul", "x low", "Tied"))
    calls = [
        {"x": noise(40, 32, seed=n), "y": noise(40, 2, seed=n) @ noise(2, 32, seed=50)} for n in range(3)
    ]
    model = save_model(tmp_path / "m.onnx", nodes, calls[0], weights)
    outcome = trimtab("rank", model, "--inputs", save_inputs(tmp_path / "in", calls), "--json", "-")
    sites = by_layer(outcome.json)

    assert {name: site["inherits_from"] for name, site in sites.items() if site["inherits_from"]} == {
        "Heir": ["Cause"]
    }
    titles = [line.partition(":")[0] for line in outcome.stderr.splitlines() if " saves " in line]
    assert titles == ["Own", "Cause", "Heir", "Tied"]
    assert "7,616 parameters, inherited from Cause" in outcome.stderr
    assert [site["saved_parameters"] for site in sites.values()] == [896, 7616, 3776, 896]
    assert [outcome.json["parameters"], outcome.json["saved_parameters"]] == [13312, 896 + 7616 + 3776]


def test_with_no_graph_the_shapes_and_ranks_show_the_cause():
    low, wide = planted(32, 32, [1, 1]), noise(32, 256)
    inputs = [noise(40, 32, seed=seed) for seed in range(3)]
    report = api.rank_arrays({"cause": (x, low), "heir": (x @ low, wide)} for x in inputs)
    assert [(site.name, site.inherits_from) for site in report.ranked()] == [
        ("cause", []),
        ("heir", ["cause"]),
    ]


def test_a_spectrum_fills_its_plot_and_has_its_rank_marked():
    report = api.rank_arrays(
        {"flat": planted(100, 100, np.geomspace(1, 0.02, 100)), "low": planted(50, 50, [1] * 10)}
    )
    flat, low = (plot.plot(site, report) for site in report.sites)
    assert [tick.label for tick in flat.y_ticks] == ["1", "0.1", "0.01"]
    assert [tick.label for tick in low.x_ticks] == ["0", "10", "20", "30", "40", "50"]
    assert (low.chosen.label, low.chosen.at) == ("Rank 10: the lead", low.x_ticks[1].at)


@pytest.fixture
def shards(tmp_path):
    """With a copy of the weights that the index doesn't name."""
    files = {"m-1.safetensors": ["a", "b"], "m-2.safetensors": ["c"], "whole.safetensors": ["a"]}
    for file, names in files.items():
        safetensors.numpy.save_file({name: planted(8, 8, [1]) for name in names}, tmp_path / file)
    index = tmp_path / "m.safetensors.index.json"
    index.write_text(
        json.dumps({"weight_map": {"a": "m-1.safetensors", "b": "m-1.safetensors", "c": "m-2.safetensors"}})
    )
    return index


def test_stored_weights_in_several_files_a_folder_or_an_index(shards):
    def names(*files):
        return [site.name for site in api.rank(files).sites]

    folder, files = shards.parent, sorted(shards.parent.glob("m-*"))
    assert [site["name"] for site in rank(*files)["sites"]] == ["a", "b", "c"]
    assert names(shards) == names(folder) == names(folder, *files) == ["a", "b", "c"]
    assert (api.rank(folder).saved_parameters, api.rank(folder).sites[2].source) == (3 * 48, str(files[1]))
    assert "would be overwritten" in refusal(folder, "--json", files[0])
    shards.unlink()
    assert names(folder) == ["a", "b", "c", f"{folder / 'whole.safetensors'}:a"]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({"weight_map": {"a": "gone.safetensors"}}, "is missing"),
        ({"weight_map": {"a": "../m-1.safetensors"}}, "in its folder"),
        ({"weight_map": {"a": "pytorch_model.bin"}}, "not a .safetensors file"),
        ({"weight_map": {"z": "m-1.safetensors"}}, "lacks z"),
        ({"weight_map": {}}, "holds no matrix"),
        ([], "not a safetensors index"),
    ],
)
def test_a_broken_index_is_refused(shards, index, message):
    shards.write_text(json.dumps(index))
    with pytest.raises(InputError, match=message):
        api.rank(shards)


def test_a_model_is_ranked_by_itself(tmp_path):
    (tmp_path / "m.onnx").write_text("anything")
    with pytest.raises(InputError, match="holds no stored matrices"):
        api.rank(tmp_path)
    with pytest.raises(InputError, match="only those can be ranked together"):
        api.rank([tmp_path / "m.onnx"] * 2)
