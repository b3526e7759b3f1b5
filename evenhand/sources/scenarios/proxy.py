"""Measurement bias: a feature that passes for merit measures the group instead."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import group_names

DISTRICTS = pd.Index(["hillside", "lakeside", "docks", "mills"])


def draw(rows: int, seed: int, bias: float) -> Generated:
    """`bias` scales both how far apart the groups live and how much more was asked of B."""
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows) == 1
    with_own_group = random.rand(rows) < 0.5 + 0.4 * bias
    district = 2 * (in_b == with_own_group) + random.choice(2, rows)
    income = 50 + 10 * random.randn(rows)
    approved = income + 5 * random.randn(rows) > 45 + 10 * bias * in_b
    columns = {
        "group": group_names(in_b),
        "district": pd.Categorical.from_codes(district, DISTRICTS),
        "income": income,
        "years_in_job": random.poisson(5, rows),
        "approved": approved.astype(np.int8),
    }
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "A model is never told the group, and recovers it from the district where people live.",
    draw,
    rows=4000,
    seed=42,
    settings={
        "groups": ["group"],
        "label": "approved",
        "favourable": True,
        "features": ["income", "years_in_job", "district"],
    },
)
