"""What each privacy budget costs each group, over many draws of the noise."""

import numpy as np
import pandas as pd

from evenhand.analyses.privacy.fits import Fits, Task
from evenhand.case import Case
from evenhand.core.arrays import Floats, divide
from evenhand.core.population import Population
from evenhand.settings.prudence import EPSILONS

SPREAD = (0.05, 0.95)


def strength(epsilon: float) -> str:
    return "strong" if epsilon <= 1 else "moderate" if epsilon <= 10 else "weak"


def draws(case: Case, fits: Fits) -> dict[float, Floats]:
    """Per budget, the weights of each private fit."""
    settings = case.settings
    epsilons = sorted(set(settings.epsilons or EPSILONS))

    def at(epsilon: float) -> Floats:
        return np.array([fits.private(epsilon) for _ in range(settings.privacy_draws)])

    return dict(zip(epsilons, case.spread("privacy", at, epsilons), strict=True))


class Scorer:
    """Measures any weights on the held-out rows, in every group."""

    def __init__(self, task: Task, rows: Population, threshold: float) -> None:
        self.task, self.threshold = task, threshold
        self.design, self.truth = task.design(rows), task.truth(rows)
        self.mass = np.ones(len(rows)) if rows.mass is None else rows.mass
        self.attributes = [rows.attribute(names) for names in [(), *task.settings.crossings()]]
        self.size = self.totals(rows.count)

    def totals(self, values: Floats | None) -> Floats:
        return np.concatenate([attribute.total(values) for attribute in self.attributes])

    def measure(self, weights: Floats) -> dict[str, Floats]:
        predicted = self.task.predict(self.design, weights)
        if self.task.target:
            error = predicted - self.truth
            return {"rmse": np.sqrt(self.mean(error**2)), "mae": self.mean(np.abs(error))}
        selected = (predicted >= self.threshold).astype(np.float64)
        right = (selected == self.truth).astype(np.float64)
        return {"accuracy": self.mean(right), "recall": self.mean(selected, self.truth)}

    def mean(self, values: Floats, among: Floats | float = 1) -> Floats:
        mass = self.mass * among
        return divide(self.totals(values * mass), self.totals(mass))


def costs(scorer: Scorer, plain: Floats, drawn: dict[float, Floats]) -> pd.DataFrame:
    """The `privacy` table. `value` is the mean over the draws, and `low` to `high` their spread."""
    names = [(a.name, level) for a in scorer.attributes for level in a.levels]
    groups = pd.DataFrame(names, columns=["attribute", "group"])
    groups["size"] = scorer.size.astype(np.int64)
    # A group can be smaller among these rows than among those that were audited.
    shown = np.where(scorer.size < scorer.task.settings.min_shown, np.nan, 1)
    without, parts = scorer.measure(plain), []
    for epsilon, fits in drawn.items():
        measured = [scorer.measure(weights) for weights in fits]
        for metric, baseline in without.items():
            values = np.array([each[metric] for each in measured]) * shown
            mean, (low, high) = values.mean(axis=0), np.quantile(values, SPREAD, axis=0)
            cost = mean - baseline if scorer.task.target else baseline - mean
            figures = {"value": mean, "low": low, "high": high, "plain": baseline * shown}
            parts.append(groups.assign(epsilon=epsilon, metric=metric, **figures, cost=cost))
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "epsilon", table.pop("epsilon"))
    table.insert(1, "privacy", table["epsilon"].map(strength))
    return table[table["size"] > 0].reset_index(drop=True)


def coefficients(task: Task, plain: Floats, drawn: dict[float, Floats]) -> pd.DataFrame:
    """How far each coefficient strays from the plain one, in the features' own units."""
    parts = []
    for epsilon, fits in drawn.items():
        lines = np.array([task.domain.in_own_units(weights, task.target) for weights in fits])
        low, high = np.quantile(lines, SPREAD, axis=0)
        columns = {"epsilon": epsilon, "term": ["(intercept)", *task.domain.terms]}
        figures = {"value": lines.mean(axis=0), "low": low, "high": high}
        figures["plain"] = task.domain.in_own_units(plain, task.target)
        parts.append(pd.DataFrame(columns | figures))
    return pd.concat(parts, ignore_index=True)
