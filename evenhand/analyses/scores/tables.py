"""One attribute's rows for the tables of score measures, bands and thresholds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from evenhand.analyses.scores.measures import Bands, brier, calibration_error
from evenhand.analyses.scores.scale import Scale
from evenhand.case import Case
from evenhand.core.arrays import Bools, Floats, divide
from evenhand.core.attribute import Attribute
from evenhand.core.intervals import wilson
from evenhand.core.parts import largest
from evenhand.core.ranked import Ranked
from evenhand.core.stepped import rank_quickly

MAX_GROUPS = 50
Columns = dict[str, Any]


@dataclass(frozen=True)
class Scored:
    """The groups of one attribute that have enough scored people to show."""

    attribute: str
    names: list[str]
    groups: list[Ranked]
    bands: list[Bands]
    compared: Bools
    worth: Floats
    """The effective numbers of labelled rows, negatives and positives, as groups × 3."""

    @classmethod
    def of(cls, case: Case, attribute: Attribute, scale: Scale) -> Self:
        settings, rates = case.settings, case.judgement.rates[attribute.name]
        codes = largest(rates, rates.known & (rates.size >= settings.min_shown), MAX_GROUPS)
        groups = rank_quickly(case.population, attribute, codes)
        bands = [Bands.of(group, scale.edges, case.population) for group in groups]
        sizes = np.array([band.people.sum() for band in bands])
        kept = np.flatnonzero(sizes >= settings.min_shown).tolist()
        worth = np.zeros((len(codes), 3))
        if case.population.label is not None:
            metrics = "base_rate", "false_positive_rate", "recall"
            worth = np.column_stack([rates.metrics[name].effective[codes] for name in metrics])
            people = np.reshape([band.people[:2].sum(axis=1) for band in bands], (-1, 2))
            worth = np.minimum(worth, np.column_stack([people.sum(axis=1), people]))
            worth[people.sum(axis=1) < settings.min_shown] = 0
        return cls(
            attribute.name,
            [attribute.levels[codes[place]] for place in kept],
            [groups[place] for place in kept],
            [bands[place] for place in kept],
            sizes[kept] >= settings.gap_size,
            worth[kept],
        )

    def keys(self, each: int) -> Columns:
        names = [name for name in self.names for _ in range(each)]
        return {"attribute": [self.attribute] * len(names), "group": names}


def measures(case: Case, scored: Scored, probabilities: bool) -> Columns:
    metrics = ["auc", "brier", "calibration_error"] if probabilities else ["auc"]
    value, size, low, high = np.full((4, len(scored.names), len(metrics)), np.nan)
    for place, (group, bands) in enumerate(zip(scored.groups, scored.bands, strict=True)):
        labelled, negatives, positives = scored.worth[place].tolist()
        if not labelled:
            continue
        value[place, 0], size[place, 0] = group.auc(case.population, min(negatives, positives))
        if probabilities:
            value[place, 1], size[place, 1] = brier(group, labelled, case.population)
            error = calibration_error(bands, bands.effective(labelled))
            value[place, 2], low[place, 2], high[place, 2] = error
    low[:, :2], high[:, :2] = wilson(value[:, :2], size[:, :2])
    return scored.keys(len(metrics)) | {
        "size": np.repeat([round(bands.people.sum()) for bands in scored.bands], len(metrics)),
        "in_gap": scored.compared.repeat(len(metrics)),
        "metric": metrics * len(scored.names),
        "value": value.ravel(),
        "low": low.ravel(),
        "high": high.ravel(),
        "effective_size": size.ravel(),
    }


def score_bands(scored: Scored, scale: Scale, min_shown: int) -> Columns:
    """Each group's distribution over the bands, and its outcome rate in each."""
    people, mass, score = (
        np.array([getattr(bands, name) for bands in scored.bands])
        for name in ("people", "mass", "score")
    )
    size, whole = people.sum(axis=1), mass.sum(axis=1)
    few, few_known = size < min_shown, people[:, :2].sum(axis=1) < min_shown
    rate = np.where(few_known, np.nan, divide(mass[:, 1], mass[:, :2].sum(axis=1)))
    worth = scored.worth[:, 0].tolist()
    low, high = wilson(rate, [b.effective(w) for b, w in zip(scored.bands, worth, strict=True)])
    known_mean = divide(score[:, :2].sum(axis=1), mass[:, :2].sum(axis=1))
    mean = np.where(few_known, divide(score.sum(axis=1), whole), known_mean)
    share = divide(whole, whole.sum(axis=1, keepdims=True))
    withheld = few & (size > 0)
    return scored.keys(len(scale.names)) | {
        "band": scale.names * len(scored.names),
        "size": np.where(withheld, np.nan, size).ravel(),
        "share_of_group": np.where(withheld, np.nan, share).ravel(),
        "mean_score": np.where(few, np.nan, mean).ravel(),
        "outcome_rate": rate.ravel(),
        "low": low.ravel(),
        "high": high.ravel(),
    }


def reached(scored: Scored, thresholds: Floats) -> Floats:
    """Compared groups × outcomes × thresholds: the mass at or above each, after everyone's."""
    cuts = np.append(-np.inf, thresholds)
    groups = [group for group, kept in zip(scored.groups, scored.compared, strict=True) if kept]
    return np.array([[run.reaching(cuts) for run in group.runs] for group in groups])


def threshold_gaps(
    scored: Scored, thresholds: Floats, above: Floats, labelled: bool, min_shown: int
) -> Columns:
    """The widest gap between groups, were everyone at or above each threshold selected."""
    sides = {"selection_rate": above.sum(axis=1)}
    if labelled:
        # The curve of a handful would give each one's score away, and drown the others' gap.
        people = np.array([bands.people.sum(axis=1) for bands in scored.bands])[scored.compared]
        shown = above * (people >= min_shown)[:, :, None]
        sides |= {"recall": shown[:, 1], "false_positive_rate": shown[:, 0]}
    rates = np.concatenate([divide(side[:, 1:], side[:, :1]) for side in sides.values()], axis=1)
    top, bottom = np.nan_to_num(rates, nan=-1), np.nan_to_num(rates, nan=2)
    comparable = (~np.isnan(rates)).sum(axis=0) > 1
    gap = np.where(comparable, top.max(axis=0) - bottom.min(axis=0), np.nan)
    names = np.array([*np.array(scored.names, dtype=object)[scored.compared], None])
    return {
        "attribute": [scored.attribute] * len(gap),
        "metric": [name for name in sides for _ in thresholds],
        "threshold": np.tile(thresholds, len(sides)),
        "gap": gap,
        "highest": names[np.where(comparable, top.argmax(axis=0), -1)],
        "lowest": names[np.where(comparable, bottom.argmin(axis=0), -1)],
    }
