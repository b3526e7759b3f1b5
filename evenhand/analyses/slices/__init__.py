"""Is anyone served worse whom no group column describes?"""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from evenhand.analyses.slices.confirming import INSIDE, confirmed, inside_and_rest
from evenhand.analyses.slices.dimensions import Dimension, dimension, members
from evenhand.analyses.slices.finding import Proposal, Search
from evenhand.analyses.slices.halves import Rows, halves
from evenhand.analyses.slices.lattice import Lattice
from evenhand.case import Case
from evenhand.core.attribute import JOINER
from evenhand.core.blocks import METRIC, Block, Column, Grid, Note
from evenhand.core.counts import outcome_codes, with_whole_decisions
from evenhand.core.intervals import ALPHA
from evenhand.core.metrics import RATES, metric_words
from evenhand.core.parts import numbered, people_in
from evenhand.core.rates import Estimate
from evenhand.core.section import Finding, Level, NotRun, Section
from evenhand.core.words import counted, listed, percent
from evenhand.settings import Settings

MAX_FINDINGS = 3
NOISE = ALPHA / 2
"""The most that pure noise may confirm, with room for effective sizes being estimates."""
COLUMNS = [
    Column("slice", "Slice"),
    METRIC,
    Column("size", "People", "count"),
    Column("value", "Rate", "percent", ("low", "high")),
    Column("rest", "Everyone else", "percent"),
]


@dataclass(frozen=True)
class Found:
    """A row of the `slices` table."""

    slice: str
    metric: str
    size: int
    value: float
    low: float
    high: float
    """From the confirming half alone, stretched if need be to hold `value`."""
    rest: float
    gap: float
    confirmed_value: float
    people_affected: float


def run(case: Case) -> Section:
    settings, population = case.settings, case.population
    if population.people < 2 * settings.gap_size:
        raise NotRun(f"needs at least {2 * settings.gap_size:,} people, twice the smallest slice")
    read = {name: dimension(population, name, settings) for name in settings.search}
    dimensions = [found for found in read.values() if found]
    skipped = listed([name for name, found in read.items() if not found])
    why = f"no value or range divides off {settings.gap_size:,} people, as with an identifier"
    if not dimensions:
        raise NotRun(f"needs a column that can be searched: in {skipped}, {why}")
    bare = replace(population, attributes={}, score=None)
    everyone = Rows(bare, [d.codes for d in dimensions])
    finding, confirming = halves(everyone, settings.seed)
    lattice = Lattice(dimensions, settings.search_depth)
    proposals = {m: _propose(lattice, finding, m, settings) for m in _metrics(settings)}
    tested = sum(map(len, proposals.values()))
    found = [
        described
        for metric, proposed in proposals.items()
        if proposed
        for proposal, check in confirmed(
            proposed, confirming, metric, NOISE / tested, settings
        ).items()
        if (described := _describe(proposal, check, metric, everyone, dimensions, settings))
    ]
    found.sort(key=lambda row: -abs(row.gap))
    findings = _findings(found, settings)
    if skipped:
        findings.append(Finding("not-searched", "note", f"Not searched: {skipped}, where {why}."))
    measures = listed([metric_words(metric) for metric in proposals])
    searched = listed([found.name for found in dimensions], 10)
    note = Note(
        f"One half of the rows was searched for slices with a worse {measures}, among "
        f"{counted(len(lattice.depth), 'candidate')} on {searched}. "
        f"{counted(tested, 'test')} on the other half followed. "
        + (
            "These slices passed, and are not explained by one another."
            if found
            else "No slice was confirmed, which does not show that there is none."
        )
    )
    blocks: list[Block] = [note, *([Grid("Worst first", "slices", COLUMNS)] if found else [])]
    table = pd.DataFrame([vars(row) for row in found], columns=[f.name for f in fields(Found)])
    return Section("slices", "Slices nobody named", blocks, {"slices": table}, findings, tested)


def _metrics(settings: Settings) -> list[str]:
    """With outcomes, errors: a slice that is rightly selected less is not served worse."""
    named = [name for name in settings.limits() if name != "base_rate"] if settings.metrics else []
    default = ["recall", "false_positive_rate"] if settings.label else ["selection_rate"]
    return list(dict.fromkeys([*settings.search_metrics] or named or default))


def _propose(lattice: Lattice, rows: Rows, metric: str, settings: Settings) -> list[Proposal]:
    population = with_whole_decisions(replace(rows.population, positions=None))
    outcome = outcome_codes(population)
    mass = np.ones(len(population)) if population.mass is None else population.mass
    under = np.flatnonzero(np.isin(outcome, RATES[metric].denominator, kind="table") & (mass > 0))
    if not len(under):
        return []
    places = under if population.positions is None else population.positions[under]
    hit = np.isin(outcome[under], RATES[metric].numerator, kind="table").astype(np.float64)
    share, mass = mass[under].sum() / mass.sum(), mass[under]
    if population.weight is not None:  # Scaled to what the rows are worth as evidence.
        mass = mass * mass.sum() / (mass @ population.weight[under])
    worse = 1 if metric.startswith("false") else -1
    if metric == "selection_rate":
        worse = {True: -1, False: 1, None: 0}[settings.favourable]
    least = max(0.4 * settings.gap_size * share, 4)
    codes = [column[places] for column in rows.codes]
    return Search(lattice, codes, hit, mass, worse, least).proposals()


def _describe(
    proposal: Proposal,
    check: Estimate,
    metric: str,
    everyone: Rows,
    dimensions: list[Dimension],
    settings: Settings,
) -> Found | None:
    """None for a slice that is too small to show, or differs too little to matter."""
    population = everyone.population
    inside = members(proposal.conditions, everyone.codes)
    sides = numbered(inside, 2)
    size = sides.total(population.count)[INSIDE]
    estimate = inside_and_rest(everyone, inside, metric, settings)
    if not estimate or size < settings.gap_size:
        return None
    if people_in(population, sides).min() < settings.min_shown:
        return None
    rest, value = estimate.value.tolist()
    gap, fewer = value - rest, min(value, rest, 1 - value, 1 - rest)
    # Among rare events a small gap can still be a doubling.
    if proposal.sign * gap < min(settings.tolerance / 2, max(fewer, 1e-9)):
        return None
    low, high = check.interval()
    mass = sides.total(population.mass)[INSIDE]
    return Found(
        JOINER.join(dimensions[index].words(*ends) for index, *ends in proposal.conditions),
        metric,
        round(size),
        value,
        min(float(low[INSIDE]), value),
        max(float(high[INSIDE]), value),
        rest,
        gap,
        float(check.value[INSIDE]),
        float(abs(gap) * size * estimate.denominator[INSIDE] / mass),
    )


def _findings(found: list[Found], settings: Settings) -> list[Finding]:
    worst: dict[str, Found] = {}
    for row in found:
        worst.setdefault(row.slice, row)
    findings = []
    for row in list(worst.values())[:MAX_FINDINGS]:
        level: Level = "warning" if abs(row.gap) >= settings.tolerance else "note"
        text = (
            f"Where {row.slice} ({counted(row.size, 'person', 'people')}), "
            f"{metric_words(row.metric)} is {percent(row.value)}, against {percent(row.rest)} for "
            "everyone else. Rows that had no part in finding this slice confirm it."
        )
        step = f"Read some cases where {row.slice}; to follow that slice, make it a group column."
        people = row.people_affected
        findings.append(Finding("slice", level, text, step, metric=row.metric, people=people))
    return findings
