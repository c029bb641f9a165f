"""Fisher's exact test, one-sided."""

from math import comb


def chance_of_so_many(hits: int, trials: int, other_hits: int, other_trials: int) -> float:
    """If both groups had one rate, how often the first would hold at least this share of the hits."""
    all_hits = hits + other_hits
    ways = sum(
        comb(trials, mine) * comb(other_trials, all_hits - mine)
        for mine in range(hits, min(trials, all_hits) + 1)
    )
    return ways / comb(trials + other_trials, all_hits)
