"""What history keeps of a run, apart from its counts. It gives no figure of a small group."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evenhand.errors import InputError
from evenhand.history.layout import ENTRY

FORMAT = 1
TREND = ("attribute", "metric", "highest", "lowest", "gap", "low", "high", "verdict", "max_gap")


@dataclass(frozen=True)
class Alert:
    attribute: str
    metric: str
    higher: str
    lower: str
    since: str
    """When the rows behind it begin."""
    raised: str
    """The date of the newest rows when it was first raised."""
    text: str

    @property
    def key(self) -> str:
        return check_key(self.attribute, self.metric)

    @property
    def told(self) -> str:
        return f"Alert standing since {self.raised}. {self.text}"


def check_key(attribute: str, metric: str) -> str:
    return f"{metric} by {attribute}"


@dataclass(frozen=True)
class Entry:
    name: str
    as_of: str
    date: str
    """Its place on a trend: its last row's date or, without dates, `as_of`."""
    period: dict[str, Any] | None
    input_hash: str
    fresh_at: str
    """When the newest rows were decided or, without dates, first seen."""
    settings: dict[str, Any]
    edges: dict[str, list[float]]
    verdict: str
    unjudged: str | None
    people: int
    outcomes: list[float]
    """Negatives and positives, for later runs to be held against."""
    sizes: dict[str, dict[str, int]]
    gaps: list[dict[str, Any]]
    """The `TREND` columns of each checked gap."""
    alerts: list[Alert]
    """Those that stood after this run."""
    cleared: dict[str, str]
    """Per check whose alert has ended, when the rows that ended it begin."""
    run: str = ""

    def to_json(self) -> bytes:
        stored = {"format": FORMAT} | asdict(self)
        del stored["run"]
        return json.dumps(stored, allow_nan=False).encode()


def read_entry(folder: Path) -> Entry | None:
    """None for an entry that is damaged, which must not stop every later run."""
    try:
        stored = json.loads((folder / ENTRY).read_bytes())
        version = stored.pop("format")
        if version == FORMAT:
            stored["alerts"] = [Alert(**alert) for alert in stored["alerts"]]
            return Entry(**stored, run=folder.name)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
    raise InputError(f"{folder} has history format {version}: open it with a newer evenhand")
