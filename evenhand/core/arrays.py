"""Array types, and division that leaves an empty denominator undefined."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def divide(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, with NaN where the denominator is zero."""
    below = np.asarray(denominator, dtype=np.float64)
    if np.count_nonzero(below) < below.size:
        below = np.where(below == 0, np.nan, below)
    return np.asarray(np.asarray(numerator) / below)
