"""Encodes features from declared bounds and categories alone, so the encoding reveals nothing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evenhand.core.arrays import Floats
from evenhand.core.values import as_numbers, distinct, spelling, truth_folded
from evenhand.errors import InputError
from evenhand.settings.prudence import WHY_DECLARED


@dataclass(frozen=True)
class Range:
    """A number's bounds. It becomes one column, from −1 to 1."""

    name: str
    low: float
    high: float

    @classmethod
    def declared(cls, name: str, bounds: Any) -> "Range":
        if bounds is None:
            raise InputError(f'"{name}" has no declared bounds: {WHY_DECLARED}')
        try:
            low, high = map(float, bounds)
        except (TypeError, ValueError):
            low = high = np.nan
        if not 0 < high - low < np.inf:
            raise InputError(f'the bounds of "{name}" must be two finite numbers, the lower first')
        return cls(name, low, high)

    @property
    def half(self) -> float:
        return (self.high - self.low) / 2

    @property
    def middle(self) -> float:
        return self.low + self.half

    @property
    def terms(self) -> list[str]:
        return [self.name]

    def encode(self, column: "pd.Series[Any]", missing: Sequence[object] = ()) -> Floats:
        """Clipped to the bounds. A blank becomes their middle."""
        if column.dtype == object:  # One blank is enough to turn a column of truths into objects.
            with suppress(TypeError, ValueError, OverflowError):
                column = column.where(column.notna(), np.nan).astype(np.float64)
        numbers = as_numbers(column, missing)
        if column.dtype.kind != "f" and np.isinf(numbers).any():
            raise InputError(
                f'"{self.name}" has bounds, and cells that are not numbers: correct them, or '
                "declare its categories instead"
            )
        scaled = (np.clip(numbers, self.low, self.high) - self.middle) / self.half
        # Clipped again, because rounding can carry a bound just past 1.
        return np.where(np.isnan(scaled), 0, scaled.clip(-1, 1))[:, None]

    def decode(self, scaled: Floats) -> Floats:
        return self.middle + self.half * np.clip(scaled, -1, 1)


@dataclass(frozen=True)
class Choice:
    """A column's categories. Each becomes a column of 0 and 1, and a row has at most one 1."""

    name: str
    values: tuple[object, ...]
    half = 1.0
    middle = 0.0

    @property
    def terms(self) -> list[str]:
        return [f"{self.name} = {spelling(value)}" for value in self.values]

    def encode(self, column: "pd.Series[Any]", missing: Sequence[object] = ()) -> Floats:
        """A blank, or a value that was not declared, is in no category."""
        place = {truth_folded(value): index for index, value in enumerate(self.values)}
        codes, found = distinct(column)
        lookup = np.array([*(place.get(truth_folded(value), -1) for value in found), -1])
        return np.asarray(lookup[codes, None] == np.arange(len(self.values)), dtype=np.float64)


@dataclass(frozen=True)
class Domain:
    """Every row that could be, as the user declared it."""

    features: tuple[Range | Choice, ...]

    @classmethod
    def declared(
        cls, names: Sequence[Any], bounds: Any, categories: Mapping[Any, Sequence[object]] | None
    ) -> "Domain":
        """`bounds` maps names to pairs, lists a pair for each number, or is one pair for all."""
        categories = categories or {}
        numeric = [name for name in names if name not in categories]
        if bounds is None or isinstance(bounds, Mapping):
            pairs = bounds or {}
        elif np.asarray(bounds, dtype=object).ndim < 2:
            pairs = dict.fromkeys(numeric, bounds)
        elif len(bounds) == len(numeric):
            pairs = dict(zip(numeric, bounds, strict=True))
        else:
            raise InputError(f"bounds lists {len(bounds)} pairs for {len(numeric)} features")
        return cls(
            tuple(
                Choice(str(name), tuple(categories[name]))
                if name in categories
                else Range.declared(str(name), pairs.get(name))
                for name in names
            )
        )

    @property
    def reach(self) -> int:
        """The most that an encoded row's absolute values, or their squares, can add up to."""
        return 1 + len(self.features)

    @property
    def terms(self) -> list[str]:
        return [term for feature in self.features for term in feature.terms]

    def encode(self, frame: pd.DataFrame, missing: Sequence[object] = ()) -> Floats:
        """A column of ones for the intercept, then the terms."""
        design, place = np.ones((len(frame), 1 + len(self.terms)), order="F"), 1
        for feature, (_, column) in zip(self.features, frame.items(), strict=True):
            part = feature.encode(column, missing)
            design[:, place : place + part.shape[1]] = part
            place += part.shape[1]
        return design

    def in_own_units(self, weights: Floats, target: Range | None = None) -> Floats:
        """The intercept and coefficients for the features as they were before scaling."""
        half, middle = np.array([(f.half, f.middle) for f in self.features for _ in f.terms]).T
        slopes = weights[1:] / half
        line = np.append(weights[0] - slopes @ middle, slopes)
        if target is not None:
            line *= target.half
            line[0] += target.middle
        return line
