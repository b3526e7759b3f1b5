"""One group's AUC, Brier score and calibration, with intervals."""

from dataclasses import dataclass
from math import nan, pi, sqrt
from typing import Self

import numpy as np

from evenhand.core.arrays import Floats, Ints, divide
from evenhand.core.intervals import Z95
from evenhand.core.population import Population
from evenhand.core.ranked import Ranked, Run

FEW_ROWS = 30


@dataclass(frozen=True)
class Bands:
    """Sums for each outcome (negative, positive, not known) × band."""

    people: Floats
    mass: Floats
    squares: Floats
    score: Floats

    @classmethod
    def of(cls, group: Ranked, edges: Floats, population: Population) -> Self:
        sums = np.array([_band_sums(run, edges, population) for run in group.runs])
        return cls(*sums.transpose(1, 0, 2))

    @property
    def labelled(self) -> Floats:
        return np.asarray(self.mass[0] + self.mass[1])

    @property
    def outcome_rate(self) -> Floats:
        return divide(self.mass[1], self.labelled)

    @property
    def predicted(self) -> Floats:
        return divide(self.score[0] + self.score[1], self.labelled)

    def effective(self, worth: float) -> Floats:
        """Kish's sizes, cut so that together they are worth no more than the whole group."""
        sizes = self.labelled**2 / np.maximum(self.squares[0] + self.squares[1], 1e-300)
        return np.asarray(sizes * min(1, worth / max(sizes.sum(), 1e-300)))


def _band_sums(run: Run, edges: Floats, population: Population) -> list[Floats]:
    places: Ints = np.concatenate([[0], run.score.searchsorted(edges), [len(run.score)]])
    rows = (places[1:] - places[:-1]).astype(np.float64)

    def sums(values: Floats) -> Floats:
        totals = np.zeros(len(rows))
        if len(values):
            totals[rows > 0] = np.add.reduceat(values, places[:-1][rows > 0])
        return totals

    if run.mass is None:
        return [rows, rows, rows, sums(run.score)]
    if run.rows is None:
        return [*[sums(run.mass)] * 3, sums(run.mass * run.score)]
    count, weight = population.count, population.weight
    people = rows if count is None else sums(count[run.rows])
    squares = people if weight is None else sums(run.mass * weight[run.rows])
    return [people, sums(run.mass), squares, sums(run.mass * run.score)]


def brier(group: Ranked, size: float, population: Population) -> tuple[float, float]:
    """The mean squared distance from score to outcome, and Wilson's size for it."""
    negative, positive = group.negative.score**2, (1 - group.positive.score) ** 2
    total = group.negative.total + group.positive.total
    value = (group.negative.sum(negative) + group.positive.sum(positive)) / total
    variance = group.variance(negative - value, positive - value, population) / total**2
    if size < FEW_ROWS or not variance > 1e-20:
        return value, size
    return value, value * (1 - value) / variance


def calibration_error(bands: Bands, effective: Floats) -> tuple[float, float, float]:
    """The mean distance between a band's outcome rate and its mean score, with an interval.

    Noise alone gives a distance above zero, so the lower end takes off all that noise could add.
    """
    filled = effective > 0
    if not filled.any():
        return nan, nan, nan
    share, size = bands.labelled[filled] / bands.labelled.sum(), effective[filled]
    rate = bands.outcome_rate[filled]
    value = float(share @ np.abs(rate - bands.predicted[filled]))
    steadied = (rate * size + 2) / (size + 4)
    noise = share * np.sqrt(steadied * (1 - steadied) / size)
    half = Z95 * sqrt(noise @ noise)
    return value, max(value - sqrt(2 / pi) * noise.sum() - half, 0), min(value + half, 1)
