"""Merges alike rows into one with a count. Condensing twice gives what condensing once does."""

import numpy as np
import pandas as pd

from evenhand.core.arrays import Floats, Ints, divide
from evenhand.core.attribute import combine
from evenhand.core.table import SCORE_VARIANCE, WEIGHT_VARIANCE, Table
from evenhand.core.values import as_numbers
from evenhand.errors import InputError
from evenhand.settings import Settings
from evenhand.settings.scale import REPEATS
from evenhand.sources.streaming import key_columns
from evenhand.sources.streaming.bands import Bands
from evenhand.sources.streaming.keys import key_codes

MAX_CELLS = 5_000_000


def condense(table: Table, settings: Settings, bands: Bands) -> tuple[pd.DataFrame, Ints]:
    """The condensed rows, and the position in `table` of the first row that each stands for."""
    frame, counted = table.frame, settings.count or REPEATS

    def numbers(name: str | None) -> Floats | None:
        return as_numbers(frame[name], settings.missing) if name in frame else None

    count, weight, score = numbers(counted), numbers(settings.weight), numbers(settings.score)
    codes = [key_codes(table, name, settings) for name in key_columns(settings) if name in frame]
    codes += [] if count is None else [_faults(count, whole=True)]
    codes += [] if weight is None else [_faults(weight, whole=False)]
    codes += [] if score is None else [bands.codes(score)]
    cells, first = _cells(codes, len(frame))
    people = None if count is None else np.where(count >= 0, count, 1)
    with np.errstate(invalid="ignore", over="ignore"):  # Bad cells, which the gate will report.
        sizes = np.bincount(cells, people).astype(np.float64)
        merged = {counted: sizes}
        if count is not None:
            merged[counted] = np.where(_is_count(count[first]), sizes, count[first])
        if weight is not None and settings.weight:
            spread = numbers(WEIGHT_VARIANCE)
            merged[settings.weight], merged[WEIGHT_VARIANCE] = _moments(
                weight, spread, people, cells, first
            )
            people = weight if people is None else people * weight
        if score is not None and settings.score:
            mean, merged[SCORE_VARIANCE] = _moments(
                score, numbers(SCORE_VARIANCE), people, cells, first
            )
            # Rounding must not carry a mean across a threshold.
            inside = np.clip(mean, *bands.around(score[first]))
            merged[settings.score] = np.where(np.isfinite(score[first]), inside, score[first])
    if settings.count and count is None:  # Its absence is for the gate to report.
        del merged[counted]
    return frame.take(first).reset_index(drop=True).assign(**merged), first


def _is_count(values: Floats) -> np.ndarray:
    return np.asarray(np.isfinite(values) & (values >= 0) & (np.floor(values) == values))


def _faults(values: Floats, *, whole: bool) -> Ints:
    """Keeps blank and bad amounts in cells of their own, where no sum can hide them."""
    sound = _is_count(values) if whole else np.isfinite(values) & (values >= 0)
    return np.where(sound, 0, np.where(np.isnan(values), 1, 2 + (values < 0)))


def _cells(codes: list[Ints], rows: int) -> tuple[Ints, Ints]:
    """Each row's cell, numbered in order of first appearance, and each cell's first row."""
    codes = codes or [np.zeros(rows, dtype=np.intp)]
    keys, parts = combine(codes, [int(part.max(initial=0)) + 1 for part in codes])
    earliest = np.full(len(parts), rows)
    np.minimum.at(earliest, keys, np.arange(rows))
    first = np.sort(earliest[earliest < rows])
    if len(first) > MAX_CELLS:
        raise InputError(
            f"the table has over {MAX_CELLS:,} different combinations of groups, dates and "
            "outcomes, too many to count in batches: audit fewer columns or a shorter period at a "
            "time, or raise --rows-in-memory to read it whole"
        )
    number = np.zeros(len(parts), dtype=np.intp)
    number[keys[first]] = np.arange(len(first))
    return number[keys], first


def _moments(
    values: Floats, variance: Floats | None, mass: Floats | None, cells: Ints, first: Ints
) -> tuple[Floats, Floats]:
    """Each cell's mean and variance. Measured from its first value, equal values stay equal."""
    anchor = values[first]
    offset = values - anchor[cells]
    squares = offset**2 if variance is None else offset**2 + variance
    total = np.bincount(cells, mass)
    shift, square = (
        np.nan_to_num(divide(np.bincount(cells, part if mass is None else part * mass), total))
        for part in (offset, squares)
    )
    return anchor + shift, np.maximum(square - shift**2, 0)
