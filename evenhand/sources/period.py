"""Chooses the rows that a run covers."""

from evenhand.core.table import Table
from evenhand.errors import InputError
from evenhand.settings import Settings


class EmptyPeriod(InputError):
    """No row falls in the window. For a scheduled audit, that is stale data."""


def select_period(table: Table, settings: Settings) -> Table:
    return table
