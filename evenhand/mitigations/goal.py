"""What a fix must achieve, and what its errors cost."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from evenhand.core.arrays import Floats
from evenhand.errors import InputError, suggest

TARGET_RATE = "target_rate"
PREDICTIVE_PARITY = "predictive_parity"
CONSTRAINTS = {
    "equalized_odds": ("recall", "false_positive_rate"),
    "demographic_parity": ("selection_rate",),
    "equal_opportunity": ("recall",),
    PREDICTIVE_PARITY: ("precision",),
    TARGET_RATE: ("selection_rate",),
}
"""The metrics that each constraint makes equal."""
PerMetric = float | Mapping[str, float | None] | None


class Unattainable(InputError):
    """No rule of this kind can meet the constraint on these rows."""


@dataclass(frozen=True)
class Band:
    """How far apart the groups' rates may lie."""

    gap: float = 1.0
    ratio: float = 0.0

    def top(self, lowest: Floats) -> Floats:
        """The highest rate that may stand beside each of these lowest rates."""
        return np.minimum(lowest + self.gap, lowest / self.ratio if self.ratio else np.inf)

    def bottom(self, highest: Floats) -> Floats:
        return np.maximum(highest - self.gap, highest * self.ratio)

    def excess(self, highest: Floats, lowest: Floats) -> Floats:
        """How far the lowest rate is under what is allowed. Negative within the band."""
        return self.bottom(highest) - lowest


@dataclass(frozen=True)
class Goal:
    constraint: str
    bands: dict[str, Band]
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    capacity: float | None = None
    """The largest share of everyone that may be selected."""

    def cost(self, false_positives: Floats, false_negatives: Floats) -> Floats:
        """Scaled so that equal costs count errors."""
        first, second = self.false_positive_cost, self.false_negative_cost
        return (first * false_positives + second * false_negatives) * 2 / (first + second)

    def narrowed(self, share: float) -> Self:
        """The goal with only this share of the room that it allows."""
        bands = {
            metric: Band(band.gap * share, band.ratio and 1 - (1 - band.ratio) * share)
            for metric, band in self.bands.items()
        }
        return replace(self, bands=bands)

    def parameters(self) -> dict[str, object]:
        """As the estimators take it."""
        return {
            "constraint": self.constraint,
            "tolerance": {metric: band.gap for metric, band in self.bands.items()},
            "min_ratio": {metric: band.ratio for metric, band in self.bands.items()},
            "costs": (self.false_positive_cost, self.false_negative_cost),
            "capacity": self.capacity,
        }


def make_goal(
    constraint: str,
    tolerance: PerMetric,
    min_ratio: PerMetric = None,
    costs: tuple[float, float] = (1.0, 1.0),
    capacity: float | None = None,
) -> Goal:
    if constraint not in CONSTRAINTS:
        near = suggest(str(constraint), CONSTRAINTS) or f": use one of {', '.join(CONSTRAINTS)}"
        raise InputError(f'unknown constraint "{constraint}"{near}')
    if min(costs) < 0 or not sum(costs) > 0:
        raise InputError("costs must be two numbers of 0 or more, not both 0")
    if capacity is not None and not 0 < capacity <= 1:
        raise InputError("capacity is a share of everyone: over 0, and at most 1")
    bands = {
        metric: Band(
            _share("tolerance", tolerance, metric, 1.0), _share("min_ratio", min_ratio, metric, 0.0)
        )
        for metric in CONSTRAINTS[constraint]
    }
    return Goal(constraint, bands, *costs, capacity)


def _share(name: str, given: PerMetric, metric: str, unlimited: float) -> float:
    value = given.get(metric) if isinstance(given, Mapping) else given
    if value is not None and not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1")
    return unlimited if value is None else float(value)


def constraint_words(constraint: str) -> str:
    return "the target rate" if constraint == TARGET_RATE else constraint.replace("_", " ")
