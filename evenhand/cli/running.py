"""The one way in which a command runs a flow, prints what came of it and exits."""

import os
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec

from evenhand import flows
from evenhand.cli.flags import overrides_from
from evenhand.cli.progress import progress
from evenhand.errors import InputError
from evenhand.flows.endings import exit_status
from evenhand.flows.imports import bulk_imports
from evenhand.flows.server import ServerFailed, connected, starting

if TYPE_CHECKING:
    from prefect.client.schemas.objects import State

    from evenhand.core.record import Record

P = ParamSpec("P")


def prefect_faults(command: Callable[P, int]) -> Callable[P, int]:
    """Words a Prefect server that is down, or that refuses us, in one line."""

    @wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> int:
        try:
            return command(*args, **kwargs)
        except Exception as error:
            if not (fault := _server_fault(error)):
                raise
        print(f"error: {fault}", file=sys.stderr)
        return 1

    return guarded


def _server_fault(error: BaseException | None) -> str | None:
    from httpx import HTTPStatusError, TransportError

    if error is None or isinstance(error, InputError):
        return None
    if isinstance(error, ServerFailed):
        return str(error)
    if not isinstance(error, TransportError | HTTPStatusError):
        return _server_fault(error.__cause__)
    server = f"the Prefect server at {error.request.url.netloc.decode()}"
    if isinstance(error, TransportError):
        return f"cannot reach {server}: start it (evenhand serve does), or change PREFECT_API_URL"
    status = error.response.status_code
    advice = ": set PREFECT_API_AUTH_STRING or PREFECT_API_KEY" if status in (401, 403) else ""
    return f"{server} answered {status} {error.response.reason_phrase}{advice}"


@prefect_faults
def run_flow(name: str, options: Namespace, preload: Sequence[str] = (), **parameters: Any) -> int:
    """Runs `evenhand.flows.NAME_flow(config, out, overrides, **parameters)`.

    `preload` names modules that the flow imports late: they load while the server starts.
    """
    with launcher(name, options, preload) as launch:
        state = launch(overrides=overrides_from(options), **parameters)
    return conclude(state, options)


@contextmanager
def launcher(
    name: str, options: Namespace, preload: Sequence[str] = ()
) -> Iterator[Callable[..., "State[Any]"]]:
    """Yields the flow, ready to be called on a server that records it."""
    silence_prefect()
    with starting() as server, progress():
        with bulk_imports():
            flow = getattr(flows, f"{name}_flow")
            for module in preload:
                import_module(module)
        config = str(options.config.absolute()) if options.config else None
        with connected(server):
            yield partial(flow, config=config, out=str(options.out.absolute()), return_state=True)


def conclude(state: "State[Any]", options: Namespace) -> int:
    """Prints the result, or the error in full: the terminal may see what Prefect may not."""
    outcome: Any = state.result(raise_on_failure=False)
    published = getattr(outcome, "published", outcome)
    error = getattr(outcome, "error", None) or outcome
    if not isinstance(published, BaseException):
        show(published.result, published.folder, options)
    elif isinstance(error, InputError) or _server_fault(error):
        raise error
    elif isinstance(error, OSError):
        print(f"error: {error}", file=sys.stderr)
    else:
        traceback.print_exception(error)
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
