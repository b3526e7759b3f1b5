"""A logistic model with few enough terms to read, chosen one at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from evenhand.analyses.simpler.conditions import Condition
from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.words import listed
from evenhand.models.encoding import Encoder, moments
from evenhand.models.fitting import fit

MOST_TERMS = 5
WORTH_A_TERM = 4
"""The score statistic that a further term must reach: about two standard errors."""


@dataclass(frozen=True)
class Term:
    name: str
    column: int
    category: Condition | None = None
    blank: float = 0

    def values(self, matrix: Floats) -> Floats:
        if self.category:
            return self.category.holds(matrix).astype(np.float64)
        return np.nan_to_num(matrix[:, self.column], nan=self.blank)


@dataclass(frozen=True)
class SmallModel:
    terms: list[Term]
    intercept: float
    coefficients: Floats
    """In the features' own units."""
    deviations: Floats

    @property
    def words(self) -> str:
        return f"weighs {listed([term.name for term in self.terms], MOST_TERMS)}"

    def decide(self, matrix: Floats) -> Bools:
        values = np.array([term.values(matrix) for term in self.terms])
        return np.asarray(self.intercept + self.coefficients @ values >= 0)


def small_model(
    encoder: Encoder, pool: list[Condition], matrix: Floats, label: Ints, weight: Floats
) -> SmallModel | None:
    """None when no term tells anything about the label."""
    terms = [
        Term(name, column, blank=encoder.medians_[name])
        for column, name in enumerate(encoder.names_)
        if name in encoder.medians_
    ]
    terms += [Term(each.yes, each.column, each) for each in pool if each.is_category]
    values = np.array([term.values(matrix) for term in terms]).T
    centre, spread = moments(values, weight)
    values = (values - centre) / spread
    squares = values**2
    chosen: list[int] = []
    fitted: Any = None
    chance = np.full(len(label), np.average(label, weights=weight))
    while len(chosen) < MOST_TERMS:
        curvature = weight * chance * (1 - chance)
        held = np.column_stack([np.ones(len(label)), values[:, chosen]])
        shared = (held.T * curvature) @ values
        explained = np.linalg.pinv((held.T * curvature) @ held) @ shared
        # Rao's score test of each term, given those already in the model.
        slope = (weight * (label - chance)) @ values
        slope -= (weight * (label - chance)) @ held @ explained
        whole = curvature @ squares
        own = whole - (shared * explained).sum(axis=0)
        statistic = np.nan_to_num(divide(slope**2, np.where(own > 1e-6 * whole, own, 0)))
        if statistic.max() < WORTH_A_TERM:
            break
        chosen.append(int(statistic.round(6).argmax()))
        fitted = fit(LogisticRegression(solver="newton-cholesky"), values[:, chosen], label, weight)
        chance = fitted.predict_proba(values[:, chosen])[:, 1]
    if fitted is None:
        return None
    slopes = fitted.coef_[0] / spread[chosen]
    intercept = float(fitted.intercept_[0] - slopes @ centre[chosen])
    return SmallModel([terms[index] for index in chosen], intercept, slopes, spread[chosen])
