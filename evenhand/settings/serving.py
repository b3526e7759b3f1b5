"""When a served audit runs, and whom it tells."""

import re
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from evenhand.settings.base import Location, Several
from evenhand.settings.columns import ColumnSettings

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def _cron(text: str) -> str:
    from cronsim import CronSim, CronSimError

    text = _SHORTHANDS.get(text.strip(), text)
    try:
        # Libraries disagree on whether a sixth field, for seconds, comes first or last.
        if len(text.split()) == 5 and next(CronSim(text, datetime.now()), None):
            return text
    except CronSimError:
        pass
    raise ValueError(
        'give five cron fields that name a real time, such as "0 6 * * 1" for Mondays at 06:00'
    )


def _shaped(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"give {wanted}")
        return text

    return AfterValidator(check)


Event = Annotated[str, _shaped(r"[^*!].*", 'the name of an event, such as "model.deployed"')]
Deployment = Annotated[str, _shaped("[^/]+/[^/]+", 'FLOW/DEPLOYMENT, such as "train/nightly"')]
Block = Annotated[
    str,
    _shaped("[a-z0-9-]+/[a-z0-9-]+", 'a Prefect block as TYPE/NAME, such as "slack-webhook/team"'),
]


class ServingSettings(ColumnSettings):
    schedule: Annotated[str, AfterValidator(_cron)] | None = Field(
        None, description="cron text for `serve`, such as `0 6 * * 1`"
    )
    serve_as: Literal["audit", "study"] | None = Field(
        None,
        description="which flow `serve` runs; `study` if there is a `scenario`, or `features` "
        "with no decisions, scores or saved model to audit",
    )
    on_events: Several[Event] = Field(
        [], description="Prefect events that start a served run, such as `model.deployed`"
    )
    event_resource: str | None = Field(
        None, description="only events about this resource id start a run; it may end in `*`"
    )
    after_deployments: Several[Deployment] = Field(
        [], description="deployments, as `FLOW/NAME`, whose end starts a served run"
    )
    allowed_data: Several[Location] = Field(
        [],
        description="the folders or URLs in which a trigger's `data` must lie; the folder of "
        "`data` if unset",
    )
    notify: Several[Block] = Field(
        [],
        description="Prefect blocks, as `TYPE/NAME`, that are told when an alert, a failed gate, "
        "a crash or stale data begins or ends",
    )
    retry_delays: Several[Annotated[float, Field(ge=0, le=86_400)]] = Field(
        [2, 10, 30],
        max_length=50,
        description="the seconds that a flow waits before each new try of a source that is down",
    )

    def problems(self) -> list[str]:
        found = super().problems()
        if self.event_resource and not self.on_events:
            found.append("event_resource needs events: name them with on_events")
        return found
