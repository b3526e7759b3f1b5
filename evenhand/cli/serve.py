"""`evenhand serve`."""

import asyncio
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from cronsim import CronSim

from evenhand.cli.flags import add_out_flag
from evenhand.cli.running import prefect_faults, silence_prefect
from evenhand.errors import InputError
from evenhand.flows.configs import served_settings
from evenhand.flows.imports import bulk_imports
from evenhand.flows.server import DEFAULT_PORT, connected, starting

if TYPE_CHECKING:
    from evenhand.flows.deployments import Service


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("configs", nargs="+", type=Path, metavar="CONFIG", help="settings files")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="for the server that it starts; 0 for any"
    )
    parser.add_argument(
        "--host",
        default="127.0.0.1",
        help="any but a loopback address needs PREFECT_SERVER_API_AUTH_STRING=USER:PASSWORD",
    )
    add_out_flag(parser)


@prefect_faults
def run(options: Namespace) -> int:
    for config in options.configs:
        try:
            served_settings(config)
        except InputError as error:
            named = (p if config.name in str(p) else f"{config.name}: {p}" for p in error.problems)
            raise InputError(*named) from None
    silence_prefect()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        server = stack.enter_context(starting(options.port, options.host))
        with bulk_imports():
            from evenhand.flows.deployments import services
            from evenhand.flows.runners import run_until_stopped
        found = services(options.configs, options.out)
        for service in found:
            _claim(service, stack)
        own = stack.enter_context(connected(server))
        _check_links(found)

        def healthy() -> bool:
            return not own or own.process.poll() is None

        if asyncio.run(run_until_stopped(found, lambda: _greet(found, bool(own)), healthy)):
            return 0
    print("error: the Prefect server stopped", file=sys.stderr)
    return 1


def _claim(service: "Service", stack: ExitStack) -> None:
    from filelock import Timeout

    from evenhand.tasks.exclusion import lock_of

    try:
        stack.enter_context(lock_of(service.out, service.name, "serve").acquire(timeout=0))
    except Timeout:
        raise InputError(
            f"{service.full_name} is already being served from {service.out}"
        ) from None


def _check_links(services: Sequence["Service"]) -> None:
    """Only warns: blocks are made in the UI of the server that is only now starting."""
    from prefect import get_client
    from prefect.exceptions import ObjectNotFound

    from evenhand.tasks.notify import load_block, tell

    served = {service.full_name for service in services}
    for service in services:
        # Remembers whom to tell, should the file stop loading before its first run.
        tell(str(service.out), service.name, service.settings.notify, {})
        for slug in service.settings.notify:
            try:
                load_block(slug)
            except InputError as error:
                print(f"warning: {service.config.name}: {error}", file=sys.stderr)
        for upstream in sorted(set(service.settings.after_deployments) - served):
            try:
                with get_client(sync_client=True) as client:
                    client.read_deployment_by_name(upstream)
            except ObjectNotFound:
                print(
                    f"warning: {service.config.name}: there is no deployment {upstream} yet",
                    file=sys.stderr,
                )


def _greet(services: Sequence["Service"], own_server: bool) -> None:
    from prefect.settings import get_current_settings

    prefect = get_current_settings()
    lines = [f"Prefect UI: {prefect.ui_url}"]
    if own_server:
        lines.append(f"For the prefect command: export PREFECT_API_URL={prefect.api.url}")
    lines += [f"{service.full_name}: {_occasions(service)}" for service in services]
    lines.append(f"Run one now: evenhand trigger {services[0].name} --wait. Ctrl-C stops serving.")
    print(*lines, sep="\n", flush=True)


def _occasions(service: "Service") -> str:
    settings, occasions = service.settings, []
    if settings.schedule:
        due = next(CronSim(settings.schedule, datetime.now(ZoneInfo(settings.timezone))))
        occasions.append(f"next run {due:%a %Y-%m-%d %H:%M} {settings.timezone}")
    occasions += [f"on {event}" for event in settings.on_events]
    occasions += [f"after {upstream}" for upstream in settings.after_deployments]
    return "; ".join(occasions) or "no schedule; runs when triggered"
