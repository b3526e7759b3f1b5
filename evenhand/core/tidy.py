"""Rates and gaps as tidy tables."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np
import pandas as pd

from evenhand.core.gaps import Gap
from evenhand.core.metrics import RATES
from evenhand.core.rates import Rates


def groups_table(everything: Sequence[Rates]) -> pd.DataFrame:
    """One row for each attribute, group and metric."""
    metrics = list(everything[0].metrics)
    attributes = np.array([r.attribute for r in everything for _ in r.levels], dtype=object)
    groups = np.array([level for rates in everything for level in rates.levels], dtype=object)
    numbers = np.concatenate(
        [
            [(e.numerator, e.denominator, e.value, *e.interval()) for e in rates.metrics.values()]
            for rates in everything
        ],
        axis=2,
    )
    numerator, denominator, value, low, high = numbers.transpose(1, 2, 0).reshape(5, -1)
    why = np.array([RATES[m].undefined if m in RATES else "no scores" for m in metrics], object)
    undefined = np.where(np.isnan(value), np.tile(why, len(groups)), np.array(None))
    return pd.DataFrame(
        {
            "attribute": attributes.repeat(len(metrics)),
            "group": groups.repeat(len(metrics)),
            "size": np.concatenate([rates.size for rates in everything]).repeat(len(metrics)),
            "in_gap": np.concatenate([rates.in_gap for rates in everything]).repeat(len(metrics)),
            "metric": np.tile(np.array(metrics, dtype=object), len(groups)),
            "numerator": numerator,
            "denominator": denominator,
            "value": value,
            "low": low,
            "high": high,
            "undefined": undefined,
        }
    )


def gaps_table(gaps: Sequence[Gap]) -> pd.DataFrame:
    return pd.DataFrame([vars(gap) for gap in gaps], columns=[field.name for field in fields(Gap)])
