"""The one way in which a command runs a flow, prints what came of it and exits."""

import gc
import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand import flows
from evenhand.cli.flags import overrides_from
from evenhand.errors import InputError
from evenhand.flows.endings import exit_status
from evenhand.flows.server import connected, starting
from evenhand.tasks.progress import watcher

if TYPE_CHECKING:
    from evenhand.core.record import Record


def run_flow(name: str, options: Namespace, preload: Sequence[str] = (), **parameters: Any) -> int:
    """Runs `evenhand.flows.NAME_flow(config, out, overrides, **parameters)`.

    `preload` names modules that the flow imports late: they load while the server starts.
    """
    silence_prefect()
    with starting() as server, progress():
        with bulk_imports():
            flow = getattr(flows, f"{name}_flow")
            for module in preload:
                import_module(module)
        with connected(server):
            state = flow(
                config=str(options.config.absolute()) if options.config else None,
                out=str(options.out.absolute()),
                overrides=overrides_from(options),
                **parameters,
                return_state=True,
            )
    outcome = state.result(raise_on_failure=False)
    error = getattr(outcome, "error", None)
    if isinstance(error, InputError):
        raise error
    if error:
        traceback.print_exception(error)
    else:
        published = getattr(outcome, "published", outcome)
        show(published.result, published.folder, options)
    return exit_status(state.name)


def show(record: "Record", folder: Path, options: Namespace) -> None:
    from evenhand.report.terminal import print_summary

    if options.json:
        print(record.to_json())
    else:
        print_summary(record, folder)


def silence_prefect() -> None:
    """Its logs still reach its UI. Must be called before Prefect is imported."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")


@contextmanager
def bulk_imports() -> Iterator[None]:
    """Imports make no garbage, and looking for it takes a good part of their time."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def progress() -> Iterator[None]:
    with _display() as tell:
        token = watcher.set(tell)
        try:
            yield
        finally:
            watcher.reset(token)


@contextmanager
def _display() -> Iterator[Callable[[str], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("starting") as status:
        yield lambda doing: status.update(Text(doing))
