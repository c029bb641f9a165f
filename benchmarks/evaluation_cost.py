"""What does the evidence cost? Evaluates a project from nothing, with another checkout and with this one.

Target: this one takes at most 1.3 times as long as the release that timed one layout. Exits 1 on a miss.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST = 1.3


def seconds_to_evaluate(checkout, config, workdir):
    command = [
        sys.executable,
        "-m",
        "trimtab",
        "evaluate",
        "--config",
        config,
        "--workdir",
        workdir,
        "--fresh",
    ]
    started = time.perf_counter()
    subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(checkout / "src")}, check=True, stdout=sys.stderr
    )
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, required=True, help="the other checkout")
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--workdir", type=Path, help="keep this checkout's builds and report here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        before = seconds_to_evaluate(options.before.resolve(), options.config, Path(name, "before"))
        ours = Path(__file__).resolve().parents[1]
        now = seconds_to_evaluate(ours, options.config, options.workdir or Path(name, "now"))
    print(f"{before:.0f} s before, and {now:.0f} s now: {now / before:.2f} times as long")
    sys.exit(now / before > MOST)


if __name__ == "__main__":
    main()
