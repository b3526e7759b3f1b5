"""Where the table is, and how it was saved."""

from pydantic import Field

from evenhand.settings.base import Location
from evenhand.settings.columns import ColumnSettings


class SourceSettings(ColumnSettings):
    data: Location | None = Field(None, description="a file, folder, glob or URL")
