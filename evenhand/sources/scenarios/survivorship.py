"""Survivorship bias: an outcome exists only for those who were let through."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario
from evenhand.sources.scenarios.drawing import group_names


def draw(rows: int, seed: int, bias: float) -> Generated:
    random = np.random.RandomState(seed)
    in_b = random.choice(2, rows) == 1
    credit = 600 + 60 * random.randn(rows)
    would_repay = credit + 40 * random.randn(rows) > 570
    approved = credit > 570 + 60 * bias * in_b
    columns = {
        "group": group_names(in_b),
        "credit": credit,
        "approved": approved.astype(np.int8),
        "repaid": pd.Series(would_repay, dtype="Int8").where(approved),
        # No lender has this column, and the study does not read it: it is there to check against.
        "would_repay": would_repay.astype(np.int8),
    }
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "Repayment is known only for approved loans, so the group held to a higher bar looks safer.",
    draw,
    rows=4000,
    seed=42,
    settings={"groups": ["group"], "label": "repaid", "decision": "approved", "favourable": True},
)
