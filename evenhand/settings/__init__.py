"""One typed model: a setting has the same name as a TOML key, a keyword and a flag."""

from evenhand.settings.loading import load_settings
from evenhand.settings.model import Settings

__all__ = ["Settings", "load_settings"]
