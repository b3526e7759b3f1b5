"""Where a score ranks one group worse, or means something else for it."""

from math import comb

import numpy as np

from evenhand.analyses.scores.tables import Columns, Scored
from evenhand.core.arrays import Floats, divide
from evenhand.core.intervals import critical, newcombe
from evenhand.core.section import Finding
from evenhand.core.stratified import Strata
from evenhand.core.words import points

AUC_GAP = 0.05


def looks(scored: Scored) -> int:
    """Every pair's AUCs, and each group's outcomes against the largest group's."""
    groups = int(scored.compared.sum())
    return comb(groups, 2) + max(groups - 1, 0)


def ranks_worse(scored: Scored, measured: Columns, alpha: float) -> Finding | None:
    each = len(measured["value"]) // len(scored.names)
    value, size = measured["value"][::each], measured["effective_size"][::each]
    value = np.where(scored.compared, value, np.nan)
    low, _ = newcombe(value[:, None], size[:, None], value, size, critical(alpha))
    low = np.where(value[:, None] - value >= AUC_GAP, np.nan_to_num(low), 0)
    better, worse = divmod(int(low.argmax()), len(value))
    if low[better, worse] <= 0:
        return None
    text = (
        f"By {scored.attribute}, the score tells outcomes apart less well for "
        f"{scored.names[worse]} (AUC {value[worse]:.3f}) than for {scored.names[better]} "
        f"({value[better]:.3f}), beyond chance."
    )
    people = float((value[better] - value[worse]) * scored.bands[worse].people.sum())
    group = scored.names[worse]
    step = f"Look for better features or more data for {group}: no threshold mends a low AUC."
    return Finding("auc-gap", "warning", text, step, scored.attribute, group, "auc", people)


def means_otherwise(scored: Scored, above: Floats, alpha: float, least: float) -> Finding | None:
    """`above` is at percentiles of the score, between which scores are all but equal."""
    places = np.flatnonzero(scored.compared)
    between = np.maximum(-np.diff(above[:, :2], axis=2, append=0), 0)
    worth = np.nan_to_num(divide(scored.worth[places, 0], between.sum(axis=(1, 2))))
    hits, size = (part * worth[:, None] for part in (between[:, 1], between.sum(axis=1)))
    reference = int(size.sum(axis=1).argmax())
    widest, found = least, None
    for place in range(len(places)):
        tables = Strata.of(hits[place], size[place], hits[reference], size[reference])
        if tables.p_value() < alpha and abs(gap := tables.difference()[0]) >= widest:
            widest, found = abs(gap), (place, gap)
    if found is None:
        return None
    place, gap = found
    group, other = scored.names[places[place]], scored.names[places[reference]]
    text = (
        f"By {scored.attribute}, a score does not mean the same for everyone: at the same score, "
        f"positive outcomes are {points(widest)} {'more' if gap > 0 else 'less'} common for "
        f"{group} than for {other}, beyond chance."
    )
    step = "Check how outcomes are recorded for each group, then refit or recalibrate the score."
    people = float(widest * scored.bands[places[place]].people.sum())
    return Finding("calibration-gap", "warning", text, step, scored.attribute, group, None, people)
