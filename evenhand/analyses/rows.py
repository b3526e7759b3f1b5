"""Where did every row go, and do blanks fall on some groups more than others?"""

import numpy as np
import pandas as pd

from evenhand.case import Case
from evenhand.core.arrays import Floats
from evenhand.core.attribute import Attribute
from evenhand.core.blocks import ATTRIBUTE, GROUP, Block, Column, Grid, Note
from evenhand.core.contrast import differs, pooled, share_of
from evenhand.core.intervals import ALPHA
from evenhand.core.metrics import metric_words
from evenhand.core.population import BLANK
from evenhand.core.reading import Reading
from evenhand.core.section import Finding, Section
from evenhand.core.verdict import reaches_gap
from evenhand.core.words import counted, percent, points
from evenhand.settings.limits import Limit

UNEQUAL = Limit(max_gap=0.05, min_ratio=0.5)
NO_LABEL = "no label"
REASON, ROWS = Column("reason", "Reason"), Column("rows", "Rows", "count")
Blanks = dict[str, dict[str, Floats]]
"""Per reason and group column, each group's rows."""


def run(case: Case) -> Section:
    reading = case.reading
    reasons = reading.table.dropped | {why: rows.people for why, rows in reading.left_out.items()}
    if training := reading.population.people - case.population.people:
        unlabelled = case.model.unlabelled if case.model else 0
        reasons["used for fitting"] = training - unlabelled
        reasons |= {"no label to fit on": unlabelled} if unlabelled else {}
    audited = case.population.people
    account = {"read": audited + sum(reasons.values()), "audited": audited, **reasons}
    tables = {"rows": pd.DataFrame({"reason": list(account), "rows": list(account.values())})}
    blocks: list[Block] = [Grid("Rows read, audited and left out", "rows", [REASON, ROWS])]
    findings = _unknown_groups(case)
    if blanks := _blanks(reading):
        tables["left_out"], unequal = _by_group(case, blanks)
        findings += unequal
        share = Column("share", "Share of the group", "percent")
        blocks.append(Grid("Blanks by group", "left_out", [ATTRIBUTE, GROUP, REASON, ROWS, share]))
    if NO_LABEL in blanks:
        blocks.append(Note("Rows with no label count for selection rates, and for nothing else."))
    for why, rows in reading.left_out.items():
        text = f"{counted(rows.people, 'row')} with {why} could not be audited."
        findings.append(Finding("rows-left-out", "note", text, people=rows.people))
    return Section("rows", "Account of rows", blocks, tables, findings)


def _blanks(reading: Reading) -> Blanks:
    parts = dict(reading.left_out)
    label = reading.population.label
    if label is not None and (unlabelled := label == BLANK).any():
        parts[NO_LABEL] = reading.population.take(unlabelled)
    return {
        why: {name: groups.total(rows.count) for name, groups in rows.attributes.items()}
        for why, rows in parts.items()
    }


def _by_group(case: Case, blanks: Blanks) -> tuple[pd.DataFrame, list[Finding]]:
    attributes = case.reading.population.attributes
    alpha = ALPHA / (len(blanks) * sum(len(groups.levels) for groups in attributes.values()))
    rows, findings = [], []
    for name, groups in attributes.items():
        sizes = case.reading.sizes(name)
        for why, by_column in blanks.items():
            blank = by_column[name]
            rows += [
                (name, groups.levels[g], why, int(blank[g]), blank[g] / sizes[g])
                # Whether a label is blank can tell who was selected.
                for g in np.flatnonzero((blank > 0) & (sizes >= case.settings.min_shown))
            ]
            findings += _unequal(groups, why, blank, sizes, case.settings.gap_size, alpha)
    return pd.DataFrame(rows, columns=["attribute", "group", "reason", "rows", "share"]), findings


def _unequal(
    groups: Attribute, why: str, blank: Floats, sizes: Floats, least: int, alpha: float
) -> list[Finding]:
    own, large = share_of(blank, sizes), groups.known & (sizes >= least)
    rest = pooled(own, large, without_own=True)
    worse = differs(own, rest, large & (own.value > rest.value), UNEQUAL, alpha)
    if not worse.any():
        return []
    excess = np.where(worse, (own.value - rest.value) * sizes, 0)
    worst = int(excess.argmax())
    text = (
        f"By {groups.name}, {percent(own.value[worst])} of {groups.levels[worst]} have {why}, "
        f"against {percent(rest.value[worst])} of the other groups. Their rates describe only "
        "those who were recorded."
    )
    step = "Find out why these cells are blank before relying on this group's figures."
    group, people = groups.levels[worst], float(excess[worst])
    return [Finding("unequal-blanks", "warning", text, step, groups.name, group, people=people)]


def _unknown_groups(case: Case) -> list[Finding]:
    """For each column, the checked gap that people of unknown group could move the most."""
    findings = []
    for name in case.settings.groups:
        rates = case.judgement.rates[name]
        gaps = [g for g in case.judgement.checks if g.attribute == name and g.unknown_high >= 0]
        if not gaps or not (people := int(rates.size[-1])):
            continue
        tips = [
            gap
            for gap in gaps
            if reaches_gap(gap.unknown_high, gap.max_gap)
            > reaches_gap(gap.unknown_low, gap.max_gap)
        ]
        gap = max(tips or gaps, key=lambda gap: gap.unknown_high - gap.unknown_low)
        text = (
            f"{name} is unknown for {counted(people, 'person', 'people')}. Whichever groups they "
            f"belong to, the {metric_words(gap.metric)} gap of {points(gap.gap)} would lie between "
            f"{100 * gap.unknown_low:.1f} and {points(gap.unknown_high)}"
            f"{', so they could carry it across the tolerance' if tips else ''}."
        )
        step = f"Collect {name} for more people." if tips else None
        findings.append(
            Finding("unknown-group", "warning" if tips else "note", text, step, name, people=people)
        )
    return findings
