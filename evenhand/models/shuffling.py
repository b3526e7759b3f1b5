"""Draws people one by one, so that each has a row and any first few are a fair sample."""

from dataclasses import replace

import numpy as np

from evenhand.core.population import Population
from evenhand.models.splits import content_order
from evenhand.settings import Settings


def shuffled(
    rows: Population, most: int, settings: Settings, *, ordered: bool = False
) -> Population:
    """Up to `most` people in random order, each with a row of their own and no count.

    The table's order does not matter. `ordered` rows come from `split`, which has seen to that.
    """
    random = np.random.default_rng([settings.seed, 7])
    order = np.arange(len(rows)) if ordered else content_order(rows, settings)
    drawn = random.choice(rows.people, min(most, rows.people), replace=False)
    if rows.count is not None:
        drawn = np.cumsum(rows.count[order]).searchsorted(drawn, "right")
    return replace(rows.take(order[drawn]), count=None)
