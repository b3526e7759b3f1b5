"""How the held-out rows fare under a retrained model, as rows of tidy tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.attribute import ALL, Attribute
from evenhand.core.blocks import Cell
from evenhand.core.counts import tally
from evenhand.core.focus import Focus
from evenhand.core.judgement import rates_of
from evenhand.core.population import Population
from evenhand.core.rates import estimate
from evenhand.core.section import NotRun
from evenhand.core.tidy import groups_table
from evenhand.settings import Settings

OTHERS = "(everyone else)"
METRICS = ("recall", "false_positive_rate", "precision", "accuracy", "selection_rate")
Row = dict[str, Any]


def sources_rows(mechanism: str, decided: Population, settings: Settings) -> pd.DataFrame:
    counts = tally(decided)
    rates = [
        rates_of(counts, columns, settings, decided) for columns in [(), *settings.crossings()]
    ]
    table = groups_table(rates).assign(mechanism=mechanism)
    return table[["mechanism", "attribute", "group", "metric", "value", "low", "high"]]


def require_shown(focus: Focus, held_out: Population, settings: Settings) -> None:
    inside = held_out.take(focus.rows(held_out)).people
    if min(inside, held_out.people - inside) < settings.min_shown:
        raise NotRun(
            f"needs at least {settings.min_shown} held-out people both in the focus group and "
            "outside it"
        )


def focus_rows(decided: Population, focus: Focus, **keys: Cell) -> list[Row]:
    """The main rates of the focus group, of everyone else and of the whole table."""
    sides = Attribute(focus.column, (focus.group, OTHERS), (~focus.rows(decided)).view(np.uint8))
    counts = tally(replace(decided, attributes={focus.column: sides}, score=None))
    parts = counts.attribute([focus.column]), counts.attribute([])
    everything = [estimate(part, counts.by(part), labelled=True, gap_size=1) for part in parts]
    return [
        keys | {"attribute": rates.attribute, "group": group, "metric": metric, "value": value}
        for rates in everything
        for metric in METRICS
        for group, value in zip(rates.levels, rates.metrics[metric].value.tolist(), strict=True)
    ]


def over_replicates(draws: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The mean, lowest and highest of the draws in which a rate is defined."""
    values = draws.groupby([*keys, "attribute", "group", "metric"], sort=False)["value"]
    return values.agg(value="mean", low="min", high="max", replicates="count").reset_index()


def value_of(table: pd.DataFrame, group: str | None, metric: str, **keys: Cell) -> "pd.Series[Any]":
    """The row for a group or, with None, for the whole table."""
    rows = (table["attribute"] == ALL) == (group is None)
    for column, value in {
        "group": ALL if group is None else group,
        "metric": metric,
        **keys,
    }.items():
        rows &= table[column] == value
    return table[rows].iloc[0]
