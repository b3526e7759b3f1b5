"""The whole table as one group."""

import numpy as np

from evenhand.core.attribute import ALL, Attribute
from evenhand.core.population import Population


def everyone(rows: Population) -> Attribute:
    return Attribute(ALL, (ALL,), np.zeros(len(rows), dtype=np.uint8))
