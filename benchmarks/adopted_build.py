"""Is an adopted build the one that was evaluated? Adopts a profile in a copy of each example.

Target: within 1% in size, and no slower, side by side. Builds with the same instructions aren't timed.
Exits 1 on a miss. First: python examples/prepare.py NAME, for each.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
ONE_OF_EACH = ["cmark", "fribidi", "lua", "brotli-decompressor", "ujson", "bzip2"]


def adopt(folder, profile):
    command = [sys.executable, "-m", "trimtab", "adopt", "--profile", profile, "--json", "-"]
    output = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout
    return json.loads(output) if output else sys.exit(f"{folder.name} could not be adopted.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("examples", nargs="*", default=ONE_OF_EACH)
    parser.add_argument("--profile", default="pgo")
    parser.add_argument(
        "--in-place", action="store_true", help="patch the example itself, and reuse its builds"
    )
    options = parser.parse_args()
    missed = False
    for name in options.examples:
        with tempfile.TemporaryDirectory() as scratch:
            folder = EXAMPLES / name
            if not options.in_place:
                folder = shutil.copytree(
                    folder, Path(scratch, name), ignore=shutil.ignore_patterns(".trimtab")
                )
            adoption = adopt(folder, options.profile)
        found = adoption["verification"] or {"artifacts": [], "comparisons": []}
        adopted, evaluated = (
            sum(each[key] for each in found["artifacts"]) for key in ("adopted_bytes", "evaluated_bytes")
        )
        times = [
            f"{each['ratio']:.3f} ({each['low']:.3f} to {each['high']:.3f})" for each in found["comparisons"]
        ]
        is_slower = any(each["outcome"] == "slower" for each in found["comparisons"])
        missed |= bool(adoption["reasons"]) or is_slower or abs(adopted - evaluated) > 0.01 * evaluated
        timed = f"time {', '.join(times)}" if times else "the same instructions"
        result = " ".join(adoption["reasons"]) or f"{adopted:,} bytes against {evaluated:,}, {timed}"
        print(f"{name} ({adoption['system']}): {result}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
