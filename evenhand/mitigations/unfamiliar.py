"""Notices when new rows are written differently from those that a fix was fitted on."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from evenhand.core.arrays import Bools
from evenhand.core.attribute import UNKNOWN
from evenhand.core.values import group_key
from evenhand.core.words import counted
from evenhand.mitigations.grouping import GroupEncoding
from evenhand.models.encoding import BLANK, Encoder, feature_numbers, feature_text
from evenhand.settings import Settings

LEAST_ROWS = 20
"""In a smaller batch, every value of a feature can be blank or rare by chance."""


def unseen_groups(frame: pd.DataFrame, groups: GroupEncoding, settings: Settings) -> Iterator[str]:
    for column in groups.columns:
        if not column.edges:
            known = [*column.levels, BLANK, UNKNOWN]
            if rows := int((~_among(frame[column.name], known, settings)).sum()):
                yield (
                    f'column "{column.name}" has a group that this fix never saw in '
                    f"{counted(rows, 'row')}, which get no group's own treatment"
                )


def empty_features(
    frame: pd.DataFrame, model: Any, features: Sequence[str], settings: Settings
) -> Iterator[str]:
    while isinstance(model, Pipeline) or hasattr(model, "estimator_"):
        model = model[0] if isinstance(model, Pipeline) else model.estimator_
    if not isinstance(model, Encoder) or len(frame) < LEAST_ROWS:
        return
    for name in features:
        if name in model.categories_:
            known = [value for value in model.categories_[name] if value != BLANK]
            empty = bool(known) and not _among(frame[name], known, settings).any()
        else:
            numbers = feature_numbers(frame[name], settings.missing, expected=True)
            empty = numbers is not None and bool(np.isnan(numbers).all())
        if empty:
            yield f'feature "{name}" has no value that the model knows, so it decides without it'


def _among(column: "pd.Series[Any]", known: Sequence[str], settings: Settings) -> Bools:
    codes, values = feature_text(column, settings.missing)
    keys = {group_key(value) for value in known}
    found: Bools = np.array([group_key(value) in keys for value in values])[codes]
    return found
