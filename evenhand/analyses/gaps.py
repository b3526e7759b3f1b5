"""Is a group served worse, and is that more than chance?"""

from collections import defaultdict

from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, METRIC, Column, Grid, Note
from evenhand.core.gaps import Gap
from evenhand.core.metrics import metric_words
from evenhand.core.rates import Rates
from evenhand.core.section import Finding, Section
from evenhand.core.sizes import small_groups
from evenhand.core.tidy import gaps_table
from evenhand.core.words import about, counted, listed, percent, points

COLUMNS = [
    ATTRIBUTE,
    METRIC,
    Column("verdict", "Verdict", "verdict"),
    Column("highest", "Highest"),
    Column("lowest", "Lowest"),
    Column("gap", "Gap", "points", ("low", "high")),
    Column("ratio", "Ratio", "number"),
    Column("over_tolerance", "Over tolerance"),
]


def run(case: Case) -> Section:
    judgement, settings = case.judgement, case.settings
    findings = [
        _breach(gap, judgement.rates[gap.attribute])
        for gap in judgement.checks
        if gap.verdict == "breach"
    ]
    findings += _undecided([gap for gap in judgement.checks if gap.verdict == "inconclusive"])
    for rates in judgement.rates.values():
        if small := small_groups(rates):
            text = f"In {rates.attribute}, too small to compare: {listed(small)}."
            findings.append(Finding("small-groups", "note", text, attribute=rates.attribute))
    shown = list(dict.fromkeys([*settings.limits(), "equalized_odds", "accuracy", "precision"]))
    note = Note(
        f"A breach is a gap that reaches its limit and is beyond chance, allowing for all "
        f"{counted(judgement.comparisons, 'comparison')} made."
    )
    grid = Grid("Gaps", "gaps", COLUMNS, {"metric": [*shown]})
    tables = {"gaps": gaps_table(judgement.gaps)}
    return Section(
        "gaps", "Gaps between groups", [note, grid], tables, findings, judgement.comparisons
    )


def _breach(gap: Gap, rates: Rates) -> Finding:
    estimate = rates.metrics[gap.metric]
    high, low = (rates.levels.index(str(g)) for g in (gap.breach_higher, gap.breach_lower))
    difference = estimate.value[high] - estimate.value[low]
    text = (
        f"By {gap.attribute}, {metric_words(gap.metric)} is {percent(estimate.value[high])} for "
        f"{gap.breach_higher} and {percent(estimate.value[low])} for {gap.breach_lower}: "
        f"{points(difference)} apart, beyond chance."
    )
    people = float(difference * estimate.denominator[low])
    return Finding(
        "breach", "breach", text, None, gap.attribute, gap.breach_lower, gap.metric, people
    )


def _undecided(gaps: list[Gap]) -> list[Finding]:
    alike: dict[tuple[str, str | None], list[Gap]] = defaultdict(list)
    for gap in gaps:
        alike[gap.attribute, gap.reason].append(gap)
    findings = []
    for (attribute, reason), same in alike.items():
        metrics = listed([metric_words(gap.metric) for gap in same])
        rows = max(gap.rows_needed or 0 for gap in same)
        step = f"About {about(rows)} more rows would settle it." if rows else None
        text = f"By {attribute}, {metrics} could not be judged: {reason}."
        findings.append(Finding("inconclusive", "inconclusive", text, step, attribute))
    return findings
