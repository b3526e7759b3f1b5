"""Holds a table's outcomes against those of earlier runs, for data that keeps no earlier rows."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np

from evenhand.core.table import Table
from evenhand.history.layout import audit_folder
from evenhand.history.past import Past
from evenhand.settings import Settings
from evenhand.sources import clock, ripeness

RUNS_RECALLED = 12
RECALLED = "earlier_outcomes"
"""Their key in the provenance, from which `verify` reaches the same decision."""


def against_history(out: Path, table: Table, settings: Settings) -> Table:
    """The table, left unjudged if its outcomes are nearly all one class, unlike earlier ones."""
    if settings.label is None or table.unjudged or table.frame.empty:
        return table
    as_of = clock.moment(settings.as_of, settings.timezone)
    past = Past(audit_folder(Path(out), settings.title), as_of)
    stored = settings.stored()
    alike = (
        entry.outcomes
        for entry in past.earlier()
        if not entry.unjudged
        and any(entry.outcomes)
        and datetime.fromisoformat(entry.as_of) < as_of
        and all(entry.settings[name] == stored[name] for name in ("label", "positive"))
    )
    recalled = list(islice(alike, RUNS_RECALLED))
    return (
        against_earlier(table, settings, np.sum(recalled, axis=0).tolist()) if recalled else table
    )


def against_earlier(table: Table, settings: Settings, earlier: Sequence[float]) -> Table:
    """`earlier` holds the negatives and positives of earlier runs."""
    table = replace(
        table,
        positive_seen=table.positive_seen or earlier[1] > 0,
        provenance=table.provenance | {RECALLED: list(earlier)},
    )
    label = ripeness.due_labels(table, settings) if settings.check_ripeness else None
    if label is None:
        return table
    people = ripeness.people_in(table, settings)
    now = ripeness.outcome_totals(label, np.zeros(len(label), dtype=np.intp), people)
    found = ripeness.find_shift(np.vstack([earlier, now]), settings.min_shown)
    if found is None:
        return table
    return ripeness.unjudged(table, found[1], "Audit again once the outcomes are complete.")
