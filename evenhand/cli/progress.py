"""Shows on standard error what a run is doing: a spinner, or in a log a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from evenhand.tasks.progress import watcher

QUIET_SECONDS = 20


@contextmanager
def progress() -> Iterator[None]:
    with ExitStack() as stack:
        tell = _spinner(stack) if sys.stderr.isatty() else _occasional_lines()
        stack.callback(watcher.reset, watcher.set(tell))
        yield


def _spinner(stack: ExitStack) -> Callable[[str], None]:
    from rich.console import Console
    from rich.text import Text

    status = stack.enter_context(Console(stderr=True).status("starting Prefect"))
    return lambda doing: status.update(Text(doing))


def _occasional_lines() -> Callable[[str], None]:
    last: float | None = None

    def tell(doing: str) -> None:
        nonlocal last
        last = last or time.monotonic()
        if time.monotonic() - last > QUIET_SECONDS:
            print(f"... {doing}", file=sys.stderr, flush=True)
            last = time.monotonic()

    return tell
