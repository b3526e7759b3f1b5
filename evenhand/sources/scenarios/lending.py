"""Recorded decisions that depend on the group and on nothing else."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import group_names, rarer_in_b


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows) == 1
    columns = {
        "group": group_names(in_b),
        "repaid": random.binomial(1, 0.5, rows).astype(np.int8),
        "approved": rarer_in_b(random, in_b, bias).astype(np.int8),
    }
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "Two groups repay equally often, and a lender approves one of them less.",
    draw,
    rows=1000,
    seed=42,
    settings={"groups": ["group"], "label": "repaid", "decision": "approved", "favourable": True},
)
