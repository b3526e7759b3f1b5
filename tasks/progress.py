"""Tells whoever is watching what a run is doing."""

from collections.abc import Callable
from contextvars import ContextVar

watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)


def announce(doing: str) -> None:
    if tell := watcher.get():
        tell(doing)
