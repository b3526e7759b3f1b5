"""Counts a large table's scores in narrow steps, which is several times quicker than sorting them.

Everyone is counted, so nothing depends on chance or on the order of the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import ceil, floor, log10
from weakref import finalize

import numpy as np

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.attribute import Attribute
from evenhand.core.population import Population
from evenhand.core.ranked import Ranked, Run, rank

MANY_PEOPLE = 200_000
STEPS = 1_000
"""A step holds about one in this many people at most, and spans as small a part of the range."""
CELLS_PER_STEP = 100
MOST_DOUBT = 0.005
"""The most that the order within steps may be able to move an AUC. Past it, scores are sorted."""
STEPS_NOTE = (
    f"With over {MANY_PEOPLE:,} people, everyone is counted but scores that are all but equal are "
    f"taken as tied, which moves no AUC by more than {MOST_DOUBT}."
)
_CHUNK = 2**17
_known: dict[int, "Steps | None"] = {}


@dataclass(frozen=True)
class Steps:
    score: Floats
    """Rising: the mean score in each step."""
    people: Floats
    mixed: Bools
    """Whether a step holds different scores."""
    keys: Ints
    """For each row, three times its step plus its outcome. A last step takes the blank scores."""
    counted: dict[tuple[str, int], Floats] = field(default_factory=dict)

    def count(self, attribute: Attribute, groups: list[int], count: Floats | None) -> list[Floats]:
        """Each group's people, as outcomes × steps."""
        if new := [code for code in groups if (attribute.name, code) not in self.counted]:
            width = 3 * (len(self.score) + 1)
            start = np.full(len(attribute.levels), len(new) * width)
            start[new] = np.arange(len(new)) * width
            totals = np.zeros((len(new) + 1) * width)
            for rows, repeats in _chunks(len(self.keys), count):
                keys = start.take(attribute.codes[rows])
                keys += self.keys[rows]
                totals += np.bincount(keys, repeats, len(totals))
            for code, table in zip(new, totals.reshape(len(new) + 1, -1, 3), strict=False):
                self.counted[attribute.name, code] = table[:-1].T
        return [self.counted[attribute.name, code] for code in groups]

    def ranked(self, people: Floats) -> Ranked | None:
        """None for a group whose scores are too crowded for these steps."""
        if _doubt(people[0], people[1], self.mixed) > MOST_DOUBT:
            return None
        if _doubt(everyone := people.sum(axis=0), everyone, self.mixed) > 4 * MOST_DOUBT:
            return None
        return Ranked(*(Run(self.score[held > 0], None, held[held > 0]) for held in people))


def rank_quickly(population: Population, attribute: Attribute, groups: list[int]) -> list[Ranked]:
    """As `rank`, by steps wherever they are as good."""
    if (steps := steps_of(population)) is None:
        return rank(population, attribute, groups)
    stepped = list(map(steps.ranked, steps.count(attribute, groups, population.count)))
    crowded = [code for code, group in zip(groups, stepped, strict=True) if group is None]
    exact = iter(rank(population, attribute, crowded) if crowded else [])
    return [group or next(exact) for group in stepped]


def steps_of(population: Population) -> Steps | None:
    """None for a small table, and where intervals need each row's weight or person."""
    if population.people <= MANY_PEOPLE:
        return None
    if population.weight is not None or population.person is not None:
        return None
    if (key := id(population)) not in _known:  # Several analyses ask for the same steps.
        _known[key] = _steps(population)
        finalize(population, _known.pop, key, None)
    return _known[key]


def _steps(population: Population) -> Steps | None:
    score, label = population.score, population.label
    assert score is not None
    low, high = float(np.fmin.reduce(score)), float(np.fmax.reduce(score))
    if not 1e-3 * max(abs(low), abs(high), 1e-200) < high - low < np.inf:
        return None
    # Cells are decimal, so that a round threshold falls between two steps.
    scale = 10.0 ** floor(log10(STEPS * CELLS_PER_STEP / (high - low)))
    first = (floor(low * scale / CELLS_PER_STEP) - 1) * CELLS_PER_STEP
    blank = ceil(high * scale) - first + 1
    cells = np.empty(len(score), dtype=np.int32)
    people, least, most = np.zeros(blank + 1), *np.full((2, blank + 1), [[np.inf], [-np.inf]])
    for rows, repeats in _chunks(len(score), population.count):
        place = score[rows] * scale
        place -= first - 1e-7  # 0.29 × 100 falls just short of 29.
        cells[rows] = cell = np.fmin(place, blank, out=place).astype(np.intp)
        people += np.bincount(cell, repeats, blank + 1)
        with np.errstate(invalid="ignore"):
            np.minimum.at(least, cell, score[rows])
            np.maximum.at(most, cell, score[rows])
    used = np.flatnonzero(people[:-1])
    people, least, most = people[used], least[used], most[used]
    opens = _opens_a_step(used, people)
    starts = np.flatnonzero(opens)
    sizes = np.add.reduceat(people, starts)
    bottom, top = least[starts], np.maximum.reduceat(most, starts)
    if _doubt(sizes, sizes, bottom < top) > MOST_DOUBT:
        return None
    lookup = np.full(blank + 1, 3 * len(starts), dtype=np.uint16)
    lookup[used] = 3 * (np.cumsum(opens) - 1)
    keys = np.concatenate([lookup.take(cells[rows]) for rows, _ in _chunks(len(cells), None)])
    keys += np.uint8(2) if label is None else np.minimum(label.astype(np.uint8), np.uint8(2))
    mean = np.add.reduceat(people * (least + most) / 2, starts) / sizes
    return Steps(mean.clip(bottom, top), sizes, bottom < top, keys)


def _opens_a_step(cells: Ints, people: Floats) -> Bools:
    """For each cell that is in use. A crowded cell is a step by itself."""
    if len(cells) <= 2 * STEPS:
        return np.ones(len(cells), dtype=bool)
    reached = np.cumsum(people) * STEPS // people.sum()
    crowded = people * STEPS >= people.sum()
    changes = (np.diff(reached) > 0) | (np.diff(cells // CELLS_PER_STEP) > 0) | crowded[:-1]
    return np.append(True, changes)


def _doubt(one: Floats, other: Floats, mixed: Bools) -> float:
    """Half the share of pairs whose order is not known: they are counted as half right."""
    return float(one[mixed] @ other[mixed] / max(2 * one.sum() * other.sum(), 1))


def _chunks(size: int, count: Floats | None) -> Iterator[tuple[slice, Floats | None]]:
    """Small enough to stay in the processor's cache."""
    for start in range(0, size, _CHUNK):
        rows = slice(start, start + _CHUNK)
        yield rows, None if count is None else count[rows]
