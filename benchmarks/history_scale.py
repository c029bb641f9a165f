"""Does history stay quick? Makes repositories and stores of 1,000 and 10,000 revisions of 50 metrics.

Targets: `show` and `check` take under 1 s apart from builds; the dashboard takes under 10 s and 500 MB;
ten times the revisions takes at most twelve times the time; an unchanged binary is stored once.
Exits 1 on a miss.
"""

import argparse
import compileall
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from overhead import MEASURED

import trimtab
from trimtab.base.model.history import Explanation, Metric, Moved, Record, Setting
from trimtab.workflows.history.git.repository import Repository
from trimtab.workflows.history.store.blobs import blob_name, diff_name
from trimtab.workflows.history.store.store import open_store

FILES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app main.c)\n",
    "main.c": "const char table[4096] = {1};\nint main(int count, char **words) { return table[count]; }\n",
    "trimtab.toml": '[project]\ntargets = ["app"]\n[[budget]]\nartifact = "app"\nmax_growth = "90%"\n',
}
# 10 artifacts, 15 cells, and 5 benchmarks of 5 times each: 21 records a revision.
PARTS = {
    "size/other": [Metric(f"size/other/file-{n}", "bytes", True) for n in range(10)],
    **{f"footprint/release/{n}": [Metric(f"footprint/release/{n}", "bytes", True)] for n in range(15)},
    **{
        f"time/release/{b}": [Metric(f"time/release/{b}/{n}", "seconds", False) for n in range(5)]
        for b in range(5)
    },
}
CHANGES = 0.3  # how often a commit changes a given size


def make_repository(root, count, comments=False):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", root], check=True)
    stream = []
    for number in range(count):
        title = f"Change number {number} of the runtime"
        stream.append(f"commit refs/heads/main\ncommitter A <> {1_600_000_000 + 9000 * number} +0000\n")
        stream.append(f"data {len(title)}\n{title}\n")
        between = {"main.c": "//\n" * number + FILES["main.c"]} if comments else {}
        files = {0: FILES, count - 1: {"main.c": FILES["main.c"].replace("4096", "8192")}}.get(
            number, between
        )
        stream += [f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True)
    subprocess.run(["git", "checkout", "--quiet", "main"], cwd=root, check=True)


def fill_store(root):
    """As `record` leaves it, with a diff for each change of size. Snapshots are named, but left out."""
    repository, chance = Repository(root), random.Random(1)
    moved = [Moved(f"runtime/src/some/folder/a_file_or_symbol_{n}.c", 100 * n, "changed") for n in range(8)]
    diff, setting = msgspec.json.encode(Explanation(moved, moved)), Setting("GCC", "", "a machine")
    levels = {metric: 500_000 if metric.exact else 0.1 for metrics in PARTS.values() for metric in metrics}
    snapshots = {}
    with open_store(root / ".trimtab/history/history.db", create=True) as store, store.transaction():
        for commit in repository.commits(repository.line("HEAD")):
            for part, metrics in PARTS.items():
                blobs = {}
                for metric in metrics:
                    if metric.exact and (metric not in snapshots or chance.random() < CHANGES):
                        levels[metric] += chance.randrange(-200, 300)
                        old, snapshots[metric] = (
                            snapshots.get(metric),
                            blob_name("snapshot", chance.randbytes(9)),
                        )
                        blobs[diff_name(snapshots[metric], old)] = diff
                    elif not metric.exact and chance.random() < 0.002:
                        levels[metric] *= chance.choice([0.9, 1.1])
                values = [levels[each] * (1.0 if each.exact else chance.gauss(1, 0.02)) for each in metrics]
                named = {each.name: snapshots[each] for each in metrics if each.exact}
                record = Record(
                    commit=commit,
                    part=part,
                    plan="",
                    recorded=0.0,
                    setting=setting,
                    metrics=metrics,
                    values=values,
                    snapshots=named,
                )
                store.add(record, blobs)


def own_cost(root, *arguments):
    """The whole process's seconds, less its waits for build tools but not for git, and its peak bytes."""
    started = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, root.with_suffix(".json"), "history", *arguments]
    subprocess.run(command, cwd=root, check=True, capture_output=True)
    seconds, cost = time.perf_counter() - started, json.loads(root.with_suffix(".json").read_text())
    return seconds - cost["waited"], cost["peak"]


def binaries_stored(root, count=10):
    """After commits that each add a comment, and one more that changes the code."""
    make_repository(root, count + 1, comments=True)
    own_cost(root, "backfill", "HEAD")
    with open_store(root / ".trimtab/history/history.db") as store:
        kept = sum(name.startswith("file") for name in store.blob_sizes())
    print(f"{count + 1} commits, of which the last changes the code, left {kept} binaries in the store.")
    return kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the repositories here")
    given = parser.parse_args()
    compileall.compile_dir(Path(trimtab.__file__).parent, quiet=1)  # as an install does
    commands = {
        "show": (["show"], 1),
        "show --json": (["show", "--json", "-"], 1),
        "check": (["check"], 1),
        "dashboard": (["dashboard"], 10),
    }
    with tempfile.TemporaryDirectory() as name:
        roots = [(given.folder or Path(name)).resolve() / str(count) for count in (1000, 10_000)]
        for root in (each for each in roots if not each.exists()):
            make_repository(root, int(root.name))
            fill_store(root)
            own_cost(root, "check")  # which builds the base, and records it
        missed = False
        print("| Command | 1,000 revisions | 10,000 | Ratio | Peak memory |\n" + "|---" * 5 + "|")
        for title, (arguments, limit) in commands.items():
            rounds = [[own_cost(root, *arguments) for root in roots] for _ in range(given.rounds)]
            few, many = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
            ratio, peak = statistics.median(b[0] / a[0] for a, b in rounds), max(b[1] for _, b in rounds)
            print(
                f"| `{title}` | {few:.2f} s | {many:.2f} s | {ratio:.1f}× | {peak / 1e6:.0f} MB |", flush=True
            )
            missed |= ratio > 12 or peak >= 500e6 or many >= limit
        site = sum(each.stat().st_size for each in (roots[1] / ".trimtab/history/dashboard").rglob("*"))
        print(f"\nThe site of 10,000 revisions takes {site / 1e6:.0f} MB.")
        missed |= binaries_stored(Path(name) / "comments") != 2
    sys.exit(missed or site >= 500e6)


if __name__ == "__main__":
    main()
