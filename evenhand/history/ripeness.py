"""Holds a table's outcomes against those of earlier runs."""

from pathlib import Path

from evenhand.core.table import Table
from evenhand.settings import Settings


def against_history(out: Path, table: Table, settings: Settings) -> Table:
    return table
