"""Refits a logistic regression in a few passes, by starting from a nearby fit and its curvature."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit

from evenhand.core.arrays import Floats


class NearbyLogistic:
    """Minimises the loss of scikit-learn's `LogisticRegression` with an L2 penalty."""

    def __init__(self, fitted: Any, train: Floats, held_out: Floats, weight: Floats | None) -> None:
        self.train, self.held_out = _with_intercept(train), _with_intercept(held_out)
        self.start = np.append(fitted.coef_, fitted.intercept_)
        self.penalty = np.append(np.full(train.shape[1], 1 / fitted.C), 0)
        chance = expit(self.train @ self.start)
        curvature = chance * (1 - chance) * (1 if weight is None else weight)
        hessian = (self.train.T @ self.train.multiply(curvature[:, None])).toarray()
        # In these coordinates the loss is nearly a round bowl, so L-BFGS needs few steps.
        root = cholesky(hessian + np.diag(self.penalty + 1e-6))
        self.whitening = solve_triangular(root, np.eye(len(root)))

    def scores(self, positive: Floats, total: Floats, spread: Floats) -> Floats | None:
        """The held-out scores, given each training row's weight in all and as a positive.

        `spread` is what each column would be divided by. None if the fit does not converge.
        """
        penalty = self.penalty * np.append(spread, 1) ** 2

        def loss(step: Floats) -> tuple[float, Floats]:
            weights = self.start + self.whitening @ step
            margin = self.train @ weights
            small = np.exp(-np.abs(margin))
            value = total @ (np.maximum(margin, 0) + np.log1p(small)) - positive @ margin
            error = total * np.where(margin > 0, 1, small) / (1 + small) - positive
            slope = error @ self.train + penalty * weights
            return value + penalty @ weights**2 / 2, slope @ self.whitening

        # A unit of these coordinates is one standard error of the coefficients.
        options = {"gtol": 1e-4, "ftol": 0, "maxcor": 30, "maxiter": 200}
        found = minimize(loss, 0 * self.start, jac=True, method="L-BFGS-B", options=options)
        if not np.abs(found.jac).max() < 1e-3:
            return None
        scores: Floats = expit(self.held_out @ (self.start + self.whitening @ found.x))
        return scores


def _with_intercept(matrix: Floats) -> Any:
    return sparse.hstack([sparse.coo_array(matrix), np.ones((len(matrix), 1))], format="csr")
