"""Runs rank's search for a cheaper model at several cosines, beside simpler factorings of equal work.

    python examples/rank/prepare.py minilm
    python benchmarks/rank_budget.py search examples/rank/data/minilm
    python benchmarks/rank_budget.py time examples/rank/data/minilm

`search` takes the steps of `trimtab rank --try --min-cosine`, but fits only once for all the cosines. It
leaves each option's model under FOLDER/options. `time` then times those, and needs a quiet machine.

Target: at equal work, the worst held-out cosine of low rank beats those of plain SVD and of the same share
for every weight. `search` exits 1 on a miss.
"""

import argparse
import logging
import shutil
import statistics
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from trimtab import api
from trimtab.rank.arrays.inputs import find_inputs
from trimtab.rank.budget.allocate import RankSchedule, measure_sensitivities, probe_inputs, saved_work
from trimtab.rank.budget.fit import find_weights, fit
from trimtab.rank.budget.quality import OutputJudge, compare_outputs, worst_cosine
from trimtab.rank.budget.search import ModelWriter, RankSearch
from trimtab.rank.budget.split import split_inputs
from trimtab.rank.onnx.factor import factors
from trimtab.rank.onnx.file import OnnxFile
from trimtab.rank.onnx.model import OnnxModel
from trimtab.rank.onnx.session import Session
from trimtab.rank.side_by_side import SideBySide
from trimtab.rank.trial import sites_with_weights
from trimtab.rank.watchdog import Watchdog

SILENT = api.Progress()
WATCHDOG = Watchdog(3600, sys.stderr, lambda label: None)


def inputs_at(path):
    return find_inputs([], [str(path)])


@cache
def full_svd(weight):
    return factors(weight.matrix, int(weight.break_even) + 1, None)


def plain_svd(weight, rank):
    outer, inner = full_svd(weight)
    return outer[:, :rank], inner[:rank]


def same_share(weights, saved):
    """Ranks are rounded up, in the baseline's favour."""
    share = 1 - saved / sum(each.work for each in weights)
    return {each: int(np.ceil(share * each.break_even)) for each in weights}


def search(folder, file, model, options, scratch):
    inputs = inputs_at(folder / "inputs")[: options.inputs]
    split = split_inputs(inputs, inputs_at(folder / "held-out"), model.signature)
    report = api.rank(file.path, inputs=inputs[0].label, timeout=3600)
    weights, _ = find_weights(file, sites_with_weights(report.sites, [], file))
    fit(weights, model, split, WATCHDOG, SILENT)
    probes = probe_inputs(weights, len(split.fitting), split.tuning)
    schedule = RankSchedule(weights, measure_sensitivities(weights, file, probes, WATCHDOG, SILENT))
    names = [each.name for each in file.model.graph.output]
    judge, writer = (
        OutputJudge(model, names, split.tuning, WATCHDOG),
        ModelWriter(file, scratch, "model.onnx"),
    )
    calls = [each.values(model.signature) for each in [*split.held_out, *inputs_at(folder / "licence.npz")]]
    originals = [model.run_plain(values) for values in calls]
    print(f"{len(split.fitting)} inputs fit, {len(split.tuning)} tune and {len(split.held_out)} judge.")
    print(f"A constant's cosine is {max(judge.of_constants(split.held_out).values()):.4f}.")

    @cache
    def measure(path):
        changed = OnnxFile(path)
        session = Session(changed)
        *cosines, licence = (
            worst_cosine(compare_outputs(names, original, session(values), None))
            for values, original in zip(calls, originals, strict=True)
        )
        return changed.size / file.size, min(cosines), statistics.mean(cosines), licence

    def row(title, changed):
        figures = [1 - saved_work(changed.ranks) / report.work, *measure(changed.path)]
        print(f"{title:24}{len(changed.ranks):8}", *(f"{each:8.4f}" for each in figures), flush=True)
        return figures[2]

    has_won = True
    shutil.rmtree(folder / "options", ignore_errors=True)
    for least in options.cosines:
        print(f"\nCosine {least:<17} weights     work    bytes    worst     mean  licence")

        def will_meet(path, least=least):
            return judge.will_meet(Session(OnnxFile(path)), least)

        methods = RankSearch(writer, schedule, report.work, will_meet, SILENT).methods
        models = {method: build() for method, build in methods.items()}
        worst = {method: row(method, changed) for method, changed in models.items()}
        for method, changed in models.items():
            name = method if method == "int8" else f"{method}-{least}"
            shutil.copytree(changed.path.parent, folder / "options" / name, dirs_exist_ok=True)
        ranks = models["low-rank"].ranks
        shares = same_share(weights, saved_work(ranks))
        for title, *how in [
            ("fitted, same share", shares),
            ("plain SVD, same ranks", ranks, plain_svd),
            ("plain SVD, same share", shares, plain_svd),
        ]:
            changed = writer.factored(*how)
            has_won &= row(title, changed) < worst["low-rank"]
            changed.delete()
    return has_won


def time_options(folder, model):
    inputs = inputs_at(folder / "held-out")
    for path in sorted(folder.glob("options/*/model.onnx")):
        speed = SideBySide(model, Session(OnnxFile(path)), inputs, WATCHDOG).speed(SILENT, comparisons=3)
        print(
            f"{path.parent.name:14} {speed.ratio:.2f} ({speed.low:.2f} to {speed.high:.2f}) of "
            f"{speed.seconds * 1000:.0f} ms, in {speed.rounds} rounds: {speed.outcome}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["search", "time"])
    parser.add_argument("folder", type=Path, help="one that examples/rank/prepare.py made")
    parser.add_argument("--cosines", type=float, nargs="+", default=[0.99, 0.95])
    parser.add_argument("--inputs", type=int, default=64, help="how many to fit and tune on")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # the quantizer repeats one piece of advice
    file = OnnxFile(options.folder / "model.onnx")
    model = OnnxModel(file)
    model.build(SILENT)
    if options.step == "time":
        return time_options(options.folder, model)
    with tempfile.TemporaryDirectory() as scratch:
        has_won = search(options.folder, file, model, options, Path(scratch))
    sys.exit(0 if has_won else "A simpler factoring did as well.")


if __name__ == "__main__":
    main()
