"""Fits and scores any estimator, with counts and weights honoured and failures explained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evenhand.core.arrays import Floats, Ints
from evenhand.core.population import BLANK, Population
from evenhand.core.values import truth_folded
from evenhand.models.encoding import Encoder
from evenhand.models.failure import ModelError, explained

MAX_REPEATED_ROWS = 10_000_000


def fit_weights(rows: Population) -> Floats | None:
    """Counts, times weights scaled to a mean of 1 so that their unit cannot change a penalty."""
    if rows.weight is None or rows.mass is None or not rows.mass.any():
        return rows.mass
    scaled: Floats = rows.mass * (rows.people / rows.mass.sum())
    return scaled


def fit(estimator: Any, inputs: Any, label: Ints, weight: Floats | None = None) -> Any:
    """A fitted copy. Rows with a blank label or no weight are left out."""
    usable = label != BLANK if weight is None else (label != BLANK) & (weight > 0)
    if not usable.all():
        inputs, label = inputs[usable], label[usable]
        weight = None if weight is None else weight[usable]
    if len(label) == 0 or label.min() == label.max():
        raise ModelError(
            f"the model cannot be fitted: its {len(label):,} training rows need both positive and "
            "negative outcomes"
        )
    name = type(_last_step(estimator)[1]).__name__
    with explained(f"{name} cannot be fitted", "check the model against the features"):
        fresh = clone(estimator)
        if weight is None:
            fresh.fit(inputs, label)
        elif keywords := _weight_keywords(fresh):
            fresh.fit(inputs, label, **dict.fromkeys(keywords, weight))
        elif (weight % 1 == 0).all() and weight.sum() <= MAX_REPEATED_ROWS:
            repeated = np.arange(len(label)).repeat(weight.astype(np.intp))
            fresh.fit(inputs.take(repeated, axis=0), label[repeated])
        else:
            raise ModelError(f"{name} takes no sample_weight: use another model, or no weights")
    return fresh


def _last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix that a pipeline's keywords need to reach its last step, and that step."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _weight_keywords(estimator: Any) -> list[str]:
    prefix, last = _last_step(estimator)
    if not has_fit_parameter(last, "sample_weight"):
        return []
    encoded = isinstance(estimator, Pipeline) and isinstance(estimator[0], Encoder)
    first = [f"{estimator.steps[0][0]}__sample_weight"] if encoded else []
    return [*first, f"{prefix}sample_weight"]


def score(estimator: Any, inputs: Any, positive: Sequence[object] = ()) -> Floats:
    """The chance of the positive class, or else a squashed margin, or else the prediction."""
    name = type(_last_step(estimator)[1]).__name__
    with explained(f"{name} cannot score the rows", "check the model against the features"):
        if hasattr(estimator, "predict_proba"):
            chances = np.asarray(estimator.predict_proba(inputs))
            scores = chances[:, _positive_classes(estimator, positive)].sum(axis=1)
        elif hasattr(estimator, "decision_function"):
            sign = 1 if _positive_classes(estimator, positive)[1] else -1
            scores = expit(sign * estimator.decision_function(inputs))
        elif hasattr(estimator, "classes_"):
            wanted = np.asarray(estimator.classes_)[_positive_classes(estimator, positive)]
            scores = pd.Series(estimator.predict(inputs)).isin(wanted)
        else:
            scores = estimator.predict(inputs)
        found = np.asarray(scores, dtype=np.float64).reshape(inputs.shape[0])
    if bad := int((~np.isfinite(found)).sum()):
        raise ModelError(f"{name} gave {bad:,} scores that are not finite numbers: check the model")
    return found


def _positive_classes(estimator: Any, positive: Sequence[object]) -> list[bool]:
    classes = [truth_folded(value) for value in getattr(estimator, "classes_", (0, 1))]
    wanted = {truth_folded(value) for value in positive} & set(classes)
    if not wanted and set(classes) == {"0", "1"}:
        wanted = {"1"}
    if not wanted:
        raise ModelError(
            f"none of the model's {len(classes)} classes is known to be the positive one: name it "
            "with --positive"
        )
    return [name in wanted for name in classes]
