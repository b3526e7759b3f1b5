"""Runs the served deployments until told to stop."""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

import psutil
from httpx import HTTPError
from prefect import get_client
from prefect.runner import Runner

from evenhand.flows.deployments import Service
from evenhand.flows.recovery import recover, requeued, runs_of
from evenhand.flows.served import SERVED_BY
from evenhand.tasks.failure import redacted

POLL_SECONDS = 0.3
STOP_SECONDS = 3
CHECK_IN_SECONDS = 20
"""The server shows a deployment as not ready a minute after its runner last asked for work."""


class Lane:
    """Takes one deployment's runs one at a time, oldest first."""

    def __init__(self, service: Service, runner: Runner, deployment_id: UUID) -> None:
        self.runner, self.deployment_id = runner, deployment_id
        self.work = asyncio.create_task(recover(service, deployment_id))

    @classmethod
    async def open(cls, service: Service) -> "Lane":
        # Schedules stay on at shutdown, so that runs which fall due meanwhile are late, not lost.
        runner = Runner(prefetch_seconds=0, limit=1, pause_on_shutdown=False)
        return cls(service, runner, await runner.aadd_deployment(service.deployment()))

    def wake(self) -> None:
        if self.work.done():
            self.work = asyncio.create_task(self._run_next())

    async def _run_next(self) -> None:
        # `start` takes SIGTERM for itself, and would stop only this runner.
        ours = signal.getsignal(signal.SIGTERM)
        asyncio.get_running_loop().call_soon(signal.signal, signal.SIGTERM, ours)
        try:
            await self.runner.start(run_once=True)
        except Exception as error:
            _warn(f"could not start a run, and will try again: {redacted(error)}")
            await asyncio.sleep(CHECK_IN_SECONDS)

    async def close(self) -> None:
        if self.runner.started:
            with suppress(HTTPError):
                async with requeued(self.deployment_id):
                    await self.runner.astop()
                    await asyncio.wait([self.work])
        self.work.cancel()
        await asyncio.wait([self.work])


async def run_until_stopped(
    services: Sequence[Service], ready: Callable[[], None], healthy: Callable[[], bool]
) -> bool:
    """Whether it was a signal that stopped it, and not a failure of `healthy`."""
    os.environ[SERVED_BY] = str(os.getpid())
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    lanes = [await Lane.open(service) for service in services]
    ready()
    dispatch = asyncio.create_task(_dispatch({lane.deployment_id: lane for lane in lanes}))
    while healthy() and not stop.is_set() and not dispatch.done():
        await asyncio.sleep(0.2)
    dispatch.cancel()
    impatience = loop.call_later(STOP_SECONDS, _kill_runs)
    if healthy():
        await asyncio.gather(*(lane.close() for lane in lanes))
    impatience.cancel()
    _kill_runs()
    with suppress(asyncio.CancelledError):
        await dispatch
    return stop.is_set()


async def _dispatch(lanes: dict[UUID, Lane]) -> None:
    """One read serves all. Each of a runner's own polls is a write, and SQLite has one writer."""
    checked_in, reachable = -float("inf"), True
    async with get_client() as client:
        while True:
            try:
                if time.monotonic() - checked_in > CHECK_IN_SECONDS:
                    await client.get_scheduled_flow_runs_for_deployments(list(lanes), limit=1)
                    checked_in = time.monotonic()
                idle = [key for key, lane in lanes.items() if lane.work.done()]
                due = {"next_scheduled_start_time": {"before_": datetime.now(UTC)}}
                for run in await runs_of(client, idle, ["SCHEDULED"], due):
                    lanes[run.deployment_id].wake()  # type: ignore[index]
                reachable = True
            except HTTPError:
                if reachable:
                    _warn("the Prefect server does not answer; waiting for it")
                reachable = False
            await asyncio.sleep(POLL_SECONDS)


def _kill_runs() -> None:
    """Prefect would wait 30 s for a run deep in native code. Killing one loses nothing."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if "prefect.engine" in child.cmdline():
                child.kill()


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)
