"""Which fixes to compare."""

from pydantic import Field

from evenhand.settings.base import Several
from evenhand.settings.columns import ColumnSettings


class FixSettings(ColumnSettings):
    methods: Several[str] = Field([], description="the fixes to try; all that apply by default")
