"""Does the search find as small a build as random search and Optuna's TPE? Replays recorded trials.

Each table in trials/ has a real project's size under every combination of five knobs that need a compile.
All three methods start from `size` and get the same builds. A combination that is asked for twice is free.
Target: in the mean over the tables, at each budget, trimtab's build is no larger. Exits 1 on a miss.
First: pip install optuna. To record a table, name an example that examples/prepare.py has fetched.
"""

import argparse
import itertools
import json
import statistics
import sys
from pathlib import Path

from trimtab import api
from trimtab.base.model.evaluation import Thresholds
from trimtab.base.model.progress import Progress
from trimtab.toolchain.knob import spelled
from trimtab.workflows.tune.measurer import TrialSize
from trimtab.workflows.tune.rules import Objective
from trimtab.workflows.tune.search import Search
from trimtab.workflows.tune.space import AS_IT_IS, changed
from trimtab.workflows.tune.trials import Allowance, Trials

TABLES = Path(__file__).with_name("trials")
AXES = {
    "opt": (None, "2", "s", "z"),
    "lto": (None, "full"),
    "inlining": (None, "less"),
    "unroll": (None, False),
    "plt": (None, False),
}
LINK = frozenset({"gc_sections": True, "relr": True}.items())  # relinks are free, so every trial has these
START = changed(LINK, {"opt": "s", "lto": "full"})
BUDGETS, SEEDS = (5, 10, 20), 100


def record(example, compiler):
    grid = [changed(LINK, dict(zip(AXES, each, strict=True))) for each in itertools.product(*AXES.values())]
    names = {"release": AS_IT_IS} | {f"grid-{number}": each for number, each in enumerate(grid)}
    config, text = example / "grid.toml", (example / "trimtab.toml").read_text()
    for name, knobs in [*names.items()][1:]:
        text += f"\n[profile.{name}.knobs]\n" + "".join(f"{key} = {spelled(each)}\n" for key, each in knobs)
    config.write_text(text)
    try:
        built = api.build(config, profiles=[*names], compiler=compiler).profiles
    finally:
        config.unlink()
    rows = [
        json.dumps([dict(sorted(names[each.name])), each.total_bytes, each.total_loaded_bytes])
        for each in built
        if each.status == "built"
    ]
    TABLES.mkdir(exist_ok=True)
    (TABLES / f"{example.name}-{compiler}.jsonl").write_text("\n".join(rows) + "\n")


class Recorded:
    """A `Measurer` that looks sizes up."""

    is_timed = False

    def __init__(self, path):
        rows = map(json.loads, path.read_text().splitlines())
        self.sizes = {frozenset(knobs.items()): (file, loaded) for knobs, file, loaded in rows}

    def traits(self, combination):
        return frozenset()

    def name(self, combination):
        return str(sorted(combination))

    def is_possible(self, combination):
        return combination in self.sizes

    def needs_compiling(self, combination):
        return combination != AS_IT_IS

    def weigh(self, combination):
        return TrialSize(*self.sizes[combination], str(self.sizes[combination]), True)

    def nothing(self, *_):
        return None

    is_cached = look_ahead = weigh_on_worker = test = nothing

    def bytes(self, combination):
        """The mean of the file's and the loaded bytes, since a build is smaller only by both."""
        return statistics.geometric_mean(self.sizes.get(combination, self.sizes[AS_IT_IS]))


def by_trimtab(table, builds):
    trials = Trials(table, Allowance(builds), Progress())
    search = Search(Objective("size", Thresholds(), ["libc"]), trials)
    search.run([START], [], [])
    assert trials.builds <= builds
    return table.bytes(search.best)


def by_optuna(table, builds, sampler):
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, seen = optuna.create_study(sampler=sampler(optuna.samplers)), set()
    study.enqueue_trial({name: dict(START).get(name) for name in AXES})
    while len(seen) < builds and len(study.get_trials(deepcopy=False)) < 5 * builds:
        trial = study.ask()
        knobs = changed(LINK, {name: trial.suggest_categorical(name, each) for name, each in AXES.items()})
        seen.add(knobs)
        study.tell(trial, table.bytes(knobs))
    return study.best_value


def results(table, builds):
    """Each method's bytes over the table's least."""
    samplers = {
        "random": lambda seed: lambda all: all.RandomSampler(seed),
        "TPE": lambda seed: lambda all: all.TPESampler(n_startup_trials=3, seed=seed),
    }
    found = {"trimtab": by_trimtab(table, builds)} | {
        name: statistics.geometric_mean(by_optuna(table, builds, sampler(seed)) for seed in range(SEEDS))
        for name, sampler in samplers.items()
    }
    return {name: each / min(map(table.bytes, table.sizes)) for name, each in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="EXAMPLE")
    parser.add_argument("--compiler", default="clang")
    options = parser.parse_args()
    if options.record:
        return record(options.record, options.compiler)
    missed = False
    for builds in BUDGETS:
        rows = {path.stem: results(Recorded(path), builds) for path in sorted(TABLES.glob("*.jsonl"))}
        methods = next(iter(rows.values()))
        mean = {name: statistics.geometric_mean(row[name] for row in rows.values()) for name in methods}
        for title, row in (rows | {"mean": mean}).items():
            print(f"{builds} builds, {title}:", ", ".join(f"{name} {row[name] - 1:+.2%}" for name in row))
        missed |= mean["trimtab"] > min(mean.values())
    return missed


if __name__ == "__main__":
    sys.exit(main())
