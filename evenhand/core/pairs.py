"""Comparisons between every two groups, in time that grows with the groups and not the pairs."""

from dataclasses import dataclass

import numpy as np

from evenhand.core.arrays import Floats, Ints
from evenhand.core.intervals import fisher
from evenhand.core.rates import Estimate

FEW_GROUPS = 64


@dataclass(frozen=True)
class Pairs:
    """Ordered pairs of different groups, and how far an interval moves each side."""

    first: Ints
    second: Ints
    value: Floats
    other: Floats
    reach: Floats
    other_reach: Floats

    @property
    def difference(self) -> Floats:
        return self.value - self.other

    @property
    def margin(self) -> Floats:
        """How far Newcombe's interval runs from the difference."""
        return np.hypot(self.reach, self.other_reach)


def drawn_together(estimate: Estimate, z: float) -> Pairs:
    """The pairs that could have the largest lower bound: `difference - margin`."""
    low, high = estimate.interval(z)
    return _pairs(estimate.value, estimate.value - low, high - estimate.value, prefer=-1)


def pushed_apart(estimate: Estimate, z: float) -> Pairs:
    """The pairs that could have the largest upper bound: `difference + margin`."""
    low, high = estimate.interval(z)
    return _pairs(estimate.value, high - estimate.value, estimate.value - low, prefer=1)


def _pairs(value: Floats, reach: Floats, other_reach: Floats, prefer: int) -> Pairs:
    highs: Ints = np.arange(len(value))
    lows = highs
    if len(value) > FEW_GROUPS:
        highs, lows = _unbeaten(value, prefer * reach), _unbeaten(-value, prefer * other_reach)
    rows, columns = np.nonzero(highs[:, None] != lows)
    first, second = highs[rows], lows[columns]
    return Pairs(first, second, value[first], value[second], reach[first], other_reach[second])


def _unbeaten(one: Floats, another: Floats) -> Ints:
    """The groups that no other beats on both measures, and the runners-up.

    The runners-up matter because a group cannot be paired with itself.
    """
    rest, kept = np.lexsort((-another, -one)), []
    for _ in range(2):
        best_before = np.append(-np.inf, np.maximum.accumulate(another[rest]))[:-1]
        leads = another[rest] > best_before
        kept.append(rest[leads])
        rest = rest[~leads]
    return np.concatenate(kept)


def exact_p(estimate: Estimate, first: int, second: int) -> float:
    """Fisher's p-value for two groups' rates, at their effective sizes."""
    size, other = estimate.effective[first], estimate.effective[second]
    return fisher(estimate.value[first] * size, size, estimate.value[second] * other, other)
