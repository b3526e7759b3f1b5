"""Keeps runs of one audit from overlapping, with a lock that the system frees if a run dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from evenhand.errors import InputError
from evenhand.history.layout import audit_folder
from evenhand.tasks.progress import announce


def lock_of(out: str | Path, name: str, purpose: str = "run") -> BaseFileLock:
    home = audit_folder(Path(out), name)
    try:
        home.mkdir(parents=True, exist_ok=True)
        (path := home / f".{purpose}.lock").touch()
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise InputError(f"cannot keep runs in {out} ({error.strerror}): change --out") from None
    return FileLock(path)


@contextmanager
def only_run(out: str, name: str) -> Iterator[None]:
    lock = lock_of(out, name)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        announce(f"waiting for another run of {name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
