"""The frame that a model which reads columns itself is given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from evenhand.core.values import as_numbers


def as_written(frame: pd.DataFrame, from_file: bool, missing: Sequence[object]) -> pd.DataFrame:
    """A caller's frame as it is, and a file's columns as `pandas.read_csv` would type them.

    The model knows the values in the spelling that it was made for, so none is tidied.
    """
    if not from_file:
        return frame
    return pd.DataFrame({name: _plain(frame[name], missing) for name in frame.columns})


def _plain(column: "pd.Series[Any]", missing: Sequence[object]) -> "pd.Series[Any]":
    if is_numeric_dtype(column) or column.dtype.kind in "mM":
        return column
    numbers = as_numbers(column, missing)
    if np.isinf(numbers).any():
        return column.astype("str")
    whole = (numbers % 1 == 0).all()
    return pd.Series(numbers.astype(np.int64) if whole else numbers, index=column.index)
