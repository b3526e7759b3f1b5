"""A fitted model with its split, which analyses can question and refit."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from evenhand.core.arrays import Floats
from evenhand.core.population import Population


@dataclass(frozen=True)
class Trained:
    estimator: Any
    """Fitted on `train`. It takes a frame of `features`."""
    features: list[str]
    threshold: float
    train: Population
    held_out: Population
    """With the model's scores and decisions."""

    def inputs(self, rows: Population) -> pd.DataFrame:
        return rows.frame[self.features]

    def refit(self, rows: Population) -> Any:
        """A fresh copy of the estimator, fitted on these rows and their labels."""
        return clone(self.estimator).fit(self.inputs(rows), rows.label)

    def scores(self, inputs: pd.DataFrame, estimator: Any = None) -> Floats:
        scores: Floats = (estimator or self.estimator).predict_proba(inputs)[:, 1]
        return scores

    def decide(self, rows: Population, estimator: Any = None) -> Population:
        """The rows with the scores and decisions of this model, or of a refitted one."""
        score = self.scores(self.inputs(rows), estimator)
        return replace(rows, score=score, decision=score >= self.threshold)
