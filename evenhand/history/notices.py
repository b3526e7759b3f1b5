"""Tells people once when something goes wrong, and once when it ends."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from evenhand.history.disk import replace_file
from evenhand.history.layout import audit_folder

Trouble = Literal["alert", "stale", "gate", "crash"]
Conditions = dict[Trouble, dict[str, str]]
"""Per kind, what is wrong now, as words under a stable key. A kind left out is not known."""
TOLD = "told.json"
LOCK_SECONDS = 120
_ENDED: dict[Trouble, str] = {
    "alert": "The alert has ended. It was: {}",
    "stale": "New data has arrived.",
    "gate": "The data passes the gate again.",
    "crash": "The audit runs to its end again.",
}


@dataclass(frozen=True)
class Change:
    kind: Trouble
    raised: bool
    """False when it has ended."""
    text: str


def trouble(kind: Trouble, text: str) -> Conditions:
    """The conditions after a run that could not finish. `text` is stored, so quote no cell."""
    return {kind: {kind: text}}


def announce(
    out: Path, name: str, conditions: Conditions, send: Callable[[Change], object]
) -> list[Change]:
    """Calls `send` for each change from what was last told, and returns those changes.

    A change is marked as told only once `send` returns, so one that raises or is killed is sent
    again by the next run.
    """
    home = audit_folder(out, name)
    home.mkdir(parents=True, exist_ok=True)
    changes = []
    # The system frees this lock when its holder dies.
    with FileLock(home / ".told.lock", timeout=LOCK_SECONDS):
        told = _told(home)
        for kind, now in conditions.items():
            before = told.get(kind, {})
            ended = {key: text for key, text in before.items() if key not in now}
            begun = {key: text for key, text in now.items() if key not in before}
            kept = {key: text for key, text in before.items() if key in now}
            for raised, which, after in ((False, ended, kept), (True, begun, kept | begun)):
                if which:
                    text = " ".join(which.values())
                    change = Change(kind, raised, text if raised else _ENDED[kind].format(text))
                    send(change)
                    changes.append(change)
                    told[kind] = after
                    replace_file(home / TOLD, json.dumps(told).encode())
    return changes


def _told(home: Path) -> Conditions:
    try:
        return dict(json.loads((home / TOLD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
