"""Whether one group differs from everyone else."""

import numpy as np

from evenhand.core.arrays import Bools, Floats, divide
from evenhand.core.intervals import ALPHA, critical, fisher, newcombe
from evenhand.core.rates import Estimate
from evenhand.core.verdict import over_limit
from evenhand.settings.limits import Limit

SOURCE_ALPHA = ALPHA / 3
"""Each of the three sources of a gap gets a third of the chance of a false finding."""


def share_of(hits: Floats, totals: Floats) -> Estimate:
    return Estimate(hits, totals, divide(hits, totals), totals)


def pooled(estimate: Estimate, groups: Bools, *, without_own: bool) -> Estimate:
    """For each group, the rate of `groups` together, which can leave that group itself out."""
    weight = estimate.denominator
    parts = np.array([estimate.numerator, weight, divide(weight**2, estimate.effective)])
    parts = np.where(groups & (weight > 0), parts, 0)
    hits, total, squares = parts.sum(axis=1, keepdims=True) - parts * without_own
    return Estimate(hits, total, divide(hits, total), np.nan_to_num(divide(total**2, squares)))


def differs(own: Estimate, others: Estimate, among: Bools, limit: Limit, alpha: float) -> Bools:
    """Which of the groups `among` are past the limit from `others`, and beyond chance."""
    low, high = newcombe(own.value, own.effective, others.value, others.effective, critical(alpha))
    higher, lower = np.maximum(own.value, others.value), np.minimum(own.value, others.value)
    found = among & over_limit(higher, lower, limit) & ((low > 0) | (high < 0))
    for group in np.flatnonzero(found):
        size, other = own.effective[group], others.effective[group]
        hits, other_hits = own.value[group] * size, others.value[group] * other
        found[group] = fisher(hits, size, other_hits, other) < alpha
    return found
