"""Refits the model with weights that balance the groups, or the outcomes within them."""

from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints, divide
from evenhand.core.attribute import Attribute
from evenhand.core.population import BLANK
from evenhand.errors import InputError
from evenhand.mitigations.base import Mitigator, Sample, large_enough
from evenhand.mitigations.trial import Proposer, Trial
from evenhand.models.fitting import fit

By = Literal["group", "group_and_label"]


class Reweight(Mitigator):
    """By `group`, each group weighs as much as the largest. By `group_and_label`, each group has
    the same weighted base rate (Kamiran and Calders).

    `weights_` has each group's weight for a negative and for a positive row.
    """

    def __init__(self, estimator: Any = None, *, by: By = "group", min_size: int = 50) -> None:
        self.estimator = estimator
        self.by = by
        self.min_size = min_size

    def _fit(self, sample: Sample) -> None:
        groups, mass = sample.groups, sample.mass
        table = balancing(self.by, groups, sample.label, mass, sample.compared)
        self.weights_ = {
            groups.levels[code]: table[code].tolist() for code in np.flatnonzero(sample.compared)
        }
        weight = mass * table[groups.codes, sample.label]
        # The same total as before, so that a penalty keeps its strength.
        weight *= mass.sum() / weight.sum()
        self.estimator_ = fit(self._learner(), sample.inputs, sample.label, weight)


def balancing(by: By, groups: Attribute, label: Ints, mass: Floats, compared: Bools) -> Floats:
    """Groups × outcomes. A group that is not compared keeps a weight of 1."""
    cells = np.column_stack([groups.total(mass * (label == side)) for side in (0, 1)])
    sizes = cells.sum(axis=1, keepdims=True)
    if by == "group":
        weights = divide(sizes[compared].max(initial=0), sizes).repeat(2, axis=1)
    elif by == "group_and_label":
        weights = divide(sizes * cells.sum(axis=0) / cells.sum(), cells)
    else:
        raise InputError('by must be "group" or "group_and_label"')
    return np.where(compared[:, None] & ~np.isnan(weights), weights, 1)


def prepare(trial: Trial, by: By = "group") -> Proposer:
    model = trial.on_matrix(Reweight(trial.model.learner, by=by))
    rows = trial.parts.everyone
    rows = rows.take(np.asarray(rows.label != BLANK))
    assert rows.label is not None
    groups, mass = trial.groups(rows), np.ones(len(rows)) if rows.mass is None else rows.mass
    whole = balancing(by, groups, rows.label, mass, large_enough(groups, 1))
    outcomes = ["any"] if by == "group" else ["negative", "positive"]
    weights = pd.DataFrame(
        [
            (group, outcome, whole[groups.levels.index(group), side], fitted[side])
            for group, fitted in model[-1].weights_.items()
            for side, outcome in enumerate(outcomes)
        ],
        columns=["group", "outcome", "weight", "fitted_weight"],
    )
    detail = "every group weighs the same" if by == "group" else "every group has one base rate"
    found = [trial.plain(model, f"refitted with weights under which {detail}", weights=weights)]
    return lambda goal: found


prepare_with_label = partial(prepare, by="group_and_label")
