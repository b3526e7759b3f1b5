"""An audit's stored runs, as tables of runs and of gaps over time."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from evenhand.core.record import plain_rows
from evenhand.history.changes import changed_checks
from evenhand.history.entry import FORMAT, TREND, Alert, Entry, read_entry
from evenhand.history.layout import REPORT, as_of_part, entry_names, run_names

NO_VERDICT = "no verdict"
RUN_COLUMNS = (
    *("run", "stored", "as_of", "period", "people", "verdict", "model_version", "alerts"),
    *("notes", "input_hash", "report"),
)


@dataclass(frozen=True)
class History:
    home: Path
    entries: list[Entry]
    """The latest stored first."""
    damaged: list[str]
    unread: int
    """How many older entries there are."""
    others: list[str]
    """Quick audits, studies and mitigations, which have a report and no entry."""

    @property
    def name(self) -> str:
        return self.entries[0].name if self.entries else self.home.name

    @property
    def alerts(self) -> list[Alert]:
        return self.entries[0].alerts if self.entries else []

    @cached_property
    def periods(self) -> list[Entry]:
        """One run for each period, oldest first. A later run of the same rows replaces another."""
        chosen, seen = [], set[tuple[str, ...]]()
        for entry in self.entries:
            marks: set[tuple[str, ...]] = {(entry.input_hash,), (entry.as_of,)}
            if entry.period:
                marks = {(entry.period["first"], entry.period["last"])}
                if entry.period["start"]:
                    marks.add((entry.period["start"], entry.period["end"]))
            if not marks & seen:
                chosen.append(entry)
            seen |= marks
        return sorted(chosen, key=lambda entry: (datetime.fromisoformat(entry.date), entry.run))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """The latest `as_of` first."""
        current = {entry.run for entry in self.periods}
        earlier = [*self.entries[1:], None]
        rows = [
            _run_row(entry, before, entry.run in current)
            for entry, before in zip(self.entries, earlier, strict=False)
        ]
        rows.sort(key=lambda row: as_of_part(row[0]), reverse=True)
        return pd.DataFrame(rows, columns=list(RUN_COLUMNS))

    @cached_property
    def trend(self) -> pd.DataFrame:
        """Each checked gap in each period that has a verdict."""
        rows: list[tuple[Any, ...]] = []
        before = None
        for entry in (entry for entry in self.periods if not entry.unjudged):
            about = entry.run, entry.date, entry.settings["model_version"], _mark(entry, before)
            rows += [(*about, *(gap[name] for name in TREND)) for gap in entry.gaps]
            before = entry
        return pd.DataFrame(rows, columns=["run", "date", "model_version", "mark", *TREND])

    def to_json(self) -> str:
        document = {
            "format": FORMAT,
            "name": self.name,
            "alerts": [vars(alert) for alert in self.alerts],
            "runs": plain_rows(self.runs),
            "trend": plain_rows(self.trend),
            "damaged": self.damaged,
            "others": self.others,
        }
        return json.dumps(document, allow_nan=False)


def read_history(home: Path, most: int | None = None) -> History:
    """Every entry, or the `most` that were stored last."""
    names = entry_names(home)
    read = {run: read_entry(home / run) for run in names[:most]}
    return History(
        home,
        entries=[entry for entry in read.values() if entry],
        damaged=[run for run, entry in read.items() if entry is None],
        unread=len(names) - len(read),
        others=[run for run in run_names(home) if not as_of_part(run)][:most],
    )


def stored_at(run: str) -> str:
    return f"{datetime.fromisoformat(run.partition('_')[0]):%Y-%m-%d %H:%M}"


def _run_row(entry: Entry, before: Entry | None, current: bool) -> tuple[Any, ...]:
    notes = []
    if entry.unjudged:
        notes.append(entry.unjudged.removeprefix("the outcomes look "))
    elif entry.period and (tail := entry.period["lopsided_from"]) and tail <= entry.date:
        notes.append(f"outcomes from {tail} look unripe or selected on outcome")
    if before and (checks := changed_checks(before.settings, entry.settings)):
        notes.append(f"checks changed: {', '.join(checks)}")
    if not current:
        notes.append("replaced by a later run of the same rows")
    return (
        entry.run,
        stored_at(entry.run),
        entry.as_of,
        entry.period["words"] if entry.period else entry.date[:16].replace("T", " "),
        entry.people,
        None if entry.unjudged else entry.verdict,
        entry.settings["model_version"],
        len(entry.alerts),
        "; ".join(notes) or None,
        entry.input_hash,
        f"{entry.run}/{REPORT}",
    )


def _mark(entry: Entry, before: Entry | None) -> str | None:
    """What a reader must know before comparing this point with the one before."""
    version = entry.settings["model_version"]
    marks = (
        [version] if version and version != (before and before.settings["model_version"]) else []
    )
    if before and changed_checks(before.settings, entry.settings):
        marks.append("new checks")
    return ", ".join(marks) or None
