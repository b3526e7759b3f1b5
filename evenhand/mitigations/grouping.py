"""Puts new rows into the groups that a fix was fitted on."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from evenhand.core.attribute import JOINER, UNKNOWN, Attribute
from evenhand.core.levels import group_column
from evenhand.core.population import Population
from evenhand.core.reading import Reading
from evenhand.core.values import group_key
from evenhand.mitigations.base import crossed
from evenhand.models.encoding import feature_text
from evenhand.settings import Settings
from evenhand.settings.base import Strict


class GroupColumn(Strict):
    name: str
    levels: list[str]
    edges: list[float]


class GroupEncoding(Strict):
    columns: list[GroupColumn]

    @classmethod
    def of_reading(cls, reading: Reading, names: Sequence[str]) -> Self:
        attributes = reading.population.attributes
        return cls(
            columns=[
                GroupColumn(
                    name=name,
                    levels=[level for level in attributes[name].levels if level != UNKNOWN],
                    edges=reading.edges.get(name, []),
                )
                for name in names
            ]
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def attribute(self) -> str:
        return JOINER.join(self.names)

    def of_population(self, rows: Population) -> Attribute:
        return crossed([rows.attributes[name] for name in self.names])

    def of_frame(self, frame: pd.DataFrame, settings: Settings) -> Attribute:
        """A value that the fix never saw is of unknown group."""
        parts = []
        for column in self.columns:
            found: Sequence[str]
            if column.edges:
                binned = settings.model_copy(update={"bins": {column.name: column.edges}})
                attribute = group_column(frame[column.name], binned).attribute
                codes, found = attribute.codes, attribute.levels
            else:
                codes, found = feature_text(frame[column.name], settings.missing)
            known = {group_key(level): code for code, level in enumerate(column.levels)}
            lookup = np.array([known.get(group_key(level), len(known)) for level in found])
            parts.append(Attribute(column.name, (*column.levels, UNKNOWN), lookup[codes]))
        return crossed(parts)
