"""Cuts a numeric column into named ranges."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from evenhand.core.arrays import Floats, Ints


def quantile_edges(values: Floats, sizes: Floats, parts: int = 4) -> list[float]:
    """Edges that cut `values`, each held by `sizes` people, into about equal parts."""
    order = np.argsort(values)
    running = np.cumsum(sizes[order])
    ranks = np.floor((running[-1] - 1) * np.arange(1, parts) / parts)
    edges = np.unique(values[order[np.searchsorted(running, ranks, side="right")]])
    below_top = edges[edges < values.max()]
    if len(below_top) == 0:  # Most people hold the largest value: set them against the rest.
        below_top = np.unique(values)[-2:-1]
    return [float(edge) for edge in below_top]


def bin_codes(values: Floats, edges: Sequence[float]) -> Ints:
    """An edge belongs to the bin below it."""
    return np.searchsorted(edges, values, side="left")


def bin_names(edges: Sequence[float]) -> list[str]:
    shown = [f"{edge:.15g}" for edge in edges]
    between = [f"over {low} to {high}" for low, high in pairwise(shown)]
    return [f"up to {shown[0]}", *between, f"over {shown[-1]}"]
