"""When a served audit runs, and whom it tells."""

from pydantic import Field

from evenhand.settings.columns import ColumnSettings


class ServingSettings(ColumnSettings):
    schedule: str | None = Field(None, description="cron text for `serve`")
