"""Holds rows out: at random, by person, by time or as a column says."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evenhand.core.arrays import Bools, Floats, Ints
from evenhand.core.population import Population
from evenhand.core.table import Table
from evenhand.core.values import as_numbers, blank_keys, distinct, truth_folded
from evenhand.core.words import counted
from evenhand.errors import InputError
from evenhand.models.encoding import days, feature_text
from evenhand.settings import Settings
from evenhand.sources.dates import read_times

_TRAINING = {"train", "training"}
_HELD_OUT = {"test", "testing", "held out", "held-out", "held_out", "holdout"}


def split(rows: Population, settings: Settings) -> tuple[Population, Population]:
    """The training rows and the held-out rows, each in an order that their content fixes."""
    ordered = rows.take(content_order(rows, settings))
    if settings.split_kind == "column":
        return _parts(ordered, _marked(ordered, settings))
    return _divide(ordered, settings, settings.held_out, np.random.default_rng([settings.seed, 0]))


def split_again(
    train: Population, settings: Settings, share: float = 0.3
) -> tuple[Population, Population]:
    """Sets a validation part aside from the training rows that `split` gave, in the same way.

    A split column cannot divide them further, so then it goes by person or at random.
    """
    return _divide(train, settings, share, np.random.default_rng([settings.seed, 1]))


def content_order(rows: Population, settings: Settings) -> Ints:
    """An order that does not depend on the table's. Other columns only break ties."""
    first, rest = np.zeros((2, len(rows)), dtype=np.uint64)
    for name in sorted(rows.frame.columns):
        column = rows.frame[name]
        if column.dtype.kind in "mM":
            values = days(column)
        elif np.isinf(values := as_numbers(column, settings.missing)).any():
            values = feature_text(column, settings.missing)[0].astype(np.float64)
        key = first if name in (*settings.features, *settings.groups) else rest
        key[:] = pd.util.hash_array(key ^ pd.util.hash_array(np.nan_to_num(values, nan=-1e300)))
    return np.lexsort([rest, first, *([] if rows.label is None else [rows.label])])


def _divide(
    rows: Population, settings: Settings, share: float, random: np.random.Generator
) -> tuple[Population, Population]:
    if settings.split_kind == "time":
        return _parts(rows, _latest(rows, settings, share))
    strata = [attribute.codes for attribute in reversed(rows.attributes.values())]
    strata += [] if rows.label is None else [rows.label]
    if rows.person is not None and settings.split_kind != "random":
        _, first, person = np.unique(rows.person, return_index=True, return_inverse=True)
        return _parts(rows, _stratified([codes[first] for codes in strata], share, random)[person])
    if rows.count is None:
        return _parts(rows, _stratified(strata, share, random))
    # A row that stands for many people gives some to each side.
    held = random.binomial(rows.count.astype(np.int64), share).astype(np.float64)
    kept = rows.count - held
    return _filled(
        replace(rows, count=kept).take(kept > 0), replace(rows, count=held).take(held > 0)
    )


def _stratified(strata: list[Ints], share: float, random: np.random.Generator) -> Bools:
    """Shuffles within each stratum, then takes rows at even steps through them all."""
    size = len(strata[0])
    order = np.lexsort([random.random(size), *strata])
    held = np.empty(size, dtype=bool)
    held[order] = np.diff(np.floor(np.arange(size + 1) * share + random.random())) > 0
    return held


def _latest(rows: Population, settings: Settings, share: float) -> Bools:
    """The last rows. Those of one moment stay together."""
    moments = _moments(rows, settings)
    if undated := int(np.isnan(moments).sum()):
        raise InputError(
            f'column "{settings.time}" is blank in {counted(undated, "row")}, and a split by time '
            "needs them all: fill them in"
        )
    _, position = np.unique(moments, return_inverse=True)
    before = np.cumsum(np.bincount(position, rows.count))
    missed_by = np.abs(before[:-1] / before[-1] - (1 - share))
    return np.greater(position, missed_by.argmin() if len(missed_by) else 0)


def _moments(rows: Population, settings: Settings) -> Floats:
    """Plain numbers, such as a year or a wave, are in order as they are."""
    name = str(settings.time)
    if rows.source[name].dtype.kind != "M" and settings.date_format is None:
        numbers = as_numbers(rows.frame[name], settings.missing)
        if not np.isinf(numbers).any():
            return numbers
    times = read_times(Table(rows.source), name, settings)
    seconds: Floats = (times - times.min()).dt.total_seconds().to_numpy()[rows.positions]
    return seconds


def _marked(rows: Population, settings: Settings) -> Bools:
    name = settings.split_column
    codes, values = distinct(rows.frame[name])
    keys = [truth_folded(value) for value in values] + [""]
    used = {keys[code] for code in np.unique(codes)}
    held = {truth_folded(value) for value in settings.held_out_values}
    if used & blank_keys(settings.missing):
        raise InputError(f'column "{name}" has blanks: mark every row as training or held out')
    if not held and used - _TRAINING - _HELD_OUT:
        raise InputError(
            f'column "{name}" has values other than train and test: name those that mean held '
            "out with --held-out-values"
        )
    return np.array([key in (held or _HELD_OUT) for key in keys])[codes]


def _parts(rows: Population, held: Bools) -> tuple[Population, Population]:
    return _filled(rows.take(~held), rows.take(held))


def _filled(train: Population, held_out: Population) -> tuple[Population, Population]:
    if not len(train) or not len(held_out):
        raise InputError(
            f"the split leaves {train.people:,} rows to train on and {held_out.people:,} held out, "
            "and both are needed: give more rows, or change the split"
        )
    return train, held_out
