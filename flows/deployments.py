"""Turns settings files into Prefect deployments, with their schedules and triggers."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from evenhand.core.decisions import require_rule
from evenhand.errors import InputError
from evenhand.flows import endings, served
from evenhand.flows.configs import kind_of, served_settings
from evenhand.settings import Settings

# An event that lacks a key would start no run at all, so each has a default.
_FROM_PAYLOAD = {
    key: f"{{{{ event.payload.get('{key}') }}}}" for key in ("data", "as_of", "model_version")
}
_FINISHED = ("Completed", endings.BREACH, endings.INCONCLUSIVE)
_FORBIDDEN = "/%&><"


@dataclass(frozen=True)
class Service:
    """One settings file, as it is served."""

    config: Path
    out: Path
    settings: Settings

    @property
    def name(self) -> str:
        return self.settings.title

    @property
    def kind(self) -> str:
        return kind_of(self.settings)

    @property
    def full_name(self) -> str:
        return f"{self.kind}/{self.name}"

    def deployment(self) -> RunnerDeployment:
        cron, zone = self.settings.schedule, self.settings.timezone
        deployment = RunnerDeployment.from_flow(
            getattr(served, self.kind),
            self.name,
            schedules=[Cron(cron, timezone=zone)] if cron else [],
            concurrency_limit=1,
            triggers=self._triggers(),
            parameters={"config": str(self.config), "out": str(self.out)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        # Set explicitly, these take the deployment back from any work pool that it was in.
        deployment.work_pool_name = deployment.work_queue_name = None
        return deployment

    def _triggers(self) -> list[Any]:
        settings = self.settings
        triggers = [
            DeploymentEventTrigger(
                name=f"{self.full_name} after {upstream}",
                expect={f"prefect.flow-run.{state}" for state in _FINISHED},
                match_related=[
                    {"prefect.resource.role": role, "prefect.resource.name": name}
                    for role, name in zip(("flow", "deployment"), upstream.split("/"), strict=True)
                ],
            )
            for upstream in settings.after_deployments
        ]
        if settings.on_events:
            triggers.append(
                DeploymentEventTrigger(
                    name=f"{self.full_name} on {', '.join(settings.on_events)}",
                    expect=set(settings.on_events),
                    match={"prefect.resource.id": settings.event_resource or "*"},
                    parameters=_FROM_PAYLOAD,
                )
            )
        return triggers


def services(configs: Sequence[Path], out: Path) -> list[Service]:
    """Refuses now what would otherwise fail at the first scheduled run."""
    found: dict[str, Service] = {}
    for config in configs:
        service = Service(config.absolute(), out.absolute(), served_settings(config))
        if problem := _problem(service, found.get(service.name)):
            raise InputError(f"{config.name}: {problem}")
        found[service.name] = service
    _refuse_loops({s.full_name: s.settings.after_deployments for s in found.values()})
    return list(found.values())


def _problem(service: Service, namesake: Service | None) -> str | None:
    settings = service.settings
    if namesake:
        return f'{namesake.config.name} is also called "{service.name}": give each its own name'
    if set(service.name) & set(_FORBIDDEN):
        return f"Prefect allows none of {' '.join(_FORBIDDEN)} in a name"
    if service.kind == "audit" and settings.model is None:
        try:
            require_rule(settings)
        except InputError as error:
            return str(error)
    return None


def _refuse_loops(upstream: dict[str, list[str]]) -> None:
    try:
        TopologicalSorter(upstream).prepare()
    except CycleError as error:
        loop = ", then ".join(error.args[1])
        raise InputError(f"after_deployments would start runs for ever: {loop}") from None
