"""Stores a run whole or not at all, and finds it again."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from evenhand.core.blocks import Note
from evenhand.core.record import Record
from evenhand.core.words import listed
from evenhand.errors import InputError, suggest
from evenhand.history.disk import staging, sync_folder, write_file
from evenhand.history.layout import (
    COUNTS,
    ENTRY,
    REPORT,
    RESULT,
    audit_folder,
    new_run_name,
    run_names,
)
from evenhand.history.page import write_page
from evenhand.history.trend import read_history
from evenhand.report.html import page_html

if TYPE_CHECKING:
    from evenhand.history.review import Review

RUNS_REDRAWN = 60
"""How many runs the page shows when a run redraws it, so that runs do not slow down."""
_PROVENANCE = {"source", "input_hash", "time", "versions"}


def save_run(
    out: Path,
    result: Record,
    review: "Review | None" = None,
    files: Mapping[str, bytes] | None = None,
) -> Path:
    """Writes `out/NAME/RUN`. A `review` makes it a history entry. `files` go with it."""
    home = audit_folder(Path(out).absolute(), result.name)
    contents = {RESULT: result.to_json().encode(), REPORT: page_html(result).encode()}
    as_of = None
    if review:
        contents[ENTRY], as_of = review.entry.to_json(), datetime.fromisoformat(review.entry.as_of)
    try:
        with staging(home) as draft:
            for name, content in (contents | dict(files or {})).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                write_file(draft / name, content)
            if review and review.ledger:
                write_file(draft / COUNTS, review.ledger.to_bytes(), private=True)
            for made in {draft, *((draft / name).parent for name in files or ())}:
                sync_folder(made)
            folder = _publish(draft, home, as_of)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"cannot keep runs in {out} ({error.strerror}): change --out") from None
    if review:
        # The run is stored by now, and `evenhand history` can always draw the page again.
        with suppress(OSError):
            write_page(read_history(home, RUNS_REDRAWN))
    return folder


def _publish(draft: Path, home: Path, as_of: datetime | None) -> Path:
    while True:
        folder = home / new_run_name(as_of)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another run took the name in the same instant.
                raise
        else:
            sync_folder(home)
            return folder


def find_run(run: str | Path, out: Path) -> Path:
    """The result file that RUN means: itself, a run's folder, or an audit's latest run."""
    for place in (audit_folder(out, str(run)), Path(run), out / run):
        with suppress(OSError, ValueError):  # A name need not be a possible path.
            if place.is_file() and place.suffix == ".json":
                return place
            folder = place.parent if place.name == REPORT else place
            if (folder / RESULT).is_file():
                return folder / RESULT
            if names := run_names(folder):
                return folder / names[0] / RESULT
    for home in audit_folders(out):
        if str(run) in run_names(home):
            return home / run / RESULT
    near = suggest(str(run), [home.name for home in audit_folders(out)])
    raise InputError(
        f'no stored run "{run}"{near}: give a run\'s folder, its {RESULT}, or the name of an '
        f"audit under {out} (--out)"
    )


def load_run(run: str | Path, out: Path) -> tuple[Record, Path]:
    """The stored run, and its folder."""
    path = find_run(run, out)
    try:
        record = Record.from_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    blocks = (block for section in record.sections for block in section.blocks)
    lacking = {block.table for block in blocks if not isinstance(block, Note)} - {*record.tables}
    if lacking := lacking | (_PROVENANCE - {*record.provenance}):
        raise InputError(f"{path} was edited or damaged: it lacks {listed(sorted(lacking))}")
    return record, path.parent


def audit_folders(out: Path) -> list[Path]:
    return [home for home in sorted(out.glob("*")) if os.access(home, os.R_OK) and run_names(home)]
