"""Proposes slices from one half of the rows. Each must explain what the earlier ones leave."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np

from evenhand.analyses.slices.dimensions import Condition, Slice, members
from evenhand.analyses.slices.lattice import Lattice
from evenhand.core.arrays import Floats, Ints

MAX_PROPOSALS, MAX_LONG_SHOTS = 10, 2
LEAST_EVIDENCE = 6.0
CONDITION_COST = 3.0
"""Evidence is a squared standard score; a longer description must earn this much more."""
NEEDED_Z = 2.5
"""A condition stays only if the people whom it shuts out differ from the slice by this much."""


@dataclass(frozen=True)
class Proposal:
    conditions: Slice
    sign: int
    """1 when its rate is above the rest's, and -1 when below."""


class Search:
    """`hit` and `mass` are for the rows under a metric's line; `worse` is a sign, or 0 for both."""

    def __init__(
        self,
        lattice: Lattice,
        codes: list[Ints],
        hit: Floats,
        mass: Floats,
        worse: int,
        least: float,
    ) -> None:
        self.lattice, self.codes, self.mass = lattice, codes, mass
        self.worse, self.least = worse, least
        self.hit, self.total = hit, float(mass.sum())
        self.rate = float(hit @ mass) / self.total
        self.residual = (hit - self.rate) * mass

    def proposals(self) -> list[Proposal]:
        if not 1e-12 < self.rate < 1 - 1e-12:
            return []
        hits = self.lattice.totals(self.codes, self.mass * self.hit)
        sizes = hits + self.lattice.totals(self.codes, self.mass * (1 - self.hit))
        places = np.flatnonzero((sizes >= self.least) & (sizes <= self.total - self.least))
        sizes, cost = sizes[places], CONDITION_COST * (self.lattice.depth[places] - 1)
        excess = hits[places] - self.rate * sizes
        found: list[Proposal] = []
        long_shots = 0
        while len(places):
            evidence = self._evidence(excess, sizes)
            best = int((evidence - cost).argmax())
            if evidence[best] < LEAST_EVIDENCE:
                break
            sign = 1 if excess[best] > 0 else -1
            conditions = self.lattice.slice_at(int(places[best]))
            found.append(Proposal(self._loosened(self._sharpened(conditions, sign), sign), sign))
            # The best of this many pure-noise candidates would look about as good.
            long_shots += bool(evidence[best] < 2 * log(len(places)) + 4)
            if long_shots == MAX_LONG_SHOTS or len(found) == MAX_PROPOSALS:
                break
            inside = self.mass * members(found[-1].conditions, self.codes)
            share = float(inside.sum()) / self.total
            lift = float(self.residual[inside > 0].sum()) / (self.total * share * (1 - share))
            self.residual -= lift * (inside - share * self.mass)
            excess -= lift * (self.lattice.totals(self.codes, inside)[places] - share * sizes)
            cost[best] = np.inf
        return list(dict.fromkeys(found))

    def _evidence(self, excess: Floats, sizes: Floats) -> Floats:
        """Close to a likelihood ratio's, so that a few rare hits are not taken for strong proof."""
        rate, pairs = self.rate, sizes * (1 - sizes / self.total)
        between = np.clip(rate + excess / sizes / 3, rate / 2, (1 + rate) / 2)
        evidence = excess**2 / (pairs * between * (1 - between))
        if self.worse:
            return np.where(self.worse * excess > 0, evidence, 0)
        # A slice and its mirror image tie: prefer the one that is selected less.
        return np.where(excess > 0, 0.95 * evidence, evidence)

    def _sharpened(self, conditions: Slice, sign: int) -> Slice:
        """Moves each range's ends from the coarse cuts to the best of the fine ones."""
        current = list(conditions)
        for place in [*range(len(current))] * 2:
            index = current[place].dimension
            dimension = self.lattice.dimensions[index]
            if not dimension.is_range(current[place]):
                continue
            rows = members((*current[:place], *current[place + 1 :]), self.codes)
            excess, sizes = (
                np.append(
                    0, np.bincount(self.codes[index][rows], part[rows], dimension.size).cumsum()
                )
                for part in (self.residual, self.mass)
            )
            low, high = np.triu_indices(dimension.top + 1)
            excess, sizes = excess[high + 1] - excess[low], sizes[high + 1] - sizes[low]
            fit = (sizes >= self.least) & (sizes <= self.total - self.least) & (sign * excess > 0)
            if fit.any():
                low, high = low[fit], high[fit]
                ends = (low > 0) * 1.0 + (high < dimension.top)
                best = (self._evidence(excess[fit], sizes[fit]) - CONDITION_COST * ends).argmax()
                current[place] = Condition(index, int(low[best]), int(high[best]))
        return tuple(current)

    def _loosened(self, conditions: Slice, sign: int) -> Slice:
        """Drops each condition, or end of a range, that only trims the slice at random."""
        while options := self._looser(conditions):
            needs = [self._need(conditions, looser, sign) for looser in options]
            if min(needs) >= NEEDED_Z:
                break
            conditions = options[needs.index(min(needs))]
        return conditions

    def _looser(self, conditions: Slice) -> list[Slice]:
        found: list[Slice] = []
        for place, condition in enumerate(conditions):
            before, after = conditions[:place], conditions[place + 1 :]
            dimension = self.lattice.dimensions[condition.dimension]
            if before or after:
                found.append((*before, *after))
            if (
                dimension.is_range(condition)
                and 0 < condition.low <= condition.high < dimension.top
            ):
                wider = condition._replace(low=0), condition._replace(high=dimension.top)
                found += [(*before, end, *after) for end in wider]
        return found

    def _need(self, conditions: Slice, looser: Slice, sign: int) -> float:
        inside, wider = members(conditions, self.codes), members(looser, self.codes)
        added = wider & ~inside
        size, other = float(self.mass @ inside), float(self.mass @ added)
        if not other:
            return -np.inf
        if size + other > self.total - self.least:
            return np.inf
        rate = float(self.mass[wider] @ self.hit[wider] + 1) / (size + other + 2)
        gap = float(self.residual @ inside) / size - float(self.residual @ added) / other
        return sign * gap / sqrt(rate * (1 - rate) * (1 / size + 1 / other))
