"""Aggregation bias: one model for two groups in which a measurement means different things."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import group_names


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows, p=[0.7, 0.3]) == 1
    marker, pressure = random.randn(2, rows)
    risk = (2 - 3 * bias * in_b) * marker + pressure
    columns = {
        "group": group_names(in_b),
        "marker": marker,
        "pressure": pressure,
        "ill": (risk + 0.5 * random.logistic(size=rows) > 0).astype(np.int8),
    }
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "A marker rises with illness in one group and falls in another, and one model serves both.",
    draw,
    rows=4000,
    seed=42,
    settings={"groups": ["group"], "label": "ill", "features": ["marker", "pressure"]},
)
