"""Reads the columns that the settings need, from a file or a frame."""

from pathlib import Path

import pandas as pd

from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.settings import Settings


def read_table(settings: Settings, *, every_column: bool = False) -> Table:
    if settings.data is None:
        raise InputError("no data: name a file")
    path = Path(settings.data)
    if path.suffix == ".parquet":
        frame = pd.read_parquet(path)
    else:
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return from_frame(frame, settings, every_column=every_column)


def from_frame(frame: pd.DataFrame, settings: Settings, *, every_column: bool = False) -> Table:
    wanted = [name for name in settings.columns() if name in frame]
    chosen = frame if every_column else frame[wanted]
    return Table(chosen.reset_index(drop=True), tuple(map(str, frame.columns)))
