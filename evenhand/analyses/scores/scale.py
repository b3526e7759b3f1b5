"""Round thresholds and bands that suit the scores at hand."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, floor, log10

import numpy as np

from evenhand.core.arrays import Floats

BANDS, THRESHOLDS = 12, 60
MAX_VALUES = 101
"""Up to this many different scores are each a threshold."""
SHARES = np.arange(0.5, 100) / 100
"""The first and last bound the scale, so that outliers do not stretch it."""


@dataclass(frozen=True)
class Scale:
    thresholds: Floats
    edges: Floats
    """Where one band ends and the next begins. An edge belongs to the band above it."""
    names: list[str]
    percentiles: Floats
    """Cuts between which scores are all but equal. They are people's scores: never show them."""
    within_unit: bool
    """Whether the scores lie between 0 and 1, and are more than a yes or no."""


def scale_of(score: Floats, count: Floats | None, min_shown: int) -> Scale:
    """For scores without blanks."""
    if count is None:
        ordered = np.sort(score)
        marks = ordered[np.ceil(SHARES * len(score)).astype(np.intp) - 1]
    else:
        ordered, count = np.sort(score), count[np.argsort(score)]
        marks = ordered[np.cumsum(count).searchsorted(SHARES * count.sum())]
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    percentiles, within_unit = np.unique(marks), bool(ordered[0] >= 0 and ordered[-1] <= 1)
    low, high = (marks[0], marks[-1]) if marks[0] < marks[-1] else (ordered[0], ordered[-1])
    thresholds = _steps(low, high, THRESHOLDS)
    if len(starts) <= MAX_VALUES:
        values = ordered[starts]
        within_unit &= not set(values) <= {0, 1}
        sizes = np.add.reduceat(np.ones(len(score)) if count is None else count, starts)
        common = values[sizes >= min_shown]
        if len(common) == len(values) <= BANDS:
            names = [f"{value:.6g}" for value in values]
            return Scale(values, values[1:], names, values, within_unit)
        thresholds = common if 2 * len(common) > len(values) else thresholds
    edges = _steps(low, high, BANDS)
    shown = [f"{edge:.12g}" for edge in edges]
    inner = [f"{start} to under {end}" for start, end in pairwise(shown)]
    names = [f"under {shown[0]}", *inner, f"{shown[-1]} or more"] if shown else ["any"]
    return Scale(thresholds, edges, names, percentiles, within_unit)


def _steps(low: float, high: float, most: int) -> Floats:
    """Multiples of 1, 2 or 5 times a power of ten, between `low` and `high`."""
    if not high - low > 1e-9 * max(abs(low), abs(high), 1e-200):
        return np.zeros(0)
    power = floor(log10((high - low) / most))
    step = next(m for m in (1, 2, 5, 10) if m * 10.0**power * most >= high - low)
    width = step * 10.0**power
    multiples = range(floor(low / width) + 1, ceil(high / width))
    return np.array([float(f"{multiple * step}e{power}") for multiple in multiples])
