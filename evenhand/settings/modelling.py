"""The model that a study fits or an audit loads."""

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings


class ModelSettings(ColumnSettings):
    features: Several[str] = Field([], description="the columns that the model reads")

    def columns(self) -> list[str]:
        return [*super().columns(), *self.features]
