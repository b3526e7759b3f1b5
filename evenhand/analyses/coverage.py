"""Was the model trained on people like those it decides about?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evenhand.case import Case
from evenhand.core.arrays import Floats, divide
from evenhand.core.attribute import Attribute
from evenhand.core.blocks import ATTRIBUTE, GROUP, Block, Column, Grid, Note
from evenhand.core.intervals import ALPHA, critical, newcombe
from evenhand.core.population import Population
from evenhand.core.section import Finding, Section
from evenhand.core.words import counted, listed, percent
from evenhand.models.giveaways import giveaway_findings
from evenhand.models.ranges import (
    CHANCE,
    CONSTANT_FOR_GROUP,
    Feature,
    features_of,
    unseen,
    unseen_grid,
)

SHORT = 0.8
"""A training share under this part of the serving share is worth a finding."""
MOST_FINDINGS = 3
SHARES = [
    ATTRIBUTE,
    GROUP,
    Column("size", "Trained on", "count"),
    Column("share", "Share in training", "percent"),
    Column("serving_share", "Share of those served", "percent"),
    Column("gap", "Shortfall", "points", ("low", "high")),
]


def run(case: Case) -> Section:
    assert case.model is not None
    train, served = case.model.train, case.population
    shares = _shares(train, served)
    features = list(features_of(train, served, case.settings))
    everyone = np.ones(len(train), dtype=bool)
    ranges = unseen(features, everyone, served, served.attributes.values(), case.settings)
    flat = pd.DataFrame(_flat_for_groups(case, train, features), columns=ranges.columns)
    ranges = pd.DataFrame([*ranges.to_numpy(), *flat.to_numpy()], columns=ranges.columns)
    findings = _shortfalls(shares, served.people) + _unseen_findings(ranges)
    findings += giveaway_findings(case.model)
    if constant := [feature.name for feature in features if feature.beyond(everyone)[1]]:
        text = f"The model learnt nothing from {listed(constant)}: constant in every training row."
        findings.append(Finding("constant-feature", "note", text))
    blocks: list[Block] = [
        Note(_split_words(case, train)),
        Grid("Shares", "training_shares", SHARES, folded=not shares["short"].any()),
        unseen_grid("Features that training did not cover", "feature_ranges")
        if len(ranges)
        else Note("No feature is constant in training, or out of its range, for any group."),
    ]
    tables = {"training_shares": shares, "feature_ranges": ranges}
    return Section("coverage", "Training against serving", blocks, tables, findings, len(shares))


def _split_words(case: Case, train: Population) -> str:
    settings = case.settings
    how = {
        "random": "at random",
        "person": "person by person",
        "time": f"as the latest by {settings.time}",
        "column": f"as {settings.split_column} marks them",
    }[settings.split_kind]
    return (
        f"The model was fitted on {counted(train.people, 'row')}. The "
        f"{counted(case.population.people, 'row')} held out {how} stand for the people it serves."
    )


def _shares(train: Population, served: Population) -> pd.DataFrame:
    groups = sum(len(attribute.levels) for attribute in train.attributes.values())
    worth, served_worth = _independent(train), _independent(served)
    tables = []
    for name, attribute in train.attributes.items():
        share, serving = _share(attribute, train), _share(served.attributes[name], served)
        low, high = newcombe(serving, served_worth, share, worth)
        surely, _ = newcombe(serving, served_worth, share, worth, critical(ALPHA / groups))
        columns = {"attribute": name, "group": attribute.levels}
        sizes = {"size": attribute.total(train.count).astype(np.int64)}
        figures = {"share": share, "serving_share": serving, "gap": serving - share}
        verdict = {"low": low, "high": high, "short": (surely > 0) & (share < SHORT * serving)}
        tables.append(pd.DataFrame(columns | sizes | figures | verdict))
    return pd.concat(tables, ignore_index=True)


def _share(attribute: Attribute, rows: Population) -> Floats:
    totals = attribute.total(rows.mass)
    return divide(totals, totals.sum())


def _independent(rows: Population) -> float:
    """Kish's effective size, less what repeated people take from it."""
    if rows.mass is None or rows.squared_mass is None:
        return len(rows) * rows.independence
    return float(divide(rows.mass.sum() ** 2, rows.squared_mass.sum())) * rows.independence


def _flat_for_groups(
    case: Case, train: Population, features: list[Feature]
) -> Iterator[tuple[str, str, str, str, float, float]]:
    """Features that vary in training, but not within a group in which they vary when served."""
    served, settings = case.population, case.settings
    people = np.ones(len(served)) if served.count is None else served.count
    for feature in features:
        values, others = (np.nan_to_num(v, nan=np.inf) for v in (feature.train, feature.held_out))
        for name, attribute in train.attributes.items() if values.min() < values.max() else ():
            low, high = np.full((2, len(attribute.levels)), [[np.inf], [-np.inf]])
            np.minimum.at(low, attribute.codes, values)
            np.maximum.at(high, attribute.codes, values)
            groups = served.attributes[name]
            sizes, trained = groups.total(people), attribute.total()
            outside = groups.total(people * (others != low[groups.codes]))
            # The chance that every row which differs would fall on the held-out side.
            by_chance = divide(sizes, sizes + attribute.total(train.count)) ** outside
            flagged = (trained > 0) & (low == high) & (by_chance < CHANCE)
            for at in np.flatnonzero(flagged & (sizes >= settings.min_shown)):
                share = outside[at] / sizes[at]
                yield name, groups.levels[at], feature.name, CONSTANT_FOR_GROUP, outside[at], share


def _shortfalls(shares: pd.DataFrame, people: int) -> list[Finding]:
    return [
        Finding(
            "under-trained",
            "warning",
            f"By {row['attribute']}, {row['group']} is {percent(row['serving_share'])} of the "
            f"people served and only {percent(row['share'])} of those trained on.",
            "Add training rows, with outcomes, from that group.",
            row["attribute"],
            row["group"],
            people=row["gap"] * people,
        )
        for row in shares[shares["short"]].nlargest(MOST_FINDINGS, "gap").to_dict("records")
    ]


def _unseen_findings(ranges: pd.DataFrame) -> list[Finding]:
    """For each feature, the group that it concerns most."""
    worst = ranges.sort_values(["outside", "people"], ascending=False).drop_duplicates("feature")
    return [
        Finding(
            "feature-unseen",
            "warning",
            f"By {row['attribute']}, {percent(row['outside'])} of {row['group']} have a value of "
            f"{row['feature']} that training did not cover: it is {row['problem']}.",
            "Train on rows that cover those values, or leave the feature out.",
            row["attribute"],
            row["group"],
            people=row["people"],
        )
        for row in worst.head(MOST_FINDINGS).to_dict("records")
    ]
