"""Counts every candidate slice at once: one `bincount` for each combination of columns."""

from dataclasses import dataclass
from itertools import combinations
from math import comb, prod

import numpy as np

from evenhand.analyses.slices.dimensions import Condition, Dimension, Slice
from evenhand.core.arrays import Floats, Ints

MAX_CANDIDATES = 12_000_000
MAX_CUBE = 50_000


@dataclass(frozen=True)
class _Axis:
    """A dimension cut only where one of its options starts or ends."""

    lookup: Ints | None
    cells: int
    spread: Floats | None
    """Options × cells, for ranges; a category's option is its cell."""

    @classmethod
    def of(cls, dimension: Dimension) -> "_Axis":
        if dimension.edges is None:
            return cls(None, dimension.size, None)
        low, high = np.array(dimension.options).T
        starts = np.unique(np.concatenate([[0], low, high + 1]))
        starts = starts[starts < dimension.size]
        lookup = (starts.searchsorted(np.arange(dimension.size), "right") - 1).astype(np.uint8)
        covers = (low[:, None] <= starts) & (starts <= high[:, None])
        return cls(lookup, len(starts), covers.astype(np.float64))


class Lattice:
    """Every combination of options on up to `depth` dimensions, as places in one flat array."""

    def __init__(self, dimensions: list[Dimension], depth: int) -> None:
        self.dimensions, self.axes = dimensions, [_Axis.of(d) for d in dimensions]
        depths = range(1, depth + 1)
        budget = min(MAX_CUBE, MAX_CANDIDATES // sum(comb(len(dimensions), d) for d in depths))
        self.cubes = [c for d in depths for c in combinations(range(len(dimensions)), d)]
        self.shapes = [self._shape(cube, budget) for cube in self.cubes]
        sizes = [prod(shape) for shape in self.shapes]
        self.starts = np.append(0, np.cumsum(sizes))
        self.depth = np.repeat(np.array([len(cube) for cube in self.cubes], np.uint8), sizes)

    def _shape(self, cube: tuple[int, ...], budget: int) -> list[int]:
        """Where options multiply past the budget, each dimension's first ones are kept."""
        shape = [len(self.dimensions[index].options) for index in cube]
        while len(cube) > 1 and prod(shape) > budget:
            shape[shape.index(max(shape))] = max(shape) * 9 // 10
        return shape

    def slice_at(self, place: int) -> Slice:
        index = int(self.starts.searchsorted(place, "right")) - 1
        options = np.unravel_index(place - self.starts[index], self.shapes[index])
        return tuple(
            Condition(dimension, *self.dimensions[dimension].options[option])
            for dimension, option in zip(self.cubes[index], options, strict=True)
        )

    def totals(self, codes: list[Ints], mass: Floats) -> Floats:
        """Each candidate's sum of `mass`."""
        rows = np.flatnonzero(mass)
        weights = None if (mass[rows] == 1).all() else mass[rows]
        columns = [
            column[rows] if axis.lookup is None else axis.lookup[column[rows]]
            for column, axis in zip(codes, self.axes, strict=True)
        ]
        totals, keys = np.empty(self.starts[-1]), np.empty(len(rows), dtype=np.intp)
        stem, stem_of = np.zeros(len(rows), dtype=np.intp), None
        for cube, shape, start in zip(self.cubes, self.shapes, self.starts.tolist(), strict=False):
            axes = [self.axes[index] for index in cube]
            cells = [
                n + 1 if a.spread is None else a.cells for a, n in zip(axes, shape, strict=True)
            ]
            parts = [
                columns[index] if n == axis.cells else np.minimum(columns[index], n - 1)
                for index, axis, n in zip(cube, axes, cells, strict=True)
            ]
            # Neighbouring cubes differ only in their last column, so the rest of the key is kept.
            if stem_of != (cube[:-1], cells[:-1]):
                stem_of, stride = (cube[:-1], cells[:-1]), 1
                stem[:] = 0
                for part, n in zip(parts[:-1], cells[:-1], strict=True):
                    stem += part * np.intp(stride)
                    stride *= n
            np.multiply(parts[-1], np.intp(stride), out=keys)
            keys += stem
            counts = np.bincount(keys, weights, prod(cells)).reshape(cells, order="F")
            totals[start : start + prod(shape)] = _by_option(counts, axes, shape).ravel()
        return totals


def _by_option(counts: Floats | Ints, axes: list[_Axis], shape: list[int]) -> Floats | Ints:
    counts = counts[tuple(slice(-1 if axis.spread is None else None) for axis in axes)]
    for place, axis in enumerate(axes):
        if axis.spread is not None:
            spread = axis.spread[: shape[place]]
            counts = (counts.swapaxes(place, -1) @ spread.T).swapaxes(place, -1)
    return counts
