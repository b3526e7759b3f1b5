"""Tells the features, and the values, that single people out."""

import re
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.levels import FEW_LEVELS
from evenhand.core.population import Population
from evenhand.core.section import Finding
from evenhand.core.values import as_numbers, distinct
from evenhand.models.encoding import feature_numbers, feature_text
from evenhand.settings import Settings

_HANDFUL = 5
_TELLING_WORDS = {"id", "uuid", "guid", "ssn", "phone", "email", "passport", "iban"}


def identifiers(rows: Population, settings: Settings) -> dict[str, str]:
    """Each feature that looks like an identifier, with the reason."""
    reasons = {
        name: "it is the id column"
        if name == settings.id
        else _reason(rows.frame[name], rows, settings)
        for name in settings.features
    }
    return {name: reason for name, reason in reasons.items() if reason}


def identifier_findings(reasons: dict[str, str]) -> list[Finding]:
    step = "Take it out of the features: a model can use it only to remember individuals."
    texts = [
        f"The feature {name} looks like an identifier: {why}." for name, why in reasons.items()
    ]
    return [Finding("identifier-feature", "warning", text, step) for text in texts]


def _reason(column: "pd.Series[Any]", rows: Population, settings: Settings) -> str | None:
    if column.dtype.kind in "bmM":
        return None
    numbers = as_numbers(column, settings.missing)
    is_text = bool(np.isinf(numbers).any())
    if not is_text and (np.floor(numbers) < numbers).any():
        return None
    filled = ~np.isnan(numbers)
    sizes = _holders(distinct(column)[0][filled], rows.take(filled))
    values, people = int(np.count_nonzero(sizes)), sizes.sum()
    if values <= FEW_LEVELS or sizes[sizes < _HANDFUL].sum() <= people / 2:
        return None
    if is_text:
        return "most people share its value with almost nobody"
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(column.name))
    if _TELLING_WORDS & {word.lower() for word in words}:
        return "its name says so, and most people share its value with almost nobody"
    low, high = numbers[filled].min(), numbers[filled].max()
    # Amounts this close together would repeat at least this often by chance.
    repeats_due = people * (people - 1) / 2 / (high - low + 1)
    if repeats_due >= 10 and people - values <= repeats_due / 20:
        return "its whole numbers run like a serial number"
    if values >= 0.95 * people and low >= 1e7 and high < 10 * low:
        return "its values are long whole numbers that differ from person to person"
    return None


def shared_values(rows: Population, settings: Settings) -> dict[str, list[str]]:
    """For each text feature, the values that `min_shown` people hold. A model keeps no others."""
    found = {}
    for name in settings.features:
        column = rows.frame[name]
        if feature_numbers(column, settings.missing) is None:
            codes, values = feature_text(column, settings.missing)
            common = np.flatnonzero(_holders(codes, rows) >= max(settings.min_shown, 1))
            found[name] = [values[code].casefold() for code in common]
    return found


def _holders(codes: Ints, rows: Population) -> Ints | Floats:
    """How many people hold each value. One who repeats a value does not make it a shared one."""
    if rows.person is None:
        return np.bincount(codes, rows.count)
    return np.bincount(pd.DataFrame({"code": codes, "by": rows.person}).drop_duplicates()["code"])


def people_among(rows: Population, members: Bools) -> float:
    """How many different people these rows belong to."""
    if rows.person is not None:
        return len(pd.unique(rows.person[members]))
    return float(np.count_nonzero(members) if rows.count is None else rows.count[members].sum())
