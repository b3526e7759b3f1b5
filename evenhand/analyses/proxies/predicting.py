"""Learns on some rows to tell a group from the features, and guesses it for other rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.bins import bin_codes
from evenhand.models.encoding import feature_numbers, feature_text
from evenhand.settings import Settings

BINS, PEOPLE_PER_BIN = 16, 40
PRIOR_PEOPLE = 10
"""How many people's worth of pull a value's rate feels towards that of its range."""
MANY_VALUES = 64
BOOSTED_PER_SIDE = 2_500


@dataclass(frozen=True)
class Feature:
    """One column, over the learning rows and then the held-out ones."""

    numbers: Floats | None
    ranges: Ints
    """Quantile bins for numbers; all zero for text."""
    values: Ints | None
    """Each different value, so that a numeric postcode is caught; None where few repeat."""

    @classmethod
    def of(cls, column: "pd.Series[Any]", settings: Settings) -> Self:
        numbers = feature_numbers(column, settings.missing)
        if numbers is None:
            codes, _ = feature_text(column, settings.missing)
            return cls(None, np.zeros(len(codes), dtype=np.intp), codes)
        values, found = pd.factorize(numbers, sort=True, use_na_sentinel=False)
        filled = numbers[~np.isnan(numbers)]
        bins = int(np.clip(len(filled) // PEOPLE_PER_BIN, 2, BINS))
        edges = np.quantile(filled, np.arange(1, bins) / bins) if len(filled) else filled
        ranges = np.where(np.isnan(found), bins, bin_codes(found, edges.tolist()))[values]
        return cls(numbers, ranges, values if 2 * len(found) < len(values) else None)

    def chances(self, member: Bools, learning: Ints) -> Floats:
        """For every row, the group's share among the `learning` rows with a like value."""
        chance = np.full(len(member), member[learning].mean())
        for codes in (self.ranges, self.values):
            if codes is not None:
                slots, seen = int(codes.max()) + 1, codes[learning]
                hits, sizes = (
                    np.bincount(seen, member[learning], slots),
                    np.bincount(seen, None, slots),
                )
                chance = (hits[codes] + PRIOR_PEOPLE * chance) / (sizes[codes] + PRIOR_PEOPLE)
        return chance

    def for_trees(self, member: Bools, learning: Ints, chance: Floats) -> list[Floats]:
        if self.values is None or self.values.max() < MANY_VALUES:
            return [chance if self.numbers is None else self.numbers]
        # With many values, a row's own group would leak into its rate: use the other folds'.
        crossed = chance.copy()
        folds = np.arange(len(learning)) % 3
        for fold in range(3):
            own = learning[folds == fold]
            crossed[own] = self.chances(member, learning[folds != fold])[own]
        return [crossed] if self.numbers is None else [crossed, self.numbers]


def together(columns: list[Floats], member: Bools, learning: Ints, held: Ints, seed: int) -> Floats:
    """Boosted trees on all features, which also find what only a combination gives away."""
    matrix = np.column_stack([np.nan_to_num(column, nan=-1e30) for column in columns])
    sides = (learning[member[learning] == side][:BOOSTED_PER_SIDE] for side in (True, False))
    rows = np.concatenate(list(sides))
    trees = HistGradientBoostingClassifier(
        learning_rate=0.3,
        max_iter=15,
        max_leaf_nodes=int(np.clip(len(rows) // 100, 4, 16)),
        min_samples_leaf=10,
        max_bins=63,
        l2_regularization=1,
        early_stopping=False,
        random_state=seed,
    )
    return np.asarray(trees.fit(matrix[rows], member[rows]).decision_function(matrix[held]))
