"""Representation bias: half of the people served make up a tenth of the table."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import UNSCALED_LOGISTIC, group_names, split_marks

FEATURES = ["x1", "x2", "x3", "x4", "x5"]


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = np.arange(rows) >= rows - max(round(rows * (0.5 - 0.4 * bias)), rows // 100, 1)
    values = random.randn(rows, len(FEATURES)) + np.where(in_b, 0.5 - bias, 0.5)[:, None]
    bar = np.where(in_b, 1 - 1.5 * bias, 1)
    columns = {
        "group": group_names(in_b),
        **dict(zip(FEATURES, values.T, strict=True)),
        "outcome": (values[:, 0] + values[:, 1] > bar).astype(np.int8),
        "split": split_marks(rows, seed),
    }
    return Generated(pd.DataFrame(columns), {"group": {"A": 0.5, "B": 0.5}})


SCENARIO = Scenario(
    "One group is scarce in the table, so the model learns the other group's pattern.",
    draw,
    rows=1000,
    seed=42,
    settings={
        "groups": ["group"],
        "label": "outcome",
        "features": FEATURES,
        "model": UNSCALED_LOGISTIC,
        "split_column": "split",
        "focus": {"group": "B"},  # Too few are held out for it to be chosen as the worst served.
    },
)
