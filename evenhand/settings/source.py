"""Where the table is, and how it was saved."""

from typing import Literal

from pydantic import Field

from evenhand.settings.base import Location
from evenhand.settings.columns import ColumnSettings


class SourceSettings(ColumnSettings):
    data: Location | None = Field(None, description="a file, folder, glob or URL")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="how to read dates such as 03/04/2024, when no date in the column tells"
    )
    date_format: str | None = Field(
        None,
        description="for unusual dates: a strptime pattern, or unix, unix_ms or excel for numbers",
    )
