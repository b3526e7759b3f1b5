"""Simulated systems whose truth is known."""

import numpy as np
import pandas as pd

STANDARD = ([1] * 2, [1] * 5, [1] * 3, [1] * 8)
ROLES = {"label": "y", "decision": "d"}


def system(seed, rows, shares=STANDARD, prevalence=0.3, recall=0.6, false_positives=0.2, gap=0.0):
    """Independent attributes a, b, ... `gap` lowers recall in the first level of the first."""
    random = np.random.default_rng(seed)
    frame = {
        name: random.choice(len(weights), rows, p=np.divide(weights, sum(weights)))
        for name, weights in zip("abce", shares, strict=False)
    }
    y = random.random(rows) < prevalence
    chance = np.where(y, recall - gap * (frame["a"] == 0), false_positives)
    return pd.DataFrame(frame | {"y": y, "d": random.random(rows) < chance})


def groups_of(frame):
    return [name for name in "abce" if name in frame]
