"""Are people who differ only in their group, or hardly at all, treated alike?"""

from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.analyses.individual.flips import flip_finding, flips
from evenhand.analyses.individual.neighbours import NEIGHBOURS, consistency, unlike_finding
from evenhand.analyses.individual.stand_ins import feature_codes, stand_ins
from evenhand.case import Case
from evenhand.core.arrays import Ints
from evenhand.core.blocks import ATTRIBUTE, GROUP, Block, Cell, Column, Grid, Note
from evenhand.core.intervals import ALPHA
from evenhand.core.population import Population
from evenhand.core.section import NotRun, Section
from evenhand.core.words import counted, listed
from evenhand.models.identifiers import identifiers
from evenhand.models.sampling import shuffled

KEY, TITLE = "individual", "Similar people"
FLIP_COLUMNS = [
    ATTRIBUTE,
    GROUP,
    Column("reference", "Shown as"),
    Column("changed", "Decisions that change", "percent", ("low", "high")),
    Column("to_selected", "Become selected", "percent"),
    Column("to_not_selected", "Cease to be", "percent"),
]
NEIGHBOUR_COLUMNS = [
    ATTRIBUTE,
    GROUP,
    Column("consistency", "Same decision", "percent", ("low", "high")),
    Column("by_chance", "With strangers", "percent"),
]
GAP_COLUMNS = [
    Column("gap_to_similar", "Gap to other groups", "points", ("gap_low", "gap_high"), blank=""),
    Column("matched", "Have such neighbours", "percent", digits=0, blank=""),
]


def run(case: Case) -> Section:
    settings = case.settings
    rows = shuffled(case.population, settings.similarity_rows, settings, ordered=bool(case.model))
    codes = feature_codes(rows, settings)
    carried = {name: stand_ins(rows, name, codes) for name in settings.groups}
    parts = [_flipped(case, rows, carried, codes)] if case.model else []
    people = _each_once(rows)
    unfit = {name for names in carried.values() for name in names} | {*identifiers(rows, settings)}
    others = [name for name in settings.features if name not in unfit]
    if others and len(people) >= max(settings.gap_size, 2 * NEIGHBOURS):
        parts.append(_neighbours(case, people, others))
    elif not parts:
        raise NotRun(
            f"needs {settings.gap_size} people, and a feature besides groups and identifiers"
        )
    return Section(
        KEY,
        TITLE,
        [block for part in parts for block in part.blocks],
        {name: table for part in parts for name, table in part.tables.items()},
        [finding for part in parts for finding in part.findings],
        sum(part.looks for part in parts),
    )


def _each_once(rows: Population) -> Population:
    """One row for each person who carries weight, so that nobody is their own neighbour."""
    rows = rows if rows.weight is None else rows.take(rows.weight > 0)
    if rows.person is None:
        return rows
    return replace(rows.take(np.sort(np.unique(rows.person, return_index=True)[1])), person=None)


def _flipped(
    case: Case, rows: Population, carried: dict[str, list[str]], codes: dict[str, Ints]
) -> Section:
    found = [flips(case, rows, name, columns, codes) for name, columns in carried.items()]
    if not any(found):
        return Section(KEY, TITLE)
    blocks: list[Block] = []
    if unread := [name for name, columns in carried.items() if not columns]:
        blocks.append(
            Note(
                f"No feature states {listed(unread)}, so changing the group alone changes no "
                "decision. A group can still count through other features: see Proxies."
            )
        )
    if read := listed([column for columns in carried.values() for column in columns], 10):
        caption = (
            f"The model decides {counted(len(rows), 'held-out row')} again, with another group's "
            f"value in the features that state the group ({read}) and all else unchanged."
        )
        where: dict[str, list[Cell]] = {"attribute": [n for n in carried if n not in unread]}
        title = "When only the group changes"
        blocks.append(Grid(title, "flips", FLIP_COLUMNS, where, caption=caption))
    table = pd.DataFrame([vars(flip) for each in found for flip in each])
    findings = [finding for each in found if (finding := flip_finding(each, case))]
    return Section(KEY, TITLE, blocks, {"flips": table}, findings)


def _neighbours(case: Case, people: Population, features: list[str]) -> Section:
    found = consistency(case, people, features)
    looks = sum(not np.isnan(row.gap_to_similar) for row in found)
    tested = case.settings.groups if looks else []
    findings = [
        unlike_finding([row for row in found if row.attribute == name], ALPHA / looks, case)
        for name in tested
    ]
    caption = (
        f"How often a person gets the same decision as the {NEIGHBOURS} most like them, among "
        f"{counted(len(people), 'person', 'people')} (a seeded sample where there are more). "
        f"Likeness is distance over {listed(features, 8)}, each counting equally."
    )
    if looks:
        caption += (
            " The gap is the group's selection rate minus that of its neighbours in other groups, "
            "less what their remaining differences in the features would explain."
        )
    columns = NEIGHBOUR_COLUMNS + GAP_COLUMNS * bool(looks)
    grid = Grid("Neighbours' decisions", "consistency", columns, caption=caption)
    tables = {"consistency": pd.DataFrame([vars(row) for row in found])}
    return Section(KEY, TITLE, [grid], tables, list(filter(None, findings)), looks)
