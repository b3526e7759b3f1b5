"""Where to look for harm that group averages hide."""

from pydantic import Field

from evenhand.settings.base import Several, named
from evenhand.settings.columns import ColumnSettings


class HiddenHarmSettings(ColumnSettings):
    strata: str | None = Field(None, description="a column to compare within (job, product)")
    search: Several[str] = Field([], description="columns in which to look for badly served slices")

    def columns(self) -> list[str]:
        return [*super().columns(), *named(self.strata), *self.search]
