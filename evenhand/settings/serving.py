"""When a served audit runs, and whom it tells."""

from typing import Annotated

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings


class ServingSettings(ColumnSettings):
    schedule: str | None = Field(None, description="cron text for `serve`")
    retry_delays: Several[Annotated[float, Field(ge=0, le=86_400)]] = Field(
        [2, 10, 30],
        max_length=50,
        description="the seconds that a flow waits before each new try of a source that is down",
    )
