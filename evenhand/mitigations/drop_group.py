"""Refits the model without the group column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from evenhand.core.arrays import Floats
from evenhand.core.attribute import Attribute
from evenhand.core.section import NotRun
from evenhand.core.words import listed
from evenhand.errors import InputError
from evenhand.mitigations.base import Mitigator, Sample
from evenhand.mitigations.trial import Candidate, Proposer, Trial
from evenhand.models.fitting import fit, score


class DropColumns(Mitigator):
    """Keeps `columns`, given by name for a frame and by position for an array, from the model.

    They are held constant and not removed, so a pipeline that asks for them by name still runs.
    A frame may leave them out when predicting.
    """

    def __init__(self, estimator: Any = None, *, columns: Sequence[str | int] = ()) -> None:
        self.estimator = estimator
        self.columns = columns

    def _dropped(self, sample: Sample) -> list[Any]:
        return list(self.columns)

    def _fit(self, sample: Sample) -> None:
        self.dropped_ = self._dropped(sample)
        table = pd.DataFrame(sample.inputs)
        if absent := [str(name) for name in self.dropped_ if name not in table]:
            raise InputError(f"cannot drop {listed(absent)}: X has no such column")
        self.fillers_ = [0 if is_numeric_dtype(table[name]) else "any" for name in self.dropped_]
        inputs = self._blanked(sample.inputs)
        self.estimator_ = fit(self._learner(), inputs, sample.label, sample.weight)

    def _inputs(self, X: Any, reset: bool) -> Any:
        if not reset and isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
            X = self._blanked(X)[names] if {*X.columns, *self.dropped_} == set(names) else X
        return super()._inputs(X, reset)

    def _score(self, inputs: Any, groups: Attribute) -> Floats:
        return score(self.estimator_, self._blanked(inputs))

    def _blanked(self, inputs: Any) -> Any:
        if not isinstance(inputs, pd.DataFrame):
            return np.where(np.isin(np.arange(inputs.shape[1]), self.dropped_), 0, inputs)
        blanked = inputs.copy(deep=False)
        for name, filler in zip(self.dropped_, self.fillers_, strict=True):
            blanked[name] = filler
        return blanked


def own_columns(trial: Trial) -> list[str]:
    """The features that are this attribute's columns or, under a profile, any group column."""
    found = trial.parts.group_features
    names = found if trial.settings.profile else trial.encoding.names
    return [name for name in trial.settings.features if any(name in found[n] for n in names)]


def without(trial: Trial, columns: list[str]) -> Candidate:
    base = trial.parts.base_model
    assert base is not None
    kept = [name for name in base.features if name not in columns]
    if not kept:
        raise NotRun("needs a feature that is left once those are dropped")
    model = trial.fitted(DropColumns(base.estimator, columns=columns), base.inputs(base.train))
    return trial.plain(model, f"refitted without {listed(columns)}", kept)


def prepare(trial: Trial) -> Proposer:
    if not (columns := own_columns(trial)):
        raise NotRun("needs the group column among the features")
    found = [without(trial, columns)]
    return lambda goal: found
