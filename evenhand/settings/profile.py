"""Hiring and lending profiles."""

from typing import Literal

from pydantic import Field

from evenhand.settings.columns import ColumnSettings


class ProfileSettings(ColumnSettings):
    profile: Literal["ll144", "four-fifths", "lending"] | None = Field(
        None, description="adds the tables that a rule asks for"
    )
