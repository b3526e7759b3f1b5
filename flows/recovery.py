"""Puts runs that a stopped or killed `serve` cut short back in the queue, with their windows."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from filelock import Timeout
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Crashed, Scheduled

from evenhand.flows.deployments import Service
from evenhand.flows.served import report_crash
from evenhand.tasks.exclusion import lock_of

_UNDER_WAY = ["PENDING", "RUNNING"]
MOST_TRIES = 3
"""A run that itself brings the machine down must not come back for ever."""


async def runs_of(
    client: PrefectClient, deployments: list[UUID], states: list[str], more: Mapping[str, object]
) -> list[FlowRun]:
    if not deployments:
        return []
    chosen = {"deployment_id": {"any_": deployments}, "state": {"type": {"any_": states}}, **more}
    return await client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(chosen),
        sort=FlowRunSort.EXPECTED_START_TIME_ASC,
    )


@asynccontextmanager
async def requeued(deployment_id: UUID) -> AsyncIterator[None]:
    """Whatever run is stopped inside this block starts again with the next `serve`."""
    async with get_client() as client:
        under_way = await runs_of(client, [deployment_id], _UNDER_WAY, {})
        yield
        for run in under_way:
            state = (await client.read_flow_run(run.id)).state
            if state and not (state.is_completed() or state.is_failed()):
                await _requeue(client, run)


async def recover(service: Service, deployment_id: UUID) -> None:
    """Runs that died with their runner would stay Running, and hold their slot, for good."""
    lock = lock_of(service.out, service.name)
    while True:
        with suppress(Timeout), lock.acquire(timeout=0):
            return await _release_abandoned(deployment_id)
        await asyncio.sleep(1)


async def _release_abandoned(deployment_id: UUID) -> None:
    async with get_client() as client:
        for run in await runs_of(client, [deployment_id], [*_UNDER_WAY, "CANCELLING"], {}):
            crashed: State[None] = Crashed(message="The process that served this run was killed.")
            await client.set_flow_run_state(run.id, crashed, force=True)
            await asyncio.to_thread(report_crash, None, run, crashed)
            if run.run_count < MOST_TRIES and run.state and not run.state.is_cancelling():
                await _requeue(client, run)
        if limit := (await client.read_deployment(deployment_id)).global_concurrency_limit:
            freed = GlobalConcurrencyLimitUpdate(active_slots=0)
            await client.update_global_concurrency_limit(limit.name, freed)


async def _requeue(client: PrefectClient, run: FlowRun) -> None:
    again: State[None] = Scheduled(
        scheduled_time=run.expected_start_time, message="Cut short: queued again."
    )
    await client.set_flow_run_state(run.id, again, force=True)
