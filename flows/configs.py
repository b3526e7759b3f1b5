"""Reads the settings file of a served audit or study. Quick to import."""

from pathlib import Path

from evenhand.settings import Settings, load_settings
from evenhand.settings.loading import read_settings_file
from evenhand.sources.scenarios.defaults import study_settings


def served_settings(config: str | Path) -> Settings:
    """A file that names a scenario takes the rest of its settings from that."""
    if "scenario" in read_settings_file(Path(config)):
        return study_settings(config, {})
    return load_settings(config)


def kind_of(settings: Settings) -> str:
    decided = settings.decision or settings.score or settings.model_file
    to_fit = settings.scenario or (settings.features and not decided)
    return settings.serve_as or ("study" if to_fit else "audit")
