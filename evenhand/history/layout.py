"""Where runs are kept: `DIR/NAME/RUN`, with names that sort by time."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

REPORT, RESULT = "report.html", "result.json"
ENTRY, COUNTS = "entry.json", "counts.npz"
PAGE = "history.html"
_RUN = re.compile(r"\d{8}T\d{6}\.\d{6}Z(_\d{8}T\d{6}Z)?")
_PLAIN = re.compile(r"\w([\w .+-]{0,58}\w)?")


def audit_folder(out: Path, name: str) -> Path:
    """A name that would not make a plain folder name is simplified, and kept apart by a hash."""
    if _PLAIN.fullmatch(name):
        return out / name
    words = "-".join(re.findall(r"\w+", name))[:40] or "audit"
    return out / f"{words}-{sha256(ascii(name).encode()).hexdigest()[:8]}"


def new_run_name(as_of: datetime | None) -> str:
    """When it was stored and, for a history entry, the moment that it was run as of.

    With both in the name, one listing of the folder orders the runs either way.
    """
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}"
    return stamp if as_of is None else f"{stamp}_{moment_name(as_of)}"


def moment_name(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%dT%H%M%SZ}"


def run_names(home: Path) -> list[str]:
    """Every stored run, the latest first."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted((p.name for p in home.iterdir() if _RUN.fullmatch(p.name)), reverse=True)
    return []


def entry_names(home: Path) -> list[str]:
    """The runs that are history entries, the latest stored first."""
    return [name for name in run_names(home) if "_" in name]


def as_of_part(run: str) -> str:
    return run.partition("_")[2]
