"""Makes flows that end in a state which says what happened, and that store no secret."""

import os
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec

from prefect import Flow
from prefect.states import Completed, Failed, State
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from evenhand import __version__
from evenhand.core.checks import GateFailed
from evenhand.errors import InputError, SourceUnavailable
from evenhand.flows import endings
from evenhand.settings import Settings
from evenhand.tasks.failure import RunFailed, redacted
from evenhand.tasks.publish import Published, attach_failed_gate

P = ParamSpec("P")

_subject: ContextVar[Settings | None] = ContextVar("subject", default=None)


class VerdictReached(Exception):
    """An audit finished, and its verdict reached `fail_on`."""

    def __init__(self, message: str, published: Published | None = None) -> None:
        super().__init__(message)
        self.published = published


def task_runner() -> TaskRunner[Any]:
    """Where the jobs of `as_tasks` run."""
    return ThreadPoolTaskRunner(max_workers=os.cpu_count())


def begin(settings: Settings) -> Settings:
    """Says what the run is about, so that a failure can be put down to it."""
    _subject.set(settings)
    return settings


def pipeline(name: str) -> Callable[[Callable[P, Published]], Flow[P, Any]]:
    """Use in place of `@flow`. The run ends in one of the states of `endings`."""

    def decorate(body: Callable[P, Published]) -> Flow[P, Any]:
        @wraps(body)
        def run(*args: P.args, **kwargs: P.kwargs) -> State[Any]:
            token = _subject.set(None)
            try:
                return _finished(body(*args, **kwargs))
            except Exception as error:
                failure, settings = redacted(error), _subject.get()
            finally:
                _subject.reset(token)
            return _failed(failure, settings)

        return _DiscreetFlow(
            run,
            name=name,
            version=__version__,
            task_runner=task_runner(),
            persist_result=False,
            log_prints=False,
            retries=0,
            # Prefect's refusal would quote the value. Ours, from the settings, does not.
            validate_parameters=False,
        )

    return decorate


def _finished(published: Published) -> State[Any]:
    result, settings = published.result, _subject.get()
    headline = result.summary["headline"]
    if result.kind == "audit" and settings and settings.fails(result.verdict):
        name = endings.BREACH if result.verdict == "breach" else endings.INCONCLUSIVE
        return Failed(name=name, message=headline, data=VerdictReached(headline, published))
    return Completed(message=headline, data=published)


def _failed(failure: RunFailed, settings: Settings | None) -> State[Any]:
    name = "Failed"
    if isinstance(failure.error, GateFailed):
        name = endings.GATE_FAILED
        attach_failed_gate(settings.title if settings else "run", failure.error)
    elif isinstance(failure.error, SourceUnavailable):
        name = endings.UNAVAILABLE
    elif isinstance(failure.error, InputError):
        name = endings.BAD_INPUT
    return Failed(name=name, message=str(failure), data=failure)


class _DiscreetFlow(Flow[P, Any]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What Prefect stores: which settings were overridden, and no URL's credentials."""
        shown = {key: _without_credentials(value) for key, value in parameters.items()}
        if overrides := parameters.get("overrides"):
            shown["overrides"] = dict.fromkeys(overrides, "(in result.json)")
        return super().serialize_parameters(shown)


def _without_credentials(value: Any) -> Any:
    if isinstance(value, str) and "://" in value:
        return re.sub(r"(?<=://).*@|\?.*", "", value)
    return value
