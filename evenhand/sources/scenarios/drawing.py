"""What the small scenarios share. They use NumPy's legacy generator, whose streams never change."""

from math import ceil

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools

UNSCALED_LOGISTIC = "sklearn.linear_model:LogisticRegression"


def group_names(in_b: Bools) -> "pd.Categorical[str]":
    return pd.Categorical.from_codes(in_b.astype(np.int8), pd.Index(["A", "B"]))


def split_marks(rows: int, seed: int) -> "pd.Categorical[str]":
    """The rows that `train_test_split` holds out with this seed and a test size of 0.3."""
    held = np.zeros(rows, dtype=np.int8)
    held[np.random.RandomState(seed).permutation(rows)[: ceil(0.3 * rows)]] = 1
    return pd.Categorical.from_codes(held, pd.Index(["train", "test"]))


def rarer_in_b(random: np.random.RandomState, in_b: Bools, bias: float) -> Bools:
    """True for 70% of group A, and for 30 points fewer of B with each unit of bias."""
    as_a = random.binomial(1, 0.7, len(in_b))
    as_b = random.binomial(1, max(0.7 - 0.3 * bias, 0), len(in_b))
    return np.where(in_b, as_b, as_a).astype(bool)
