"""The cheapest random mixture of ways to decide that meets a goal: a linear programme."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from evenhand.core.arrays import Floats
from evenhand.mitigations.curves import NEGATIVE, POSITIVE, Curve
from evenhand.mitigations.goal import PREDICTIVE_PARITY, Goal

# Precision is defined only for a group with someone selected, so each must have this share.
LEAST_SELECTED = 0.02
NEGLIGIBLE = 1e-9
PRECISION_STEPS = 12


def cheapest_mixture(
    curves: Sequence[Curve], goal: Goal, room: float | None, together: bool = False
) -> list[Floats] | None:
    """Each group's share for each of its ways, or None when no mixture meets the goal.

    `room` is the weight that may be selected. With `together`, all groups use one mixture.
    """
    programme = _Programme(curves, goal, room, together)
    solved = (
        programme.for_precision() if goal.constraint == PREDICTIVE_PARITY else programme.solve()
    )
    if solved is None:
        return None
    shares = np.where(solved[1] > NEGLIGIBLE, solved[1], 0)
    if together:
        return [shares] * len(curves)
    return np.split(shares, np.cumsum([len(curve.thresholds) for curve in curves])[:-1])


class _Programme:
    def __init__(
        self, curves: Sequence[Curve], goal: Goal, room: float | None, together: bool
    ) -> None:
        self.curves, self.goal, self.together = curves, goal, together
        everyone = sum(curve.totals.sum() for curve in curves)
        self.cost = self.by_group([curve.cost(goal) / everyone for curve in curves]).sum(axis=0)
        ones = self.by_group([np.ones(len(curve.thresholds)) for curve in curves])
        self.wholes = ones[:1] if together else ones
        self.capacity = []
        if room is not None:
            selected = self.by_group([curve.selected / everyone for curve in curves]).sum(axis=0)
            self.capacity = [(sparse.csr_array(selected[None]), np.array([room / everyone]))]

    def by_group(self, values: Sequence[Floats]) -> sparse.csr_array:
        """A row for each group, with its values under its own unknowns."""
        if self.together:
            return sparse.csr_array(np.array(values))
        starts = np.cumsum([0, *map(len, values)])
        return sparse.csr_array((np.concatenate(values), np.arange(starts[-1]), starts))

    def solve(self) -> tuple[float, Floats] | None:
        """Two further unknowns a metric are the bottom and the top of its band."""
        groups, ends = len(self.curves), np.eye(2 * len(self.goal.bands))
        rows, edges, limits = [], [], []
        for index, (metric, band) in enumerate(self.goal.bands.items()):
            bottom, top = ends[2 * index : 2 * index + 2]
            rates = self.by_group([curve.rate(metric) for curve in self.curves])
            rows += [-rates, rates, sparse.csr_array((2, len(self.cost)))]
            edges += [*[bottom] * groups, *[-top] * groups, top - bottom, band.ratio * top - bottom]
            limits += [*[0.0] * 2 * groups, band.gap, 0.0]
        for row, limit in self.capacity:
            rows.append(row)
            edges.append(np.zeros(len(ends)))
            limits.append(limit[0])
        matrix = sparse.hstack([sparse.vstack(rows), sparse.csr_array(np.array(edges))])
        return self.minimise(matrix, np.array(limits))

    def for_precision(self) -> tuple[float, Floats] | None:
        """Precision is a ratio, and linear only once its band is fixed: so try many bands."""
        band = self.goal.bands["precision"]
        known = [curve.taken[NEGATIVE] + curve.taken[POSITIVE] for curve in self.curves]
        selected = self.by_group([part / part[-1] for part in known])
        pairs = zip(self.curves, known, strict=True)
        right = self.by_group([curve.taken[POSITIVE] / part[-1] for curve, part in pairs])
        groups = len(self.curves)

        def within(bottom: float) -> tuple[float, Floats] | None:
            top = float(band.top(np.array(bottom)))
            parts = [
                (bottom * selected - right, np.zeros(groups)),
                (right - top * selected, np.zeros(groups)),
                (-selected, np.full(groups, -LEAST_SELECTED)),
                *self.capacity,
            ]
            rows, limits = zip(*parts, strict=True)
            return self.minimise(sparse.vstack(rows), np.concatenate(limits))

        precisions = [curve.rate("precision") for curve in self.curves]
        low = float(band.bottom(np.array([np.nanmin(rates) for rates in precisions])).max())
        high = min(np.nanmax(rates) for rates in precisions)
        best, centre = None, 0.0
        for _ in range(2 if low <= high else 0):
            for bottom in np.linspace(low, high, PRECISION_STEPS):
                if (found := within(bottom)) and (best is None or found[0] < best[0]):
                    best, centre = found, bottom
            step = (high - low) / PRECISION_STEPS
            low, high = (centre - step, centre + step) if best else (low + step / 2, high)
        return best

    def minimise(self, matrix: sparse.csr_array, limits: Floats) -> tuple[float, Floats] | None:
        further = matrix.shape[1] - len(self.cost)
        wholes = sparse.hstack([self.wholes, sparse.csr_array((self.wholes.shape[0], further))])
        cost = np.append(self.cost, np.zeros(further))
        ones = np.ones(wholes.shape[0])
        found = linprog(cost, matrix, limits, wholes, ones, options={"presolve": False})
        return (found.fun, found.x[: len(self.cost)]) if found.success else None
