"""The features that are a group column, under its own name or another."""

import numpy as np

from evenhand.core.arrays import Ints
from evenhand.core.population import Population
from evenhand.models.encoding import feature_numbers, feature_text
from evenhand.settings import Settings


def feature_codes(rows: Population, settings: Settings) -> dict[str, Ints]:
    """For each feature, a code for each different value."""
    codes = {}
    for name in settings.features:
        numbers = feature_numbers(rows.frame[name], settings.missing)
        if numbers is None:
            codes[name] = feature_text(rows.frame[name], settings.missing)[0]
        else:
            codes[name] = np.unique(numbers, return_inverse=True)[1]
    return codes


def stand_ins(rows: Population, name: str, codes: dict[str, Ints]) -> list[str]:
    """The column itself, and any feature that it fixes wholly, such as an indicator of a group."""
    attribute = rows.attributes[name]
    known = attribute.known[attribute.codes]
    groups, found = attribute.codes[known], []
    for feature, values in codes.items():
        values = values[known]
        example = np.zeros(len(attribute.levels), dtype=np.intp)
        example[groups] = values
        if feature == name or (
            len(values) and np.ptp(values) and (example[groups] == values).all()
        ):
            found.append(feature)
    return found
