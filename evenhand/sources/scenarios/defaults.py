"""Lays a user's settings over those of the scenario that they name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.settings import Settings, load_settings
from evenhand.settings.loading import read_settings_file
from evenhand.sources.scenarios import NAMES, scenario

_OWN_DATA = {"data", "database_url_env", "query"}


def subject_of(text: str | None) -> dict[str, str]:
    """The setting that a word names: a path or URL has a dot or a slash, and a scenario none."""
    if text is None:
        return {}
    is_data = text not in NAMES and (bool(set(text) & set("./\\")) or Path(text).exists())
    return {"data" if is_data else "scenario": text}


def names_data(values: Mapping[str, Any]) -> bool:
    return any(values.get(key) for key in _OWN_DATA)


def study_settings(
    config: str | Path | None, overrides: Mapping[str, Any], has_frame: bool = False
) -> Settings:
    """With no table named, the scenario is `subscribers`."""
    from_file = read_settings_file(Path(config)) if config else {}
    given = from_file | dict(overrides)
    has_own = has_frame or names_data(given) or "groups" in from_file
    name = given.get("scenario") or (None if has_own else NAMES[0])
    if name is None:
        return load_settings(config, overrides, {"name": "study"} if has_frame else {})
    chosen = scenario(str(name))
    defaults = {"name": name, "scenario": name, "seed": chosen.seed, **chosen.settings}
    groups = given.get("groups", defaults["groups"])
    for key in {"focus", "reference", "population"} & defaults.keys():
        defaults[key] = {
            column: value for column, value in defaults[key].items() if column in groups
        }
    return load_settings(config, overrides, defaults)
