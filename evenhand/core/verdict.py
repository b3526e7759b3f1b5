"""The three-way verdict on one metric among one attribute's groups."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evenhand.core.arrays import Bools, Floats, divide
from evenhand.core.intervals import ALPHA, critical
from evenhand.core.pairs import Pairs, drawn_together, exact_p, pushed_apart
from evenhand.core.rates import Estimate
from evenhand.settings.limits import Limit

Verdict = Literal["breach", "inconclusive", "clear"]
WORST_FIRST: tuple[Verdict, ...] = ("breach", "inconclusive", "clear")
# A few units of rounding, so that 60/100 against 75/100 is a ratio of exactly 0.8.
ROUNDING = 1e-15
FEW_EXPECTED = 5
# Counts are discrete: tested at 5%, two fair groups of 50 would breach in 5.7% of audits.
BREACH_ALPHA = 0.04


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    pair: tuple[int, int] | None = None
    """The higher and the lower group of the pair that most surely shows a breach."""
    growth: float | None = None
    """Roughly how many times the rows would settle it, if the rates stayed as they are."""


def reaches_gap(gap: Floats | float, max_gap: float | None) -> Bools:
    return np.asarray(gap >= (np.inf if max_gap is None else max_gap - ROUNDING))


def under_ratio(high: Floats | float, low: Floats | float, min_ratio: float | None) -> Bools:
    return np.asarray(low < (min_ratio or 0) * high * (1 - ROUNDING))


def over_limit(high: Floats | float, low: Floats | float, limit: Limit) -> Bools:
    return reaches_gap(high - low, limit.max_gap) | under_ratio(high, low, limit.min_ratio)


def rule(estimate: Estimate, limit: Limit, comparisons: int) -> Ruling:
    """`estimate` holds two or more defined rates; `comparisons` counts the whole audit's pairs."""
    if not over_limit(estimate.value.max(), estimate.value.min(), limit):
        shortfall = _shortfall_to_clear(pushed_apart(estimate, critical(2 * ALPHA)), limit)
        if shortfall < 1:
            return Ruling("clear")
        return Ruling("inconclusive", growth=shortfall**2)
    alpha = BREACH_ALPHA / comparisons
    pairs = drawn_together(estimate, critical(alpha))
    over = over_limit(pairs.value, pairs.other, limit)
    difference, margin = pairs.difference, pairs.margin
    real = np.flatnonzero(over & (difference > margin))
    for index in real[np.argsort((margin - difference)[real], kind="stable")]:
        first, second = int(pairs.first[index]), int(pairs.second[index])
        if not _few_expected(estimate, first, second) or exact_p(estimate, first, second) < alpha:
            return Ruling("breach", pair=(first, second))
    return Ruling("inconclusive", growth=float((margin[over] / difference[over]).min() ** 2))


def _few_expected(estimate: Estimate, first: int, second: int) -> bool:
    """Whether the normal approximation is too rough for this pair."""
    sizes, rates = estimate.effective[[first, second]], estimate.value[[first, second]]
    pooled = sizes @ rates / sizes.sum()
    return bool(sizes.min() * min(pooled, 1 - pooled) < FEW_EXPECTED)


def _shortfall_to_clear(pairs: Pairs, limit: Limit) -> float:
    """The largest margin as a multiple of its room under a limit. Under 1, all are within."""
    multiples = [np.zeros(1)]
    if limit.max_gap is not None:
        multiples.append(divide(pairs.margin, limit.max_gap - pairs.difference))
    if limit.min_ratio is not None:
        # Two rates of zero have no ratio, and only their gap is judged.
        defined = (pairs.value > 0) | (pairs.other > 0)
        if limit.max_gap is None and not defined.any():
            return np.inf
        room = np.maximum(pairs.other - limit.min_ratio * pairs.value, 0)
        margin = np.hypot(limit.min_ratio * pairs.reach, pairs.other_reach)
        multiples.append(divide(margin, room)[defined])
    return float(np.nan_to_num(np.concatenate(multiples), nan=np.inf, posinf=np.inf).max())
