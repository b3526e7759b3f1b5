"""What the four-fifths and lending profiles share: tested ratios, as tables and findings."""

from math import comb

import numpy as np
import pandas as pd

from evenhand.analyses.profiles.impact import Impact
from evenhand.case import Case
from evenhand.core.blocks import GROUP, Block, Column, Grid, Note
from evenhand.core.intervals import ALPHA
from evenhand.core.section import Finding
from evenhand.core.words import about, counted, listed, percent

TESTS = [
    Column("reading", "Reading"),
    Column("z", "Z", "number", blank="", digits=2),
    Column("p_value", "Fisher’s p", "p", blank=""),
    Column("shortfall", "Shortfall", "count", blank="", digits=1),
]
HOW_TO_READ = (
    "Z is the pooled two-sample statistic, and p is Fisher’s exact test, which suits small counts; "
    "both are two-sided and take one comparison at a time. The shortfall is how many more of the "
    "group would have had the favourable decision if it and the group it is compared with had "
    "shared those decisions at one rate."
)


def favoured(case: Case) -> Note:
    """Says which decision the rates count."""
    words = {
        True: "Rates count the people who were selected.",
        False: "Being selected is bad for the person here, so rates count those who were not.",
        None: "Being selected is taken to be good for the person. If it is not, set favourable to "
        "false.",
    }
    weighted = " Rates are weighted, tests use effective sizes, and head counts are of the sample."
    return Note(words[case.settings.favourable] + weighted * bool(case.settings.weight))


def grids(case: Case, impacts: list[Impact], ratio: str, extra: list[Column]) -> list[Block]:
    columns = [
        GROUP,
        Column("size", "Applicants", "count"),
        Column("selected", "Favourable", "count"),
        Column("rate", "Rate", "percent"),
        Column("impact_ratio", ratio, "number", blank="none", digits=3),
        *TESTS,
        *extra,
    ]
    return [
        Grid(
            f"By {name}", "impact", columns, {"attribute": [name]}, name not in case.settings.groups
        )
        for name in (impact.rates.attribute for impact in impacts)
    ]


def findings(case: Case, impacts: list[Impact], table: pd.DataFrame, limit: float) -> list[Finding]:
    # The highest group was picked after looking, so every pair counts as a comparison.
    pairs = sum(comb(int(impact.included.sum()), 2) for impact in impacts)
    found = []
    for name, rows in table[table["under_limit"].eq(True)].groupby("attribute", sort=False):
        row = rows.nsmallest(1, "p_value").iloc[0]
        text = (
            f"By {name}, “{row['group']}” has a favourable rate of {percent(row['rate'])}, or "
            f"{int(1000 * row['impact_ratio'] + 1e-9) / 1000:g} of that of "
            f"“{row['compared_with']}”. That is under {limit:g}: "
            f"a shortfall of about {about(max(row['shortfall'], 1))} at a shared rate. "
            f"{_chance(row['p_value'], pairs)}"
        )
        if len(rows) > 1:
            text += f" Also under {limit:g}: {counted(len(rows) - 1, 'other group')}."
        single = name in case.settings.groups
        found.append(
            Finding(
                "impact-ratio",
                "warning" if single or row["p_value"] < ALPHA / pairs else "note",
                text,
                attribute=str(name),
                group=row["group"],
                metric="selection_rate",
                people=float(rows["shortfall"].sum()) if single else None,
            )
        )
    return found + _otherwise(case, impacts, limit, any_under=bool(found))


def _otherwise(case: Case, impacts: list[Impact], limit: float, any_under: bool) -> list[Finding]:
    """Silence would read as a pass, so say where there is no ratio, and when none is under."""
    judged = {i.rates.attribute: int((i.others & ~np.isnan(i.ratio)).sum()) for i in impacts}
    found = []
    if lacking := [name for name in case.settings.groups if not judged[name]]:
        text = (
            f"By {listed(lacking)}, there is no impact ratio: that needs a large enough group to "
            "compare with, in which someone has the favourable decision, and one other group."
        )
        found.append(Finding("no-impact-ratio", "warning", text))
    if (total := sum(judged.values())) and not any_under:
        text = (
            f"No impact ratio is under {limit:g}, of the {total:,} measured. Groups of under "
            f"{case.settings.min_shown} people have none."
        )
        found.append(Finding("no-low-ratio", "note", text))
    return found


def _chance(p_value: float, pairs: int) -> str:
    if p_value < ALPHA / pairs:
        return "The difference is beyond chance."
    if p_value < ALPHA:
        return (
            f"The difference is significant by itself (p = {p_value:.2g}), though not once all "
            f"{pairs:,} comparisons are allowed for."
        )
    return f"The difference could be chance (p = {p_value:.2f})."
