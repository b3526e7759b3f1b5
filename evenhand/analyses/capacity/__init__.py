"""When only the highest scores can be acted on, who is reached?"""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from evenhand.analyses.capacity.alternatives import alternatives
from evenhand.analyses.capacity.curves import curve_table, settles_from, trace
from evenhand.analyses.capacity.layout import curve_blocks, point_blocks, sharing_blocks
from evenhand.analyses.capacity.skipped import skipped
from evenhand.analyses.capacity.ties import at_capacity
from evenhand.case import Case
from evenhand.core.blocks import Note
from evenhand.core.counts import tally
from evenhand.core.decisions import scored, sites
from evenhand.core.judgement import rates_of
from evenhand.core.population import Population
from evenhand.core.ranking import top_within
from evenhand.core.section import NotRun, Section
from evenhand.core.tidy import groups_table
from evenhand.core.words import counted
from evenhand.settings import Settings


def run(case: Case) -> Section:
    settings, rows = case.settings, scored(case.population)
    if rows.score is None or len(rows) == 0:
        raise NotRun("needs rows with a score")
    where, labelled = sites(rows, settings), rows.label is not None
    limited, tables = [], {}
    for capacity in settings.capacity:
        chance = top_within(rows.score, capacity, rows.count, where)
        places = round(float(chance.sum() if rows.count is None else chance @ rows.count))
        places = capacity if isinstance(capacity, int) and where is None else places
        limited.append(replace(rows, decision=chance, score=None))
        tables[places] = at_capacity(limited[-1], where, places, settings)
    curves = trace(rows, where, isinstance(settings.capacity[0], str), settings.min_shown)
    metric = "recall" if labelled else "selection_rate"
    everything = [case.judgement.rates[name] for name in settings.groups]
    settled = [
        (r.attribute, metric, settles_from(curves, r, metric, settings.tolerance))
        for r in everything
    ]
    found = {
        "capacity": pd.concat(tables.values(), ignore_index=True),
        "at_first_capacity": _every_rate(limited[0], settings),
        "capacity_curves": pd.concat(
            [curve_table(curves, r, labelled) for r in everything], ignore_index=True
        ),
        "capacity_needed": pd.DataFrame(settled, columns=["attribute", "metric", "capacity"]),
    }
    blocks = point_blocks(settings, metric, list(tables)) + curve_blocks(settings, labelled)
    if unscored := case.population.people - rows.people:
        blocks.insert(0, Note(f"{counted(unscored, 'row')} with no score cannot be ranked.", True))
    with suppress(NotRun):
        found["sharing"] = alternatives(rows, where, case.focus, settings)
        blocks += sharing_blocks(case.focus, labelled)
    findings, looks = skipped(case, replace(limited[0], score=rows.score), where)
    return Section("capacity", "Limited capacity", blocks, found, findings, looks)


def _every_rate(rows: Population, settings: Settings) -> pd.DataFrame:
    counts = tally(rows)
    return groups_table([rates_of(counts, c, settings, rows) for c in [(), *settings.crossings()]])
