"""Tables with one planted source of bias, about as strong as in the subscribers study."""

import numpy as np
import pandas as pd

ROWS = 20_000
SHARES = {"readings": {"few": 0.37, "full": 0.63}, "region": dict.fromkeys("nesw", 0.25)}
SETTINGS = {
    "groups": list(SHARES),
    "label": "y",
    "verified_label": "verified",
    "population": SHARES,
    "capacity": "8%",
}


def planted(seed, mechanism):
    random = np.random.default_rng(seed)
    size = 2 * ROWS
    few = random.random(size) < SHARES["readings"]["few"]
    x1, x2 = random.normal(size=(2, size))
    if mechanism == "deployment":  # Their cases are as real, but seldom the most glaring.
        x1 = np.where(few, np.minimum(x1, 0.9 + 0.2 * x1), x1)
    risk = 1 / (1 + np.exp(1.9 - 1.8 * x1 - 0.4 * x2))
    true = random.random(size) < risk
    hidden = few & (random.random(size) < 0.4) & (mechanism == "label")
    frame = pd.DataFrame(
        {
            "readings": np.where(few, "few", "full"),
            "region": random.choice(list(SHARES["region"]), size),
            "x1": x1,
            "x2": x2,
            "risk": risk,
            "y": true & ~hidden,
            "verified": np.where(random.random(size) < 0.05, true, np.nan),
        }
    )
    absent = few & (random.random(size) < 0.14) & (mechanism == "data")
    return frame[~absent].head(ROWS)


def named(result):
    table = result.tables["diagnosis"]
    return list(table.mechanism[table.status == "found"])
