"""Historical bias: the labels are past decisions, which asked more of one group."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import UNSCALED_LOGISTIC, group_names, split_marks


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows, p=[0.7, 0.3]) == 1
    skill = 50 + 10 * random.randn(rows)
    columns = {
        "group": group_names(in_b),
        "skill": skill,
        "is_a": (~in_b).astype(np.int8),
        "hired": (skill > 45 + 10 * bias * in_b).astype(np.int8),
        "split": split_marks(rows, seed),
    }
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "Two groups are equally skilled, past hiring set a higher bar for one, and a model learns it.",
    draw,
    rows=1000,
    seed=42,
    settings={
        "groups": ["group"],
        "label": "hired",
        "favourable": True,
        "features": ["skill", "is_a"],
        "model": UNSCALED_LOGISTIC,
        "split_column": "split",
        "facts": ["unjust_labels", "reasons_owed"],
    },
)
