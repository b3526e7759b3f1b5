"""Is the gap still there when like is compared with like?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.analyses.strata.comparisons import Comparison, compare, pairings
from evenhand.analyses.strata.findings import adjusted_finding, disagreement
from evenhand.analyses.strata.regression import regress
from evenhand.case import Case
from evenhand.core.blocks import ATTRIBUTE, GROUP, METRIC, Block, Chart, Column, Grid, Note
from evenhand.core.intervals import ALPHA
from evenhand.core.parts import strata_of
from evenhand.core.section import Finding, NotRun, Section
from evenhand.core.words import counted, listed

MAX_FINDINGS, MAX_CHARTS, MAX_CHARTED_STRATA = 4, 4, 20
WHO = [ATTRIBUTE, GROUP, Column("reference", "Against")]
ADJUSTED = [
    Column("pooled_gap", "Pooled gap", "points"),
    Column("adjusted_gap", "Adjusted gap", "points", ("adjusted_low", "adjusted_high")),
    Column("odds_ratio", "Odds ratio", "number", ("odds_low", "odds_high"), digits=2),
    Column("p_value", "p", "p"),
]
AGREEMENT = Column("homogeneity_p", "p that strata agree", "p")
STRATUM = Column("stratum", "Stratum")
GAP = Column("gap", "Gap", "points", ("low", "high"))


def run(case: Case) -> Section:
    if not pairings(case):
        raise NotRun("needs two groups that are large enough to compare")
    section = Section("strata", "Like with like")
    if case.settings.strata:
        section = _stratified(case, section)
    if case.settings.controls:
        section = _regressed(case, section)
    weightiest: dict[tuple[str, str | None], Finding] = {}
    for finding in sorted(section.findings, key=_importance):
        weightiest.setdefault((finding.code, finding.attribute), finding)
    return replace(section, findings=list(weightiest.values())[:MAX_FINDINGS])


def _importance(finding: Finding) -> tuple[bool, bool, float]:
    """What the pooled figures get wrong comes before what they get right."""
    return finding.level != "warning", finding.code == "gap-remains", -(finding.people or 0)


def _stratified(case: Case, section: Section) -> Section:
    name = str(case.settings.strata)
    strata = strata_of(case.population, case.settings)
    comparisons, within = compare(case, strata)
    alpha = ALPHA / max(len(comparisons), 1)
    findings = _findings(case, comparisons, f"within the same {name}")
    findings += filter(None, (disagreement(c, within, name, alpha) for c in comparisons))
    table = pd.DataFrame(comparisons)
    selection = table["metric"] == "selection_rate"
    tables = {"strata": table[selection].reset_index(drop=True), "within_strata": within}
    blocks: list[Block] = [
        Note(
            f"Each group is compared with the reference within each value of {name} "
            f"({counted(len(strata.levels), 'stratum', 'strata')}). A gap is the group's rate "
            "minus the reference's. The adjusted gap and odds ratio are Mantel and Haenszel's; a "
            "small p for agreement (Breslow and Day's) means that no single figure describes "
            "every stratum."
        ),
        Grid("Selection rate, pooled and within strata", "strata", [*WHO, *ADJUSTED, AGREEMENT]),
    ]
    if not selection.all():
        tables["strata_other_rates"] = table[~selection].reset_index(drop=True)
        columns = [*WHO, METRIC, *ADJUSTED, AGREEMENT]
        blocks.append(Grid("The other checked rates", "strata_other_rates", columns, folded=True))
    if len(strata.levels) <= MAX_CHARTED_STRATA and not within.empty:
        charted = [c for c in comparisons if c.metric == "selection_rate"]
        charted.sort(key=lambda c: -c.size)
        blocks += [_chart(c, name, place > 0) for place, c in enumerate(charted[:MAX_CHARTS])]
    rates = Column("value", "Group", "percent"), Column("reference_value", "Reference", "percent")
    columns = [*WHO, METRIC, STRATUM, *rates, GAP]
    blocks.append(Grid("Each stratum", "within_strata", columns, folded=True))
    blocks.append(
        Note(
            f"A stratum is listed when it has {case.settings.min_shown} or more people of each "
            "group; smaller ones still count in the adjusted gap. Adjusting does not excuse a "
            f"gap: who ends up in which {name} can itself be unfair."
        )
    )
    return replace(section, blocks=blocks, tables=tables, findings=findings, looks=len(table))


def _chart(c: Comparison, name: str, folded: bool) -> Chart:
    return Chart(
        f"Selection rate by {name}: {c.group} minus {c.reference}",
        "within_strata",
        "intervals",
        STRATUM,
        GAP,
        rule=(0, "no gap"),
        where={"attribute": [c.attribute], "group": [c.group], "metric": [c.metric]},
        folded=folded,
    )


def _regressed(case: Case, section: Section) -> Section:
    settings = case.settings
    held = listed([*settings.controls, *filter(None, [settings.strata])])
    comparisons = regress(case)
    table = pd.DataFrame(comparisons).drop(columns=["homogeneity_p", "strata_agree", "strata"])
    note = Note(
        f"A logistic regression of the decision holds {held} equal. Each control may bend at its "
        "quartiles, pairs may act together, and a blank counts as a value of its own. The "
        "adjusted gap is the group's selection rate minus what the fit expects for the same people "
        "in the reference group. A control that is itself shaped by bias hides that bias."
    )
    columns = [*WHO, *ADJUSTED]
    if table["reason"].notna().any():
        columns.append(Column("reason", "Why there is no figure"))
    return replace(
        section,
        blocks=[*section.blocks, note, Grid("Adjusted by regression", "regression", columns)],
        tables=section.tables | {"regression": table},
        findings=section.findings + _findings(case, comparisons, f"at the same {held}"),
        looks=section.looks + len(table),
    )


def _findings(case: Case, comparisons: list[Comparison], like: str) -> list[Finding]:
    alpha = ALPHA / max(sum(not np.isnan(c.adjusted_gap) for c in comparisons), 1)
    found = (adjusted_finding(c, like, alpha, case.settings.tolerance) for c in comparisons)
    return [finding for finding in found if finding]
