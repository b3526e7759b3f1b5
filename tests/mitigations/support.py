"""A table with a known proxy, and gaps by plain masks."""

import numpy as np
import pandas as pd
from scipy.special import expit

FEATURES = ["skill", "proxy", "noise"]


def people(size, groups=2, seed=0, bias=1.0):
    """Skill is alike in every group. The outcome also follows a proxy for the group."""
    random = np.random.default_rng(seed)
    group = random.integers(groups, size=size)
    skill, noise = random.normal(size=(2, size))
    proxy = bias * (2 * group / (groups - 1) - 1) + random.normal(scale=0.7, size=size)
    chance = expit(1.8 * skill + 0.8 * proxy - 0.3)
    outcome = (random.random(size) < chance).astype(int)
    columns = {"skill": skill, "proxy": proxy, "noise": noise, "s": chance, "y": outcome}
    return pd.DataFrame({"g": [f"g{code}" for code in group], **columns})


def rates(rows, chance, metric, weight=None):
    weight = np.ones(len(rows)) if weight is None else weight
    y, found = rows.y.to_numpy(), []
    above, below = {
        "selection_rate": (chance, 1),
        "recall": (chance, y),
        "false_positive_rate": (chance, 1 - y),
        "precision": (y, chance),
    }[metric]
    for group in sorted(set(rows.g)):
        found.append(np.average(above, weights=(rows.g == group) * below * weight))
    return np.array(found)


def spread(rows, chance, constraint, weight=None):
    metrics = {
        "demographic_parity": ["selection_rate"],
        "equal_opportunity": ["recall"],
        "equalized_odds": ["recall", "false_positive_rate"],
        "predictive_parity": ["precision"],
    }[constraint]
    return max(np.ptp(rates(rows, chance, metric, weight)) for metric in metrics)
