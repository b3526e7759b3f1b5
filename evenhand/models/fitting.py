"""Fits and scores any estimator, with counts and weights honoured and failures explained."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from evenhand.core.arrays import Floats, Ints
from evenhand.core.population import BLANK, Population
from evenhand.core.values import truth_folded
from evenhand.models.descent import GradientDescent
from evenhand.models.encoding import Encoder
from evenhand.models.failure import ModelError, explained

MAX_REPEATED_ROWS = 2_000_000


def fit_weights(rows: Population) -> Floats | None:
    """Counts, times weights scaled to a mean of 1 so that their unit cannot change a penalty."""
    if rows.weight is None or rows.mass is None or not rows.mass.any():
        return rows.mass
    scaled: Floats = rows.mass * (rows.people / rows.mass.sum())
    return scaled


def fit(
    estimator: Any,
    inputs: Any,
    label: Ints,
    weight: Floats | None = None,
    count: Floats | None = None,
) -> Any:
    """A fitted copy. Rows with a blank label or no weight are left out.

    `weight` includes `count`. With no `count` given, weights that are whole numbers are counts.
    """
    usable = label != BLANK if weight is None else (label != BLANK) & (weight > 0)
    rows: Ints = np.flatnonzero(usable)
    if len(rows) == 0 or np.ptp(label[rows]) == 0:
        raise ModelError(
            f"the model cannot be fitted: its {len(rows):,} training rows need both positive and "
            "negative outcomes"
        )
    if weight is not None:
        rows, weight = _spelt_out(estimator, rows, weight, count)
    if len(rows) != len(label) or not usable.all():
        inputs, label = inputs.take(rows, axis=0), label[rows]
    if isinstance(inputs, np.ndarray) and (empty := np.isnan(inputs).all(axis=0)).any():
        # Boosting takes blanks, but fails on a column that has nothing else.
        inputs = np.where(empty, 0, inputs)
    name = type(_last_step(estimator)[1]).__name__
    with explained(f"{name} cannot be fitted", "check the model against the features"):
        keywords = [] if weight is None else _weight_keywords(estimator)
        if weight is not None and not keywords:
            raise ModelError(f"{name} takes no sample_weight: use another model, or no weights")
        fresh = clone(estimator)
        fresh.fit(inputs, label, **dict.fromkeys(keywords, weight))
    return fresh


def _spelt_out(
    estimator: Any, rows: Ints, weight: Floats, count: Floats | None
) -> tuple[Ints, Floats | None]:
    """Repeats counted rows, since leaf sizes, bootstraps and neighbours go by rows, not weights.

    Past the limit each row is repeated less often, and its weight makes up the rest.
    """
    count = weight if count is None and (weight % 1 == 0).all() else count
    learner = estimator[-1] if _is_encoded(estimator) else estimator
    if count is None or type(learner) in (LogisticRegression, GradientDescent):
        return rows, weight[rows]
    repeats = np.ceil(count[rows] * min(1, MAX_REPEATED_ROWS / count[rows].sum())).astype(np.intp)
    rest = weight[rows] / repeats
    return rows.repeat(repeats), None if (rest == 1).all() else rest.repeat(repeats)


def _is_encoded(estimator: Any) -> bool:
    return isinstance(estimator, Pipeline) and isinstance(estimator[0], Encoder)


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
    first = [f"{estimator.steps[0][0]}__sample_weight"] if _is_encoded(estimator) else []
    return [*first, f"{prefix}sample_weight"]


def score(estimator: Any, inputs: Any, positive: Sequence[object] = ()) -> Floats:
    """The chance of the positive class, or else a squashed margin, or else the prediction."""
    name = type(_last_step(estimator)[1]).__name__
    advice = "check the model against the features"
    if isinstance(estimator, Pipeline) and not _is_encoded(estimator):
        advice += ", and that its encoders accept values they never saw (handle_unknown)"
    with explained(f"{name} cannot score the rows", advice):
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
