"""A fitted model with its split, which analyses can question and refit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from evenhand.core.arrays import Floats
from evenhand.core.population import BLANK, Population
from evenhand.errors import InputError
from evenhand.models.encoding import Encoder
from evenhand.models.estimators import unfitted
from evenhand.models.fitting import fit, fit_weights, score
from evenhand.models.identifiers import shared_values
from evenhand.models.splits import split
from evenhand.settings import Settings

THRESHOLD = 0.5


@dataclass(frozen=True)
class Trained:
    estimator: Any
    """A pipeline of `encode` and `model`, fitted on `train`. It takes a frame of `features`."""
    features: list[str]
    threshold: float
    train: Population
    """Every one has a label."""
    held_out: Population
    """With the model's scores and decisions."""
    unlabelled: int = 0
    """How many people fell on the training side and have no outcome to learn from."""

    @property
    def encoder(self) -> Encoder | None:
        """None when the model reads the columns itself."""
        first = self.estimator[0]
        return first if isinstance(first, Encoder) else None

    @property
    def learner(self) -> Any:
        """The step after the encoder, which takes what `encoded` gives."""
        return self.estimator[-1]

    @cached_property
    def train_matrix(self) -> Any:
        return self.encoded(self.train)

    @cached_property
    def held_out_matrix(self) -> Any:
        return self.encoded(self.held_out)

    def inputs(self, rows: Population) -> pd.DataFrame:
        return rows.frame[self.features]

    def encoded(self, rows: Population) -> Any:
        """An array for a built-in model, and a frame for any other."""
        return self.estimator[0].transform(self.inputs(rows))

    def refit(self, rows: Population) -> Any:
        """A fresh copy of the whole pipeline, fitted on these rows and their labels."""
        assert rows.label is not None
        return fit(self.estimator, self.inputs(rows), rows.label, fit_weights(rows), rows.count)

    def scores(self, inputs: pd.DataFrame, estimator: Any = None) -> Floats:
        return score(self.estimator if estimator is None else estimator, inputs)

    def decide(self, rows: Population, estimator: Any = None) -> Population:
        """The rows with the scores and decisions of this model, or of a refitted one."""
        return self.scored(rows, self.scores(self.inputs(rows), estimator))

    def scored(self, rows: Population, scores: Floats) -> Population:
        return replace(rows, score=scores, decision=scores >= self.threshold)


def train_model(rows: Population, settings: Settings) -> Trained:
    """Splits the rows, fits on one part and decides the other."""
    return train_on(*split(rows, settings), settings)


def train_on(train: Population, held_out: Population, settings: Settings) -> Trained:
    if train.label is None or not settings.features:
        raise InputError("fitting a model needs --label and --features")
    labelled = train.take(train.label != BLANK)
    # Beside a column of scores, the threshold is on that column's scale and not the model's.
    threshold = THRESHOLD if settings.threshold is None or settings.score else settings.threshold
    unlabelled = train.people - labelled.people
    model = Trained(
        unfitted(settings), settings.features, threshold, labelled, held_out, unlabelled
    )
    if model.encoder is not None:
        model.encoder.set_params(shared=shared_values(labelled, settings))
    model = replace(model, estimator=model.refit(labelled))
    # Saved with the model, for an audit that loads it.
    model.estimator.threshold_ = threshold
    return replace(model, held_out=model.decide(held_out))
