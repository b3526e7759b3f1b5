"""Tables larger than memory, and work on more than one machine."""

from pydantic import Field

from evenhand.settings.columns import ColumnSettings

REPEATS = "(rows condensed)"
"""Stands in as the `count` column of a table that was read in batches and had none."""


class ScaleSettings(ColumnSettings):
    rows_in_memory: int = Field(
        10_000_000, ge=100, description="past this many rows, an audit reads its table in batches"
    )
    dask: str | None = Field(
        None,
        pattern=r"^(local|(tcp|tls)://[^@\s]+)$",
        description="runs partitions, replicates and fixes on Dask: `local`, or a scheduler's "
        "address such as `tcp://host:8786`",
    )
