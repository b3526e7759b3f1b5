"""Logistic regression on a randomly tilted loss. docs/privacy.md derives the guarantee."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from scipy.special import expit

from evenhand.core.arrays import Floats
from evenhand.models.private_noise import with_laplace

SOLVER_SHARE = 0.01
"""The share of ε that hides where exactly the solver stopped."""
SLACK = 1e-5
"""The gradient norm that the guarantee allows. The solver goes ten times lower, for rounding."""
LEAST_PENALTY = 1e-3
_MAX_STEPS = 500


def tilt_and_penalty(reach: int, epsilon: float) -> tuple[float, float]:
    """The part of ε for the tilt, and the penalty at which the curvature costs only the rest."""
    for_tilt = max(epsilon * 8 / 9, epsilon - (log(2) - 1 / 2))
    return for_tilt, max(reach / (2 * for_tilt), LEAST_PENALTY)


@dataclass(frozen=True)
class Loss:
    """The summed log loss of a table, whose `design` comes from a declared domain."""

    design: Floats
    label: Floats
    count: Floats | None = None

    def plain_fit(self) -> Floats:
        return self.minimum(LEAST_PENALTY, np.zeros(self.design.shape[1]))

    def private_fit(self, reach: int, epsilon: float, start: Floats | None = None) -> Floats:
        """The minimum is unique, so `start` changes only how long it takes to find."""
        width = self.design.shape[1]
        for_solver = SOLVER_SHARE * epsilon
        for_tilt, ridge = tilt_and_penalty(reach, epsilon - for_solver)
        weights = self.minimum(ridge, with_laplace(np.zeros(width), reach, for_tilt), start)
        return with_laplace(weights, 2 * sqrt(width) * SLACK / ridge, for_solver)

    def minimum(self, ridge: float, tilt: Floats, start: Floats | None = None) -> Floats:
        """Minimises loss + ridge·|w|²/2 + tilt·w by Newton's method."""
        count = 1.0 if self.count is None else self.count

        def slope(weights: Floats) -> tuple[Floats, Floats]:
            chance = expit(self.design @ weights)
            return ((chance - self.label) * count) @ self.design + ridge * weights + tilt, chance

        weights = np.zeros(len(tilt)) if start is None else start
        gradient, chance = slope(weights)
        size, before = float(np.linalg.norm(gradient)), 0.0
        for _ in range(_MAX_STEPS):
            if size <= SLACK / 10:
                return weights
            if size > before / 5:  # The curvature is the costly part: keep it while it serves.
                scaled = self.design * np.sqrt(chance * (1 - chance) * count)[:, None]
                inverse = np.linalg.inv(scaled.T @ scaled + ridge * np.eye(len(tilt)))
            step = inverse @ gradient
            # Halved until it no longer overshoots. Near the minimum, slopes can still be told
            # apart where losses cannot.
            for _ in range(60):
                ahead, chance = slope(weights - step)
                if ahead @ step >= 0 or np.linalg.norm(ahead) <= size / 2:
                    break
                step = step / 2
            weights, gradient = weights - step, ahead
            size, before = float(np.linalg.norm(gradient)), size
        raise ArithmeticError("the solver did not reach the precision that the guarantee needs")
