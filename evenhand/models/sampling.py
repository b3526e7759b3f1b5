"""Keeps an analysis quick on a large table."""

from dataclasses import replace

import numpy as np

from evenhand.core.population import BLANK, Population
from evenhand.settings import Settings


def labelled(rows: Population) -> Population:
    assert rows.label is not None
    known = rows.label != BLANK
    return rows if known.all() else rows.take(known)


def sample(rows: Population, most: int, settings: Settings) -> Population:
    """A seeded sample of about `most` people, if there are more rows than that.

    It does not depend on the table's order when `rows` is one side of a split.
    """
    if len(rows) <= most:
        return rows
    random = np.random.default_rng([settings.seed, most])
    if rows.count is None:
        return rows.take(np.sort(random.choice(len(rows), most, replace=False)))
    kept = random.binomial(rows.count.astype(np.int64), most / rows.people).astype(np.float64)
    return replace(rows, count=kept).take(kept > 0)
