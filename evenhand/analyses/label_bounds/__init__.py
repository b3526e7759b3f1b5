"""If some positive outcomes were never recorded, how wrong could the audit be?"""

import numpy as np
import pandas as pd

from evenhand.analyses.label_bounds.tipping import MOST, Tipping, missed, tipping_point
from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, GROUP, METRIC, Column, Grid, Note
from evenhand.core.rates import Rates
from evenhand.core.recording import CORRECTED, metric_range, rechecks_needed
from evenhand.core.section import Finding, NotRun, Section

BOUNDS = [
    ATTRIBUTE,
    GROUP,
    METRIC,
    Column("value", "As recorded", "percent"),
    Column("low", "At least", "percent"),
    Column("high", "At most", "percent"),
]
PLAN = [ATTRIBUTE, GROUP, Column("to_recheck", "Random cases to re-check", "count")]


def run(case: Case) -> Section:
    settings = case.settings
    rate = settings.under_recording
    if rate is None and case.model:
        rate = min(settings.miss_rate, MOST)
    if rate is None:
        raise NotRun("needs the share of positives that may go unrecorded (under_recording)")
    everything = [case.judgement.rates[name] for name in settings.groups]
    tipping = tipping_point(case)
    sentence = _in_words(case, tipping)
    tables = {
        "label_bounds": pd.concat(
            [_bounds(rates, rate) for rates in everything], ignore_index=True
        ),
        "recheck_plan": pd.concat(
            [_plan(case, rates, rate) for rates in everything], ignore_index=True
        ),
        "tipping_point": pd.DataFrame(
            [vars(tipping)] if tipping else [], columns=list(Tipping.__annotations__)
        ),
    }
    within = f"{100 * settings.tolerance:g} points"
    blocks: list[Note | Grid] = [
        Note(sentence),
        Grid(
            f"Each rate, if up to {rate:.0%} of a group's positives are missed",
            "label_bounds",
            BOUNDS,
            folded=True,
        ),
        Grid(
            f"Re-checks that would measure each miss rate to within {within}",
            "recheck_plan",
            PLAN,
            folded=True,
        ),
    ]
    step = "Re-check a random sample of outcomes, and give them as verified_label."
    findings = [Finding("tipping-point", "note", sentence, step)] if tipping else []
    title = "If outcomes go unrecorded"
    return Section("label_bounds", title, [*blocks], tables, findings, what_if=True)


def _in_words(case: Case, tipping: Tipping | None) -> str:
    if tipping is None:
        return f"No miss rate up to {MOST:.0%} in any one group tried would change the verdict."
    return (
        f"What if: were {tipping.miss_rate:.0%} of the true positives in {tipping.group} "
        f"({tipping.attribute}) recorded as negative, {tipping.among}, the true verdict would be "
        f"{tipping.verdict} and not {case.judgement.verdict}."
    )


def _bounds(rates: Rates, rate: float) -> pd.DataFrame:
    recorded = rates.weights[:, :4]
    corners = [recorded]
    for first in (0, 1):
        moved = missed(recorded, rate, first)
        for shift in (moved, moved * (np.arange(2) == first)):
            corners.append(recorded + np.hstack([-shift, shift]))
    parts = []
    for metric in CORRECTED:
        low, high = metric_range(metric, np.array(corners))
        columns = {"metric": metric, "value": rates.metrics[metric].value, "low": low, "high": high}
        parts.append(pd.DataFrame({"attribute": rates.attribute, "group": rates.levels} | columns))
    return pd.concat(parts).sort_index(kind="stable")


def _plan(case: Case, rates: Rates, rate: float) -> pd.DataFrame:
    whole = case.reading.population
    size = whole.attributes[rates.attribute].total(whole.count)
    true_base = np.minimum(rates.metrics["base_rate"].value / (1 - rate), 1)
    needed = rechecks_needed(rate, true_base, size, min(case.settings.tolerance, 0.5))
    table = pd.DataFrame(
        {"attribute": rates.attribute, "group": rates.levels, "to_recheck": needed}
    )
    return table[rates.known]
