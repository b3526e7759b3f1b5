"""Joins the areas of the settings into one flat model."""

from pathlib import PurePath
from typing import Any

from evenhand.errors import suggest
from evenhand.settings.fixes import FixSettings
from evenhand.settings.hidden import HiddenHarmSettings
from evenhand.settings.limits import LimitSettings
from evenhand.settings.modelling import ModelSettings
from evenhand.settings.period import PeriodSettings
from evenhand.settings.profile import ProfileSettings
from evenhand.settings.prudence import PrudenceSettings
from evenhand.settings.scale import REPEATS, ScaleSettings
from evenhand.settings.serving import ServingSettings
from evenhand.settings.source import SourceSettings
from evenhand.settings.tracing import TracingSettings


class Settings(
    ScaleSettings,
    ProfileSettings,
    PrudenceSettings,
    FixSettings,
    HiddenHarmSettings,
    ModelSettings,
    ServingSettings,
    PeriodSettings,
    TracingSettings,
    LimitSettings,
    SourceSettings,
):
    @property
    def title(self) -> str:
        """The name of the audit, or failing that the stem of its data."""
        parts = PurePath((self.data or "").partition("://")[2].partition("?")[0] or self.data or "")
        plain = [part for part in parts.parts if not set(part) & set("*?[@/")]
        return self.name or (plain[-1].split(".")[0] if plain else "") or "audit"

    def columns(self) -> list[str]:
        return list(dict.fromkeys(super().columns()))

    def problems(self) -> list[str]:
        read = self.columns()
        return super().problems() + [
            f'bins names "{column}", which is not in groups{suggest(column, read)}'
            for column in self.bins
            if column not in read
        ]

    def stored(self) -> dict[str, Any]:
        """Every setting as JSON, for results and history."""
        return self.model_dump(mode="json") | ({"count": None} if self.count == REPEATS else {})
