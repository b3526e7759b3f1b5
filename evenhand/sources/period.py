"""Chooses the rows that a run covers."""

from evenhand.core.table import Table
from evenhand.settings import Settings


def select_period(table: Table, settings: Settings) -> Table:
    return table
