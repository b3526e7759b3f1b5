"""Each group's figures at one capacity, and how far the order of tied scores could move them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.arrays import Floats, Ints, divide
from evenhand.core.attribute import combine
from evenhand.core.counts import FP, TP, UNLABELLED_SELECTED, tally
from evenhand.core.judgement import rates_of
from evenhand.core.population import Population
from evenhand.settings import Settings

SELECTED = [FP, TP, UNLABELLED_SELECTED]


def at_capacity(
    rows: Population, sites: Ints | None, capacity: int, settings: Settings
) -> pd.DataFrame:
    """`rows.decision` holds each row's chance of a place."""
    on_cut = (rows.decision > 0) & (rows.decision < 1)
    counts = tally(rows)
    # With the tied rows passed over. Its cells differ, so groups are matched by name.
    certain = tally(replace(rows, decision=rows.decision == 1)) if on_cut.any() else counts
    tied = _Tied(rows.take(on_cut), None if sites is None else sites[on_cut])
    parts: list[dict[str, Any]] = []
    for columns in [(), *settings.crossings()]:
        rates, sure = (rates_of(source, columns, settings) for source in (counts, certain))
        values = {"selected": rates.outcomes[:, SELECTED].sum(axis=1)}
        values |= {
            m: rates.metrics[m].value
            for m in ("selection_rate", "recall", "precision")
            if m in rates.metrics
        }
        (fewest, most), negatives, positives = tied.ranges(columns, rates.levels)
        base = sure.outcomes[:, SELECTED].sum(axis=1)
        ranges = {"selected": (base + fewest, base + most)}
        ranges["selection_rate"] = (
            divide(base + fewest, rates.size),
            divide(base + most, rates.size),
        )
        if "recall" in values:
            hits, wrong = sure.outcomes[:, TP] + np.array(positives), sure.outcomes[:, FP]
            low, high = divide(hits, rates.metrics["recall"].denominator)
            ranges["recall"] = low, high
            low, high = divide(hits, hits + wrong + np.array(negatives)[::-1])
            ranges["precision"] = (
                np.fmin(low, values["precision"]),
                np.fmax(high, values["precision"]),
            )
        for metric, value in values.items():
            low, high = ranges[metric] if on_cut.any() else (value, value)
            if rows.weight is not None and metric != "selected" and on_cut.any():
                low = high = np.full(len(value), np.nan)  # It would depend on whose weight.
            keys = {"capacity": capacity, "attribute": rates.attribute, "group": rates.levels}
            parts.append(
                keys | {"metric": metric, "value": value, "tie_low": low, "tie_high": high}
            )
    sizes = [len(part["value"]) for part in parts]
    return pd.DataFrame(
        {
            name: np.concatenate(
                [np.broadcast_to(np.asarray(p[name]), n) for p, n in zip(parts, sizes, strict=True)]
            )
            for name in parts[0]
        }
    )


class _Tied:
    """The rows on the cut, who share the last places at their site."""

    def __init__(self, rows: Population, sites: Ints | None) -> None:
        self.rows = rows
        self.people = np.ones(len(rows)) if rows.count is None else rows.count
        self.sites = np.zeros(len(rows), dtype=np.intp) if sites is None else sites + 1
        self.tied = np.bincount(self.sites, self.people, 1)
        self.places = np.rint(np.bincount(self.sites, self.people * rows.decision, 1))

    def ranges(
        self, columns: tuple[str, ...], levels: tuple[str, ...]
    ) -> list[tuple[Floats, Floats]]:
        """The fewest and most places for each group's people, its negatives and its positives."""
        if len(self.rows) == 0:
            return [(np.zeros(len(levels)), np.zeros(len(levels)))] * 3
        groups = self.rows.attribute(columns)
        position = pd.Index(levels).get_indexer(pd.Index(groups.levels))[groups.codes]
        keys, parts = combine([self.sites, position], [len(self.tied), len(levels)])
        site, group = parts.T
        found = []
        for among in (True, self.rows.label == 0, self.rows.label == 1):
            own = np.bincount(keys, self.people * among, len(parts))
            fewest = np.maximum(self.places[site] - (self.tied[site] - own), 0)
            most = np.minimum(self.places[site], own)
            low, high = (
                np.bincount(group, end, len(levels)).astype(float) for end in (fewest, most)
            )
            found.append((low, high))
        return found
