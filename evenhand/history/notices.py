"""Tells people once when something goes wrong, and once when it ends."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from evenhand.history.disk import replace_file
from evenhand.history.layout import audit_folder

Trouble = Literal["alert", "stale", "gate", "crash"]
Conditions = dict[Trouble, dict[str, str]]
"""Per kind, what is wrong now, as words under a stable key. A kind left out is not known."""
TOLD = ".told.json"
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
    out: Path,
    name: str,
    conditions: Conditions,
    send: Callable[[Change], object],
    audience: str = "events",
) -> list[Change]:
    """Calls `send` for each change from what `audience` was last told, and returns those changes.

    A change is marked as told only once `send` returns, so one that raises or is killed is sent
    again by the next run.
    """
    home = audit_folder(out, name)
    home.mkdir(parents=True, exist_ok=True)
    changes = []
    # The system frees this lock when its holder dies.
    with FileLock(home / ".told.lock", timeout=LOCK_SECONDS):
        everyone = _told(home)
        if audience not in everyone:
            everyone[audience] = {}
            replace_file(home / TOLD, json.dumps(everyone).encode())
        told = everyone[audience]
        for kind, now in conditions.items():
            for change, after in _changes(kind, told.get(kind, {}), now):
                send(change)
                changes.append(change)
                told[kind] = after
                replace_file(home / TOLD, json.dumps(everyone).encode())
    return changes


def audiences(out: Path, name: str) -> list[str]:
    """Everyone whom `announce` has been asked to tell."""
    return list(_told(audit_folder(out, name)))


def _changes(
    kind: Trouble, before: dict[str, str], now: dict[str, str]
) -> Iterator[tuple[Change, dict[str, str]]]:
    """Each change, with what has been told once it is sent."""
    kept = {key: text for key, text in before.items() if key in now}
    if ended := [text for key, text in before.items() if key not in now]:
        yield Change(kind, False, _ENDED[kind].format(" ".join(ended))), kept
    if begun := {key: text for key, text in now.items() if key not in before}:
        yield Change(kind, True, " ".join(begun.values())), kept | begun


def _told(home: Path) -> dict[str, Conditions]:
    try:
        return dict(json.loads((home / TOLD).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}
