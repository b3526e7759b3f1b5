"""Makes flows that end in a state which says what happened, and that store no secret."""

import json
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from inspect import signature
from pkgutil import resolve_name
from typing import Any, ParamSpec

from prefect import Flow
from prefect.client.schemas.objects import State
from prefect.runtime import flow_run
from prefect.states import Completed, Failed
from prefect.task_runners import ThreadPoolTaskRunner

from evenhand import __version__
from evenhand.core.checks import GateFailed
from evenhand.errors import InputError, SourceUnavailable
from evenhand.flows import endings
from evenhand.history.notices import Conditions, Trouble, trouble
from evenhand.settings import Settings
from evenhand.sources.period import EmptyPeriod
from evenhand.tasks.cluster import on_dask
from evenhand.tasks.exclusion import only_run
from evenhand.tasks.failure import RunFailed, redacted
from evenhand.tasks.notify import tell
from evenhand.tasks.publish import Published, attach_failed_gate

P = ParamSpec("P")

_FAILURES: list[tuple[type[Exception], str, Trouble]] = [
    (GateFailed, endings.GATE_FAILED, "gate"),
    (EmptyPeriod, endings.NO_ROWS, "stale"),
    (SourceUnavailable, endings.UNAVAILABLE, "crash"),
    (InputError, endings.BAD_INPUT, "crash"),
    (Exception, "Failed", "crash"),
]


class VerdictReached(Exception):
    """An audit finished, and its verdict reached `fail_on`."""

    def __init__(self, message: str, published: Published | None = None) -> None:
        super().__init__(message)
        self.published = published


@dataclass
class _Run:
    out: str
    settings: Settings | None = None
    held: ExitStack = field(default_factory=ExitStack)

    def finished(self, published: Published) -> State[Any]:
        self._tell({"gate": {}, "crash": {}, **published.conditions})
        result = published.result
        headline = result.summary["headline"]
        if result.kind == "audit" and self.settings and self.settings.fails(result.verdict):
            name = endings.BREACH if result.verdict == "breach" else endings.INCONCLUSIVE
            return Failed(name=name, message=headline, data=VerdictReached(headline, published))
        return Completed(message=headline, data=published)

    def failed(self, failure: RunFailed) -> State[Any]:
        error = failure.error or failure
        name, kind = next((n, k) for cause, n, k in _FAILURES if isinstance(error, cause))
        if isinstance(error, GateFailed):
            attach_failed_gate(self.settings.title if self.settings else "run", error)
        self._tell(trouble(kind, str(failure)))
        return Failed(name=name, message=str(failure), data=failure)

    def _tell(self, conditions: Conditions) -> None:
        if self.settings:
            tell(self.out, self.settings.title, self.settings.notify, conditions, flow_run.ui_url)


_run: ContextVar[_Run] = ContextVar("run")


def begin(settings: Settings) -> Settings:
    """Says what the run is about, and waits until no other run of that name is under way."""
    run = _run.get()
    first, run.settings = run.settings is None, settings
    if first:
        run.held.enter_context(only_run(run.out, settings.title))
        if settings.dask:
            run.held.enter_context(on_dask(settings.dask))
    return settings


def pipeline(name: str) -> Callable[[Callable[P, Published]], "Pipeline[P]"]:
    """Use in place of `@flow`, on a function with an `out`. It ends in a state of `endings`."""
    return lambda body: Pipeline(name, body)


class Pipeline(Flow[P, Any]):
    def __init__(self, name: str, body: Callable[P, Published]) -> None:
        @wraps(body)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
            given = signature(body).bind(*args, **kwargs)
            given.apply_defaults()
            run = _Run(str(given.arguments["out"]))
            with run.held:
                run.held.callback(_run.reset, _run.set(run))
                try:
                    return run.finished(body(*args, **kwargs))
                except Exception as error:
                    failure = redacted(error)
                return run.failed(failure)

        super().__init__(
            guarded,
            name=name,
            version=__version__,
            task_runner=ThreadPoolTaskRunner(max_workers=max(os.cpu_count() or 1, 2)),
            persist_result=False,
            log_prints=False,
            retries=0,
            # Prefect's refusal would quote the value. Ours, from the settings, does not.
            validate_parameters=False,
        )
        self.body = body

    def __reduce__(self) -> tuple[Any, ...]:
        """Prefect sends the flow to Dask's workers, which have it installed."""
        return resolve_name, (f"{self.body.__module__}:{self.body.__name__}",)

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect stores: which settings were overridden, and no URL's credentials."""
        shown = {key: _without_credentials(value) for key, value in parameters.items()}
        if overrides := parameters.get("overrides"):
            shown["overrides"] = dict.fromkeys(overrides, "(in result.json)")
        return dict(json.loads(json.dumps(shown, default=str)))


def _without_credentials(value: Any) -> Any:
    if isinstance(value, str) and "://" in value:
        return re.sub(r"(?<=://).*@|\?.*", "", value)
    return value
