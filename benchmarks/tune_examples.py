"""Does `tune` beat the built-in profiles, and a recipe by hand? Searches each example that is named.

size: with --allow libc, 10 builds and any slowdown. Targets: no larger than the recipe by hand, and 15% below
`size` in the geometric mean. speed: with --allow allocator. Targets: 5% less time than the best built-in
profile in the geometric mean, and on none shown slower. lean: for speed, with --allow libc. Targets: 10%
fewer bytes than `pgo` in the geometric mean, and on none shown slower.
Exits 1 on a miss. First: python examples/prepare.py
"""

import argparse
import statistics
import sys
from pathlib import Path

from trimtab import api
from trimtab.report.progress import TerminalProgress
from trimtab.report.tuning_words import knobs

BY_HAND = '\n[profile.by-hand]\nextends = "size"\nknobs = { opt = "z", merge_strings = true, relr = true }\n'


def described(tuning):
    recipe = knobs({each.knob: each.value for each in tuning.recipe})
    spent = f"{tuning.builds} builds, {tuning.relinks} relinks, {tuning.seconds:.0f} s"
    return f"{tuning.winner.name}, {tuning.winner.total_bytes:,} bytes ({recipe}; {spent})"


def for_size(config, builds, common):
    """Gives the winner's size over that of `size`, and whether it missed."""
    tuning = api.tune(config, goal="size", allow="libc", builds=builds or 10, max_slowdown="1000%", **common)
    beside = config.with_name("by-hand.toml")
    beside.write_text(config.read_text() + BY_HAND)
    try:
        size, by_hand = api.build(beside, profiles=["size", "by-hand"], **common).profiles
    finally:
        beside.unlink()
    ours = tuning.winner.total_bytes
    print(
        f"{tuning.project}: {described(tuning)}; size {size.total_bytes:,}; by hand {by_hand.total_bytes:,}"
    )
    return ours / size.total_bytes, 0 < by_hand.total_bytes < ours


def for_speed(config, builds, common):
    """Gives the winner's time over the built-in profile's, and whether that was shown to be slower.

    Where that profile is over the limit on growth, the baseline is the best that there was.
    """
    tuning = api.tune(config, goal="speed", allow="allocator", builds=builds or 20, **common)
    between = tuning.against_built_in if tuning.winner.name == "tuned" else []
    times = [
        f"{against}: {each.ratio:.3f} ({each.low:.3f} to {each.high:.3f})"
        for against, found in (("release", tuning.winner.comparisons), ("built-in", between))
        for each in found
    ]
    print(f"{tuning.project}: {described(tuning)}; {'; '.join(times)}")
    growths = [each.credited_ratio - 1 for each in tuning.judged if each.name != "tuned" and each.decision]
    if not growths or growths[0] > tuning.max_growth:
        between = tuning.winner.comparisons
    ratio = statistics.geometric_mean([each.ratio for each in between] or [1])
    return ratio, any(each.outcome == "slower" for each in between)


def for_lean(config, builds, common):
    """Gives the winner's size over that of `pgo`, and whether it was shown to be slower."""
    release, pgo = api.build(config, profiles=["release", "pgo"], **common).profiles
    # A search for speed spends whatever growth it is allowed.
    growth = max(0, 0.9 * pgo.total_bytes / release.total_bytes - 1)
    tuning = api.tune(
        config, goal="speed", allow="libc", builds=builds or 20, max_growth=f"{growth:.1%}", **common
    )
    between = tuning.against_built_in if tuning.winner.name == "tuned" else []
    times = [f"{each.ratio:.3f} ({each.low:.3f} to {each.high:.3f})" for each in between]
    print(f"{tuning.project}: {described(tuning)}; pgo {pgo.total_bytes:,}; time {'; '.join(times)}")
    return tuning.winner.total_bytes / pgo.total_bytes, any(each.outcome == "slower" for each in between)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("goal", choices=["size", "speed", "lean"])
    parser.add_argument("examples", nargs="+", type=Path, help="folders such as examples/cmark")
    parser.add_argument("--compiler")
    parser.add_argument("--builds", type=int, help="in place of 10 for size, and of 20 for the others")
    options = parser.parse_args()
    search, most = {"size": (for_size, 0.85), "speed": (for_speed, 0.95), "lean": (for_lean, 0.9)}[
        options.goal
    ]
    common = {"compiler": options.compiler, "progress": TerminalProgress()}
    found = [search(each / "trimtab.toml", options.builds, common) for each in options.examples]
    ratios, misses = zip(*found, strict=True)
    print(f"Against the built-in profile: {(mean := statistics.geometric_mean(ratios)):.3f} in the mean")
    sys.exit(mean > most or any(misses))


if __name__ == "__main__":
    main()
