"""Refits the model on features from which each group's mean has been taken."""

from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from evenhand.core.arrays import Floats
from evenhand.core.attribute import Attribute
from evenhand.core.section import NotRun
from evenhand.mitigations.base import Mitigator, Sample
from evenhand.mitigations.trial import Proposer, Trial
from evenhand.models.encoding import Encoder
from evenhand.models.fitting import fit, score
from evenhand.models.identifiers import shared_values

STRENGTHS = (0.5, 1.0)


class Decorrelate(Mitigator):
    """Moves each group's numeric features `strength` of the way to the common mean.

    At 1, no feature is correlated with the group. New rows are moved too, so it needs their group.
    """

    uses_group: ClassVar[bool] = True

    def __init__(self, estimator: Any = None, *, strength: float = 1.0, min_size: int = 50) -> None:
        self.estimator = estimator
        self.strength = strength
        self.min_size = min_size

    def _fit(self, sample: Sample) -> None:
        matrix, mass, groups = (
            check_array(sample.inputs, dtype=np.float64),
            sample.mass,
            sample.groups,
        )
        centre = np.average(matrix, axis=0, weights=mass)
        self.shifts_: dict[str, Floats] = {}
        for code in np.flatnonzero(sample.compared & (groups.total(mass) > 0)):
            rows = groups.codes == code
            mean = np.average(matrix[rows], axis=0, weights=mass[rows])
            self.shifts_[groups.levels[code].casefold()] = self.strength * (centre - mean)
        self.estimator_ = fit(
            self._learner(), self.moved(matrix, groups), sample.label, sample.weight
        )

    def moved(self, inputs: Any, groups: Attribute) -> Floats:
        matrix: Floats = check_array(inputs, dtype=np.float64)
        still = np.zeros(matrix.shape[1])
        shifts = np.array([self.shifts_.get(level.casefold(), still) for level in groups.levels])
        return np.asarray(matrix + shifts[groups.codes])

    def _score(self, inputs: Any, groups: Attribute) -> Floats:
        return score(self.estimator_, self.moved(inputs, groups))


def numeric_features(trial: Trial) -> tuple[Encoder, Floats]:
    """An encoder that leaves no text and no blanks, and the training rows through it."""
    inputs = trial.model.inputs(trial.model.train)
    shared = shared_values(trial.model.train, trial.settings)
    encoder = Encoder("scaled", trial.settings.missing, shared).fit(inputs)
    return encoder, encoder.transform(inputs)


def prepare(trial: Trial) -> Proposer:
    if trial.model.encoder is None:
        raise NotRun("needs a model that takes numbers, not a pipeline that reads its own columns")
    encoder, matrix = numeric_features(trial)
    found = []
    for strength in STRENGTHS:
        fitted = trial.fitted(Decorrelate(trial.model.learner, strength=strength), matrix)
        detail = f"each group's features moved {strength:.0%} of the way to the common mean"
        model = Pipeline([("encode", encoder), ("model", fitted)])
        found.append(trial.plain(model, detail, model_uses_group=True))
    return lambda goal: found
