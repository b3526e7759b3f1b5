"""Finds the features that are the outcome under another name."""

import numpy as np

from evenhand.core.levels import FEW_LEVELS
from evenhand.core.section import Finding
from evenhand.core.values import distinct
from evenhand.core.words import percent
from evenhand.models.trained import Trained

LEAST_CASES = 50
ERRORS_LEFT = 0.1
"""Of those made by treating everyone alike."""


def giveaway_findings(model: Trained) -> list[Finding]:
    """A model that reads the outcome is nearly always right, so its error rates look equal."""
    rows, found = model.train, []
    assert rows.label is not None
    rarer = np.bincount(rows.label, rows.count, 2).min()
    for name in model.features if rarer >= LEAST_CASES else ():
        codes = distinct(rows.frame[name])[0].astype(np.intp) + 1
        sizes = np.bincount(codes * 2 + rows.label, rows.count, 2 * codes.max() + 2).reshape(-1, 2)
        errors = sizes.min(axis=1).sum()
        if sizes.any(axis=1).sum() <= FEW_LEVELS and errors <= ERRORS_LEFT * rarer:
            text = (
                f"The feature {name} alone gives the outcome for "
                f"{percent(1 - errors / rows.people)} of the training rows. If it is not known "
                "when the decision is made, no figure for this model will hold in use."
            )
            step = "Take features that are recorded after the decision out of the model."
            found.append(Finding("outcome-feature", "warning", text, step))
    return found
