"""Takes the wanted columns from a pandas, Polars or Arrow table, which is never changed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.sources.batches import to_series
from evenhand.sources.wanted import Wanted, header_key

_SOURCE = Table.source


def read_frame(frame: Any, wanted: Wanted) -> Table:
    if isinstance(frame, pd.DataFrame):
        return _from_pandas(frame, wanted)
    if hasattr(frame, "collect_schema"):
        return _from_polars(frame, wanted)
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.Series):
        try:
            return _from_arrow(pa.table(frame), wanted)
        except pa.ArrowInvalid:
            pass
    elif isinstance(frame, dict | list):
        try:
            return _from_pandas(pd.DataFrame(frame), wanted)
        except ValueError as error:
            if isinstance(error, InputError):
                raise
            raise InputError("the columns must be lists of one length") from None
    raise InputError(
        f"a {type(frame).__name__} is not a table: give a pandas, Polars or Arrow table, or name "
        "a file with data="
    )


def _from_polars(frame: Any, wanted: Wanted) -> Table:
    """Converts, or for a lazy frame computes, only the columns that are chosen."""
    import polars as pl

    header = list(frame.collect_schema().names())
    chosen = frame.lazy().select(pl.nth(sorted(set(wanted.positions(header, _SOURCE).values()))))
    # Arrow has no whole numbers of this width.
    chosen = chosen.with_columns(pl.col(pl.Int128, pl.UInt128).cast(pl.String))
    return replace(_from_arrow(chosen.collect().to_arrow(), wanted), header=tuple(header))


def _from_arrow(table: pa.Table, wanted: Wanted) -> Table:
    columns = {
        name: to_series(table.column(at), coded=name in wanted.coded)
        for name, at in wanted.positions(table.column_names, _SOURCE).items()
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
    return Table(frame, tuple(table.column_names))


def _from_pandas(frame: pd.DataFrame, wanted: Wanted) -> Table:
    header = [_name(label) for label in frame.columns.tolist()]
    # After a groupby or a set_index, what were columns are in the index.
    levels = [
        level
        for level, label in enumerate(frame.index.names)
        if label is not None and header_key(label) not in map(header_key, header)
    ]
    for level in levels:
        frame = frame.copy(deep=False)
        frame.columns = pd.RangeIndex(len(header))
        frame[len(header)] = frame.index.get_level_values(level)
        header.append(_name(frame.index.names[level]))
    positions = wanted.positions(header, _SOURCE)
    index = pd.RangeIndex(len(frame))
    columns = {}
    for name, at in positions.items():
        column = _plain(frame.iloc[:, at], coded=name in wanted.coded)
        column.index = index
        columns[name] = column
    return Table(pd.DataFrame(columns, index=index, copy=False), tuple(header))


def _name(label: object) -> str:
    """The levels of a nested header are joined by points."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _plain(column: "pd.Series[Any]", *, coded: bool) -> "pd.Series[Any]":
    """Rare dtypes become common ones, so that nothing further on has to know them."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return pd.Series(np.asarray(column))
    if isinstance(dtype, pd.ArrowDtype):
        cells = pa.array(column)
        chunked = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        return to_series(chunked, coded=coded)
    return column


def with_exact_cuts(table: Table, wanted: Wanted) -> Table:
    """In 32 bits 0.7 is a little under 0.7, yet it must read and fall as in a text file."""
    settings, widened = wanted.settings, {}
    named = {*settings.groups, *settings.bins}
    for name, dtype in table.frame.dtypes.items():
        if dtype.kind != "f" or (size := getattr(dtype, "itemsize", 8)) >= 8:
            continue
        narrow = table.frame[name].to_numpy(dtype=f"f{size}", na_value=np.nan)
        if name in named:
            values, codes = np.unique(narrow, return_inverse=True)
            widened[str(name)] = values.astype(str).astype(np.float64)[codes]
        elif name == settings.score and (cut := settings.threshold) is not None:
            with np.errstate(over="ignore"):
                on_cut = np.isfinite(narrow) & (narrow == narrow.dtype.type(cut))
            widened[str(name)] = np.where(on_cut, cut, narrow.astype(np.float64))
    return replace(table, frame=table.frame.assign(**widened)) if widened else table
