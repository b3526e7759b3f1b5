"""Effective sizes when one person has several rows."""

from dataclasses import replace

import numpy as np

from evenhand.core.arrays import Floats, Ints, divide
from evenhand.core.attribute import Attribute, combine
from evenhand.core.counts import outcome_codes
from evenhand.core.intervals import critical, student
from evenhand.core.metrics import MEAN_SCORE, RATES
from evenhand.core.population import Population
from evenhand.core.rates import Estimate, Rates

# A variance from few people is itself uncertain, most of all as far out as a breach is tested.
_TAIL = critical(0.001)


def allow_for_people(rates: Rates, attribute: Attribute, population: Population) -> Rates:
    """`attribute` gives the groups of the rows of `population`, whose decisions are whole."""
    assert population.person is not None
    people = int(population.person.max(initial=0)) + 1
    # A cluster is one person's rows in one group.
    clusters, parts = combine([population.person, attribute.codes], [people, len(rates.levels)])
    outcome = outcome_codes(population)
    mass = np.ones(len(population)) if population.mass is None else population.mass
    metrics = {}
    for name, estimate in rates.metrics.items():
        if name == MEAN_SCORE and population.score is not None:
            above, below = np.nan_to_num(population.score), ~np.isnan(population.score)
        else:
            above = np.isin(outcome, RATES[name].numerator, kind="table").astype(np.float64)
            below = np.isin(outcome, RATES[name].denominator, kind="table")
        hits, rows = (np.bincount(clusters, side * mass, len(parts)) for side in (above, below))
        effective = _effective(estimate, parts[:, 1], hits.astype(float), rows.astype(float))
        metrics[name] = replace(estimate, effective=effective)
    return replace(rates, metrics=metrics)


def _effective(estimate: Estimate, group: Ints, hits: Floats, rows: Floats) -> Floats:
    """Korn and Graubard's effective size, from the variance between people."""

    def total(values: Floats) -> Floats:
        return np.bincount(group, values, len(estimate.value)).astype(np.float64)

    value, weight = estimate.value, estimate.denominator
    # What the rows would be worth if each person's were all alike: the least that they can be.
    fewest = np.nan_to_num(divide(weight**2, total(rows**2)))
    residuals = total((hits - np.nan_to_num(value)[group] * rows) ** 2)
    one_row = value * (1 - value) if estimate.deviation is None else estimate.deviation**2
    measured = divide(one_row * weight**2 * (fewest - 1), residuals * fewest)
    # Satterthwaite's degrees of freedom: people with many rows dominate the variance.
    freedom = divide(total(rows**2) ** 2, total(rows**4)) - 1
    measured *= (_TAIL / student(_TAIL, freedom)) ** 2
    return np.minimum(np.fmax(measured, fewest), estimate.effective)
