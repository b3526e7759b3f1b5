"""What each way of sharing the capacity would gain and lose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.analyses.capacity.sharing import WAYS, Queue, equal_recall
from evenhand.core.arrays import Ints
from evenhand.core.counts import TP, tally
from evenhand.core.focus import Focus
from evenhand.core.gaps import measure_gap
from evenhand.core.judgement import rates_of
from evenhand.core.population import Population
from evenhand.core.ranking import cases, split_rows
from evenhand.settings import Settings
from evenhand.settings.limits import Limit


def alternatives(
    rows: Population, sites: Ints | None, focus: Focus, settings: Settings
) -> pd.DataFrame:
    assert rows.score is not None
    groups = rows.attributes[focus.column]
    positives = (rows.label == 1) * (np.ones(len(rows)) if rows.mass is None else rows.mass)
    parts = [np.arange(len(rows))] if sites is None else split_rows(sites)
    queues = []
    for part in parts:
        count = None if rows.count is None else rows.count[part]
        people = len(part) if count is None else count.sum()
        places = min(cases(settings.capacity[0], people), people)
        queues.append(Queue(rows.score[part], count, positives[part], groups.codes[part], places))
    found, limit = [], Limit(max_gap=settings.tolerance)
    for name, way, uses_group in WAYS:
        if way is equal_recall and rows.label is None:
            continue
        chance = np.empty(len(rows))
        for part, queue in zip(parts, queues, strict=True):
            chance[part] = way(queue)
        counts = tally(
            replace(rows, attributes={focus.column: groups}, decision=chance, score=None)
        )
        rates = rates_of(counts, (focus.column,), settings)
        row = {"method": name, "attribute": focus.column, "group": focus.group}
        figures = {"found": rates.outcomes[:, TP].sum() if counts.labelled else np.nan}
        for metric in ("selection_rate", "recall"):
            if metric in rates.metrics:
                figures[metric] = rates.metrics[metric].value[focus.code]
                figures[f"{metric}_gap"] = measure_gap(rates, metric, limit, settings.min_shown).gap
        found.append(row | {"uses_group": uses_group} | figures)
    table = pd.DataFrame(found)
    return table.assign(lost=table["found"].iloc[0] - table["found"])
