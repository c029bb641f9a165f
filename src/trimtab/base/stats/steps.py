"""Finds where a noisy series steps to another level. docs/history.md describes the method."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

Floats = np.ndarray[Any, np.dtype[np.float64]]

LEAST_RUN = 3  # points on each side; fewer could be a busy spell on the machine
LEAST_INNER_RUN = 6  # between two steps, where there are far more places for such a spell
LEAST_CHANGE = 0.02

_WINDOWS = (3, 6, 12, 24, 48, 96)
_SPIKE_SIGMAS = 2.0
_LEAST_NOISE = 0.002
_MAD_TO_SIGMA = 1.4826
_BLOCK = 5


class Shift(NamedTuple):
    at: int  # the first point of the new level
    before: float
    after: float


def find_shifts(values: Floats) -> list[Shift]:
    if len(values) < 2 * LEAST_RUN or values.min() == values.max():
        return []
    series = np.log(values) if values.min() > 0 else values / np.abs(values).mean()
    series = _without_spikes(series)
    sums, noise = np.concatenate([[0.0], np.cumsum(series - series[0])]), _noise(series)
    # The largest of n chance scores grows as the root of 2 log n, and few points judge the noise poorly.
    threshold = noise * (math.sqrt(2 * math.log(len(series))) + 1.2) * (1 + 5 / len(series))
    bounds = _pruned(sums, [0, *_candidates(sums, 0.8 * threshold), len(series)], threshold)
    for number in range(1, len(bounds) - 1):
        bounds[number] = _best_split(sums, bounds[number - 1], bounds[number + 1])
    bounds = _pruned(sums, bounds, threshold)
    levels = [_median(values[start:end]) for start, end in pairwise(bounds)]
    return [Shift(*each) for each in zip(bounds[1:], levels, levels[1:], strict=False)]


def _median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _scatter(series: Floats, lag: int = 1) -> float:
    """From differences between neighbours, few of which span a step."""
    return _MAD_TO_SIGMA * _median(np.abs(series[lag:] - series[:-lag])) / math.sqrt(2)


def _without_spikes(series: Floats) -> Floats:
    """Draws each point in towards the median of the five around it, which a lasting step doesn't blur."""
    padded = np.concatenate([series[2:0:-1], series, series[-2:-4:-1]])
    middle = np.sort([padded[at : at + len(series)] for at in range(5)], axis=0)[2]
    reach = _SPIKE_SIGMAS * max(_scatter(series), _LEAST_NOISE)
    clipped: Floats = np.clip(series, middle - reach, middle + reach)
    return clipped


def _noise(series: Floats) -> float:
    """A machine's slow spells last for several points, and make means less sure than one point suggests."""
    noise = max(_scatter(series), _LEAST_NOISE)
    if len(series) >= 10 * _BLOCK:
        means = np.convolve(series, np.full(_BLOCK, 1 / _BLOCK), "valid")
        noise = max(noise, _scatter(means, _BLOCK) * math.sqrt(_BLOCK))
    return noise


def _contrast(sums: Floats, start: Any, split: Any, end: Any) -> tuple[Any, Any]:
    """The difference of the means on either side of a split, and that over its error for a noise of 1."""
    change = abs((sums[end] - sums[split]) / (end - split) - (sums[split] - sums[start]) / (split - start))
    return change, change * ((split - start) * (end - split) / (end - start)) ** 0.5


def _candidates(sums: Floats, threshold: float) -> list[int]:
    """The peak of each run of high scores, in windows of each width."""
    count, found = len(sums) - 1, set()
    splits = np.arange(LEAST_RUN, count - LEAST_RUN + 1)
    for width in _WINDOWS:
        scores = _contrast(sums, np.maximum(splits - width, 0), splits, np.minimum(splits + width, count))[1]
        high = np.concatenate([[False], scores > threshold, [False]])
        edges = (high[1:] != high[:-1]).nonzero()[0].tolist()
        found |= {
            LEAST_RUN + a + int(scores[a:b].argmax()) for a, b in zip(edges[::2], edges[1::2], strict=True)
        }
    return sorted(found)


def _pruned(sums: Floats, bounds: list[int], threshold: float) -> list[int]:
    """Drops the weakest split until each that is left stands out against its neighbours."""
    kept = np.array(bounds)
    while len(kept) > 2:
        change, score = _contrast(sums, kept[:-2], kept[1:-1], kept[2:])
        short = kept[1:] - kept[:-1] < np.array([LEAST_RUN, *[LEAST_INNER_RUN] * (len(kept) - 3), LEAST_RUN])
        weak = short[:-1] | short[1:] | (score < threshold) | (change < LEAST_CHANGE)
        if not weak.any():
            break
        rank = np.concatenate([[np.inf], np.where(weak, score, np.inf), [np.inf]])
        weakest = weak & (rank[1:-1] < rank[:-2]) & (rank[1:-1] <= rank[2:])  # never two neighbours at once
        kept = kept[np.concatenate([[True], ~weakest, [True]])]
    listed: list[int] = kept.tolist()
    return listed


def _best_split(sums: Floats, start: int, end: int) -> int:
    splits = np.arange(start + LEAST_RUN, end - LEAST_RUN + 1)
    return int(splits[_contrast(sums, start, splits, end)[1].argmax()])
