"""How often is trimtab's timing wrong? Live trials, each beside hyperfine's means with a t-test.

Targets: identical commands are called different in at most 5% of trials (9 of 100 allows for chance),
and a planted 3% slowdown is found in at least 90%. Exits 1 on a miss.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from scipy.stats import binom, ttest_ind

from trimtab import api

PLANTED = 1.03


def trimtab_trial(commands, metric):
    comparison = api.compare(*commands, metric=metric).comparisons[0]
    return comparison.outcome, comparison.rounds


def hyperfine_trial(hyperfine, commands, runs, folder):
    """Given as many runs as trimtab took."""
    report = folder / "hyperfine.json"
    options = ["--shell=none", "--warmup=1", f"--runs={runs}", f"--export-json={report}"]
    subprocess.run([hyperfine, *options, *commands], check=True, capture_output=True)
    base, candidate = (result["times"] for result in json.loads(report.read_text())["results"])
    test = ttest_ind(candidate, base, equal_var=False)
    return "inconclusive" if test.pvalue >= 0.05 else "slower" if test.statistic > 0 else "faster"


def trials(title, commands, counted, options, folder):
    ours, theirs, rounds = 0, 0, []
    for number in range(1, options.trials + 1):
        for name in ("a", "b"):  # each trial has its own two copies, as two builds would be
            (folder / name).unlink(missing_ok=True)
            shutil.copy(folder / "work", folder / name)
        outcome, taken = trimtab_trial(commands, options.metric)
        rounds.append(taken)
        ours += outcome in counted
        theirs += hyperfine_trial(options.hyperfine, commands, taken, folder) in counted
        print(f"{title}: trial {number}, trimtab {ours}, hyperfine {theirs}", file=sys.stderr)
    print(f"{title}: trimtab {ours}, hyperfine {theirs} of {options.trials}", end="")
    print(f" ({options.metric} time, median {statistics.median(rounds):.0f} rounds)", flush=True)
    return ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--metric", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--steps", type=int, default=2_000_000, help="the workload's length")
    parser.add_argument("--hyperfine", default=shutil.which("hyperfine"))
    options = parser.parse_args()
    if not options.hyperfine:
        sys.exit("hyperfine was not found: apt install hyperfine, or pass --hyperfine.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "trial", "bin")
        folder.mkdir(parents=True)
        subprocess.run(["cc", "-O2", Path(__file__).with_name("work.c"), "-o", folder / "work"], check=True)
        base, same = (f"{folder / name} {options.steps}" for name in ("a", "b"))
        slower = f"{folder / 'b'} {round(options.steps * PLANTED)}"
        alarms = trials("identical, called different", [base, same], ("faster", "slower"), options, folder)
        found = trials("3% slower, found", [base, slower], ("slower",), options, folder)
    sys.exit(int(alarms > binom.ppf(0.95, options.trials, 0.05) or found < 0.9 * options.trials))


if __name__ == "__main__":
    main()
