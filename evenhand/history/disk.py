"""Writes that a crash, a full disk or another writer cannot leave half done."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

PARTIAL = ".partial"
ABANDONED_SECONDS = 3600


def write_file(path: Path, content: bytes, *, private: bool = False) -> None:
    """Writes a new file through to the disk. A private one is never open to other users."""
    mode = 0o600 if private else 0o666
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace_file(path: Path, content: bytes, *, private: bool = False) -> None:
    with staging(path.parent) as draft:
        write_file(draft / path.name, content, private=private)
        (draft / path.name).replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot sync a folder.
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextmanager
def staging(home: Path) -> Iterator[Path]:
    """A folder that no reader looks in, on the same file system as `home`."""
    drafts = home / PARTIAL
    drafts.mkdir(parents=True, exist_ok=True)
    for left in drafts.iterdir():
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(left)
    draft = drafts / token_hex(8)
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)
