"""Which rows a run covers."""

from pydantic import Field

from evenhand.settings.base import named
from evenhand.settings.columns import ColumnSettings


class PeriodSettings(ColumnSettings):
    time: str | None = Field(None, description="the column that dates each row")
    as_of: str | None = Field(None, description="the moment at which the window ends")
    timezone: str = Field("UTC", description="the time zone of the schedule and of bare dates")
    model_version: str | None = Field(None, description="marks this run in history")

    def columns(self) -> list[str]:
        return [*super().columns(), *named(self.time)]
