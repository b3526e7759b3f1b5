"""What each threshold would do to each group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import isotonic_regression

from evenhand.core.arrays import Floats, Ints, divide
from evenhand.core.attribute import Attribute
from evenhand.core.metrics import RATES, metric_words
from evenhand.core.words import listed
from evenhand.mitigations.goal import Goal, Unattainable
from evenhand.mitigations.rule import halfway

# Thresholds tried for each outcome in a group. The counts at each of them are exact.
RESOLUTION = 500
MAX_COUNTS = 10_000_000
NEGATIVE, POSITIVE, UNLABELLED = range(3)


@dataclass(frozen=True)
class Curve:
    """Some ways of deciding one group, each with the weight of the people that it selects."""

    thresholds: Floats
    """Falling, from one that selects nobody to one that selects everyone."""
    taken: Floats
    """Negative, positive and unlabelled people × ways."""
    totals: Floats

    @property
    def selected(self) -> Floats:
        return np.asarray(self.taken.sum(axis=0))

    def rate(self, metric: str) -> Floats:
        if metric == "selection_rate":
            return divide(self.selected, self.totals.sum())
        if metric == "precision":
            return divide(self.taken[POSITIVE], self.taken[POSITIVE] + self.taken[NEGATIVE])
        side = POSITIVE if metric == "recall" else NEGATIVE
        return divide(self.taken[side], self.totals[side])

    def cost(self, goal: Goal) -> Floats:
        return goal.cost(self.taken[NEGATIVE], self.totals[POSITIVE] - self.taken[POSITIVE])

    def take(self, ways: Ints) -> Self:
        return type(self)(self.thresholds[ways], self.taken[:, ways], self.totals)

    def hull(self, goal: Goal) -> Self:
        """Only the thresholds that no mixture of two others beats."""
        along = self.selected
        if "selection_rate" not in goal.bands:
            along = self.taken[NEGATIVE] + self.taken[POSITIVE]
        moving = np.flatnonzero(np.diff(along, prepend=-1) > 0)
        if len(moving) < 3:
            return self.take(moving)
        steps = np.diff(along[moving])
        slopes = np.diff(self.cost(goal)[moving]) / steps
        return self.take(moving[isotonic_regression(slopes, weights=steps).blocks])


def trace(
    score: Floats, label: Ints, groups: Attribute, weight: Floats | None, shared: bool = False
) -> list[Curve]:
    """A curve for each group. With `shared`, all have the same thresholds."""
    kinds = 3 * len(groups.levels)
    cell = groups.codes.astype(np.min_scalar_type(kinds)) * 3
    cell += np.minimum(label.astype(np.uint8), UNLABELLED)
    order = np.argsort(cell, kind="stable")
    ends = np.searchsorted(cell[order], np.arange(1, kinds, dtype=cell.dtype))
    weights = [None] * kinds if weight is None else np.split(weight[order], ends)
    cells = [_Cell(*pair) for pair in zip(np.split(score[order], ends), weights, strict=True)]
    everyone = _thresholds(cells) if shared else None
    curves = []
    for start in range(0, kinds, 3):
        own = cells[start : start + 3]
        thresholds = _thresholds(own) if everyone is None else everyone
        taken = np.array([part.at_or_above(thresholds) for part in own])
        curves.append(Curve(thresholds, taken, taken[:, -1]))
    return curves


def pooled(curves: Sequence[Curve]) -> Curve:
    """All the groups as one. Exact if they share their thresholds, and otherwise very close."""
    thresholds = np.unique(np.concatenate([curve.thresholds for curve in curves]))[::-1]
    thresholds = thresholds[spaced(len(thresholds), 8 * RESOLUTION)]
    taken = sum(
        curve.taken[:, np.searchsorted(-curve.thresholds, -thresholds, side="right") - 1]
        for curve in curves
    )
    return Curve(thresholds, np.asarray(taken), np.asarray(taken)[:, -1])


def spaced(length: int, most: int) -> Ints:
    """Up to `most` evenly spaced positions, with both ends."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.intp)


def require_both_outcomes(curves: dict[str, Curve], goal: Goal) -> None:
    for metric in goal.bands:
        side = NEGATIVE if metric == "false_positive_rate" else POSITIVE
        lacking = [name for name, curve in curves.items() if curve.totals[side] == 0]
        if lacking and RATES[metric].needs_label:
            raise Unattainable(
                f"{metric_words(metric)} cannot be made equal, because there are no "
                f"{('negative', 'positive')[side]} outcomes for {listed(lacking)} in the rows "
                "used for fitting: merge groups, or choose demographic parity"
            )


class _Cell:
    """The sorted scores of one group's people with one outcome."""

    def __init__(self, scores: Floats, weights: Floats | None) -> None:
        self.above: Floats | None = None
        if weights is None:
            scores.sort()
        else:
            order = np.argsort(scores)
            scores = scores[order]
            self.above = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
        self.scores = scores

    def at_or_above(self, thresholds: Floats) -> Floats:
        below = np.searchsorted(self.scores, thresholds)
        if self.above is None:
            return (len(self.scores) - below).astype(np.float64)
        return self.above[below]


def _thresholds(cells: Sequence[_Cell]) -> Floats:
    """Each lies halfway between two neighbouring scores."""
    filled = [cell.scores for cell in cells if len(cell.scores)]
    if not filled:
        return np.array([np.inf, -np.inf])
    each = max(RESOLUTION * 4 // max(len(filled), 4), 20)
    tried = np.unique(np.concatenate([scores[spaced(len(scores), each)] for scores in filled]))[1:]
    tried = tried[spaced(len(tried), min(4 * RESOLUTION, MAX_COUNTS // len(cells)))]
    lower = np.full(len(tried), -np.inf)
    for scores in filled:
        below = np.searchsorted(scores, tried)
        lower = np.maximum(lower, np.where(below > 0, scores[below - 1], -np.inf))
    return np.concatenate([[np.inf], halfway(lower, tried)[::-1], [-np.inf]])


def shortfall(curves: Sequence[Curve], goal: Goal) -> Floats:
    """How far each of the ways that these curves share is from the goal. NaN where undefined."""
    excesses = [np.full(len(curves[0].thresholds), -1.0)]
    for metric, band in goal.bands.items():
        rates = np.array([curve.rate(metric) for curve in curves])
        excesses.append(band.excess(rates.max(axis=0), rates.min(axis=0)))
    return np.asarray(np.max(excesses, axis=0))
