"""Deals the rows into a half for finding slices and a half for confirming them."""

from dataclasses import dataclass, replace

import numpy as np

from evenhand.core.arrays import Ints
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
    """A person's rows stay together, and a counted row gives people to each half."""
    population, random = rows.population, np.random.default_rng([seed, 6])
    order = _by_content(rows)
    if population.person is not None:
        first = (random.random(int(population.person.max()) + 1) < 0.5)[population.person[order]]
    elif population.count is None:
        first = random.random(len(order)) < 0.5
    else:
        dealt = np.empty(len(order))
        dealt[order] = random.binomial(population.count[order].astype(np.int64), 0.5)
        one, other = (
            replace(rows, population=replace(population, count=count)).take(order[count[order] > 0])
            for count in (dealt, population.count - dealt)
        )
        return one, other
    return rows.take(order[first]), rows.take(order[~first])


def _by_content(rows: Rows) -> Ints:
    """An order that the table's own cannot change: rows that tie are alike in all that is used."""
    population = rows.population
    key = np.zeros(len(population), dtype=np.uint64)
    own = population.decision, population.label, population.count, population.weight
    for column in [*rows.codes, *own]:
        if column is not None:
            key += column.view(f"u{column.itemsize}")
            key *= _MIXER
            if column.itemsize == 8:  # A float's high bits would otherwise stay among themselves.
                key ^= key >> np.uint64(32)
    return np.argsort(key)
