"""Does history find a step of 5% in series of 200 noisy times, and keep quiet on flat ones?

Targets: the step is found in 90% of series, within 10 points, and at most 1 flat series in 20 alarms.
They are judged on noise of up to 3%. With --live it also times a real program. Exits 1 on a miss.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from trimtab.base.model.workload import Workload
from trimtab.base.process.stopwatch import Stopwatch
from trimtab.base.stats.steps import find_shifts

POINTS, TRIALS, RUNS = 200, 1000, 10
CHANCE = np.random.default_rng(5)


def normal(scale):
    return CHANCE.normal(0, scale, POINTS)


def spiky(scale):
    return normal(scale) + (CHANCE.random(POINTS) < 0.05) * CHANCE.exponential(0.2, POINTS)


def drifting(scale, carried=0.5):
    noise = normal(scale)
    for at in range(1, POINTS):
        noise[at] = carried * noise[at - 1] + (1 - carried**2) ** 0.5 * noise[at]
    return noise


NOISES = {  # each with whether the targets apply
    "normal, 1%": (lambda: normal(0.01), True),
    "normal, 3%": (lambda: normal(0.03), True),
    "normal, 5%": (lambda: normal(0.05), False),
    "2%, with a spike at 1 point in 20": (lambda: spiky(0.02), True),
    "2%, correlated by 0.5 with the point before": (lambda: drifting(0.02), True),
}


def rates(series):
    """The share in which a planted step is found, and the share with a false alarm."""
    found = alarms = 0
    for flat in series:
        at = CHANCE.integers(30, POINTS - 30)
        shifts = find_shifts(flat * np.where(np.arange(POINTS) < at, 1, 1.05))
        found += any(abs(each.at - at) <= 10 and each.after > each.before for each in shifts)
        alarms += bool(find_shifts(flat))
    return found / len(series), alarms / len(series)


def live_series(count):
    """Points as `record` takes them, of one unchanged program. The series take turns."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["cc", "-O2", Path(__file__).with_name("work.c"), "-o", folder / "work"], check=True)
        workload = Workload((str(folder / "work"), "2000000"), folder)
        with Stopwatch(folder) as stopwatch:
            times = [stopwatch.time(workload, {}).cpu for _ in range(POINTS * count * RUNS)]
    return np.median(np.reshape(times, (POINTS, count, RUNS)), axis=2).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--live", type=int, default=0, metavar="SERIES", help="each takes about half a minute"
    )
    given, missed = parser.parse_args(), False
    print("| Noise | Step found | False alarm |\n|---|---|---|")
    for title, (noise, judged) in NOISES.items():
        found, alarms = rates([np.exp(noise()) for _ in range(TRIALS)])
        print(f"| {title} | {found:.1%} | {alarms:.1%} |", flush=True)
        missed |= judged and (found < 0.9 or alarms > 0.05)
    if given.live:
        series = live_series(given.live)
        found, alarms = rates(series)
        print(f"| {given.live} live series, {np.log(series).std():.1%} | {found:.0%} | {alarms:.0%} |")
        missed |= alarms > 0.05
    sys.exit(missed)


if __name__ == "__main__":
    main()
