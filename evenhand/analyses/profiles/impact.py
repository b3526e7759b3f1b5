"""Each group's rate of the favourable decision, against one group's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, divide
from evenhand.core.intervals import fisher
from evenhand.core.metrics import RATES
from evenhand.core.rates import Rates
from evenhand.core.verdict import under_ratio

FOUR_FIFTHS = 0.8


@dataclass(frozen=True)
class Impact:
    rates: Rates
    selected: Floats
    """Real rows with the favourable decision, never weights."""
    rate: Floats
    included: Bools
    """The groups that get a ratio."""
    base: int | None
    """The group that the others are divided by."""

    @classmethod
    def of(cls, rates: Rates, included: Bools, flipped: bool, bases: Bools | None = None) -> Self:
        """`flipped`: not being selected is the favourable decision.

        The base is the highest of `bases`, or of `included`; of equals, the largest.
        """
        estimate = rates.metrics["selection_rate"]
        hits = estimate.numerator
        selected = rates.outcomes[:, list(RATES["selection_rate"].numerator)].sum(axis=1)
        if flipped:
            hits, selected = estimate.denominator - hits, rates.size - selected
        rate = divide(hits, estimate.denominator)
        included = included & rates.known & ~np.isnan(rate)
        choices = np.flatnonzero(included if bases is None else included & bases)
        base = max(choices.tolist(), key=lambda i: (rate[i], rates.size[i]), default=None)
        return cls(rates, selected, rate, included, base)

    @property
    def effective(self) -> Floats:
        return self.rates.metrics["selection_rate"].effective

    @property
    def others(self) -> Bools:
        """The groups that are compared with the base."""
        if self.base is None:
            return np.zeros_like(self.included)
        return self.included & np.not_equal(np.arange(len(self.rate)), self.base)

    def of_base(self, values: Floats) -> float:
        return np.nan if self.base is None else float(values[self.base])

    @property
    def ratio(self) -> Floats:
        return np.where(self.included, divide(self.rate, self.of_base(self.rate)), np.nan)

    def under(self, limit: float) -> Bools:
        return self.others & under_ratio(self.of_base(self.rate), self.rate, limit)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "attribute": self.rates.attribute,
                "group": self.rates.levels,
                "size": self.rates.size,
                "selected": self.selected,
                "rate": self.rate,
                "impact_ratio": self.ratio,
                "compared_with": None if self.base is None else self.rates.levels[self.base],
            }
        )

    def tested(self, limit: float) -> pd.DataFrame:
        """The table, with each group's tests against the base and its shortfall."""
        size, rate, rows = self.effective, self.rate, self.rates.size.astype(np.float64)
        base_size, base_rate, base_rows = (self.of_base(values) for values in (size, rate, rows))
        pooled = divide(rate * size + base_rate * base_size, size + base_size)
        error = np.sqrt(pooled * (1 - pooled) * (divide(1, size) + divide(1, base_size)))
        exact = np.full(len(rate), np.nan)
        for i in np.flatnonzero(self.others):
            exact[i] = fisher(rate[i] * size[i], size[i], base_rate * base_size, base_size)
        behind = np.maximum(base_rate - rate, 0) * rows
        figures = {
            "z": divide(rate - base_rate, error),
            "p_value": exact,
            "shortfall": behind * base_rows / (rows + base_rows),
            "shortfall_to_match": behind,
        }
        table = self.table().assign(
            **{k: np.where(self.others, v, np.nan) for k, v in figures.items()}
        )
        judged = self.others & ~np.isnan(self.ratio)
        table["under_limit"] = np.where(judged, self.under(limit), np.array(None))
        table["reading"] = self._readings(limit)
        return table

    def _readings(self, limit: float) -> list[str]:
        cases = {
            "unknown group": ~self.rates.known,
            "not compared": ~self.included | (self.base is None),
            "the base": ~self.others,
            "no ratio": np.isnan(self.ratio),
            f"under {limit:g}": self.under(limit),
        }
        readings: list[str] = np.select([*cases.values()], [*cases], f"{limit:g} or more").tolist()
        return readings
