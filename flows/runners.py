"""Runs the served deployments until told to stop, and clears up after an earlier `kill -9`."""

import asyncio
import os
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import UUID

from filelock import Timeout
from prefect import get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.runner import Runner
from prefect.states import Crashed

from evenhand.flows.deployments import Service
from evenhand.flows.served import SERVED_BY, report_crash
from evenhand.tasks.exclusion import lock_of

POLL_SECONDS = 0.5
_UNDER_WAY = ["PENDING", "RUNNING", "CANCELLING"]


async def run_until_stopped(
    services: Sequence[Service], ready: Callable[[], None], healthy: Callable[[], bool]
) -> bool:
    """Whether it was a signal that stopped it, and not a failure of `healthy`."""
    os.environ[SERVED_BY] = str(os.getpid())
    # One runner each takes a deployment's runs one at a time and oldest first. Schedules stay on
    # at shutdown, so that runs which fall due meanwhile are made late and are not lost.
    runners = [
        Runner(query_seconds=POLL_SECONDS, prefetch_seconds=0, limit=1, pause_on_shutdown=False)
        for _ in services
    ]
    ids = [
        await runner.aadd_deployment(service.deployment())
        for runner, service in zip(runners, services, strict=True)
    ]
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()

    def stop_on_signals() -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))

    async def run(runner: Runner, service: Service, deployment_id: UUID) -> None:
        await _recover(service, deployment_id)
        # `start` takes SIGTERM for itself, and would stop only this runner.
        loop.call_soon(stop_on_signals)
        await runner.start()

    stop_on_signals()
    running = [asyncio.create_task(run(*each)) for each in zip(runners, services, ids, strict=True)]
    ready()
    while healthy() and not stop.is_set() and not any(task.done() for task in running):
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), POLL_SECONDS)
    await asyncio.gather(*map(_stop, runners, running))
    return stop.is_set()


async def _stop(runner: Runner, running: asyncio.Task[None]) -> None:
    if runner.started:
        await runner.astop()
    else:
        running.cancel()
    with suppress(asyncio.CancelledError):
        await running


async def _recover(service: Service, deployment_id: UUID) -> None:
    """Runs that died with their runner would stay Running, and hold their slot, for good."""
    lock = lock_of(service.out, service.name)
    while True:
        with suppress(Timeout), lock.acquire(timeout=0):
            await _release_abandoned(deployment_id)
            return
        await asyncio.sleep(POLL_SECONDS)


async def _release_abandoned(deployment_id: UUID) -> None:
    chosen = {"deployment_id": {"any_": [deployment_id]}, "state": {"type": {"any_": _UNDER_WAY}}}
    async with get_client() as client:
        for run in await client.read_flow_runs(
            flow_run_filter=FlowRunFilter.model_validate(chosen)
        ):
            crashed = Crashed(message="The process that served this run was killed.")
            await client.set_flow_run_state(run.id, crashed, force=True)
            await asyncio.to_thread(report_crash, None, run, crashed)
        if limit := (await client.read_deployment(deployment_id)).global_concurrency_limit:
            freed = GlobalConcurrencyLimitUpdate(active_slots=0)
            await client.update_global_concurrency_limit(limit.name, freed)
