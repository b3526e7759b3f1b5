"""The cost of privacy, on a number whose true line is known."""

import numpy as np
import pandas as pd

from evenhand.sources.scenarios import Generated, Scenario


def draw(rows: int, seed: int, bias: float) -> Generated:
    """`bias` scales how much pay depends on experience, around the pay at ten years."""
    random = np.random.RandomState(seed)
    experience = random.uniform(0, 20, rows)
    trend = 60_000 + 3000 * bias * (experience - 10)
    salary = trend + 5000 * random.randn(rows)
    above_trend = (salary > trend).astype(np.int8)
    columns = {"experience": experience, "salary": salary, "above_trend": above_trend}
    return Generated(pd.DataFrame(columns))


SCENARIO = Scenario(
    "Salary is predicted from experience with differential privacy, at several budgets.",
    draw,
    rows=500,
    seed=42,
    settings={
        "groups": ["experience"],
        "bins": {"experience": [5, 15]},
        "decision": "above_trend",  # A study needs one, and this one is fair by construction.
        "features": ["experience"],
        "held_out": 0.45,  # Enough for each of the three groups to pass the size gate.
        "privacy_target": "salary",
        "bounds": {"experience": [0, 20], "salary": [0, 120_000]},
    },
)
