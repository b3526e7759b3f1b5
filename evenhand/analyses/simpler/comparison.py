"""Sets simpler methods beside the system, on the same held-out people."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats
from evenhand.core.counts import tally
from evenhand.core.gaps import measure_gap
from evenhand.core.intervals import ALPHA, critical
from evenhand.core.judgement import rates_of
from evenhand.core.population import Population
from evenhand.settings import Settings
from evenhand.settings.limits import Limit

AS_GOOD, WORSE, UNSURE = "as good", "worse", "too close to tell"


@dataclass(frozen=True)
class Method:
    name: str
    words: str
    decision: Bools | Floats


def compare(
    system: Method, simpler: list[Method], rows: Population, settings: Settings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `simpler` and `simpler_gaps`, with the system first."""
    z = critical(2 * ALPHA / len(simpler))
    results, gaps = [], []
    for method in [system, *simpler]:
        decided = replace(rows, decision=method.decision, score=None)
        counts = tally(decided)
        overall = rates_of(counts, (), settings, decided).metrics
        accuracy = overall["accuracy"]
        balanced = float(overall["recall"].value[0] + overall["specificity"].value[0]) / 2
        result: dict[str, object] = {"method": method.name, "description": method.words}
        result |= {"accuracy": float(accuracy.value[0]), "balanced_accuracy": balanced}
        if method is system:
            size, to_match = float(accuracy.effective[0]), balanced
        else:
            loss, error = _paired_loss(system, method, rows, size)
            outcome = _outcome(loss, z * error, to_match - balanced, settings.simpler_margin)
            result |= {"loss": loss, "low": loss - z * error, "high": loss + z * error}
            result["outcome"] = outcome
        own = []
        for name in settings.groups:
            rates = rates_of(counts, (name,), settings)
            for metric in settings.limits():
                gap = measure_gap(rates, metric, Limit(max_gap=1), settings.min_shown)
                own.append((method.name, name, metric, gap.highest, gap.lowest, gap.gap))
        gaps += own
        results.append(result | {"widest_gap": np.fmax.reduce([row[-1] for row in own])})
    names = ["method", "attribute", "metric", "highest", "lowest", "gap"]
    return pd.DataFrame(results), pd.DataFrame(gaps, columns=names)


def _paired_loss(
    system: Method, method: Method, rows: Population, size: float
) -> tuple[float, float]:
    """The accuracy that `method` loses, with Bonett and Price's standard error for paired rates."""
    right, also_right = (
        np.where(np.asarray(rows.label) == 1, each.decision, 1.0 - each.decision)
        for each in (system, method)
    )
    lost = float(np.average(right * (1 - also_right), weights=rows.mass))
    won = float(np.average(also_right * (1 - right), weights=rows.mass))
    down, up = (lost * size + 1) / (size + 2), (won * size + 1) / (size + 2)
    return lost - won, sqrt((down + up - (down - up) ** 2) / (size + 2))


def _outcome(loss: float, reach: float, balanced_loss: float, margin: float) -> str:
    """Where positives are rare, selecting nobody is accurate: so balanced accuracy counts too."""
    if loss > margin and loss - reach > 0:
        return WORSE
    if balanced_loss > margin:
        return "weaker in balanced accuracy"
    return AS_GOOD if loss + reach <= margin else UNSURE
