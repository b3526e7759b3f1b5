"""The flows behind deployments. A trigger may choose `data`, `as_of` and `model_version` only."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
from prefect import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.utilities.urls import url_for

from evenhand import flows
from evenhand.errors import InputError
from evenhand.flows.allowance import require_allowed
from evenhand.flows.configs import served_settings
from evenhand.flows.endings import in_words
from evenhand.flows.imports import bulk_imports
from evenhand.flows.pipeline import VerdictReached, begin, pipeline
from evenhand.history.notices import audiences, trouble
from evenhand.settings import Settings
from evenhand.tasks.failure import RunFailed
from evenhand.tasks.notify import EVENTS, tell
from evenhand.tasks.publish import Published

SERVED_BY = "EVENHAND_SERVED_BY"
"""The environment variable in which `serve` gives its runs its process id."""


@pipeline("audit")
def audit(
    config: str,
    out: str,
    data: str | None = None,
    as_of: str | None = None,
    model_version: str | int | float | None = None,
) -> Published:
    """Is any group served worse, and is that more than chance?

    Args:
        config: The settings file. Fixed by the deployment.
        out: The folder in which runs are kept. Fixed by the deployment.
        data: Another table, in a place that the settings allow.
        as_of: The date or time at which the window ends. By default, when the run was due.
        model_version: Marks this run in history.
    """
    return _triggered("audit", config, out, data, as_of, model_version)


@pipeline("study")
def study(
    config: str,
    out: str,
    data: str | None = None,
    as_of: str | None = None,
    model_version: str | int | float | None = None,
) -> Published:
    """Does a gap come from missing people, wrong labels or limited capacity?"""
    return _triggered("study", config, out, data, as_of, model_version)


def _triggered(
    kind: str, config: str, out: str, data: str | None, as_of: str | None, model_version: object
) -> Published:
    _end_with_serve()
    context = FlowRunContext.get()
    assert context and context.flow_run  # noqa: PT018
    run = context.flow_run
    name, fixed = _deployed(run)
    if (config, out) != (fixed["config"], fixed["out"]):
        raise InputError("a trigger cannot change config or out, which the deployment fixes")
    if not (Path(config).is_absolute() and Path(out).is_absolute()):
        raise InputError("a worker runs in a temporary folder: give config and out as full paths")
    begin(_to_notify(name, config, out))
    settings = served_settings(config)
    overrides = {
        # The name would otherwise follow the data that a trigger brings.
        "name": settings.title,
        # A run that starts late covers the window that it was due to cover.
        "as_of": as_of or settings.as_of or run.expected_start_time,
    }
    if model_version not in (None, ""):
        overrides["model_version"] = str(model_version)
    if data:
        place = data if "://" in data else str(Path(config).parent / Path(data).expanduser())
        require_allowed(place, settings)
        overrides["data"] = place
    with bulk_imports():
        flow = getattr(flows, f"{kind}_flow")
    published: Published = flow.body(config=config, out=out, overrides=overrides)
    return published


def _end_with_serve() -> None:
    """A run that outlived a killed `serve` could be neither cancelled nor recorded."""

    def watch(serve: int) -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(serve)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    if SERVED_BY in os.environ:
        Thread(target=watch, args=[int(os.environ[SERVED_BY])], daemon=True).start()


def _deployed(run: FlowRun) -> tuple[str, dict[str, Any]]:
    if run.deployment_id is None:
        raise InputError("this flow is for deployments: call evenhand.flows.audit_flow")
    with get_client(sync_client=True) as client:
        deployment = client.read_deployment(run.deployment_id)
    if not {"config", "out"} <= set(deployment.parameters):
        raise InputError("give the deployment the parameters config and out")
    return deployment.name, deployment.parameters


def _to_notify(deployment_name: str, config: str, out: str) -> Settings:
    """The name and blocks under which a failure is told, even if the file no longer loads."""
    try:
        settings = served_settings(config)
    except InputError:
        known = audiences(Path(out), deployment_name)
        return Settings(name=deployment_name, notify=[one for one in known if one != EVENTS])
    return Settings(name=settings.title, notify=settings.notify)


def report_crash(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    """Runs in the runner or worker when a run's process has died."""
    name, fixed = _deployed(flow_run)
    subject = _to_notify(name, fixed["config"], fixed["out"])
    crash = trouble("crash", state.message or "The run's process died.")
    tell(fixed["out"], subject.title, subject.notify, crash, url_for(flow_run))
    print_ending(flow, flow_run, state)


def print_ending(flow: object, flow_run: FlowRun, state: State[Any]) -> None:
    when, (name, _) = f"{state.timestamp:%Y-%m-%d %H:%M} UTC", _deployed(flow_run)
    print(when, name, in_words(state.name, state.message), sep="  ", flush=True)


def _is_news(record: logging.LogRecord) -> bool:
    """Prefect's engine would log each red ending again, as an "unexpected exception"."""
    repeated = record.exc_info and isinstance(record.exc_info[1], VerdictReached | RunFailed)
    return not repeated


logging.getLogger("prefect.flow_runs").addFilter(_is_news)
for _flow in (audit, study):
    _flow.on_crashed(report_crash)
    _flow.on_completion(print_ending)
    _flow.on_failure(print_ending)
