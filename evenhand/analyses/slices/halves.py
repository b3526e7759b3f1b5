"""Deals the rows into a half for finding slices and a half for confirming them."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.arrays import Floats, Ints
from evenhand.core.population import Population

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Rows:
    population: Population
    codes: list[Ints]
    """For each searched column."""

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.population.take(rows), [column[rows] for column in self.codes])


def halves(rows: Rows, seed: int) -> tuple[Rows, Rows]:
    """A person's rows stay together. Counted rows are dealt just as repeated ones are."""
    population, random = rows.population, np.random.default_rng([seed, 6])
    key = _content(rows)
    order = np.argsort(key)
    if population.person is not None:
        first = (random.random(int(population.person.max()) + 1) < 0.5)[population.person[order]]
        return rows.take(order[first]), rows.take(order[~first])
    count = np.ones(len(order)) if population.count is None else population.count[order]
    order, count = order[count > 0], count[count > 0]
    key, before = key[order], np.cumsum(count) - count
    opens = np.append(True, key[1:] != key[:-1])
    # Of each run of like people, a drawn number go to the first half.
    alike = np.add.reduceat(count, np.flatnonzero(opens)).astype(np.int64)
    until = before[opens] + random.binomial(alike, 0.5)
    dealt = (until[np.cumsum(opens) - 1] - before).clip(0, count)

    def half(people: Floats) -> Rows:
        part = rows.take(order[people > 0])
        if population.count is None:
            return part
        return replace(part, population=replace(part.population, count=people[people > 0]))

    return half(dealt), half(count - dealt)


def _content(rows: Rows) -> Ints:
    """A key that is equal for rows that are alike in all that is used."""
    population = rows.population
    key = np.zeros(len(population), dtype=np.uint64)
    for column in [*rows.codes, population.decision, population.label, population.weight]:
        if column is not None:
            key += column.view(f"u{column.itemsize}")
            key *= _MIXER
            if column.itemsize == 8:  # A float's high bits would otherwise stay among themselves.
                key ^= key >> np.uint64(32)
    return key
