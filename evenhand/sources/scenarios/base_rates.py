"""Where base rates differ, no rule makes selection and error rates equal at once."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import group_names, rarer_in_b


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows) == 1
    outcome = rarer_in_b(random, in_b, bias).astype(np.int8)
    score = outcome + 0.3 * random.randn(rows)
    return Generated(pd.DataFrame({"group": group_names(in_b), "outcome": outcome, "score": score}))


SCENARIO = Scenario(
    "A score is equally good for two groups, and closing their selection gap opens other gaps.",
    draw,
    rows=2000,
    seed=42,
    settings={
        "groups": ["group"],
        "label": "outcome",
        "score": "score",
        "threshold": 0.5,
        "tradeoff_share": 0.55,
    },
)
