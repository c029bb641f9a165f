"""What does trimtab itself cost? Evaluates a project twice in a new work folder (default: the demo).

Targets: its own time is under 5% of the first evaluation, its memory is under 150 MB, and the second
evaluation rebuilds nothing. Exits 1 on a miss.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Runs the command line as `trimtab` does, then says how long it waited for tools and what it held itself.
MEASURED = """
import json, re, sys
from trimtab.cli.main import dispatch
status = dispatch(sys.argv[2:])
from trimtab.base.process.supervise import child_seconds
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
with open(sys.argv[1], "w") as file:
    json.dump({"waited": child_seconds(), "peak": peak}, file)
sys.exit(status)
"""


def evaluate(arguments, folder):
    """The whole process's seconds, trimtab's own share of them with its start-up, and its peak bytes."""
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", MEASURED, folder / "cost.json", *arguments], check=True, stdout=sys.stderr
    )
    total = time.perf_counter() - started
    cost = json.loads((folder / "cost.json").read_text())
    return total, 1 - cost["waited"] / total, cost["peak"]


def products(workdir):
    """Every object, library and shipped file, with its time."""
    patterns = [
        "profiles/*/build/**/*.o",
        "profiles/*/build/**/*.a",
        "profiles/*/linked/**/*",
        "profiles/*/ship/**/*",
    ]
    return {
        (path, path.stat().st_mtime_ns) for each in patterns for path in workdir.glob(each) if path.is_file()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--workdir", type=Path, help="keep the builds and the report here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workdir = options.workdir or folder / "work"
        arguments = [
            *(["evaluate", "--config", options.config] if options.config else ["demo"]),
            "--workdir",
            workdir,
        ]
        total, share, peak = evaluate([*arguments, "--fresh"], folder)
        before = products(workdir)
        again, _, _ = evaluate(arguments, folder)
        rebuilt = len(products(workdir) - before)
    print(f"first evaluation: {total:.0f} s, {share:.1%} of it trimtab's own, {peak / 1e6:.0f} MB at most")
    print(f"second evaluation: {again:.0f} s, {rebuilt} of {len(before)} files rebuilt")
    sys.exit(int(share >= 0.05 or peak >= 150e6 or rebuilt > 0 or not before))


if __name__ == "__main__":
    main()
