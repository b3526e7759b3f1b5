"""Are outcomes known only for the people who were selected?"""

import numpy as np
import pandas as pd

from evenhand.case import Case
from evenhand.core.arrays import divide
from evenhand.core.blocks import ATTRIBUTE, GROUP, Column, Grid, Note
from evenhand.core.checking import known_by_decision, outcomes_follow_decisions
from evenhand.core.counts import UNLABELLED_PASSED, UNLABELLED_SELECTED, tally
from evenhand.core.judgement import rates_of
from evenhand.core.population import BLANK
from evenhand.core.rates import Rates
from evenhand.core.recording import metric_range
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.words import percent

BOUNDED = ("recall", "false_positive_rate")
COLUMNS = [
    ATTRIBUTE,
    GROUP,
    Column("known_if_selected", "Known, if selected", "percent"),
    Column("known_if_passed_over", "Known, if passed over", "percent"),
    Column("recall_low", "Recall at least", "percent"),
    Column("recall_high", "Recall at most", "percent"),
    Column("false_positive_rate_low", "False positives at least", "percent"),
    Column("false_positive_rate_high", "False positives at most", "percent"),
]
NOTE = "The bounds hold for these rows whatever the unknown outcomes turn out to be."


def run(case: Case) -> Section:
    rows, settings = case.reading.population, case.settings
    if rows.label is None or not (rows.label == BLANK).any():
        raise NotRun("needs rows whose outcome is blank; here every row has one")
    if not rows.decision.any():
        raise NotRun("needs the recorded decisions (decision), to see whose outcomes are known")
    counts = case.counts if rows is case.population else tally(rows)
    everything = [rates_of(counts, columns, settings) for columns in [(), *zip(settings.groups)]]
    table = pd.concat(map(_coverage, everything), ignore_index=True)
    findings = []
    if outcomes_follow_decisions(everything[0]):
        overall = table.iloc[0]
        text = (
            f"An outcome is known for {percent(overall.known_if_selected)} of those selected and "
            f"{percent(overall.known_if_passed_over)} of those passed over, so error rates "
            "describe only the people whom past decisions let through."
        )
        step = "Follow up a random sample of the people whose outcome is not known."
        unlabelled = everything[0].outcomes[0, [UNLABELLED_PASSED, UNLABELLED_SELECTED]].sum()
        findings.append(Finding("survivorship", "warning", text, step, people=float(unlabelled)))
    grid = Grid("Known outcomes, and what the rest could hide", "known_outcomes", COLUMNS)
    title = "Whose outcomes are known"
    return Section(
        "survivorship", title, [Note(NOTE), grid], {"known_outcomes": table}, findings, 1
    )


def _coverage(rates: Rates) -> pd.DataFrame:
    passed, selected = divide(*known_by_decision(rates.outcomes)).T
    columns = {"known_if_selected": selected, "known_if_passed_over": passed}
    # Each unknown side is all negative or all positive at the extremes.
    weights, extremes = rates.weights, []
    for selected_are in (0, 1):
        for passed_are in (0, 1):
            filled = weights[:, :4].copy()
            filled[:, 2 * passed_are] += weights[:, UNLABELLED_PASSED]
            filled[:, 2 * selected_are + 1] += weights[:, UNLABELLED_SELECTED]
            extremes.append(filled)
    for metric in BOUNDED:
        columns[f"{metric}_low"], columns[f"{metric}_high"] = metric_range(
            metric, np.array(extremes)
        )
    return pd.DataFrame({"attribute": rates.attribute, "group": rates.levels} | columns)
