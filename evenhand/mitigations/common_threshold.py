"""One threshold for everyone, moved until the gap closes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.attribute import Attribute
from evenhand.mitigations.base import Sample, large_enough
from evenhand.mitigations.curves import POSITIVE, pooled, require_both_outcomes, shortfall, trace
from evenhand.mitigations.goal import Goal, PerMetric, make_goal
from evenhand.mitigations.rule import Rule, Steps
from evenhand.mitigations.thresholds import Thresholded
from evenhand.mitigations.trial import Candidate, Proposer, Trial, aims

ROUNDING = 1e-12


@dataclass(frozen=True, order=True)
class Found:
    """Sorts with the best first."""

    shortfall: float
    """Zero when the goal is met."""
    cost: float
    threshold: float


class Sweep:
    """Every threshold on one set of scores."""

    def __init__(
        self, scores: Floats, label: Ints, groups: Attribute, weight: Floats | None, compared: Bools
    ) -> None:
        curves = trace(scores, label, groups, weight, shared=True)
        self.whole = pooled(curves)
        self.curves = {groups.levels[code]: curves[code] for code in np.flatnonzero(compared)}

    def allowed(self, goal: Goal) -> Bools:
        room = (goal.capacity or 1) * float(self.whole.totals.sum())
        return self.whole.selected <= room * (1 + ROUNDING)

    def lowest_cost(self, goal: Goal) -> float:
        return float(self.whole.cost(goal)[self.allowed(goal)].min())

    def best(self, goal: Goal, lowest_cost: float | None = None) -> Found:
        """The cheapest threshold that meets the goal, or else the one that comes nearest.

        Selecting nobody closes any gap, so a threshold counts only if it keeps half of the lead
        that the lowest cost has over such a blanket rule.
        """
        whole, short = self.whole, np.zeros(len(self.whole.thresholds))
        if len(self.curves) > 1:
            require_both_outcomes(self.curves, goal)
            short = np.nan_to_num(shortfall(list(self.curves.values()), goal), nan=2)
        cost, allowed = whole.cost(goal), self.allowed(goal)
        lowest = self.lowest_cost(goal) if lowest_cost is None else lowest_cost
        blanket = min(cost[0], cost[-1] if allowed[-1] else np.inf)
        useful = allowed & (cost <= (blanket + lowest) / 2)
        short = np.where(useful, np.where(short > ROUNDING, short, 0), np.inf)
        pick = np.lexsort([cost, short])[0]
        scale = whole.totals[: POSITIVE + 1].sum()
        return Found(float(short[pick]), float(cost[pick] / scale), float(whole.thresholds[pick]))


class CommonThreshold(Thresholded):
    """The cheapest single threshold within `tolerance` and `min_ratio`, or else the nearest.

    `shortfall_` is 0 when it met them. Other parameters are as for `GroupThresholds`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        constraint: str = "equalized_odds",
        tolerance: PerMetric = 0.05,
        min_ratio: PerMetric = None,
        costs: tuple[float, float] = (1.0, 1.0),
        capacity: float | None = None,
        min_size: int = 50,
    ) -> None:
        self.estimator = estimator
        self.constraint = constraint
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.costs = costs
        self.capacity = capacity
        self.min_size = min_size

    def _goal(self) -> Goal:
        return make_goal(self.constraint, self.tolerance, self.min_ratio, self.costs, self.capacity)

    def _sweep(self, scores: Floats, sample: Sample) -> Sweep:
        return Sweep(scores, sample.label, sample.groups, sample.weight, sample.compared)

    def _fit(self, sample: Sample) -> None:
        self._keep(self._sweep(self._fitting_scores(sample), sample).best(self._goal()))

    def _keep(self, found: Found) -> None:
        self.threshold_, self.shortfall_ = found.threshold, found.shortfall
        self.rule_ = Rule(common=Steps.at(found.threshold))


def prepare(trial: Trial) -> Proposer:
    rows = trial.parts.fitting
    assert rows.score is not None
    assert rows.label is not None
    groups = trial.groups(rows)
    compared = large_enough(groups, trial.settings.gap_size)
    sweep = Sweep(rows.score, rows.label, groups, rows.weight, compared)

    def propose(goal: Goal) -> list[Candidate]:
        found = dict.fromkeys(Steps.at(sweep.best(aim).threshold) for aim in aims(goal))
        return [trial.on_scores(Rule(common=steps), f"selects {steps.words}") for steps in found]

    return propose
