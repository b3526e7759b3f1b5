"""Reads a table too large for memory, as counted rows that give an audit's exact figures.

Rows that an audit cannot tell apart become one row with a count, so every later step runs as it
does on any table with a `count` column. Analyses that need single rows get a seeded sample.
"""

from evenhand.settings import Settings


def can_stream(settings: Settings) -> bool:
    """Repeated people, joins, own expectations, sites and a model's scoring need every row."""
    if settings.id or settings.join_on or settings.expectations or settings.capacity_per:
        return False
    summed = {settings.score, settings.count, settings.weight}
    return bool(settings.decision or settings.score) and not summed & set(key_columns(settings))


def key_columns(settings: Settings) -> list[str]:
    """Columns whose values the exact figures depend on. The others are summed or sampled."""
    sampled: dict[str, object] = {"features": [], "search": [], "controls": []}
    unset = dict.fromkeys(("score", "count", "weight", "privacy_target"))
    return settings.model_copy(update=sampled | unset).columns()
