"""Least squares from noisy sums of products. docs/privacy.md derives the sensitivity."""

from dataclasses import dataclass

import numpy as np

from evenhand.core.arrays import Floats, Ints
from evenhand.errors import InputError
from evenhand.models.private_noise import with_laplace

GRID = 2**15
"""Values are rounded to whole multiples of 1/GRID, so that their sums have no rounding error."""
TARGET_WEIGHT = 2
"""Noise in the target's sums harms the fit most, so they get a larger share of the budget."""
MAX_ROWS = 2**31
_EXACT_ROWS = 2**16


def sensitivity(reach: int) -> int:
    """The most that one row adds to the absolute values of `Sums.values`, in all."""
    return (reach * (reach + 1) // 2 + TARGET_WEIGHT * reach) * GRID**2


@dataclass(frozen=True)
class Sums:
    """All that least squares needs of a table. Not private until `private_fit` adds noise."""

    values: Ints
    """The upper triangle of ZᵀZ, then Zᵀy."""
    width: int

    @classmethod
    def of(cls, design: Floats, target: Floats, count: Floats | None = None) -> "Sums":
        """`design` and `target` lie within −1 and 1. `count` holds whole repeats."""
        if (len(design) if count is None else count.sum()) >= MAX_ROWS:
            raise InputError(f"a private linear model takes fewer than {MAX_ROWS:,} rows")
        width = design.shape[1]
        total = np.zeros((width + 1, width + 1), dtype=np.int64)
        for start in range(0, len(design), _EXACT_ROWS):
            rows = slice(start, start + _EXACT_ROWS)
            part = np.rint(np.column_stack([design[rows], TARGET_WEIGHT * target[rows]]) * GRID)
            if count is None:  # Whole numbers under 2**53, which floats add exactly and quickly.
                total += (part.T @ part).astype(np.int64)
            else:
                whole = part.astype(np.int64)
                total += (whole.T * count[rows].astype(np.int64)) @ whole
        return cls(np.append(total[np.triu_indices(width)], total[:width, width]), width)

    def plain_fit(self) -> Floats:
        return _solve(self.values.astype(np.float64), self.width, 0)

    def private_fit(self, reach: int, epsilon: float) -> Floats:
        bound = sensitivity(reach)
        return _solve(with_laplace(self.values, bound, epsilon), self.width, bound / epsilon)


def _solve(released: Floats, width: int, scale: float) -> Floats:
    """Least squares, damped in the directions where the sums are no larger than their noise."""
    gram = np.zeros((width, width))
    gram[np.triu_indices(width)] = released[:-width]
    sizes, directions = np.linalg.eigh(gram, UPLO="U")
    real = sizes > max(sizes[-1], 0) * 1e-12
    sizes, directions = sizes[real], directions[:, real]
    along = directions.T @ released[-width:] / TARGET_WEIGHT
    weights: Floats = directions @ (along * sizes / (sizes**2 + 2 * width * scale**2))
    return weights
