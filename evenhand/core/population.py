"""The audited rows, encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.attribute import ALL, Attribute, cross

BLANK = -1
_BY_ROW = (
    *("decision", "label", "score", "count", "weight", "person"),
    *("weight_variance", "score_variance"),
)


@dataclass(frozen=True)
class Population:
    """Vary it with `dataclasses.replace`, as in `replace(population, decision=other)`."""

    attributes: dict[str, Attribute]
    """The group columns."""
    decision: Bools | Floats
    """Floats are chances of selection: a tie at capacity, or a randomised rule."""
    label: Ints | None = None
    """1, 0, or `BLANK` where the outcome is not known."""
    score: Floats | None = None
    """NaN where a row has a decision and no score."""
    count: Floats | None = None
    weight: Floats | None = None
    person: Ints | None = None
    """Codes from the `id` column."""
    weight_variance: Floats | None = None
    score_variance: Floats | None = None
    """Where a row stands for several, `weight` and `score` are means, and these the variances."""
    source: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    positions: Ints | None = None
    """Where these rows are in `source`; None when they are all of it."""

    def __len__(self) -> int:
        return len(self.decision)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The columns as they were read, for these rows, on a fresh index."""
        if self.positions is None or self.source.columns.empty:
            return self.source
        return self.source.take(self.positions).reset_index(drop=True)

    @cached_property
    def mass(self) -> Floats | None:
        """What each row adds to a rate: its count times its weight. None when that is always 1."""
        if self.count is None or self.weight is None:
            return self.weight if self.count is None else self.count
        return self.count * self.weight

    @property
    def squared_mass(self) -> Floats | None:
        """What each row adds to a sum of squared weights."""
        if self.weight is None:
            return self.count
        squares = self.weight**2 + (0 if self.weight_variance is None else self.weight_variance)
        return squares if self.count is None else squares * self.count

    @cached_property
    def people(self) -> int:
        return len(self) if self.count is None else int(self.count.sum())

    @cached_property
    def independence(self) -> float:
        """The least share of the rows that are independent: 1 unless people repeat."""
        if self.person is None or len(self) == 0:
            return 1.0
        each = np.bincount(self.person, self.count)
        return float(each.sum() / (each @ each))

    @cached_property
    def everyone(self) -> Attribute:
        return Attribute(ALL, (ALL,), np.zeros(len(self), dtype=np.uint8))

    def attribute(self, columns: Sequence[str]) -> Attribute:
        """The rows' groups for a column or an intersection; for no columns, the whole table."""
        return cross([self.attributes[name] for name in columns]) if columns else self.everyone

    def take(self, rows: Bools | Ints) -> Self:
        """Some of the rows. Every group keeps its code, even one that is left empty."""
        positions = np.arange(len(self)) if self.positions is None else self.positions
        columns = {
            name: values[rows] for name in _BY_ROW if (values := getattr(self, name)) is not None
        }
        attributes = {name: attribute.take(rows) for name, attribute in self.attributes.items()}
        return replace(self, attributes=attributes, positions=positions[rows], **columns)
