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
        # Polars converts, or for a lazy frame computes, only the columns that are chosen.
        header = list(frame.collect_schema().names())
        chosen = [header[at] for at in sorted(set(wanted.positions(header, _SOURCE).values()))]
        table = _from_arrow(frame.lazy().select(_exactly(chosen)).collect().to_arrow(), wanted)
        return replace(table, header=tuple(header))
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


def _exactly(names: list[str]) -> Any:
    """Polars reads a name such as `*` or `^a$` as a pattern."""
    import polars.selectors

    return polars.selectors.by_name(names)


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
    """In 32 bits 0.7 is a little under 0.7, yet it must fall where it would in a text file."""
    settings = wanted.settings
    cuts = dict(settings.bins)
    if settings.score and settings.threshold is not None:
        cuts[settings.score] = [*cuts.get(settings.score, []), settings.threshold]
    widened = {}
    for name in cuts.keys() & set(table.frame.columns):
        dtype = table.frame[name].dtype
        if dtype.kind == "f" and (size := getattr(dtype, "itemsize", 8)) < 8:
            narrow = table.frame[name].to_numpy(dtype=f"f{size}", na_value=np.nan)
            widened[name] = narrow.astype(np.float64)
            for cut in cuts[name]:
                if abs(cut) <= float(np.finfo(narrow.dtype).max):
                    widened[name][narrow == narrow.dtype.type(cut)] = cut
    return replace(table, frame=table.frame.assign(**widened)) if widened else table
