"""Small helpers that many tests share."""

import os

import pytest


def need(present, reason):
    """Skips a test that lacks something from outside. CI has it all, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("EVENHAND_NO_SKIPS") else pytest.skip)(reason)


def one(table, **where):
    """The only row of a result's table with these values."""
    for column, value in where.items():
        table = table[table[column] == value]
    assert len(table) == 1, f"{len(table)} rows match {where}"
    return table.iloc[0]
